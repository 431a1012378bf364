package properties

import "bridgecheck/model/protocol"

// This file holds the invariants of which job a poll takes, among those that are not held.

var recoveryFirst = Invariant{ID: "recovery-first", Rules: rules("S2"), when: afterPoll,
	Promise: "A valid recover-stale is taken before any other job.",
	Premise: "A poll takes a recover-stale, and leaves a job that would otherwise have run first.",
	check: func(c *Checker) {
		for taken, left := range c.passedOver {
			if !c.isRecovery(taken) && c.isRecovery(left) {
				c.fail("job %q was taken ahead of the recover-stale job %q", taken.ID, left.ID)
			} else if c.exercisedIf(c.isRecovery(taken) && !c.isRecovery(left) && outranks(left, taken) && !c.held(left)) {
				return
			}
		}
	},
	given: &Invariant{
		Promise: "A valid recover-stale is taken before any other job of no higher priority.",
		check: func(c *Checker) {
			for job := range c.leasedJobs {
				for left := range c.readyThroughout {
					c.exercisedIf(c.isRecovery(job) && !c.isRecovery(left) && capped(left) == capped(job) && outranks(left, job))
					if !c.isRecovery(job) && c.isRecovery(left) && capped(left) >= capped(job) &&
						!c.holdsUp(job, func(held *protocol.Job) bool { return capped(held) > capped(left) }) {
						c.fail("job %q was taken ahead of the recover-stale job %q", job.ID, left.ID)
					}
				}
			}
		},
	},
}

var priorityOrder = Invariant{ID: "priority-order", Rules: rules("S1 S2 S5"), when: afterPoll,
	Promise: "Jobs that are not held run by capped priority, then first come, then ID.",
	Premise: "A poll takes one job, and leaves another that it could have taken.",
	check: func(c *Checker) {
		for taken, left := range c.passedOver {
			// One rival shows that there was a choice. After that, only those that outrank the job matter.
			rival := (!c.counted || outranks(left, taken)) && c.isRecovery(left) == c.isRecovery(taken) && !c.held(left)
			c.exercisedIf(rival && !c.counted)
			if rival && outranks(left, taken) {
				c.failOutOfOrder(taken, left)
			}
		}
	},
	given: &Invariant{check: func(c *Checker) {
		for job := range c.leasedJobs {
			for left := range c.readyThroughout {
				rivals := (!c.isRecovery(job) || c.isRecovery(left)) && !c.perhapsHeld(left)
				if c.exercisedIf(rivals) && outranks(left, job) && !c.holdsUp(job, func(held *protocol.Job) bool { return outranks(held, left) }) {
					c.failOutOfOrder(job, left)
				}
			}
		}
	}},
}

func (c *Checker) failOutOfOrder(taken, left *protocol.Job) {
	c.fail("job %q (priority %v, %s) was taken ahead of %q (priority %v, %s), which nothing held",
		taken.ID, taken.Priority, taken.CreatedAt, left.ID, left.Priority, left.CreatedAt)
}

var noIdlePoll = Invariant{ID: "no-idle-poll", Rules: rules("S5 Q1"), when: afterPoll, notInTick: true,
	Promise: "A free worker gets nothing only if every READY job is held.",
	Premise: "A free worker polls while some job is READY and not held.",
	check: func(c *Checker) {
		c.exercisedIf(len(c.taken) > 0)
		if c.Reply == nil || len(c.taken) > 0 || c.poll.Writer != c.Before.Writer ||
			c.answered(protocol.Invalid) || c.activeLeases(c.Before.Jobs, c.poll.Worker) > 0 {
			return
		}
		for job := range each(c.After.Jobs) {
			if job.State == protocol.Ready && !c.held(job) {
				c.fail("worker %q held no lease and got %q, while nothing held job %q", c.poll.Worker, c.Reply.Outcome, job.ID)
				return
			}
		}
	},
	// A poll that only fails expired leases or rejects a job has made progress, and the next may lease.
	given: &Invariant{check: func(c *Checker) {
		c.exercisedIf(len(c.taken) > 0 && c.pollIsUnhindered())
		if c.Reply == nil || len(c.operation.written) > 0 || !c.pollIsUnhindered() {
			return
		}
		for job := range c.readyThroughout {
			if !c.perhapsHeld(job) {
				c.fail("worker %q held no lease and got %q, while nothing held job %q", c.poll.Worker, c.Reply.Outcome, job.ID)
			}
		}
	}},
}

var queueDrains = Invariant{ID: Drains, Rules: rules("S5 L1"), when: afterDrain,
	Promise: "Once faults stop, every job becomes terminal within a bounded number of steps.",
	Premise: "A run ends with open jobs.",
	check: func(c *Checker) {
		c.exercised()
		for job := range each(c.After.Jobs) {
			if !terminal(job.State) {
				c.fail("job %q is still %s", job.ID, job.State)
			}
		}
	},
	given: sameAsStrict,
}

// outranks reports whether a comes before b by capped priority, then by time, then by ID.
func outranks(a, b *protocol.Job) bool {
	if capped(a) != capped(b) {
		return a.Priority > b.Priority
	}
	return a.CreatedAt < b.CreatedAt || a.CreatedAt == b.CreatedAt && a.ID < b.ID
}

func capped(job *protocol.Job) protocol.Priority { return min(job.Priority, protocol.PriorityCap) }

func (c *Checker) isRecovery(job *protocol.Job) bool {
	return c.commandOf(job).name == protocol.CmdRecoverStale
}

// passedOver yields each job that a poll took, with each that it left READY.
func (c *Checker) passedOver(yield func(taken, left *protocol.Job) bool) {
	for _, taken := range c.taken {
		for left := range each(c.After.Jobs) {
			if left.State == protocol.Ready && !yield(taken, left) {
				return
			}
		}
	}
}
