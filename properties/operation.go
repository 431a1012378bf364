package properties

import (
	"slices"

	"bridgecheck/model/protocol"
)

// Operation follows one operation through its transactions, with those of other operations in between.
//
// The given forms need it. A program may act on the time or the rows that it read at any moment
// since its operation began, and may read a lease either way in the second of its expiry. So they
// blame a step only if it is wrong at every such moment, and under both readings.
type Operation struct {
	Faulted              bool // Whether a fault has struck it.
	PresentsGrantedLease bool // Whether it presents a lease just as a poll gave it.

	checker     *Checker
	began       protocol.Time
	jobsAtStart []protocol.Job
	written     []string // The jobs whose state it has changed.
	jobWrites   int      // What the checker's count would be, had no other operation changed a job since this one began.
}

// Begin starts to follow an operation that begins now, in the given state.
func (c *Checker) Begin(s *protocol.State, now protocol.Time) *Operation {
	return &Operation{checker: c, began: now, jobsAtStart: slices.Clone(s.Jobs), jobWrites: c.jobWrites}
}

// Check judges the operation's next transaction. The result lasts until the checker's next call.
func (o *Operation) Check(step Step) []Violation {
	c := o.checker
	c.look(step, o)
	for _, job := range c.changedJobs {
		if job.before != nil && job.before.State != job.after.State {
			o.written = append(o.written, job.after.ID)
		}
	}
	if len(c.changedJobs) > 0 {
		c.jobWrites++
		o.jobWrites++
	}
	return c.run(c.occasions)
}

// MayFail reports whether an operation that ended in an error had a reason to say no. The given rules do not say
// how that is told, and many programs throw. Its transactions must all have been checked, so the step changes nothing.
func (o *Operation) MayFail(step Step) bool {
	c := o.checker
	c.look(step, o)
	switch op := c.Op.(type) {
	case *protocol.Finish:
		stored := o.wrote(op.JobID) && c.namedJob != nil && c.namedJob.Code != protocol.CodeLeaseExpired
		return !stored && !c.mustAccept(op)
	case *protocol.Poll:
		if slices.ContainsFunc(c.After.Jobs, func(job protocol.Job) bool { return isLeased(&job) && o.wrote(job.ID) }) {
			return o.interleaved()
		}
		return !c.pollIsUnhindered() || len(o.written) > 0
	}
	return false
}

// wrote reports whether this operation has changed the state of the job.
func (o *Operation) wrote(id string) bool { return slices.Contains(o.written, id) }

// interleaved reports whether another operation has changed a job since this one began.
func (o *Operation) interleaved() bool { return o.jobWrites != o.checker.jobWrites }

// atStart returns the job as it was when the operation began, or nil.
func (c *Checker) atStart(id string) *protocol.Job { return protocol.Find(c.operation.jobsAtStart, id) }

// expiredAtStart reports whether the lease had expired before the operation began.
// A lease that had not, and yet is no longer active, may be read either way.
func (c *Checker) expiredAtStart(job *protocol.Job) bool { return job.ExpiresAt < c.operation.began }

// pollIsUnhindered reports whether a poll has no excuse to stop early: no fault, no race
// lost, no lease of its worker, and no duplicate for which to fail closed.
func (c *Checker) pollIsUnhindered() bool {
	return !c.operation.Faulted && !c.operation.interleaved() && !slices.ContainsFunc(c.operation.jobsAtStart, func(job protocol.Job) bool {
		return job.State == protocol.Leased && (string(job.Owner) == c.poll.Worker && !c.expiredAtStart(&job) || sharesOwner(c.operation.jobsAtStart, &job))
	})
}

// sharesOwner reports whether the job's owner has another LEASED row.
func sharesOwner(jobs []protocol.Job, job *protocol.Job) bool {
	return slices.ContainsFunc(jobs, func(other protocol.Job) bool {
		return other.State == protocol.Leased && other.Owner == job.Owner && other.ID != job.ID
	})
}

// leasedJobs yields the runnable jobs that this step leased. When the others are turned away is not given.
func (c *Checker) leasedJobs(yield func(*protocol.Job) bool) {
	for _, job := range c.taken {
		if job.State == protocol.Leased && c.runnable(job) && !yield(job) {
			return
		}
	}
}

// readyThroughout yields the runnable jobs that were READY during the whole poll, and which it therefore saw.
func (c *Checker) readyThroughout(yield func(*protocol.Job) bool) {
	for _, job := range pairedRows(c.operation.jobsAtStart, c.After.Jobs) {
		if job.State == protocol.Ready && c.runnable(job) && !yield(job) {
			return
		}
	}
}
