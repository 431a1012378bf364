package properties

import (
	"fmt"
	"slices"

	"bridgecheck/model/protocol"
)

// This file holds the invariants of the Brain's tasks: who gets one, for how long, and who may commit it.

var generationGuard = Invariant{ID: "generation-guard", Rules: rules("B3"), Needs: protocol.HasBrain, when: afterBrain,
	Promise: "A task is committed once, at the current generation, on valid guards.",
	Premise: "A holder commits at another generation, or on an invalid guard.",
	check: func(c *Checker) {
		c.exercisedIf(c.refusedWith(protocol.CodeStaleWrite) || c.refusedWith(protocol.CodeGuardInvalid))
		for _, task := range c.changedTasks {
			switch was := task.before; {
			case was != nil && was.State == protocol.TaskDone:
				c.fail("task %q was DONE and changed", was.ID)
			case task.after.State != protocol.TaskDone:
			case was == nil || !c.succeeded(protocol.CmdCommit) || c.command.flag("--task") != was.ID:
				c.fail("task %q became DONE without a commit", task.after.ID)
			default:
				expected, current := c.command.number("--expected-workstream-generation"), generationOf(c.Before, was.Workstream)
				if expected != current {
					c.fail("task %q was committed against generation %d, while %q was at %d", was.ID, expected, was.Workstream, current)
				}
				if guard, found := invalidFact(c.Before, was.Guards); found {
					c.fail("task %q was committed on the invalid guard %q", was.ID, guard)
				}
			}
		}
	},
	given: &Invariant{Needs: brainInTick, when: afterStep,
		Promise: "A task is committed once, at the current generation; a stale commit gets its code, and a rightful one is accepted.",
		Premise: "A holder commits at another generation.",
		check:   commitsAtItsGeneration,
	},
}

var noTaskResurrection = Invariant{ID: "no-task-resurrection", Rules: rules("B5 T2"), Needs: protocol.HasBrain, when: afterBrain,
	Promise: "A task lease serves only its holder, at its generation, until it expires.",
	Premise: "A command presents a task lease that is lost or expired.",
	check: func(c *Checker) {
		c.exercisedIf(c.refusedWith(protocol.CodeTaskLeaseExpired) || c.refusedWith(protocol.CodeTaskLeaseLost))
		if c.succeeded(protocol.CmdRenewLease) || c.succeeded(protocol.CmdCommit) ||
			c.succeeded(protocol.CmdCheckpoint) || c.succeeded(protocol.CmdDelegateTask) {
			id, agent, generation := c.command.flag("--task"), c.command.flag("--agent"), c.command.number("--lease-generation")
			task := protocol.Find(c.Before.Tasks, id)
			if task == nil || task.State != protocol.TaskLeased || task.Holder != agent || task.LeaseGeneration != generation {
				c.fail("%s by %q was honoured without lease generation %d of task %q", c.command.name, agent, generation, id)
			} else if task.ExpiresAt <= c.Now {
				c.fail("%s was honoured at %s; the lease on task %q expired at %s", c.command.name, c.Now, id, task.ExpiresAt)
			}
		}
		for _, task := range c.changedTasks {
			was, is := task.before, task.after
			switch claimed := was != nil && was.State != protocol.TaskLeased && is.State == protocol.TaskLeased; {
			case was == nil:
			case claimed && is.LeaseGeneration <= was.LeaseGeneration, !claimed && is.LeaseGeneration != was.LeaseGeneration:
				c.fail("task %q went from %s to %s, and its lease generation from %d to %d", was.ID, was.State, is.State, was.LeaseGeneration, is.LeaseGeneration)
			case !claimed && is.State == protocol.TaskLeased && is.ExpiresAt != was.ExpiresAt &&
				(is.ExpiresAt < was.ExpiresAt || !c.succeeded(protocol.CmdRenewLease)):
				c.fail("the lease on task %q moved from %s to %s", was.ID, was.ExpiresAt, is.ExpiresAt)
			}
		}
	},
	given: &Invariant{Rules: rules("B5"), Needs: brainInTick, when: afterStep,
		Promise: "A task lease lasts as long as was asked, and serves only its holder, at its generation, until it expires.",
		check:   honoursOnlyLiveTaskLeases,
	},
}

