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
	// What the checker's counts would be, had no other operation written since this one began.
	writes, beatWrites int

	previous protocol.Time // Of its last transaction but one. The request for the latest was made no earlier.
	took     []*attempt
	running  *attempt // Of a tick.
}

// Begin starts to follow an operation that begins now, in the given state.
func (c *Checker) Begin(s *protocol.State, now protocol.Time) *Operation {
	return &Operation{checker: c, began: now, jobsAtStart: slices.Clone(s.Jobs), writes: c.writes, beatWrites: c.beatWrites, previous: now}
}

// Check judges the operation's next transaction. The result lasts until the checker's next call.
func (o *Operation) Check(step Step) []Violation {
	c := o.checker
	c.look(step, o)
	o.count()
	c.follow()
	defer c.remember()
	if !slices.Equal(step.Before.Heartbeats, step.After.Heartbeats) {
		c.beatWrites++
		o.beatWrites++
	}
	return c.run(c.occasions)
}

// count notes what the step has written.
func (o *Operation) count() {
	c := o.checker
	for _, job := range c.changedJobs {
		if job.before != nil && job.before.State != job.after.State {
			o.written = append(o.written, job.after.ID)
		}
	}
	if len(c.changedJobs) > 0 || c.brainChanged || c.Before.Authority != c.After.Authority {
		c.writes++
		o.writes++
	}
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
	case *protocol.Tick:
		if c.running = o.running; c.running != nil { // It may pass on the error with which it failed its job.
			return !c.undisturbed() || c.runningJob(c.After).State == protocol.Failed
		}
		return !c.pollIsUnhindered() || len(o.written) > 0
	case *protocol.Beat, *protocol.SetWriter:
		return true
	}
	return false
}

// wrote reports whether this operation has changed the state of the job.
func (o *Operation) wrote(id string) bool { return slices.Contains(o.written, id) }

// interleaved reports whether another operation has changed a job, the Brain or the writer since this one began.
func (o *Operation) interleaved() bool { return o.writes != o.checker.writes }

// sawNoOtherBeat reports whether no other operation has changed a heartbeat since this one began.
func (o *Operation) sawNoOtherBeat() bool { return o.beatWrites == o.checker.beatWrites }

// atStart returns the job as it was when the operation began, or nil.
func (c *Checker) atStart(id string) *protocol.Job { return protocol.Find(c.operation.jobsAtStart, id) }

// expiredAtStart reports whether the lease had expired before the operation began.
// A lease that had not, and yet is no longer active, may be read either way.
func (c *Checker) expiredAtStart(job *protocol.Job) bool { return job.ExpiresAt < c.operation.began }

// pollIsUnhindered reports whether a poll has no excuse to stop early: no fault, no race lost, no other writer, no
// duplicate for which to fail closed, and no active lease. A program may allow just one at a time, whatever the worker.
func (c *Checker) pollIsUnhindered() bool {
	o := c.operation
	return !o.Faulted && !o.interleaved() && c.poll.Writer == c.Before.Writer && !slices.ContainsFunc(o.jobsAtStart, func(job protocol.Job) bool {
		return job.State == protocol.Leased && (!c.expiredAtStart(&job) || sharesOwner(o.jobsAtStart, &job))
	})
}

// sharesOwner reports whether the job's owner has another LEASED row.
func sharesOwner(jobs []protocol.Job, job *protocol.Job) bool {
	return slices.ContainsFunc(jobs, func(other protocol.Job) bool {
		return other.State == protocol.Leased && other.Owner == job.Owner && other.ID != job.ID
	})
}

// leasedJobs yields the runnable jobs that this step leased, or that a tick ran at once. When the others are turned away is not given.
func (c *Checker) leasedJobs(yield func(*protocol.Job) bool) {
	for _, job := range c.taken {
		if job.State != protocol.Failed && c.runnable(job) && !yield(job) {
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
