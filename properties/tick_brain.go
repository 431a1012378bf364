package properties

import (
	"slices"
	"strings"

	"bridgecheck/model/protocol"
)

// This file holds the given checks of a Brain that runs inside a tick. They judge a task lease at the moment of
// the write: a tick that tests the expiry, stalls and then writes has brought an expired lease back to life.

const brainInTick = protocol.HasTick | protocol.HasTasks

func holdsLease(task *protocol.Task) bool { return task != nil && task.State == protocol.TaskLeased }

func isNewLease(task change[protocol.Task]) bool {
	was, is := task.before, task.after
	return holdsLease(is) && (!holdsLease(was) || was.Holder != is.Holder || was.LeaseGeneration != is.LeaseGeneration)
}

// presents reports whether the tick's command names the lease that the task has, expired or not.
func (c *Checker) presents(task *protocol.Task) bool {
	cmd := c.running.command
	return holdsLease(task) && cmd.flag("--task") == task.ID && (!c.sent("--agent") || cmd.flag("--agent") == task.Holder) &&
		(!c.sent("--lease-generation") || cmd.number("--lease-generation") == task.LeaseGeneration)
}

// presentedTask returns the task whose active lease the tick's command presented, as the tick found it, or nil.
func (c *Checker) presentedTask() *protocol.Task {
	if task := protocol.Find(c.running.tasks, c.running.command.flag("--task")); c.presents(task) && task.ExpiresAt > c.Now {
		return task
	}
	return nil
}

func commitsAtItsGeneration(c *Checker) {
	const flag = "--expected-workstream-generation"
	for _, task := range c.changedTasks {
		was, is := task.before, task.after
		switch wasDone := was != nil && was.State == protocol.TaskDone; {
		case wasDone && is.State != protocol.TaskDone:
			c.fail("task %q was DONE, and is no longer", was.ID)
		case wasDone || is.State != protocol.TaskDone:
		case was == nil || !c.runs(protocol.CmdCommit) || c.running.command.flag("--task") != was.ID:
			c.fail("task %q became DONE without a commit", is.ID)
		default:
			before := protocol.State{Workstreams: c.Before.Workstreams}
			if c.running.unraised != nil {
				before.Workstreams = c.running.unraised
			}
			if expected, current := c.running.command.number(flag), generationOf(&before, was.Workstream); expected != current {
				c.fail("task %q was committed against generation %d, while %q was at %d", was.ID, expected, was.Workstream, current)
			}
		}
	}
	if !c.reportsRefusal(protocol.CmdCommit) || !c.undisturbed() || c.presentedTask() == nil {
		return
	}
	job, expected := c.runningJob(c.After), c.running.command.number(flag)
	current := generationOf(&protocol.State{Workstreams: c.running.workstreams}, c.presentedTask().Workstream)
	if c.runnable(job) && c.exercisedIf(expected != current) {
		if 0 < expected && expected < current && !strings.Contains(string(job.Error+job.Result), string(protocol.CodeStaleWrite)) {
			c.fail("the stale commit %q was refused without the code %s", job.ID, protocol.CodeStaleWrite)
		}
	} else if c.runnable(job) {
		c.fail("the commit %q had an active lease and the current generation, and was refused with %.200s", job.ID, job.Error+job.Result)
	}
}

func honoursOnlyLiveTaskLeases(c *Checker) {
	for _, task := range c.changedTasks {
		was, is := task.before, task.after
		switch {
		case isNewLease(task):
			c.requireNewLease(task)
		case was == nil || was.State == protocol.TaskDone:
		case is.State == protocol.TaskDone && c.runs(protocol.CmdCommit), holdsLease(is) && is.ExpiresAt != was.ExpiresAt:
			c.requireLiveLease(was, is)
		}
	}
	for _, name := range []protocol.Command{protocol.CmdCommit, protocol.CmdRenewLease} {
		c.exercisedIf(c.reportsRefusal(name) && c.presentedTask() == nil && len(c.taskLeases[c.running.command.flag("--task")]) > 0)
	}
	if job := c.runningJob(c.After); c.reportsRefusal(protocol.CmdRenewLease) && c.undisturbed() && c.presentedTask() != nil && c.runnable(job) {
		c.fail("the renewal %q had an active lease, and was refused with %.200s", job.ID, job.Error+job.Result)
	}
}

