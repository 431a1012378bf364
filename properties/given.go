package properties

import (
	"slices"

	"bridgecheck/model/protocol"
)

// This file and given_rules.go judge a transport by the given rules alone, for an
// implementation that may settle all else its own way. Its operation may be many
// transactions, with others in between, and may act on the time or the rows
// that it read at any moment since it began. So a step is blamed only if it is
// wrong at every such moment, and whichever way a lease is read at equality.

// Course is an operation so far.
type Course struct {
	Began    protocol.Time
	Troubled bool // Whether a fault has struck it.
	Genuine  bool // Whether it presents a lease just as a poll gave it.

	start   []protocol.Job
	wrote   []string // The jobs whose state it changed.
	changes int      // The checker's count, had nobody else changed anything.
}

// Begin starts a course, reusing the memory of the last.
func (c *Checker) Begin(course *Course, s *protocol.State, now protocol.Time) {
	*course = Course{Began: now, start: append(course.start[:0], s.Jobs...), wrote: course.wrote[:0], changes: c.changes}
}

// given is a property as the source states it.
type given struct {
	id      string
	step    func(*Checker)
	rules   []protocol.RuleID // These three are set where they differ from Table's.
	promise string
	premise string
}

// Rows are compared by place, so a deleted one must be reported before what follows from it.
var givenTable = []given{
	{id: "unique-id", step: givenUniqueID, rules: rules("Q1", "Q2"), promise: "The public INSERT adds a valid job, unless its ID is used.",
		premise: "A client submits a used ID."},
	{id: "payload-identity", step: givenPayloadIdentity},
	{id: "single-flight", step: singleFlight},
	{id: "no-redelivery", step: givenNoRedelivery},
	{id: "duplicates-fail-closed", step: givenDuplicates, promise: "A worker with two active leases gets no job.",
		premise: "Such a worker polls, or the table refuses the second lease."},
	{id: "pair-selection", step: givenPair, promise: "No claim is taken while its agent's registration of the same second is READY."},
	{id: "commit-barrier", step: givenBarrier, promise: "No admission job is taken while an older commit is READY."},
	{id: "recovery-first", step: givenRecoveryFirst, promise: "A valid recover-stale is taken before any other job of no higher priority."},
	{id: "priority-order", step: givenPriorityOrder},
	{id: "no-idle-poll", step: givenNoIdlePoll},
	{id: "no-queue-resurrection", step: givenNoResurrection, rules: rules("L4"), promise: "An expired queue lease cannot finish."},
	{id: "result-fence", step: givenResultFence, rules: rules("L4")},
	{id: "result-kept", step: givenResultKept, promise: "An accepted result or error is stored, though perhaps wrapped or reformatted.",
		premise: "A result or an error with some text in it is accepted."},
	{id: "expiry-sweep", step: givenSweep, rules: rules("L1")},
	{id: "lease-terms", step: givenLeaseTerms, rules: rules("L1"), promise: "A lease goes to the poller, for 180 seconds."},
	{id: "terminal-final", step: givenTerminalFinal, promise: "States only move forward, and a terminal job keeps its state and result."},
	{id: "invalid-never-runs", step: givenDispatch, rules: rules("D1", "D2", "D3", "D4", "D5"),
		promise: "A job that fails dispatch is never handed out, and no other is rejected."},
	{id: Drains},
	{id: NoCrash},
}

// CheckGiven is Check, by the given rules, for a step of the course.
func (c *Checker) CheckGiven(step Step, course *Course) []Violation {
	c.prepare(step)
	c.course = course
	for _, job := range c.jobs {
		if job.before != nil && job.before.State != job.after.State {
			course.wrote = append(course.wrote, job.after.ID)
		}
	}
	if len(c.jobs) > 0 {
		c.changes++
		course.changes++
	}
	for i, g := range givenTable {
		c.current, c.counted = c.givenPlaces[i], false
		if g.step != nil && !c.off[c.current] {
			g.step(c)
		}
	}
	return c.found
}

// MayFail reports whether an operation that ended in an error had a reason to
// say no. The source does not say how that is told, and many programs throw.
// Its transactions must all have been checked, so the step changes nothing.
func (c *Checker) MayFail(step Step, course *Course) bool {
	c.prepare(step)
	c.course = course
	switch op := c.Op.(type) {
	case *protocol.Finish:
		stored := c.own(op.JobID) && c.target() != nil && c.target().Code != protocol.CodeLeaseExpired
		return !stored && !c.rightful(op)
	case *protocol.Poll:
		if slices.ContainsFunc(c.After.Jobs, c.leasedHere) {
			return course.changes != c.changes
		}
		return !c.free() || len(course.wrote) > 0
	}
	return false
}

// atStart returns the job as it was when the operation began, or nil.
func (c *Checker) atStart(id string) *protocol.Job { return protocol.Find(c.course.start, id) }

// own reports whether this operation changed the state of the job.
func (c *Checker) own(id string) bool { return slices.Contains(c.course.wrote, id) }

func (c *Checker) leasedHere(job protocol.Job) bool {
	return job.State == protocol.Leased && c.own(job.ID)
}

// lapsed reports whether the lease had expired before the operation began.
// A lease that is neither lapsed nor live may be read either way.
func (c *Checker) lapsed(job *protocol.Job) bool { return job.ExpiresAt < c.course.Began }

func (c *Checker) runnable(job *protocol.Job) bool { return c.refusal(job, c.Before.Control) == "" }

// doubled reports whether the job's owner has another LEASED row.
func doubled(jobs []protocol.Job, job *protocol.Job) bool {
	return slices.ContainsFunc(jobs, func(other protocol.Job) bool {
		return other.State == protocol.Leased && other.Owner == job.Owner && other.ID != job.ID
	})
}

// free reports whether a poll has no excuse to stop early: no fault, no race
// lost, no lease of its worker, and no duplicate for which to fail closed.
func (c *Checker) free() bool {
	return !c.course.Troubled && c.course.changes == c.changes && !slices.ContainsFunc(c.course.start, func(job protocol.Job) bool {
		return job.State == protocol.Leased && (string(job.Owner) == c.poll.Worker && !c.lapsed(&job) || doubled(c.course.start, &job))
	})
}
