package properties

import (
	"cmp"
	"fmt"
	"slices"

	"bridgecheck/model/protocol"
)

// This file holds the invariants of section L.

func singleFlight(c *Checker) {
	if c.served() && c.leasesOf(c.Before, c.poll.Worker) > 0 && hasJobIn(c.Before, protocol.Ready) {
		c.seen()
	}
	var granted []*protocol.Job
	for _, job := range c.jobs {
		if c.live(job.after) && !c.byHand && job.after.Owner != "" && (job.before == nil || job.before.State != protocol.Leased) {
			granted = append(granted, job.after)
		}
	}
	// An audit meets all leases at once, so they are grouped by sorting.
	slices.SortStableFunc(granted, func(a, b *protocol.Job) int { return cmp.Compare(a.Owner, b.Owner) })
	for i, job := range granted {
		if c.auditing() {
			c.seen()
		}
		if i > 0 && granted[i-1].Owner == job.Owner {
			c.fail("worker %q has active leases on both %q and %q", job.Owner, granted[i-1].ID, job.ID)
		}
		for was, other := range both(c.Before.Jobs, c.After.Jobs) {
			if other.Owner == job.Owner && c.live(other) && was.State == protocol.Leased {
				c.fail("worker %q has active leases on both %q and %q", job.Owner, other.ID, job.ID)
			}
		}
	}
}

func (c *Checker) pollMeetsLease() bool {
	return c.served() && hasJobIn(c.Before, protocol.Leased)
}

func hasJobIn(s *protocol.State, state protocol.JobState) bool {
	for i := range s.Jobs {
		if s.Jobs[i].State == state {
			return true
		}
	}
	return false
}

func noRedelivery(c *Checker) {
	if c.pollMeetsLease() {
		c.seen()
	}
	for _, job := range c.jobs {
		switch a, b := job.before, job.after; {
		case a == nil || a.State == protocol.Ready:
		case b.State == protocol.Ready:
			c.fail("job %q went from %s back to READY", a.ID, a.State)
		case b.State == protocol.Leased && !c.byHand:
			c.fail("job %q, %s to worker %q, was leased again to %q", a.ID, a.State, a.Owner, b.Owner)
		}
	}
	if c.answered(protocol.Granted) {
		if job := protocol.Find(c.Before.Jobs, c.Reply.JobID); job != nil && job.State != protocol.Ready {
			c.fail("job %q was handed out while %s", job.ID, job.State)
		}
	}
}

func duplicatesFailClosed(c *Checker) {
	if c.poll == nil || len(c.poll.Instance) > protocol.MaxNameBytes || c.poll.Writer != c.Before.Writer || c.leasesOf(c.Before, c.poll.Worker) < 2 {
		return
	}
	if c.seen(); len(c.taken) > 0 || c.Reply != nil && !c.answered(protocol.Conflict) {
		c.fail("worker %q holds two active leases, and its poll did not end in conflict", c.poll.Worker)
	}
}

func leaseTerms(c *Checker) {
	for _, job := range c.taken {
		if job.State != protocol.Leased {
			continue
		}
		c.seen()
		switch {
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
}

func expirySweep(c *Checker) {
	if c.poll == nil || c.poll.Writer != c.Before.Writer || c.answered(protocol.Invalid) {
		return
	}
	for a, b := range both(c.Before.Jobs, c.After.Jobs) {
		if a.State != protocol.Leased {
			continue
		}
		if !c.live(a) && c.Reply != nil {
			c.seen()
		}
		if c.live(a) && b.State != protocol.Leased {
			c.fail("a poll ended the lease on job %q, which was active until %s", a.ID, a.ExpiresAt)
		} else if !c.live(a) && c.Reply != nil && (b.State != protocol.Failed || b.Code != protocol.CodeLeaseExpired) {
			c.fail("the lease on job %q expired at %s, and a poll left it %s %s", a.ID, a.ExpiresAt, b.State, b.Code)
		}
	}
}

// accepted reports whether an Execute or Finish was honoured.
func (c *Checker) accepted() bool {
	return c.answered(protocol.OK) || len(c.jobs) > 0 || c.receipt != nil || c.brain
}

func noQueueResurrection(c *Checker) {
	job := c.target()
	if job != nil && !c.byHand && (job.State == protocol.Leased && !c.live(job) || job.Code == protocol.CodeLeaseExpired) {
		if c.presentsOwnLease(job) {
			c.seen()
		}
		if c.accepted() {
			c.fail("the %s of job %q was accepted at %s; its lease expired at %s", c.Op.Verb(), job.ID, c.Now, job.ExpiresAt)
		}
	}
}

// mismatch names the first fence of L3 that does not match, if any.
func (c *Checker) mismatch(job *protocol.Job, f protocol.Fence) string {
	switch {
	case job == nil || job.ID != f.JobID:
		return "there is no such job"
	case job.State != protocol.Leased:
		return fmt.Sprint("the job is ", job.State)
	}
	return c.wrongFence(job, f)
}

// presentsOwnLease reports whether the operation is well formed, and presents the lease that the job has or had.
func (c *Checker) presentsOwnLease(job *protocol.Job) bool {
	switch op := c.Op.(type) {
	case *protocol.Execute:
		return c.wrongFence(job, op.Fence) == ""
	case *protocol.Finish:
		return !c.answered(protocol.Invalid) && c.wrongFence(job, op.Fence) == ""
	}
	return false
}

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

// fenced fails if a wrong lease was honoured, or the right one refused.
func fenced(c *Checker, f protocol.Fence) {
	job := c.target()
	if job != nil && c.live(job) && !c.answered(protocol.Invalid) && c.wrongFence(job, f) != "" {
		c.seen()
	}
	if why := c.mismatch(job, f); why != "" && c.accepted() {
		c.fail("the %s of job %q by worker %q was accepted, though %s", c.Op.Verb(), f.JobID, f.Worker, why)
	} else if why == "" && c.live(job) && job.Op == protocol.OpBrain && c.answered(protocol.Refused) {
		c.fail("the %s of job %q by its rightful owner was refused", c.Op.Verb(), f.JobID)
	}
}

func executeFence(c *Checker) {
	if op, ok := c.Op.(*protocol.Execute); ok {
		fenced(c, op.Fence)
	}
}

func resultFence(c *Checker) {
	op, ok := c.Op.(*protocol.Finish)
	if !ok {
		return
	}
	fenced(c, op.Fence)
	want := op.State
	if len(op.Result) > protocol.MaxResultBytes {
		want = protocol.Failed
	}
	if job := protocol.Find(c.After.Jobs, op.JobID); job != nil && c.answered(protocol.OK) && job.State != want {
		c.fail("the result %s for job %q was acknowledged, but the job is %s, not %s", op.State, job.ID, job.State, want)
	}
	for _, job := range c.jobs {
		if job.after.ID != op.JobID {
			c.fail("the result for job %q changed job %q", op.JobID, job.after.ID)
		}
	}
}

func atMostOneEffect(c *Checker) {
	op, executes := c.Op.(*protocol.Execute)
	effect := c.brain || len(c.After.Events) != len(c.Before.Events)
	if !executes {
		if effect || c.receipt != nil {
			c.fail("%s changed the Brain", c.Op.Verb())
		}
		return
	}
	job, stored := c.target(), protocol.Find(c.After.Receipts, op.JobID)
	if job == nil {
		return
	}
	earlier := protocol.Find(c.Before.Receipts, op.JobID)
	repeat := earlier != nil
	if (repeat || terminal(job.State)) && c.presentsOwnLease(job) && c.read(job).mayWrite() {
		c.seen()
	}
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
}