func (c *Checker) requireNewLease(task change[protocol.Task]) {
	is := task.after
	if !c.runs(protocol.CmdClaim) || c.running.command.agent != is.Holder {
		c.fail("task %q was leased to %q without a claim by that agent", is.ID, is.Holder)
		return
	}
	c.requireTerm(is, "--lease-seconds", c.Now)
	// Two holders at once are the more telling fault, which one-holder reports.
	if earlier := c.taskLeases[is.ID]; len(earlier) > 0 && is.LeaseGeneration <= earlier[len(earlier)-1].LeaseGeneration && !c.takesFromHolder(task) {
		c.fail("task %q was leased again with lease generation %d, so an old lease would match", is.ID, is.LeaseGeneration)
	}
}

// requireLiveLease judges a step that used the lease: to commit, or to move the expiry. An agent may also claim what it holds.
func (c *Checker) requireLiveLease(was, is *protocol.Task) {
	switch reclaims := c.runs(protocol.CmdClaim) && c.running.command.agent == was.Holder; {
	case !reclaims && !c.runs(protocol.CmdRenewLease) && is.State != protocol.TaskDone:
		c.fail("the lease on task %q moved from %s to %s without a renewal", was.ID, was.ExpiresAt, is.ExpiresAt)
	case !reclaims && !c.presents(was):
		c.fail("%s was honoured, though it does not name the lease on task %q, which was %s with holder %q and lease generation %d",
			c.running.command.name, was.ID, was.State, was.Holder, was.LeaseGeneration)
	case was.ExpiresAt < c.Now:
		c.fail("%s was honoured at %s; the lease on task %q expired at %s", c.running.command.name, c.Now, was.ID, was.ExpiresAt)
	case c.runs(protocol.CmdRenewLease):
		c.requireTerm(is, "--seconds", max(c.Now, was.ExpiresAt))
	}
}

// requireTerm fails unless the lease lasts the seconds that the flag asks for, from some moment between the tick's start and latest.
func (c *Checker) requireTerm(task *protocol.Task, flag string, latest protocol.Time) {
	seconds := protocol.Time(c.running.command.number(flag))
	if seconds > 0 && c.sent(flag) && (task.ExpiresAt < c.operation.began+seconds || task.ExpiresAt > latest+seconds) {
		c.fail("%s asked for %d seconds, and the lease on task %q ends in %d", c.running.command.name, seconds, task.ID, task.ExpiresAt-c.Now)
	}
}

func (c *Checker) takesFromHolder(task change[protocol.Task]) bool {
	return holdsLease(task.before) && holdsLease(task.after) && task.before.ExpiresAt > c.Now && task.before.Holder != task.after.Holder
}

func freesOnlyExpiredTaskLeases(c *Checker) {
	for _, task := range c.changedTasks {
		if was, is := task.before, task.after; holdsLease(was) && was.ExpiresAt > c.Now && !holdsLease(is) && is.State != protocol.TaskDone {
			c.fail("task %q was freed at %s, though its lease was active until %s", was.ID, c.Now, was.ExpiresAt)
		}
	}
	if !c.reportsSuccess(protocol.CmdRecoverStale) {
		return
	}
	for was, is := range pairedRows(c.running.tasks, c.After.Tasks) {
		if c.exercisedIf(holdsLease(was) && was.ExpiresAt < c.operation.began) && *was == *is {
			c.fail("recover-stale left task %q LEASED; its lease expired at %s", was.ID, was.ExpiresAt)
		}
	}
}

func givesEachTaskOneHolder(c *Checker) {
	for _, task := range c.changedTasks {
		switch is := task.after; {
		case !isNewLease(task):
		case c.takesFromHolder(task):
			c.fail("task %q passed from %q to %q, though the first lease was active until %s", is.ID, task.before.Holder, is.Holder, task.before.ExpiresAt)
		case protocol.Find(c.After.Agents, is.Holder) == nil:
			c.fail("task %q was leased to %q, which is not registered", is.ID, is.Holder)
		default:
			for other := range each(c.After.Tasks) {
				if other != is && other.ID == is.ID && holdsLease(other) && other.ExpiresAt > c.Now {
					c.fail("task %q is leased to both %q and %q", is.ID, other.Holder, is.Holder)
				}
			}
		}
	}
	if !c.reportsSuccess(protocol.CmdClaim) {
		return
	}
	agent := c.running.command.agent
	c.exercisedIf(slices.ContainsFunc(c.Before.Tasks, func(task protocol.Task) bool { return holdsLease(&task) && task.Holder != agent }))
	if id := c.receipt.Result.Task; id != "" && !c.hasHeld(agent, id) {
		c.fail("the claim %q told agent %q that it got task %q, which it has never held", c.running.id, agent, id)
	}
}

