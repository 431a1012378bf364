package properties

import (
	"slices"

	"bridgecheck/model/protocol"
)

// This file holds the invariants of tasks: B3 to B5.

func generationOf(s *protocol.State, workstream string) int64 {
	if row := protocol.Find(s.Workstreams, workstream); row != nil {
		return row.Generation
	}
	return 0
}

// invalidFact returns a member of the set that is not a valid fact, if there is one.
func invalidFact(s *protocol.State, set protocol.Set) (string, bool) {
	for id := range set.All() {
		if fact := protocol.Find(s.Facts, id); fact == nil || !fact.Valid {
			return id, true
		}
	}
	return "", false
}

func generationGuard(c *Checker) {
	if c.receipt != nil && (c.receipt.Code == protocol.CodeStaleWrite || c.receipt.Code == protocol.CodeGuardInvalid) {
		c.seen()
	}
	for _, task := range c.tasks {
		a := task.before
		switch {
		case a != nil && a.State == protocol.TaskDone:
			c.fail("task %q was DONE and changed", a.ID)
		case task.after.State != protocol.TaskDone:
		case a == nil || !c.succeeded(protocol.CmdCommit) || c.ran.flag("--task") != a.ID:
			c.fail("task %q became DONE without a commit", task.after.ID)
		default:
			expected, current := c.ran.number("--expected-workstream-generation"), generationOf(c.Before, a.Workstream)
			if expected != current {
				c.fail("task %q was committed against generation %d, while %q was at %d", a.ID, expected, a.Workstream, current)
			}
			if guard, found := invalidFact(c.Before, a.Guards); found {
				c.fail("task %q was committed on the invalid guard %q", a.ID, guard)
			}
		}
	}
}

func noTaskResurrection(c *Checker) {
	if c.receipt != nil && (c.receipt.Code == protocol.CodeTaskLeaseExpired || c.receipt.Code == protocol.CodeTaskLeaseLost) {
		c.seen()
	}
	if c.succeeded(protocol.CmdRenewLease) || c.succeeded(protocol.CmdCommit) ||
		c.succeeded(protocol.CmdCheckpoint) || c.succeeded(protocol.CmdDelegateTask) {
		id, agent, generation := c.ran.flag("--task"), c.ran.flag("--agent"), c.ran.number("--lease-generation")
		task := protocol.Find(c.Before.Tasks, id)
		if task == nil || task.State != protocol.TaskLeased || task.Holder != agent || task.LeaseGeneration != generation {
			c.fail("%s by %q was honoured without lease generation %d of task %q", c.ran.command, agent, generation, id)
		} else if task.ExpiresAt <= c.Now {
			c.fail("%s was honoured at %s; the lease on task %q expired at %s", c.ran.command, c.Now, id, task.ExpiresAt)
		}
	}
	for _, task := range c.tasks {
		a, b := task.before, task.after
		if a == nil {
			continue
		}
		switch claimed := a.State != protocol.TaskLeased && b.State == protocol.TaskLeased; {
		case claimed && b.LeaseGeneration <= a.LeaseGeneration, !claimed && b.LeaseGeneration != a.LeaseGeneration:
			c.fail("task %q went from %s to %s, and its lease generation from %d to %d", a.ID, a.State, b.State, a.LeaseGeneration, b.LeaseGeneration)
		case !claimed && b.State == protocol.TaskLeased && b.ExpiresAt != a.ExpiresAt &&
			(b.ExpiresAt < a.ExpiresAt || !c.succeeded(protocol.CmdRenewLease)):
			c.fail("the lease on task %q moved from %s to %s", a.ID, a.ExpiresAt, b.ExpiresAt)
		}
	}
}

func exactRecovery(c *Checker) {
	if !c.succeeded(protocol.CmdRecoverStale) {
		return
	}
	for a, b := range both(c.Before.Tasks, c.After.Tasks) {
		stale := a.State == protocol.TaskLeased && a.ExpiresAt <= c.Now
		if stale {
			c.seen()
		}
		if stale && b.State != protocol.TaskFree {
			c.fail("recover-stale left task %q %s; its lease expired at %s", a.ID, b.State, a.ExpiresAt)
		} else if !stale && *a != *b {
			c.fail("recover-stale changed task %q, which had no expired lease", a.ID)
		}
	}
}

func overlap(a, b protocol.Set) bool {
	for member := range a.All() {
		if b.Has(member) {
			return true
		}
	}
	return false
}

// claimMeetsHolder reports whether a claim was executed that only a task lease kept from a task.
func (c *Checker) claimMeetsHolder() bool {
	var agent *protocol.Agent
	if c.answers == protocol.CmdClaim {
		agent = protocol.Find(c.Before.Agents, c.read(protocol.Find(c.After.Jobs, c.receipt.JobID)).flag("--agent"))
	}
	for i := 0; agent != nil && i < len(c.Before.Tasks); i++ {
		held := &c.Before.Tasks[i]
		if held.State != protocol.TaskLeased {
			continue
		}
		if held.Workstream == agent.Workstream && held.Holder != agent.ID || slices.ContainsFunc(c.Before.Tasks, func(task protocol.Task) bool {
			return task.State == protocol.TaskFree && task.Workstream == agent.Workstream && (held.Holder == agent.ID || overlap(held.Writes, task.Writes))
		}) {
			return true
		}
	}
	return false
}