var exactRecovery = Invariant{ID: "exact-recovery", Rules: rules("B5"), Needs: protocol.HasBrain, when: afterBrain,
	Promise: "recover-stale frees the expired task leases, and touches nothing else.",
	Premise: "It runs while a task lease has expired.",
	check: onSuccessOf(protocol.CmdRecoverStale, func(c *Checker) {
		for was, is := range pairedRows(c.Before.Tasks, c.After.Tasks) {
			stale := was.State == protocol.TaskLeased && was.ExpiresAt <= c.Now
			if c.exercisedIf(stale) && is.State != protocol.TaskFree {
				c.fail("recover-stale left task %q %s; its lease expired at %s", was.ID, is.State, was.ExpiresAt)
			} else if !stale && *was != *is {
				c.fail("recover-stale changed task %q, which had no expired lease", was.ID)
			}
		}
	}),
	given: &Invariant{Needs: brainInTick, when: afterStep,
		Promise: "recover-stale frees the expired task leases, and nothing frees an active one.",
		check:   freesOnlyExpiredTaskLeases,
	},
}

var oneHolder = Invariant{ID: "one-holder", Rules: rules("B4"), Needs: protocol.HasBrain, when: afterBrain,
	Promise: "A task and a write resource have one holder, and an agent has one task.",
	Premise: "A task lease stands between a claim and a task of its workstream.",
	check: func(c *Checker) {
		c.exercisedIf((c.succeeded(protocol.CmdClaim) || c.refusedWith(protocol.CodeAgentHoldsTask)) && c.claimMeetsHolder())
		for _, task := range c.changedTasks {
			was, is := task.before, task.after
			if is.State != protocol.TaskLeased {
				continue
			}
			if was != nil && was.State == protocol.TaskLeased && was.Holder != is.Holder {
				c.fail("task %q passed from %q to %q without being freed", is.ID, was.Holder, is.Holder)
			}
			for other := range each(c.After.Tasks) {
				switch {
				case other == is || other.State != protocol.TaskLeased:
				case other.Holder == is.Holder:
					c.fail("agent %q holds both %q and %q", is.Holder, other.ID, is.ID)
				case overlap(other.Writes, is.Writes):
					c.fail("tasks %q and %q are both LEASED, and share a write resource", other.ID, is.ID)
				}
			}
		}
	},
	given: &Invariant{Needs: brainInTick, when: afterStep,
		Promise: "A task has one holder, which is registered, and only that agent is told that it got the task.",
		Premise: "An agent claims while another holds a task.",
		check:   givesEachTaskOneHolder,
	},
}

// claimMeetsHolder reports whether a task lease stands between the claim that was executed and a task.
func (c *Checker) claimMeetsHolder() bool {
	agent := protocol.Find(c.Before.Agents, c.command.flag("--agent"))
	return agent != nil && slices.ContainsFunc(c.Before.Tasks, func(held protocol.Task) bool {
		return held.State == protocol.TaskLeased && slices.ContainsFunc(c.Before.Tasks, func(task protocol.Task) bool {
			takenByAnother := task.ID == held.ID && held.Holder != agent.ID
			keptFree := task.State == protocol.TaskFree && (held.Holder == agent.ID || overlap(held.Writes, task.Writes))
			return task.Workstream == agent.Workstream && (takenByAnother || keptFree)
		})
	})
}

