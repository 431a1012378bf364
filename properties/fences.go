package properties

import (
	"fmt"
	"slices"

	"bridgecheck/model/protocol"
)

// This file holds the invariants of who may execute a leased job, and who may report its result.
// A fence is one of the seven values that identify a lease, such as its worker or its attempt.

var noQueueResurrection = Invariant{ID: "no-queue-resurrection", Rules: rules("T2 L4 L5"), notInTick: true,
	Promise: "An expired queue lease can neither execute nor finish.",
	Premise: "A worker presents its own lease after the expiry.",
	check: func(c *Checker) {
		if job := c.namedJob; job != nil && !c.plainSQL && (job.State == protocol.Leased && !c.activelyLeased(job) || job.Code == protocol.CodeLeaseExpired) {
			c.exercisedIf(c.presentsOwnLease(job))
			if c.accepted() {
				c.fail("the %s of job %q was accepted at %s; its lease expired at %s", c.Op.Verb(), job.ID, c.Now, job.ExpiresAt)
			}
		}
	},
	given: &Invariant{Rules: rules("L4"),
		Promise: "An expired queue lease cannot finish.",
		check: func(c *Checker) {
			job, accepted := c.namedJob, false
			if op, is := c.Op.(*protocol.Finish); is && job != nil && (isLeased(job) && c.expiredAtStart(job) || job.Code == protocol.CodeLeaseExpired) {
				c.exercisedIf(c.operation.PresentsGrantedLease)
				accepted = c.acceptsResult(op, job)
			} else if job = c.runningJob(c.Before); isLeased(job) && job.ExpiresAt < c.operation.previous {
				// A tick has had an answer since the expiry, so it could have known.
				c.exercised()
				accepted = c.finished() != nil
			}
			if accepted {
				c.fail("the result of job %q was accepted at %s; its lease expired at %s", job.ID, c.Now, job.ExpiresAt)
			}
		},
	},
}

var resultFence = Invariant{ID: "result-fence", Rules: rules("L3 L4"), Needs: protocol.HasPoll,
	Promise: "A result is accepted from the current owner, and from nobody else.",
	Premise: "A result for an actively leased job has a wrong fence.",
	check: onOperation(func(c *Checker, op *protocol.Finish) {
		c.requireFences(op.Fence)
		want := op.State
		if len(op.Result) > protocol.MaxResultBytes {
			want = protocol.Failed
		}
		if job := protocol.Find(c.After.Jobs, op.JobID); job != nil && c.answered(protocol.OK) && job.State != want {
			c.fail("the result %s for job %q was acknowledged, but the job is %s, not %s", op.State, job.ID, job.State, want)
		}
		for _, job := range c.changedJobs {
			if job.after.ID != op.JobID {
				c.fail("the result for job %q changed job %q", op.JobID, job.after.ID)
			}
		}
	}),
	// The worker is the only fence that is given.
	given: &Invariant{Rules: rules("L4"),
		check: onOperation(func(c *Checker, op *protocol.Finish) {
			job := c.namedJob
			if job == nil {
				return
			}
			was, after := c.atStart(job.ID), protocol.Find(c.After.Jobs, job.ID)
			foreign := !c.operation.PresentsGrantedLease && string(job.Owner) != op.Worker && (was == nil || string(was.Owner) != op.Worker)
			c.exercisedIf(foreign && c.activelyLeased(job))
			switch {
			case after == nil:
			case job.State == protocol.Ready && c.acceptsResult(op, job):
				c.fail("the result of job %q was accepted, though it was never leased", job.ID)
			case foreign && !c.operation.wrote(job.ID) && c.answered(protocol.OK), foreign && c.storesResult(op):
				c.fail("the result of job %q by worker %q was accepted, though its lease is %q's", job.ID, op.Worker, job.Owner)
			case c.answered(protocol.OK) && after.State != op.State:
				c.fail("the result %s for job %q was acknowledged, but the job is %s", op.State, job.ID, after.State)
			case c.Reply != nil && !c.answered(protocol.OK) && c.mustAccept(op):
				c.fail("the result of job %q by its rightful owner was refused", job.ID)
			}
			for _, other := range c.changedJobs {
				if other.before != nil && other.after.ID != op.JobID && other.before.State != other.after.State && other.after.Code != protocol.CodeLeaseExpired {
					c.fail("the result for job %q changed job %q", op.JobID, other.after.ID)
				}
			}
		}),
	},
}

var executeFence = Invariant{ID: "execute-fence", Rules: rules("L3 L5"), Needs: protocol.HasBrain,
	Promise: "A job executes for the current owner, and for nobody else.",
	Premise: "A request to execute an actively leased job has a wrong fence.",
	check:   onOperation(func(c *Checker, op *protocol.Execute) { c.requireFences(op.Fence) }),
	given: &Invariant{Rules: rules("L3"), Needs: brainInTick,
		Promise: "A job takes no effect after it has ended.",
		Premise: "A tick goes on with a command that writes, after its lease has been swept.",
		check:   takesNoEffectAfterItsEnd,
	},
}