func (c *Checker) hasHeld(agent, id string) bool {
	holds := func(task protocol.Task) bool { return task.ID == id && task.Holder == agent }
	return slices.ContainsFunc(c.taskLeases[id], holds) || slices.ContainsFunc(c.After.Tasks, holds)
}

func takesEffectOnce(c *Checker) {
	job := c.running
	c.exercisedIf(job != nil && job.effects > 0 && c.operation.Faulted && c.Reply != nil)
	switch {
	case !c.effect || c.beat != nil: // What a heartbeat may change has an invariant of its own.
	case job == nil:
		c.fail("a %s changed the Brain, though it had leased no job", c.Op.Verb())
	case !job.command.mayWrite() || !c.runnable(c.runningJob(c.After)):
		c.fail("job %q changed the Brain, though it is no command that may", job.id)
	case max(job.taskWrites, job.generationWrites) > 1 && !c.runs(protocol.CmdRecoverStale): // That may free its tasks one by one.
		c.fail("job %q took effect twice", job.id)
	}
	if job != nil && c.reportsSuccess(job.command.name) && !c.hasTakenEffect() {
		c.fail("job %q is COMPLETE, but its %s has not taken effect", job.id, job.command.name)
	}
}

// hasTakenEffect reports whether the Brain is as the tick's command leaves it. That may be the work of an earlier job.
func (c *Checker) hasTakenEffect() bool {
	cmd := c.running.command
	task := protocol.Find(c.After.Tasks, cmd.flag("--task"))
	switch cmd.name {
	case protocol.CmdRegisterAgent:
		return protocol.Find(c.After.Agents, cmd.agent) != nil
	case protocol.CmdEnsureTask:
		return len(cmd.args) > 1 && protocol.Find(c.After.Tasks, cmd.args[1]) != nil
	case protocol.CmdCommit:
		return task != nil && task.State == protocol.TaskDone
	case protocol.CmdRenewLease:
		// A renewal need not move an expiry that is late enough already.
		lasts := !c.sent("--seconds") || task != nil && task.ExpiresAt >= c.operation.began+protocol.Time(cmd.number("--seconds"))
		return c.running.effects > 0 || c.operation.interleaved() || c.presents(task) && task.ExpiresAt >= c.operation.began && lasts
	}
	return true
}

func takesNoEffectAfterItsEnd(c *Checker) {
	c.exercisedIf(c.outlivedJob() && c.running.command.mayWrite())
	if job := c.runningJob(c.Before); c.effect && job != nil && terminal(job.State) {
		c.fail("job %q took effect when it was already %s %s, so a client that had reconciled it was misled", job.ID, job.State, job.Code)
	}
}

func generationsOnlyRise(c *Checker) {
	for was := range each(c.Before.Workstreams) {
		if is := generationOf(c.After, was.ID); is < was.Generation {
			c.fail("workstream %q went back from generation %d to %d", was.ID, was.Generation, is)
		}
	}
	if c.exercisedIf(c.reportsSuccess(protocol.CmdCommit) && c.running.taskWrites > 0) {
		task := protocol.Find(c.After.Tasks, c.running.command.flag("--task"))
		if task != nil && generationOf(c.After, task.Workstream) <= c.running.command.number("--expected-workstream-generation") {
			c.fail("the commit of task %q left workstream %q at generation %d, so it makes no other commit stale",
				task.ID, task.Workstream, generationOf(c.After, task.Workstream))
		}
	}
}

func verifiesItsOwnHistory(c *Checker) {
	for _, name := range []protocol.Command{protocol.CmdVerifyChain, protocol.CmdVerifyClaimGraph} {
		c.exercisedIf(c.reportsSuccess(name) && len(c.After.Agents) > 0)
		// A race with another job is no excuse to call the history broken.
		if c.reportsRefusal(name) && c.receipt != nil && !c.operation.Faulted && c.Now == c.operation.began && c.running.epoch == c.Before.Epoch {
			c.fail("%s found a fault, though only the program has written: %.200s", name, c.runningJob(c.After).Result)
		}
	}
}
