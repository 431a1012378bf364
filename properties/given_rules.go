package properties

import (
	"slices"

	"bridgecheck/model/protocol"
)

func givenPayloadIdentity(c *Checker) {
	payloadIdentity(c)
	if c.answered(protocol.Granted) && protocol.Find(c.After.Jobs, c.Reply.JobID) == nil {
		c.fail("a poll handed out job %q, and there is none", c.Reply.JobID)
	}
}

func givenNoRedelivery(c *Checker) {
	if c.pollMeetsLease() {
		c.seen()
	}
	for _, job := range c.jobs {
		switch a, b := job.before, job.after; {
		case a == nil || a.State == protocol.Ready || c.byHand:
		case b.State == protocol.Ready:
			c.fail("job %q went from %s back to READY", a.ID, a.State)
		case b.State == protocol.Leased && (a.State != b.State || a.Owner != b.Owner):
			c.fail("job %q, %s to worker %q, was leased again to %q", a.ID, a.State, a.Owner, b.Owner)
		}
	}
	if c.answered(protocol.Granted) && !c.own(c.Reply.JobID) {
		c.fail("job %q was handed to a poll that had not leased it", c.Reply.JobID)
	}
}

func givenDuplicates(c *Checker) {
	if edit, ok := c.Op.(*protocol.Edit); ok && edit.Column == protocol.ColumnOwner && c.answered(protocol.Refused) &&
		wasLeased(c.target()) && doubled(c.Before.Jobs, &protocol.Job{Row: protocol.Row{ID: edit.ID, Owner: edit.Value}}) {
		c.seen()
	}
	if c.poll == nil || c.leasesOf(&protocol.State{Jobs: c.course.start}, c.poll.Worker) < 2 || c.leasesOf(c.Before, c.poll.Worker) < 2 {
		return
	}
	if c.seen(); c.answered(protocol.Granted) && !c.own(c.Reply.JobID) || slices.ContainsFunc(c.taken, c.live) {
		c.fail("worker %q holds two active leases, and its poll got a job", c.poll.Worker)
	}
}

// granted yields the runnable jobs that this step leased. When the others are turned away is not given.
func (c *Checker) granted(yield func(*protocol.Job) bool) {
	for _, job := range c.taken {
		if job.State == protocol.Leased && c.runnable(job) && !yield(job) {
			return
		}
	}
}

// waiting yields the runnable jobs that were READY all along, and which the poll therefore saw.
func (c *Checker) waiting(yield func(*protocol.Job) bool) {
	for _, job := range both(c.course.start, c.After.Jobs) {
		if job.State == protocol.Ready && c.runnable(job) && !yield(job) {
			return
		}
	}
}

// perhapsHeld reports whether a job that was open at any moment of the poll could hold this one.
func (c *Checker) perhapsHeld(job *protocol.Job) bool {
	for i := range c.After.Jobs {
		first := &c.After.Jobs[i]
		if (i >= len(c.course.start) || !terminal(c.course.start[i].State)) && (behindCommit(c, job, first) || behindRegistration(c, job, first)) {
			return true
		}
	}
	return false
}

func givenOrder(c *Checker, waits wait, first string) {
	for job := range c.granted {
		for other := range c.waiting {
			if waits(c, job, other) {
				c.fail("job %q was taken while %s %q was READY", job.ID, first, other.ID)
			} else if waits(c, other, job) && outranks(other, job) {
				c.seen()
			}
		}
	}
}

func givenBarrier(c *Checker) { givenOrder(c, behindCommit, "the older commit") }
func givenPair(c *Checker)    { givenOrder(c, behindRegistration, "its registration") }

func givenRecoveryFirst(c *Checker) {
	capped := func(job *protocol.Job) protocol.Priority { return min(job.Priority, protocol.PriorityCap) }
	for job := range c.granted {
		for left := range c.waiting {
			if c.isRecovery(job) && !c.isRecovery(left) && capped(left) == capped(job) && outranks(left, job) {
				c.seen()
			} else if !c.isRecovery(job) && c.isRecovery(left) && capped(left) >= capped(job) &&
				!c.standsInFor(job, func(held *protocol.Job) bool { return capped(held) > capped(left) }) {
				c.fail("job %q was taken ahead of the recover-stale job %q", job.ID, left.ID)
			}
		}
	}
}

// standsInFor reports whether job holds up one that passes the test. A selector may move it up to that one's place.
func (c *Checker) standsInFor(job *protocol.Job, test func(held *protocol.Job) bool) bool {
	for i := range c.After.Jobs {
		held := &c.After.Jobs[i]
		if (i >= len(c.course.start) || c.course.start[i].State == protocol.Ready) &&
			(behindCommit(c, held, job) || behindRegistration(c, held, job)) && (test(held) || c.standsInFor(held, test)) {
			return true
		}
	}
	return false
}

