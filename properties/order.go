package properties

import (
	"slices"

	"bridgecheck/model/protocol"
)

// This file holds the invariants of section S. A poll sweeps before it
// selects, so whether a job is still open is read from the state after it.

func (c *Checker) isAdmission(job *protocol.Job) bool {
	switch c.read(job).command {
	case protocol.CmdStatus, protocol.CmdVerifyChain, protocol.CmdVerifyClaimGraph, protocol.CmdRegisterAgent, protocol.CmdClaim:
		return true
	}
	return false
}

// wait is a reason for one job to wait for another.
type wait func(c *Checker, job, first *protocol.Job) bool

func behindCommit(c *Checker, job, commit *protocol.Job) bool {
	earlier := commit.CreatedAt < job.CreatedAt || commit.CreatedAt == job.CreatedAt && commit.Seq < job.Seq
	return earlier && c.read(commit).command == protocol.CmdCommit && c.isAdmission(job)
}

func behindRegistration(c *Checker, job, registration *protocol.Job) bool {
	if registration.CreatedAt != job.CreatedAt {
		return false
	}
	claim := c.read(job)
	if claim.command != protocol.CmdClaim || claim.agent == "" {
		return false
	}
	r := c.read(registration)
	return r.command == protocol.CmdRegisterAgent && r.agent == claim.agent
}

// blocker returns an open job for which job must wait. One that this poll rejected was still open when the poll chose.
func (c *Checker) blocker(job *protocol.Job, waits wait) *protocol.Job {
	for i := range c.After.Jobs {
		if first := &c.After.Jobs[i]; (!terminal(first.State) || slices.Contains(c.taken, first)) && waits(c, job, first) {
			return first
		}
	}
	return nil
}

func (c *Checker) held(job *protocol.Job) bool {
	return c.blocker(job, behindCommit) != nil || c.blocker(job, behindRegistration) != nil
}

// selectedInOrder fails if a poll took a job that had to wait.
func selectedInOrder(c *Checker, waits wait, first string) {
	for _, job := range c.taken {
		if blocker := c.blocker(job, waits); blocker != nil {
			c.fail("job %q was taken while %s %q was %s", job.ID, first, blocker.ID, blocker.State)
		}
	}
	for job := range c.wouldWin {
		if c.blocker(job, waits) != nil {
			c.seen()
			break
		}
	}
}

// wouldWin yields each job that a poll left READY, though it ranks ahead of whatever the poll took.
func (c *Checker) wouldWin(yield func(*protocol.Job) bool) {
	if !c.selects() || len(c.taken) > 0 && c.isRecovery(c.taken[0]) {
		return
	}
	for i := range c.After.Jobs {
		if job := &c.After.Jobs[i]; job.State == protocol.Ready && (len(c.taken) == 0 || outranks(job, c.taken[0])) && !yield(job) {
			return
		}
	}
}

// heldBack is a job that a poll would have taken, had it not been waiting for one that had not yet executed. Both are rowids.
type heldBack struct{ job, first int64 }

// executedInOrder fails if a job reached the Brain ahead of one that it had to
// wait for. Only a job with a smaller rowid was surely there when it was leased.
func executedInOrder(c *Checker, waits wait, first string) {
	for job := range c.wouldWin {
		for i := 0; &c.After.Jobs[i] != job; i++ {
			earlier := &c.After.Jobs[i]
			if terminal(earlier.State) || !waits(c, job, earlier) || protocol.Find(c.After.Receipts, earlier.ID) != nil {
				continue
			}
			if held := (heldBack{job.Seq, earlier.Seq}); c.Abstract {
				c.seen() // The explorer shows steps out of order, but goes on from this one in every way.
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
			if slices.Contains(c.heldBack, heldBack{job.Seq, earlier.Seq}) {
				c.seen()
			}
			if !terminal(earlier.State) && protocol.Find(c.After.Receipts, earlier.ID) == nil {
				c.fail("job %q was executed before %s %q", job.ID, first, earlier.ID)
			}
		}
	}
}

func commitBarrier(c *Checker)    { selectedInOrder(c, behindCommit, "the older commit") }
func barrierExecution(c *Checker) { executedInOrder(c, behindCommit, "the older commit") }
func pairSelection(c *Checker)    { selectedInOrder(c, behindRegistration, "its registration") }
func pairExecution(c *Checker)    { executedInOrder(c, behindRegistration, "its registration") }

func (c *Checker) isRecovery(job *protocol.Job) bool {
	return c.read(job).command == protocol.CmdRecoverStale
}

// passedOver yields each job that a poll took, with each that it left READY.
func (c *Checker) passedOver(yield func(taken, left *protocol.Job) bool) {
	for _, taken := range c.taken {
		for i := range c.After.Jobs {
			if left := &c.After.Jobs[i]; left.State == protocol.Ready && !yield(taken, left) {
				return
			}
		}
	}
}

func recoveryFirst(c *Checker) {
	for taken, left := range c.passedOver {
		switch recovery := c.isRecovery(left); {
		case recovery == c.isRecovery(taken):
		case recovery:
			c.fail("job %q was taken ahead of the recover-stale job %q", taken.ID, left.ID)
			return
		case outranks(left, taken) && !c.held(left):
			c.seen()
			return
		}
	}
}

func outranks(a, b *protocol.Job) bool {
	if tied := a.Priority == b.Priority || a.Priority >= protocol.PriorityCap && b.Priority >= protocol.PriorityCap; !tied {
		return a.Priority > b.Priority
	}
	return a.CreatedAt < b.CreatedAt || a.CreatedAt == b.CreatedAt && a.ID < b.ID
}

func priorityOrder(c *Checker) {
	chose := false
	for taken, left := range c.passedOver {
		chose = chose || c.isRecovery(left) == c.isRecovery(taken) && !c.held(left)
		if outranks(left, taken) && c.isRecovery(left) == c.isRecovery(taken) && !c.held(left) {
			c.fail("job %q (priority %v, %s) was taken ahead of %q (priority %v, %s), which nothing held",
				taken.ID, taken.Priority, taken.CreatedAt, left.ID, left.Priority, left.CreatedAt)
		}
	}
	if chose {
		c.seen()
	}
}

func noIdlePoll(c *Checker) {
	if len(c.taken) > 0 {
		c.seen()
	}
	if c.poll == nil || c.Reply == nil || len(c.taken) > 0 || c.poll.Writer != c.Before.Writer ||
		c.answered(protocol.Invalid) || c.leasesOf(c.Before, c.poll.Worker) > 0 {
		return
	}
	for i := range c.After.Jobs {
		if job := &c.After.Jobs[i]; job.State == protocol.Ready && !c.held(job) {
			c.fail("worker %q held no lease and got %q, while nothing held job %q", c.poll.Worker, c.Reply.Outcome, job.ID)
			return
		}
	}
}

// Drained judges the state in which fair workers, with no more faults or new
// jobs, have had their turns. They began with the given number of open jobs.
func (c *Checker) Drained(s *protocol.State, open int) []Violation {
	c.current, c.found = Index(Drains), c.found[:0]
	if open == 0 || c.off[c.current] {
		return nil
	}
	c.seen()
	for i := range s.Jobs {
		if job := &s.Jobs[i]; !terminal(job.State) {
			c.fail("job %q is still %s", job.ID, job.State)
		}
	}
	return c.found
}
