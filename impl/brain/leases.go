package brain

import (
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

func (c *command) expired(expiresAt protocol.Time) bool { return c.now >= expiresAt } // T2

// ExpiredLeases counts the LEASED tasks that recover-stale would free (B5).
func ExpiredLeases(tx *store.Tx, now protocol.Time) int64 {
	return tx.Row(`SELECT count(*) FROM brain_tasks WHERE state = 'LEASED' AND lease_expires_at <= ?`, now).Int(0)
}

// checkLease honours LEASE only for the holder, at the current lease generation, while it is active (B5).
func (c *command) checkLease(t *task) refusal {
	switch {
	case t.holder != c.Agent: // Only a LEASED task has a holder.
		return refuse(protocol.CodeTaskLeaseLost, "agent %.80q does not hold task %.80q, which is %s", c.Agent, t.id, t.state)
	case t.leaseGeneration != c.LeaseGeneration:
		return refuse(protocol.CodeTaskLeaseLost, "task %.80q is at lease generation %d, not %d", t.id, t.leaseGeneration, c.LeaseGeneration)
	case c.expired(t.expiresAt):
		return refuse(protocol.CodeTaskLeaseExpired, "the lease on task %.80q expired at %s", t.id, t.expiresAt)
	}
	return nil
}

func (c *command) leasedTask() (*task, refusal) {
	t, refused := c.knownTask(c.Task)
	if refused != nil {
		return nil, refused
	}
	return t, c.checkLease(t)
}

func (c *command) renewLease() refusal {
	t, refused := c.leasedTask()
	if refused != nil {
		return refused
	}
	t.expiresAt = max(t.expiresAt, c.now+protocol.Time(c.Seconds))
	c.saveTask(t) // B2: a renewal raises no workstream.
	c.reportLease(t)
	return nil
}

func (c *command) checkpoint() refusal {
	t, refused := c.leasedTask()
	if refused != nil {
		return refused
	}
	t.checkpoint = c.Text
	c.saveTask(t) // B2: nor does a checkpoint.
	c.reportLease(t)
	return nil
}

func (c *command) commit() refusal {
	t, refused := c.leasedTask()
	if refused != nil {
		return refused
	}
	if current := c.generationOf(t.workstream); c.Expected != current { // B3
		c.reportLease(t)
		return refuse(protocol.CodeStaleWrite, "workstream %.80q is at generation %d, not %d", t.workstream, current, c.Expected)
	}
	if guard, invalid := c.firstInvalid(t.guards); invalid { // B3
		return refuse(protocol.CodeGuardInvalid, "guard %.80q of task %.80q is invalid", guard, t.id)
	}
	t.release(protocol.TaskDone)
	t.result, t.evidence = c.Text, setOf(c.Evidence)
	c.change(t)
	for dependent := range each(c.ids(`SELECT dependent FROM brain_task_dependents WHERE id = ? ORDER BY dependent`, t.id), c.task) {
		dependent.waiting--
		c.saveTask(dependent)
	}
	c.result.ExpiredLeases = ExpiredLeases(c.tx, c.now)
	c.reportLease(t)
	return nil
}

func (c *command) recoverStale() refusal {
	var stale []string
	for row := range c.tx.Rows(`SELECT id, lease_expires_at FROM brain_tasks WHERE state = 'LEASED' ORDER BY holder`) {
		if c.expired(row.Time(1)) { // B5
			stale = append(stale, row.Text(0))
		}
	}
	c.result.Freed = c.releaseAll(stale, protocol.TaskFree)
	c.reportRaised()
	return nil
}
