package properties

import (
	"slices"

	"bridgecheck/model/protocol"
)

// This file holds the invariants of how a poll grants queue leases, and how it ends them.

var singleFlight = Invariant{ID: "single-flight", Rules: rules("L2"),
	Promise: "No poll gives a worker ID a second active lease.",
	Premise: "A worker that holds an active lease polls while a job is READY.",
	check: func(c *Checker) {
		// The one worker of an entry point may have an ID of its own, so any lease is then that worker's.
		c.exercisedIf(c.pollIsServed() && hasJobIn(c.Before, protocol.Ready) &&
			(c.activeLeases(c.Before.Jobs, c.poll.Worker) > 0 || c.tick && c.Offer.Workers == 1 && hasJobIn(c.Before, protocol.Leased)))
		for _, job := range c.changedJobs {
			if c.plainSQL || !c.activelyLeased(job.after) || job.after.Owner == "" || isLeased(job.before) {
				continue
			}
			for other := range each(c.After.Jobs) {
				if other != job.after && other.Owner == job.after.Owner && c.activelyLeased(other) {
					c.fail("worker %q has active leases on both %q and %q", other.Owner, other.ID, job.after.ID)
					return
				}
			}
		}
	},
	given: sameAsStrict,
	snapshot: &Invariant{
		Promise: "No worker ID has two active leases.",
		Premise: "The file has a row that it applies to.",
		check: func(c *Checker) {
			last := map[protocol.Text]string{}
			for _, job := range c.changedJobs {
				if job := job.after; c.exercisedIf(c.activelyLeased(job) && job.Owner != "") {
					if other, held := last[job.Owner]; held {
						c.fail("worker %q has active leases on both %q and %q", job.Owner, other, job.ID)
					}
					last[job.Owner] = job.ID
				}
			}
		},
	},
}

var noRedelivery = Invariant{ID: "no-redelivery", Rules: rules("L2 Q3"),
	Promise: "A job is handed out once, and never returns to READY.",
	Premise: "A poll comes while a job is LEASED.",
	check: func(c *Checker) {
		c.exercisedIf(c.pollIsServed() && hasJobIn(c.Before, protocol.Leased))
		for _, job := range c.changedJobs {
			switch was, is := job.before, job.after; {
			case was == nil || was.State == protocol.Ready:
			case is.State == protocol.Ready:
				c.fail("job %q went from %s back to READY", was.ID, was.State)
			case is.State != protocol.Leased || c.plainSQL:
			case was.State == is.State && was.Owner == is.Owner && was.Attempt == is.Attempt:
				c.fail("the row of job %q changed while it was leased to worker %q: its expiry moved by %d s", was.ID, was.Owner, is.ExpiresAt-was.ExpiresAt)
			default:
				c.fail("job %q, %s to worker %q, was leased again to %q", was.ID, was.State, was.Owner, is.Owner)
			}
		}
		if job := c.grantedJob(c.Before); job != nil && job.State != protocol.Ready {
			c.fail("job %q was handed out while %s", job.ID, job.State)
		}
	},
	given: &Invariant{check: func(c *Checker) {
		c.exercisedIf(c.pollIsServed() && hasJobIn(c.Before, protocol.Leased))
		for _, job := range c.changedJobs {
			switch was, is := job.before, job.after; {
			case was == nil || was.State == protocol.Ready || c.plainSQL:
			case is.State == protocol.Ready:
				c.fail("job %q went from %s back to READY", was.ID, was.State)
			case is.State == protocol.Leased && (was.State != is.State || was.Owner != is.Owner):
				c.fail("job %q, %s to worker %q, was leased again to %q", was.ID, was.State, was.Owner, is.Owner)
			}
		}
		if c.answered(protocol.Granted) && !c.operation.wrote(c.Reply.JobID) {
			c.fail("job %q was handed to a poll that had not leased it", c.Reply.JobID)
		}
	}},
}

var duplicatesFailClosed = Invariant{ID: "duplicates-fail-closed", Rules: rules("L1"), Needs: protocol.HasParallelLeases, notInTick: true,
	Promise: "A worker with two active leases gets a conflict, and no job.",
	Premise: "Such a worker polls.",
	check: func(c *Checker) {
		duplicates := c.poll != nil && len(c.poll.Instance) <= protocol.MaxNameBytes && c.poll.Writer == c.Before.Writer &&
			c.activeLeases(c.Before.Jobs, c.poll.Worker) >= 2
		if c.exercisedIf(duplicates) && (len(c.taken) > 0 || c.Reply != nil && !c.answered(protocol.Conflict)) {
			c.fail("worker %q holds two active leases, and its poll did not end in conflict", c.poll.Worker)
		}
	},
	given: &Invariant{
		Promise: "A worker with two active leases gets no job.",
		Premise: "Such a worker polls, or the table refuses the second lease.",
		check: func(c *Checker) {
			edit, edits := c.Op.(*protocol.Edit)
			c.exercisedIf(edits && edit.Column == protocol.ColumnOwner && c.answered(protocol.Refused) &&
				isLeased(c.namedJob) && sharesOwner(c.Before.Jobs, &protocol.Job{Row: protocol.Row{ID: edit.ID, Owner: edit.Value}}))
			duplicates := c.poll != nil && c.activeLeases(c.operation.jobsAtStart, c.poll.Worker) >= 2 && c.activeLeases(c.Before.Jobs, c.poll.Worker) >= 2
			// An entry point may name its workers itself, and so lease under another ID than it was given.
			itsOwn := func(job *protocol.Job) bool {
				return c.activelyLeased(job) && (!c.tick || string(job.Owner) == c.poll.Worker)
			}
			if c.exercisedIf(duplicates) && (c.answered(protocol.Granted) && !c.operation.wrote(c.Reply.JobID) || slices.ContainsFunc(c.taken, itsOwn)) {
				c.fail("worker %q holds two active leases, and its poll got a job", c.poll.Worker)
			}
		},
	},
}