func givenPriorityOrder(c *Checker) {
	for job := range c.granted {
		for left := range c.waiting {
			if c.isRecovery(job) && !c.isRecovery(left) || c.perhapsHeld(left) {
				continue
			}
			if c.seen(); outranks(left, job) && !c.standsInFor(job, func(held *protocol.Job) bool { return outranks(held, left) }) {
				c.fail("job %q (priority %v, %s) was taken ahead of %q (priority %v, %s), which nothing held",
					job.ID, job.Priority, job.CreatedAt, left.ID, left.Priority, left.CreatedAt)
			}
		}
	}
}

// A poll that only sweeps or rejects has made progress, and the next may lease.
func givenNoIdlePoll(c *Checker) {
	if c.answered(protocol.Granted) && c.free() {
		c.seen()
	}
	if c.poll == nil || c.Reply == nil || len(c.course.wrote) > 0 || !c.free() {
		return
	}
	for job := range c.waiting {
		if !c.perhapsHeld(job) {
			c.fail("worker %q held no lease and got %q, while nothing held job %q", c.poll.Worker, c.Reply.Outcome, job.ID)
		}
	}
}

// settled reports whether this step stored the result. Refusing a late one may record the expiry instead.
func (c *Checker) settled(op *protocol.Finish) bool {
	return slices.ContainsFunc(c.jobs, func(job change[protocol.Job]) bool {
		return job.before != nil && job.after.ID == op.JobID && job.before.State != job.after.State && job.after.Code != protocol.CodeLeaseExpired
	})
}

// honoured reports whether a result was stored or acknowledged. To acknowledge it again, once stored, is harmless.
func (c *Checker) honoured(op *protocol.Finish, job *protocol.Job) bool {
	return c.settled(op) || c.answered(protocol.OK) && !c.own(job.ID) && (!terminal(job.State) || job.Code == protocol.CodeLeaseExpired)
}

func givenNoResurrection(c *Checker) {
	op, _ := c.Op.(*protocol.Finish)
	if job := c.target(); op != nil && job != nil && (job.State == protocol.Leased && c.lapsed(job) || job.Code == protocol.CodeLeaseExpired) {
		if c.course.Genuine {
			c.seen()
		}
		if c.honoured(op, job) {
			c.fail("the result of job %q was accepted at %s; its lease expired at %s", job.ID, c.Now, job.ExpiresAt)
		}
	}
}

// rightful reports whether a result must be accepted.
func (c *Checker) rightful(op *protocol.Finish) bool {
	was, job := c.atStart(op.JobID), c.target()
	return c.course.Genuine && !c.course.Troubled && was != nil && job != nil && *was == *job && c.live(job) &&
		string(job.Owner) == op.Worker && !doubled(c.course.start, job) && !doubled(c.Before.Jobs, job)
}

func givenResultFence(c *Checker) {
	op, _ := c.Op.(*protocol.Finish)
	job := c.target()
	if op == nil || job == nil {
		return
	}
	was, after := c.atStart(job.ID), protocol.Find(c.After.Jobs, job.ID)
	foreign := !c.course.Genuine && string(job.Owner) != op.Worker && (was == nil || string(was.Owner) != op.Worker)
	if foreign && c.live(job) {
		c.seen()
	}
	switch {
	case after == nil:
	case job.State == protocol.Ready && c.honoured(op, job):
		c.fail("the result of job %q was accepted, though it was never leased", job.ID)
	case foreign && !c.own(job.ID) && c.answered(protocol.OK), foreign && c.settled(op):
		c.fail("the result of job %q by worker %q was accepted, though its lease is %q's", job.ID, op.Worker, job.Owner)
	case c.answered(protocol.OK) && after.State != op.State:
		c.fail("the result %s for job %q was acknowledged, but the job is %s", op.State, job.ID, after.State)
	case c.Reply != nil && !c.answered(protocol.OK) && c.rightful(op):
		c.fail("the result of job %q by its rightful owner was refused", job.ID)
	}
	for _, other := range c.jobs {
		if other.before != nil && other.after.ID != op.JobID && other.before.State != other.after.State && other.after.Code != protocol.CodeLeaseExpired {
			c.fail("the result for job %q changed job %q", op.JobID, other.after.ID)
		}
	}
}

