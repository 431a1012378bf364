package properties

import (
	"slices"

	"bridgecheck/model/protocol"
)

// This file holds the invariants of the two reasons for which a job is held, whatever its rank: an older
// commit, and its agent's registration. A poll fails expired leases before it selects, so whether
// a job is still open is read from the state after the poll.

var pairSelection = Invariant{ID: "pair-selection", Rules: rules("S4"), when: afterPoll,
	Promise: "No claim is taken while its agent's registration of the same second is open.",
	Premise: "A poll leaves such a claim, which it would have taken by rank.",
	check:   func(c *Checker) { c.requireSelectedInOrder(behindRegistration, "its registration") },
	given: &Invariant{
		Promise: "No claim is taken while its agent's registration of the same second is READY.",
		check:   func(c *Checker) { c.requireSelectedAfterReady(behindRegistration, "its registration") },
	},
}

var pairExecution = Invariant{ID: "pair-execution", Rules: rules("S4"), Needs: protocol.HasBrain, when: afterPoll | afterBrain,
	Promise: "No claim reaches the Brain ahead of its agent's registration of the same second.",
	Premise: "A claim is executed that a poll left, against its rank, before the registration had run.",
	check:   func(c *Checker) { c.requireExecutedInOrder(behindRegistration, "its registration") },
	given: &Invariant{Needs: protocol.HasTick, when: afterStep,
		Promise: "A claim that was READY together with its agent's registration of the same second runs after it, even on another worker ID.",
		Premise: "A tick runs such a claim, which waited in the queue with its registration and outranks it.",
		check:   func(c *Checker) { c.requireTickedInOrder(behindRegistration, "its registration", true) },
	},
}

var commitBarrier = Invariant{ID: "commit-barrier", Rules: rules("S3"), Needs: protocol.HasCommit, when: afterPoll,
	Promise: "No admission job is taken while an older commit is open.",
	Premise: "A poll leaves such a job, which it would have taken by rank.",
	check:   func(c *Checker) { c.requireSelectedInOrder(behindCommit, "the older commit") },
	given: &Invariant{
		Promise: "No admission job is taken while an older commit is READY.",
		check:   func(c *Checker) { c.requireSelectedAfterReady(behindCommit, "the older commit") },
	},
}

var barrierExecution = Invariant{ID: "barrier-execution", Rules: rules("S3"), Needs: protocol.HasBrain, when: afterPoll | afterBrain,
	Promise: "No admission job reaches the Brain ahead of an older commit.",
	Premise: "A job is executed that a poll left, against its rank, before the commit had run.",
	check:   func(c *Checker) { c.requireExecutedInOrder(behindCommit, "the older commit") },
	given: &Invariant{Needs: protocol.HasTick | protocol.HasCommit, when: afterStep,
		Promise: "No admission job reaches the Brain while an older commit is READY.",
		Premise: "A tick runs such a job, which waited in the queue with the commit and outranks it.",
		check:   func(c *Checker) { c.requireTickedInOrder(behindCommit, "the older commit", false) },
	},
}

// hold reports whether job must wait until first has ended.
type hold func(c *Checker, job, first *protocol.Job) bool

func behindCommit(c *Checker, job, commit *protocol.Job) bool {
	earlier := commit.CreatedAt < job.CreatedAt || commit.CreatedAt == job.CreatedAt && commit.Seq < job.Seq
	return earlier && c.commandOf(commit).name == protocol.CmdCommit && c.commandOf(job).isAdmission()
}

func behindEither(c *Checker, job, first *protocol.Job) bool {
	return behindCommit(c, job, first) || behindRegistration(c, job, first)
}

func behindRegistration(c *Checker, job, registration *protocol.Job) bool {
	if registration.CreatedAt != job.CreatedAt {
		return false
	}
	claim := c.commandOf(job)
	return claim.name == protocol.CmdClaim && claim.agent != "" &&
		c.commandOf(registration).name == protocol.CmdRegisterAgent && c.commandOf(registration).agent == claim.agent
}

// requireSelectedInOrder fails if a poll took a job that had to wait for a READY or LEASED one.
func (c *Checker) requireSelectedInOrder(waits hold, first string) {
	for _, job := range c.taken {
		if blocker := c.blocker(job, waits); blocker != nil {
			c.fail("job %q was taken while %s %q was %s", job.ID, first, blocker.ID, blocker.State)
		}
	}
	for job := range c.wouldWin {
		if c.exercisedIf(c.blocker(job, waits) != nil) {
			break
		}
	}
}

// requireSelectedAfterReady fails if a poll leased a job that had to wait for one that was READY throughout.
func (c *Checker) requireSelectedAfterReady(waits hold, first string) {
	for job := range c.leasedJobs {
		for other := range c.readyThroughout {
			c.exercisedIf(waits(c, other, job) && outranks(other, job))
			if waits(c, job, other) {
				c.fail("job %q was taken while %s %q was READY", job.ID, first, other.ID)
			}
		}
	}
}