var leaseTerms = Invariant{ID: "lease-terms", Rules: rules("L1 L3"), notInTick: true,
	Promise: "A lease goes to the poller, for 180 seconds, under a new attempt.",
	Premise: "A poll leases a job.",
	check: func(c *Checker) {
		for _, job := range c.taken {
			switch {
			case !c.exercisedIf(isLeased(job)):
			case job.ExpiresAt != c.Now+protocol.QueueLeaseSeconds:
				c.fail("job %q was leased for %d seconds", job.ID, job.ExpiresAt-c.Now)
			case string(job.Owner) != c.poll.Worker || job.Instance != c.poll.Instance:
				c.fail("job %q was leased to another worker or instance than the one that polled", job.ID)
			case job.Attempt <= c.Before.Attempts || job.Attempt != c.After.Attempts:
				c.fail("job %q got attempt %d, which the store-wide counter does not show as new", job.ID, job.Attempt)
			case c.Reply != nil && (c.Reply.Lease.ExpiresAt != job.ExpiresAt || c.mismatch(job, c.Reply.Lease.Fence) != ""):
				c.fail("the reply does not describe the lease on job %q", job.ID)
			}
		}
	},
	// The 180 seconds may count from any moment of the poll.
	given: &Invariant{Rules: rules("L1"),
		Promise: "A lease goes to the poller, for 180 seconds.",
		check: func(c *Checker) {
			for job := range c.leasedJobs {
				switch {
				case !c.exercisedIf(isLeased(job)):
				case job.ExpiresAt == 0:
					c.fail("job %q was leased with no expiry that reads as a time", job.ID)
				case job.ExpiresAt < c.operation.began+protocol.QueueLeaseSeconds || job.ExpiresAt > c.Now+protocol.QueueLeaseSeconds:
					c.fail("job %q was leased for %d seconds", job.ID, job.ExpiresAt-c.Now)
				case string(job.Owner) != c.poll.Worker && !c.tick: // An entry point may name its workers itself.
					c.fail("job %q was leased to %q, though %q polled", job.ID, job.Owner, c.poll.Worker)
				}
			}
			for _, job := range c.changedJobs {
				if was, is := job.before, job.after; !c.plainSQL && isLeased(was) && isLeased(is) && was.ExpiresAt != is.ExpiresAt && !c.operation.wrote(was.ID) {
					c.fail("the lease on job %q was moved by %d seconds", was.ID, is.ExpiresAt-was.ExpiresAt)
				}
			}
		},
	},
}

var expirySweep = Invariant{ID: "expiry-sweep", Rules: rules("T2 L1"), notInTick: true,
	Promise: "A poll fails every expired lease as an unknown outcome, and no active one.",
	Premise: "A poll meets an expired lease.",
	check: func(c *Checker) {
		if c.poll == nil || c.poll.Writer != c.Before.Writer || c.answered(protocol.Invalid) {
			return
		}
		for was, is := range pairedRows(c.Before.Jobs, c.After.Jobs) {
			expired := isLeased(was) && !c.activelyLeased(was)
			if c.activelyLeased(was) && is.State != protocol.Leased {
				c.fail("a poll ended the lease on job %q, which was active until %s", was.ID, was.ExpiresAt)
			} else if c.exercisedIf(expired && c.Reply != nil) && (is.State != protocol.Failed || is.Code != protocol.CodeLeaseExpired) {
				c.fail("the lease on job %q expired at %s, and a poll left it %s %s", was.ID, was.ExpiresAt, is.State, is.Code)
			}
		}
	},
	given: &Invariant{Rules: rules("L1"),
		check: func(c *Checker) {
			for _, job := range c.changedJobs {
				switch was, is := job.before, job.after; {
				case was == nil || was.State != protocol.Leased || !terminal(is.State) || c.plainSQL:
				case (c.poll == nil || c.isOwn(was.ID)) && is.Code != protocol.CodeLeaseExpired: // A result, which its own rules judge.
				case is.State == protocol.Failed && c.attempts[was.ID] != nil && c.attempts[was.ID].epoch != c.After.Epoch: // Voided with its epoch.
				case !c.runnable(was), sharesOwner(c.operation.jobsAtStart, was), sharesOwner(c.Before.Jobs, was): // Turned away late, or failed closed.
				case c.operation.Faulted && c.poll != nil && (string(was.Owner) == c.poll.Worker || c.isOwn(was.ID)) && !isLeased(c.atStart(was.ID)): // Given up after a fault.
				case c.activelyLeased(was):
					c.fail("a %s ended the lease on job %q, which was active until %s", c.Op.Verb(), was.ID, was.ExpiresAt)
				case is.State != protocol.Failed || is.Code != protocol.CodeLeaseExpired:
					c.fail("the lease on job %q expired, and a poll made it %s without %s", was.ID, is.State, protocol.CodeLeaseExpired)
				}
			}
			if c.poll == nil || c.Reply == nil || c.answered(protocol.Rejected) || !c.pollIsUnhindered() {
				return
			}
			for was, job := range pairedRows(c.operation.jobsAtStart, c.After.Jobs) {
				if c.exercisedIf(isLeased(was) && c.expiredAtStart(was)) && job.State == protocol.Leased {
					c.fail("the lease on job %q expired at %s, and a poll left it LEASED", was.ID, was.ExpiresAt)
				}
			}
		},
	},
}

func hasJobIn(s *protocol.State, state protocol.JobState) bool {
	return slices.ContainsFunc(s.Jobs, func(job protocol.Job) bool { return job.State == state })
}