var bestReadyTask = Invariant{ID: "best-ready-task", Rules: rules("B4"), Needs: protocol.HasBrain, when: afterBrain,
	Promise: "A claim gets the best task that is ready for the agent, if there is one.",
	Premise: "A claim succeeds while a task is FREE.",
	check: onSuccessOf(protocol.CmdClaim, func(c *Checker) {
		c.exercisedIf(slices.ContainsFunc(c.Before.Tasks, func(task protocol.Task) bool { return task.State == protocol.TaskFree }))
		agent := protocol.Find(c.Before.Agents, c.command.flag("--agent"))
		if agent == nil {
			c.fail("a claim succeeded for an agent that is not registered")
			return
		}
		var got *protocol.Task
		if len(c.changedTasks) > 0 && c.changedTasks[0].before != nil {
			got = c.changedTasks[0].before
			if why := c.unready(got, agent); why != "" {
				c.fail("agent %q got task %q, though %s", agent.ID, got.ID, why)
			}
		}
		earlier := true // Whether the task was created before the one that the agent got.
		for task := range each(c.Before.Tasks) {
			earlier = earlier && task != got
			if (got == nil || task.Value > got.Value || task.Value == got.Value && earlier) && c.unready(task, agent) == "" {
				c.fail("the claim of agent %q passed over the ready task %q", agent.ID, task.ID)
			}
		}
	}),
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
	for other := range each(c.Before.Tasks) {
		if other.State != protocol.TaskDone && task.DependsOn.Has(other.ID) {
			return "a dependency is not DONE"
		}
		if other.State == protocol.TaskLeased && overlap(other.Writes, task.Writes) {
			return "a write resource is taken"
		}
	}
	return ""
}

var blocksFollowGuards = Invariant{ID: "blocks-follow-guards", Rules: rules("B4"), Needs: protocol.HasBrain, when: afterBrain,
	Promise: "After reconciling, an unfinished task is BLOCKED exactly if a guard is invalid.",
	Premise: "Reconciling meets an unfinished task with an invalid guard.",
	check: onSuccessOf(protocol.CmdReconcileCausalBlocks, func(c *Checker) {
		for task := range each(c.After.Tasks) {
			_, unsound := invalidFact(c.After, task.Guards)
			c.exercisedIf(unsound && task.State != protocol.TaskDone)
			if task.State != protocol.TaskDone && unsound != (task.State == protocol.TaskBlocked) {
				c.fail("after reconciling, task %q is %s, which its guards do not warrant", task.ID, task.State)
			}
		}
	}),
}

var acyclicTasks = Invariant{ID: "acyclic-tasks", Rules: rules("B1"), Needs: protocol.HasBrain, when: afterBrain,
	Promise: "Dependencies exist, and form no cycle.",
	Premise: "A command names a dependency that is missing, or that would close a cycle.",
	check: func(c *Checker) {
		c.exercisedIf(c.refusedWith(protocol.CodeDependencyCycle) || c.refusedWith(protocol.CodeUnknownTask) && c.command.name == protocol.CmdEnsureTask)
		for _, task := range c.changedTasks {
			if is := task.after; is.DependsOn != "" && (task.before == nil || task.before.DependsOn != is.DependsOn) {
				c.requireSoundDependencies(is)
			}
		}
	},
}

// requireSoundDependencies follows a task's dependencies breadth first, and shows the whole way back to it, or to one that is missing.
func (c *Checker) requireSoundDependencies(start *protocol.Task) {
	neededBy := map[string]string{}
	for queue := []*protocol.Task{start}; len(queue) > 0; queue = queue[1:] {
		for id := range queue[0].DependsOn.All() {
			if _, seen := neededBy[id]; seen {
				continue
			}
			neededBy[id] = queue[0].ID
			next := protocol.Find(c.After.Tasks, id)
			if next != nil && id != start.ID {
				queue = append(queue, next)
				continue
			}
			way := fmt.Sprintf("%q", id)
			for at := neededBy[id]; at != start.ID; at = neededBy[at] {
				way = fmt.Sprintf("%q, which depends on %s", at, way)
			}
			if next == nil {
				c.fail("task %q depends on %s, which is missing", start.ID, way)
			} else {
				c.fail("there is a cycle: task %q depends on %s", start.ID, way)
			}
			return
		}
	}
}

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

func overlap(a, b protocol.Set) bool { return a != "" && slices.ContainsFunc(a.List(), b.Has) }