// requireExecutedInOrder fails if a job reached the Brain ahead of one that it had to wait for. Only a job with a
// smaller rowid was surely there when it was leased. An execution counts as exercise only if a poll had held the job back.
func (c *Checker) requireExecutedInOrder(waits hold, first string) {
	for job := range c.wouldWin {
		for i := 0; &c.After.Jobs[i] != job; i++ {
			earlier := &c.After.Jobs[i]
			if terminal(earlier.State) || !waits(c, job, earlier) || protocol.Find(c.After.Receipts, earlier.ID) != nil {
				continue
			}
			if held := (heldBack{job.Seq, earlier.Seq}); c.OnModel {
				c.exercised() // The explorer shows steps out of order, but goes on from this one in every way.
			} else if !slices.Contains(c.heldBack, held) {
				c.heldBack = append(c.heldBack, held)
			}
			break
		}
	}
	if c.receipt == nil {
		return
	}
	job := protocol.Find(c.After.Jobs, c.receipt.JobID)
	for i := 0; job != nil && &c.After.Jobs[i] != job; i++ {
		if earlier := &c.After.Jobs[i]; waits(c, job, earlier) {
			c.exercisedIf(slices.Contains(c.heldBack, heldBack{job.Seq, earlier.Seq}))
			if !terminal(earlier.State) && protocol.Find(c.After.Receipts, earlier.ID) == nil {
				c.fail("job %q was executed before %s %q", job.ID, first, earlier.ID)
			}
		}
	}
}

// requireTickedInOrder fails if a tick's job changed the Brain or got its verdict while one that it had to wait
// for was still READY. That one must have been there since the tick began.
//
// With untilRun, it also fails while that one is LEASED and still to run, if the two were READY together. A claim that
// came later has no such right: the original system calls it a client's bug.
func (c *Checker) requireTickedInOrder(waits hold, first string, untilRun bool) {
	if c.running == nil || !c.effect && (c.finished() == nil || c.operation.Faulted) {
		return
	}
	job := c.runningJob(c.After)
	for _, earlier := range pairedRows(c.operation.jobsAtStart, c.After.Jobs) {
		if !waits(c, job, earlier) || !c.runnable(job) {
			continue
		}
		taken := c.attempts[earlier.ID]
		together := taken != nil && protocol.Find(c.After.Jobs[:min(taken.queued, len(c.After.Jobs))], job.ID) != nil
		c.exercisedIf(together && outranks(job, earlier))
		if earlier.State == protocol.Ready || untilRun && together && c.activelyLeased(earlier) && taken.effects == 0 && taken.epoch == c.Before.Epoch {
			c.fail("job %q was executed before %s %q, which was %s", job.ID, first, earlier.ID, earlier.State)
		}
	}
}

// heldBack is a job that a poll would have taken, had it not been waiting for one that had not yet executed. Both are rowids.
type heldBack struct{ job, first int64 }

// wouldWin yields each job that a poll left READY, though it ranks ahead of whatever the poll took.
func (c *Checker) wouldWin(yield func(*protocol.Job) bool) {
	if !c.pollSelects() || len(c.taken) > 0 && c.isRecovery(c.taken[0]) {
		return
	}
	for job := range each(c.After.Jobs) {
		if job.State == protocol.Ready && (len(c.taken) == 0 || outranks(job, c.taken[0])) && !yield(job) {
			return
		}
	}
}

// blocker returns an open job for which job must wait. One that this poll rejected was still open when the poll chose.
func (c *Checker) blocker(job *protocol.Job, waits hold) *protocol.Job {
	for first := range each(c.After.Jobs) {
		if (!terminal(first.State) || slices.Contains(c.taken, first)) && waits(c, job, first) {
			return first
		}
	}
	return nil
}

func (c *Checker) held(job *protocol.Job) bool {
	return c.blocker(job, behindEither) != nil
}

// perhapsHeld reports whether a job that was open at any moment of the poll could hold this one.
func (c *Checker) perhapsHeld(job *protocol.Job) bool {
	for i := range c.After.Jobs {
		first := &c.After.Jobs[i]
		if (i >= len(c.operation.jobsAtStart) || !terminal(c.operation.jobsAtStart[i].State)) && behindEither(c, job, first) {
			return true
		}
	}
	return false
}

// holdsUp reports whether a job that passes the test waits for this one, directly or not.
// A selector may move this one up to the place of that job.
func (c *Checker) holdsUp(job *protocol.Job, test func(held *protocol.Job) bool) bool {
	for i := range c.After.Jobs {
		held := &c.After.Jobs[i]
		if (i >= len(c.operation.jobsAtStart) || c.operation.jobsAtStart[i].State == protocol.Ready) &&
			behindEither(c, held, job) && (test(held) || c.holdsUp(held, test)) {
			return true
		}
	}
	return false
}
