package properties

import (
	"slices"

	"bridgecheck/model/protocol"
)

// This file holds the invariants that keep a fleet moving. Each forbids the one step that, repeated, is a stall,
// so that a short run can show what would otherwise take for ever.

var finishOutlastsProducers = Invariant{ID: "finish-outlasts-producers", Rules: rules("B2 C5"), Needs: protocol.HasClient, when: afterSession,
	Promise: "However many tasks are added to a workstream, they alone never make an agent's commit stale.",
	Premise: "A task is added, and no other task changes, between an agent's reading of the generation and its commit.",
	check: onSession(func(c *Checker, s *session) {
		for i := 1; i < len(s.jobs) && s.Kind == Finishing && !s.Restored; i++ {
			read, commit := &s.jobs[i-1], &s.jobs[i]
			if commit.name != protocol.CmdCommit || !read.answered() || !commit.answered() {
				continue
			}
			seen := read.end.Receipt.Result
			if seen.Workstream == "" || commit.number("--expected-workstream-generation") != seen.WorkstreamGeneration {
				continue
			}
			last := commit.end.Receipt.Result.Generation
			if commit.succeeded() {
				last-- // That event is the commit's own.
			}
			if added := c.onlyAdded(seen.Workstream, seen.Generation, last); added > 0 {
				c.exercised()
				if commit.code() == protocol.CodeStaleWrite {
					c.fail("commit %q went stale only because %q got %d more tasks, so a steady producer would starve it", commit.ID, seen.Workstream, added)
				}
			}
		}
	}),
}

// answered reports whether the client read the receipt of this very command, and not of another job that had the ID.
func (s *sent) answered() bool {
	return s.end != nil && s.end.Receipt != nil && s.end.Job.Payload == s.Payload
}

// onlyAdded counts the tasks that a workstream got after one event and up to another. It
// returns zero if one of those events may have changed a task that existed, beyond a renewal or a checkpoint.
func (c *Checker) onlyAdded(workstream string, after, last int64) (added int) {
	for event := range each(c.After.Events) {
		if event.Generation <= after || event.Generation > last {
			continue
		}
		switch event.Command {
		case protocol.CmdEnsureTask:
			if job := protocol.Find(c.After.Jobs, event.JobID); job != nil && c.commandOf(job).flag("--workstream") == workstream {
				added++
			}
		case protocol.CmdRegisterAgent, protocol.CmdRenewLease, protocol.CmdCheckpoint, protocol.CmdAddClaim, protocol.CmdInvalidateClaim:
		default:
			return 0
		}
	}
	return added
}

var abandonedTaskReturns = Invariant{ID: "abandoned-task-returns", Rules: rules("B5 C4"), Needs: protocol.HasClient, when: afterSession,
	Promise: "A task whose lease has expired is freed before the claim of the next agent that asks for work.",
	Premise: "An agent asks for work after another's task lease has expired.",
	check: onSession(func(c *Checker, s *session) {
		last := len(s.jobs) - 1
		if s.Kind == Submitting || !s.Succeeded || s.Restored || s.ClockWentBack || !slices.ContainsFunc(s.jobs, func(job sent) bool { return job.name == protocol.CmdClaim }) {
			return
		}
		for was := range each(s.Leased) {
			if was.ExpiresAt > s.Began {
				continue
			}
			c.exercised()
			is := protocol.Find(c.After.Tasks, was.ID)
			tooLate := s.jobs[last].name == protocol.CmdRecoverStale && s.jobs[last].succeeded() && s.jobs[last].end.Receipt.Result.Freed.Has(was.ID)
			if tooLate || is != nil && is.State == protocol.TaskLeased && is.LeaseGeneration == was.LeaseGeneration {
				c.fail("an agent asked for work at %s, and its claim left task %q with %q, whose lease expired at %s", s.Began, was.ID, was.Holder, was.ExpiresAt)
			}
		}
	}),
}

var honestWaiting = Invariant{ID: "honest-waiting", Rules: rules("B6"), Needs: protocol.HasBrain, when: afterBrain,
	Promise: "A claim that finds no task gives true reasons, and no count hides an expired task lease.",
	Premise: "Such a claim meets an unfinished task, or a count is taken while a task lease has expired.",
	check: func(c *Checker) {
		emptyClaim := c.succeeded(protocol.CmdClaim) && len(c.changedTasks) == 0
		if c.Reply == nil || c.Reply.Receipt == nil || !emptyClaim && !c.succeeded(protocol.CmdStatus) && !c.succeeded(protocol.CmdCommit) {
			return
		}
		result := &c.Reply.Receipt.Result
		reported, expired := result.ExpiredLeases, int64(0)
		if result.Status != nil {
			reported = result.Status.Expired
		}
		for task := range each(c.After.Tasks) {
			if task.State == protocol.TaskLeased && task.ExpiresAt <= c.Now {
				expired++
			}
		}
		c.exercisedIf(expired > 0)
		if reported != expired {
			c.fail("%s counts %d expired task leases, but there are %d", c.command.name, reported, expired)
		}
		if agent := protocol.Find(c.After.Agents, c.command.flag("--agent")); emptyClaim && agent != nil {
			c.checkWaiting(agent, result)
		}
	},
}

func (c *Checker) checkWaiting(agent *protocol.Agent, result *protocol.Result) {
	for task := range each(c.After.Tasks) {
		if task.Workstream == agent.Workstream && task.State != protocol.TaskDone {
			c.exercised()
			if !result.Cut && !slices.ContainsFunc(result.Waiting, func(wait protocol.Wait) bool { return wait.Task == task.ID }) {
				c.fail("the claim of agent %q found nothing, and does not say what task %q waits for", agent.ID, task.ID)
			}
		}
	}
	for _, wait := range result.Waiting {
		if task := protocol.Find(c.After.Tasks, wait.Task); task == nil || task.Workstream != agent.Workstream || !c.waits(task, agent, wait) {
			c.fail("agent %q was told that task %q waits for %s %q %q, which is not so", agent.ID, wait.Task, wait.For, wait.Name, wait.Holder)
		}
	}
}

// waits reports whether what an agent was told of a task is true.
func (c *Checker) waits(task *protocol.Task, agent *protocol.Agent, wait protocol.Wait) bool {
	switch wait.For {
	case protocol.ForReconciliation:
		return task.State == protocol.TaskBlocked
	case protocol.ForHolder, protocol.ForRecovery:
		return task.State == protocol.TaskLeased && task.Holder == wait.Holder && (task.ExpiresAt <= c.Now) == (wait.For == protocol.ForRecovery)
	case protocol.ForDependency:
		dependency := protocol.Find(c.After.Tasks, wait.Name)
		return task.DependsOn.Has(wait.Name) && dependency != nil && dependency.State != protocol.TaskDone
	case protocol.ForCapability:
		return task.Requires.Has(wait.Name) && !agent.Capabilities.Has(wait.Name)
	case protocol.ForGuard:
		_, invalid := invalidFact(c.After, protocol.SetOf(wait.Name))
		return task.Guards.Has(wait.Name) && invalid
	case protocol.ForResource:
		return task.Writes.Has(wait.Name) && slices.ContainsFunc(c.After.Tasks, func(other protocol.Task) bool {
			return other.State == protocol.TaskLeased && other.Holder == wait.Holder && other.Writes.Has(wait.Name)
		})
	}
	return false
}