var atMostOneEffect = Invariant{ID: "at-most-one-effect", Rules: rules("L5"), Needs: protocol.HasBrain,
	Promise: "A job takes effect at most once, with its receipt, and never after it is terminal.",
	Premise: "A command that writes is executed under its own lease, after it has run or ended.",
	check: func(c *Checker) {
		op, executes := c.Op.(*protocol.Execute)
		effect := c.brainChanged || len(c.After.Events) != len(c.Before.Events)
		if !executes && (effect || c.receipt != nil) {
			c.fail("%s changed the Brain", c.Op.Verb())
		}
		if !executes || c.namedJob == nil {
			return
		}
		job, earlier, stored := c.namedJob, protocol.Find(c.Before.Receipts, op.JobID), protocol.Find(c.After.Receipts, op.JobID)
		repeat := earlier != nil
		c.exercisedIf((repeat || terminal(job.State)) && c.presentsOwnLease(job) && c.commandOf(job).mayWrite())
		switch {
		case effect && (repeat || terminal(job.State)):
			c.fail("job %q took effect when it was already settled", job.ID)
		case repeat && (stored == nil || stored.Code != earlier.Code):
			c.fail("job %q was executed again, and its first receipt is gone", job.ID)
		case stored == nil && (effect || c.answered(protocol.OK)):
			c.fail("job %q was executed, but has no receipt", job.ID)
		case c.answered(protocol.OK) && stored.Code != c.Reply.Receipt.Code:
			c.fail("job %q was answered with %q, but its receipt says %q", job.ID, c.Reply.Receipt.Code, stored.Code)
		}
	},
	given: &Invariant{Needs: brainInTick,
		Promise: "Only a leased job changes the Brain, at most once, and one that reports success has taken effect.",
		Premise: "A fault strikes a tick whose job takes effect.",
		check:   takesEffectOnce,
	},
}

// requireFences fails if a wrong lease was accepted, or the right one refused.
func (c *Checker) requireFences(f protocol.Fence) {
	job := c.namedJob
	c.exercisedIf(job != nil && c.activelyLeased(job) && !c.answered(protocol.Invalid) && c.wrongFence(job, f) != "")
	if why := c.mismatch(job, f); why != "" && c.accepted() {
		c.fail("the %s of job %q by worker %q was accepted, though %s", c.Op.Verb(), f.JobID, f.Worker, why)
	} else if why == "" && c.activelyLeased(job) && job.Op == protocol.OpBrain && c.answered(protocol.Refused) {
		c.fail("the %s of job %q by its rightful owner was refused", c.Op.Verb(), f.JobID)
	}
}

// accepted reports whether an execution or a result was acknowledged, or had any effect.
func (c *Checker) accepted() bool {
	return c.answered(protocol.OK) || len(c.changedJobs) > 0 || c.receipt != nil || c.brainChanged
}

// mismatch says why the job is not leased under these fences, or nothing if it is.
func (c *Checker) mismatch(job *protocol.Job, f protocol.Fence) string {
	switch {
	case job == nil || job.ID != f.JobID:
		return "there is no such job"
	case job.State != protocol.Leased:
		return fmt.Sprint("the job is ", job.State)
	}
	return c.wrongFence(job, f)
}

// wrongFence names the first fence that is not that of the lease which the job has or had, if any.
func (c *Checker) wrongFence(job *protocol.Job, f protocol.Fence) string {
	switch {
	case job.Attempt == 0:
		return "the lease was made by hand"
	case f.Worker != string(job.Owner):
		return "the worker differs"
	case f.Instance != job.Instance:
		return "the instance differs"
	case f.Attempt != job.Attempt:
		return "the attempt differs"
	case f.Transport != c.Before.Transport:
		return "the transport generation differs"
	case f.Epoch != c.Before.Epoch:
		return "the epoch differs"
	case f.PayloadSHA256 != c.digestOf(job):
		return "the payload differs"
	}
	return ""
}

// presentsOwnLease reports whether the operation is well formed, and presents the lease that the job has or had.
func (c *Checker) presentsOwnLease(job *protocol.Job) bool {
	return c.presented != nil && !c.answered(protocol.Invalid) && c.wrongFence(job, *c.presented) == ""
}

// storesResult reports whether this step stored the result. Refusing a late one may record the expiry instead.
func (c *Checker) storesResult(op *protocol.Finish) bool {
	return slices.ContainsFunc(c.changedJobs, func(job change[protocol.Job]) bool {
		return job.before != nil && job.after.ID == op.JobID && job.before.State != job.after.State && job.after.Code != protocol.CodeLeaseExpired
	})
}

// acceptsResult reports whether a result was stored or acknowledged. To acknowledge it again, once stored, is harmless.
func (c *Checker) acceptsResult(op *protocol.Finish, job *protocol.Job) bool {
	return c.storesResult(op) || c.answered(protocol.OK) && !c.operation.wrote(job.ID) && (!terminal(job.State) || job.Code == protocol.CodeLeaseExpired)
}

// mustAccept reports whether a result leaves no excuse to refuse it: its lease is the one that a poll gave,
// is still active and is its worker's only one, and neither a fault nor another operation has come between.
func (c *Checker) mustAccept(op *protocol.Finish) bool {
	was, job := c.atStart(op.JobID), c.namedJob
	return c.operation.PresentsGrantedLease && !c.operation.Faulted && was != nil && job != nil && *was == *job && c.activelyLeased(job) &&
		string(job.Owner) == op.Worker && !sharesOwner(c.operation.jobsAtStart, job) && !sharesOwner(c.Before.Jobs, job)
}