func oneHolder(c *Checker) {
	if (c.succeeded(protocol.CmdClaim) || c.receipt != nil && c.receipt.Code == protocol.CodeAgentHoldsTask) && c.claimMeetsHolder() {
		c.seen()
	}
	for _, task := range c.tasks {
		a, b := task.before, task.after
		if b.State != protocol.TaskLeased {
			continue
		}
		if a != nil && a.State == protocol.TaskLeased && a.Holder != b.Holder {
			c.fail("task %q passed from %q to %q without being freed", b.ID, a.Holder, b.Holder)
		}
		for i := range c.After.Tasks {
			other := &c.After.Tasks[i]
			if other == b || other.State != protocol.TaskLeased {
				continue
			}
			if other.Holder == b.Holder {
				c.fail("agent %q holds both %q and %q", b.Holder, other.ID, b.ID)
			} else if overlap(other.Writes, b.Writes) {
				c.fail("tasks %q and %q are both LEASED, and share a write resource", other.ID, b.ID)
			}
		}
	}
}

// unready returns why the agent could not have claimed the task, or nothing.
func (c *Checker) unready(task *protocol.Task, agent *protocol.Agent) string {
	if task.State != protocol.TaskFree || task.Workstream != agent.Workstream {
		return "it is not FREE in the agent's workstream"
	}
	if _, found := invalidFact(c.Before, task.Guards); found {
		return "a guard is invalid"
	}
	for capability := range task.Requires.All() {
		if !agent.Capabilities.Has(capability) {
			return "the agent lacks a capability"
		}
	}
	for i := range c.Before.Tasks {
		other := &c.Before.Tasks[i]
		if other.State != protocol.TaskDone && task.DependsOn.Has(other.ID) {
			return "a dependency is not DONE"
		}
		if other.State == protocol.TaskLeased && overlap(other.Writes, task.Writes) {
			return "a write resource is taken"
		}
	}
	return ""
}

func bestReadyTask(c *Checker) {
	if !c.succeeded(protocol.CmdClaim) {
		return
	}
	if slices.ContainsFunc(c.Before.Tasks, func(task protocol.Task) bool { return task.State == protocol.TaskFree }) {
		c.seen()
	}
	agent := protocol.Find(c.Before.Agents, c.ran.flag("--agent"))
	if agent == nil {
		c.fail("a claim succeeded for an agent that is not registered")
		return
	}
	var got *protocol.Task
	if len(c.tasks) > 0 && c.tasks[0].before != nil {
		got = c.tasks[0].before
		if why := c.unready(got, agent); why != "" {
			c.fail("agent %q got task %q, though %s", agent.ID, got.ID, why)
		}
	}
	earlier := true // Whether the task was created before the one that the agent got.
	for i := range c.Before.Tasks {
		task := &c.Before.Tasks[i]
		earlier = earlier && task != got
		if (got == nil || task.Value > got.Value || task.Value == got.Value && earlier) && c.unready(task, agent) == "" {
			c.fail("the claim of agent %q passed over the ready task %q", agent.ID, task.ID)
		}
	}
}

func blocksFollowGuards(c *Checker) {
	if !c.succeeded(protocol.CmdReconcileCausalBlocks) {
		return
	}
	for i := range c.After.Tasks {
		task := &c.After.Tasks[i]
		_, unsound := invalidFact(c.After, task.Guards)
		if unsound && task.State != protocol.TaskDone {
			c.seen()
		}
		if task.State != protocol.TaskDone && unsound != (task.State == protocol.TaskBlocked) {
			c.fail("after reconciling, task %q is %s, which its guards do not warrant", task.ID, task.State)
		}
	}
}

func acyclicTasks(c *Checker) {
	if c.receipt != nil && (c.receipt.Code == protocol.CodeDependencyCycle || c.receipt.Code == protocol.CodeUnknownTask && c.answers == protocol.CmdEnsureTask) {
		c.seen()
	}
	for _, task := range c.tasks {
		if b := task.after; b.DependsOn != "" && (task.before == nil || task.before.DependsOn != b.DependsOn) {
			reached := b.DependsOn.List()
			for i := 0; i < len(reached); i++ {
				next := protocol.Find(c.After.Tasks, reached[i])
				if next == nil || next == b {
					c.fail("task %q depends on %q, which is missing or itself", b.ID, reached[i])
					return
				}
				for id := range next.DependsOn.All() {
					if !slices.Contains(reached, id) {
						reached = append(reached, id)
					}
				}
			}
		}
	}
}
