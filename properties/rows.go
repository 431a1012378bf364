package properties

import (
	"math"

	"bridgecheck/model/protocol"
)

// This file holds the invariants of the table: sections T, Q and D.

func atomicOperation(c *Checker) {
	if c.StateChanged() && !c.Abstract { // A step of the model cannot be split.
		if c.seen(); c.Changed {
			c.fail("one %s changed the state in two transactions", c.Op.Verb())
		}
	}
}

func refusalChangesNothing(c *Checker) {
	// A replica that fails its check loses its record (A4).
	_, replica := c.Op.(*protocol.VerifyReplica)
	if (c.answered(protocol.Refused) || c.answered(protocol.Invalid)) && !replica {
		if c.seen(); c.StateChanged() {
			c.fail("%s was refused, yet changed the state", c.Op.Verb())
		}
	}
	if c.receipt != nil && c.receipt.Code != "" {
		if c.seen(); c.brain || len(c.After.Events) != len(c.Before.Events) {
			c.fail("the Brain refused job %q with %s, yet changed", c.receipt.JobID, c.receipt.Code)
		}
	}
}

// submitted returns the job that the operation tries to add, if any.
func (c *Checker) submitted() *protocol.Enqueue {
	switch op := c.Op.(type) {
	case *protocol.Enqueue:
		return op
	case *protocol.Insert:
		return &op.Enqueue
	}
	return nil
}

func uniqueID(c *Checker) {
	op := c.submitted()
	if op == nil {
		return
	}
	used := protocol.Find(c.Before.Jobs, op.ID) != nil
	malformed := op.ID == "" || math.IsNaN(float64(op.Priority))
	if insert, ok := c.Op.(*protocol.Insert); ok {
		malformed = malformed || !isTime(insert.CreatedAt)
	}
	if used || malformed {
		if c.seen(); len(c.jobs) > 0 || c.answered(protocol.OK) {
			c.fail("job %q was accepted, though its ID is used or its row malformed", op.ID)
		}
	}
}

func payloadIdentity(c *Checker) {
	if len(c.After.Jobs) < len(c.Before.Jobs) {
		c.fail("a job was deleted")
	}
	for _, job := range c.jobs {
		a, b := job.before, job.after
		c.seen()
		if a != nil && (a.ID != b.ID || a.Seq != b.Seq || a.Op != b.Op || a.Payload != b.Payload || a.CreatedAt != b.CreatedAt) {
			c.fail("a fixed column of job %q changed", a.ID)
		}
	}
	if op := c.submitted(); op != nil && c.answered(protocol.OK) {
		if job := protocol.Find(c.After.Jobs, op.ID); job == nil || job.Op != op.Op || job.Payload != op.Payload {
			c.fail("job %q was acknowledged, but is not stored as it was sent", op.ID)
		}
	}
	if c.answered(protocol.Granted) {
		if job := protocol.Find(c.After.Jobs, c.Reply.JobID); job != nil && c.Reply.Lease.Payload != job.Payload {
			c.fail("the lease on job %q carries another payload than its row", job.ID)
		}
	}
}

// target returns the job that the operation names, as it was before.
func (c *Checker) target() *protocol.Job {
	switch op := c.Op.(type) {
	case *protocol.Execute:
		return protocol.Find(c.Before.Jobs, op.JobID)
	case *protocol.Finish:
		return protocol.Find(c.Before.Jobs, op.JobID)
	case *protocol.Edit:
		return protocol.Find(c.Before.Jobs, op.ID)
	}
	return nil
}

func terminalFinal(c *Checker) {
	if job := c.target(); job != nil && terminal(job.State) && (c.byHand || c.Op.Verb() == "result" && c.presentsOwnLease(job)) {
		c.seen()
	}
	for _, job := range c.jobs {
		switch a, b := job.before, job.after; {
		case a == nil:
		case terminal(a.State):
			c.fail("job %q was %s and changed; it is now %s", a.ID, a.State, b.State)
		case a.State == protocol.Ready && b.State == protocol.Complete:
			c.fail("job %q went from READY to COMPLETE without a lease", a.ID)
		}
	}
}

func consistentRows(c *Checker) {
	if c.byHand {
		return
	}
	for _, job := range c.jobs {
		c.seen()
		if problem := contradiction(job.before, job.after); problem != "" {
			c.fail("job %q is %s but %s", job.after.ID, job.after.State, problem)
		} else if !c.auditing() && (job.after.UpdatedAt != c.Now || job.before == nil && job.after.CreatedAt != c.Now) {
			c.fail("job %q changed at %s, but its times say %s", job.after.ID, c.Now, job.after.UpdatedAt)
		}
	}
}

// contradiction returns what is wrong with the row b, which was a. Plain SQL
// may have left anything in a, so only a new row must be free of leftovers.
func contradiction(a, b *protocol.Job) string {
	failed := b.Error != "" || b.Code != ""
	switch {
	case b.State != protocol.Ready && b.State != protocol.Leased && !terminal(b.State):
		return "that is not a state"
	case b.State == protocol.Leased && (b.Owner == "" || b.ExpiresAt == 0):
		return "has no lease owner or no expiry"
	case b.State == protocol.Complete && b.Result == "":
		return "has no result"
	case b.State == protocol.Failed && !failed:
		return "has no error"
	case a != nil && terminal(b.State) && (a.Owner != b.Owner || a.ExpiresAt != b.ExpiresAt):
		return "did not keep its lease columns"
	case a != nil:
		return ""
	case b.State == protocol.Ready && (b.Owner != "" || b.ExpiresAt != 0):
		return "has lease columns"
	case b.State != protocol.Failed && failed:
		return "has an error"
	case !terminal(b.State) && b.Result != "":
		return "has a result"
	}
	return ""
}

func invalidNeverRuns(c *Checker) {
	for _, job := range c.taken {
		code := c.refusal(job, c.Before.Control)
		if code != "" {
			c.seen()
		}
		if job.State == protocol.Leased && code != "" {
			c.fail("job %q was leased, but dispatch must refuse it with %s", job.ID, code)
		} else if job.State == protocol.Failed && job.Code != code {
			c.fail("job %q was rejected with %s, but dispatch gives %q", job.ID, job.Code, code)
		}
	}
	for _, job := range c.jobs {
		if job.after.State != protocol.Complete || c.byHand {
			continue
		}
		if c.auditing() {
			c.seen()
		}
		if code := c.refusal(job.after, anyAuthority); code != "" {
			c.fail("job %q is COMPLETE, but dispatch must refuse it with %s", job.after.ID, code)
		}
	}
}