func givenSweep(c *Checker) {
	for _, job := range c.jobs {
		switch a, b := job.before, job.after; {
		case a == nil || a.State != protocol.Leased || !terminal(b.State) || c.byHand:
		case c.poll == nil && b.Code != protocol.CodeLeaseExpired: // A result, which its own rules judge.
		case !c.runnable(a), doubled(c.course.start, a), doubled(c.Before.Jobs, a): // Turned away late, or failed closed.
		case c.course.Troubled && c.poll != nil && string(a.Owner) == c.poll.Worker && !wasLeased(c.atStart(a.ID)): // Given up after a fault.
		case c.live(a):
			c.fail("a %s ended the lease on job %q, which was active until %s", c.Op.Verb(), a.ID, a.ExpiresAt)
		case b.State != protocol.Failed || b.Code != protocol.CodeLeaseExpired:
			c.fail("the lease on job %q expired, and a poll made it %s without %s", a.ID, b.State, protocol.CodeLeaseExpired)
		}
	}
	if c.poll == nil || c.Reply == nil || c.answered(protocol.Rejected) || !c.free() {
		return
	}
	for was, job := range both(c.course.start, c.After.Jobs) {
		if wasLeased(was) && c.lapsed(was) {
			if c.seen(); job.State == protocol.Leased {
				c.fail("the lease on job %q expired at %s, and a poll left it LEASED", was.ID, was.ExpiresAt)
			}
		}
	}
}

func wasLeased(job *protocol.Job) bool { return job != nil && job.State == protocol.Leased }

func givenLeaseTerms(c *Checker) {
	for job := range c.granted {
		c.seen()
		switch {
		case job.ExpiresAt == 0:
			c.fail("job %q was leased with no expiry that reads as a time", job.ID)
		case job.ExpiresAt < c.course.Began+protocol.QueueLeaseSeconds || job.ExpiresAt > c.Now+protocol.QueueLeaseSeconds:
			c.fail("job %q was leased for %d seconds", job.ID, job.ExpiresAt-c.Now)
		case string(job.Owner) != c.poll.Worker:
			c.fail("job %q was leased to %q, though %q polled", job.ID, job.Owner, c.poll.Worker)
		}
	}
	for _, job := range c.jobs {
		if a, b := job.before, job.after; !c.byHand && wasLeased(a) && wasLeased(b) && a.ExpiresAt != b.ExpiresAt && !c.own(a.ID) {
			c.fail("the lease on job %q was moved by %d seconds", a.ID, b.ExpiresAt-a.ExpiresAt)
		}
	}
}

func givenTerminalFinal(c *Checker) {
	if job := c.target(); job != nil && terminal(job.State) && c.course.Genuine {
		c.seen()
	}
	for _, job := range c.jobs {
		switch a, b := job.before, job.after; {
		case a == nil || c.byHand:
		case terminal(a.State) && (a.State != b.State || (a.Result != b.Result || a.Error != b.Error) && !c.own(a.ID)):
			c.fail("job %q was %s, and was written again as %s", a.ID, a.State, b.State)
		case a.State == protocol.Ready && b.State == protocol.Complete:
			c.fail("job %q went from READY to COMPLETE without a lease", a.ID)
		case b.State != protocol.Ready && b.State != protocol.Leased && !terminal(b.State):
			c.fail("job %q is %q, which is not a state", a.ID, b.State)
		}
	}
}

// A table may turn an invalid job away at once.
func givenUniqueID(c *Checker) {
	uniqueID(c)
	op := c.submitted()
	if op != nil && c.answered(protocol.Refused) && protocol.Find(c.Before.Jobs, op.ID) == nil && c.runnable(jobOf(op.Op, op.Payload)) {
		c.fail("the table refused job %q, which is valid and new; does a column of its own lack a default?", op.ID)
	}
}

func givenDispatch(c *Checker) {
	if op := c.submitted(); op != nil && c.answered(protocol.Refused) && protocol.Find(c.Before.Jobs, op.ID) == nil {
		c.seen()
	}
	for _, job := range c.jobs {
		a, b := job.before, job.after
		if b.State != protocol.Failed || c.byHand || a != nil && terminal(a.State) || wasLeased(a) && (c.poll == nil || b.Code == protocol.CodeLeaseExpired) {
			continue
		}
		// Only two codes are given, and a job with two faults may be refused for either.
		code := c.refusal(b, c.Before.Control)
		named := code == protocol.CodeNotQualified || code == protocol.CodeValNativeOp && c.runnable(jobOf(protocol.OpBrain, b.Payload))
		if code != "" {
			c.seen()
		}
		if code == "" && !wasLeased(a) {
			c.fail("job %q is valid, and was rejected with %s", b.ID, b.Error)
		} else if named && b.Code != code {
			c.fail("job %q was rejected without the code %s", b.ID, code)
		}
	}
	if c.answered(protocol.Granted) {
		if job := protocol.Find(c.After.Jobs, c.Reply.JobID); job != nil && !c.runnable(job) {
			c.fail("job %q was handed out, but dispatch must refuse it (%s)", job.ID, c.refusal(job, c.Before.Control))
		}
	}
}
