package model

import (
	"cmp"
	"slices"

	"bridgecheck/model/protocol"
)

// claim is B4.
func (b *brain) claim() protocol.Code {
	agent := protocol.Find(b.Agents, b.agent)
	if agent == nil {
		return protocol.CodeUnknownAgent
	}
	var best *protocol.Task
	for i := range b.Tasks {
		task := &b.Tasks[i]
		if task.Holder == agent.ID {
			b.subject = task
			return protocol.CodeAgentHoldsTask
		}
		if open(task, agent) && (best == nil || task.Value > best.Value) && b.wait(task, agent).For == "" {
			best = task
		}
	}
	b.result.Workstream, b.subject = agent.Workstream, best
	if best == nil {
		b.result.ExpiredLeases = b.expiredLeases()
		b.listWaiting(agent)
		return ""
	}
	best.State, best.Holder = protocol.TaskLeased, agent.ID
	best.ExpiresAt = b.now + protocol.Time(cmp.Or(b.seconds, protocol.DefaultTaskLeaseSeconds))
	best.LeaseGeneration++
	b.touch(best)
	return ""
}

// open reports whether a task is in the agent's workstream, and not DONE.
func open(task *protocol.Task, agent *protocol.Agent) bool {
	return task.Workstream == agent.Workstream && task.State != protocol.TaskDone
}

// wait returns the first thing that keeps an agent from an open task (B6). It has no reason if the task is ready (B4).
func (b *brain) wait(task *protocol.Task, agent *protocol.Agent) protocol.Wait {
	wait := protocol.Wait{Task: task.ID, Holder: task.Holder}
	lacks := func(reason protocol.Reason, needs protocol.Set, met func(string) bool) bool {
		for name := range needs.All() {
			if !met(name) {
				wait.For, wait.Name = reason, name
				return true
			}
		}
		return false
	}
	done := func(id string) bool { return protocol.Find(b.Tasks, id).State == protocol.TaskDone }
	unwritten := func(resource string) bool { return b.writer(resource) == "" }
	switch {
	case task.State == protocol.TaskBlocked:
		wait.For = protocol.ForReconciliation
	case LeaseExpired(task, b.now):
		wait.For = protocol.ForRecovery
	case task.State == protocol.TaskLeased:
		wait.For = protocol.ForHolder
	case lacks(protocol.ForDependency, task.DependsOn, done):
	case lacks(protocol.ForCapability, task.Requires, agent.Capabilities.Has):
	case lacks(protocol.ForGuard, task.Guards, b.isValid):
	case lacks(protocol.ForResource, task.Writes, unwritten):
		wait.Holder = b.writer(wait.Name)
	}
	return wait
}

// writer returns the agent whose task writes the resource, if there is one.
func (b *brain) writer(resource string) string {
	for i := range b.Tasks {
		if task := &b.Tasks[i]; task.State == protocol.TaskLeased && task.Writes.Has(resource) {
			return task.Holder
		}
	}
	return ""
}

// waitingGroups is the four parts of the list in B6.
var waitingGroups = [][]protocol.Reason{
	{protocol.ForCapability, protocol.ForGuard, protocol.ForResource},
	{protocol.ForHolder, protocol.ForRecovery},
	{protocol.ForDependency},
	{protocol.ForReconciliation},
}

// listWaiting is B6.
func (b *brain) listWaiting(agent *protocol.Agent) {
	var tasks []*protocol.Task
	for i := range b.Tasks {
		if open(&b.Tasks[i], agent) {
			tasks = append(tasks, &b.Tasks[i])
		}
	}
	slices.SortStableFunc(tasks, func(a, b *protocol.Task) int { return cmp.Compare(b.Value, a.Value) })
	for _, reasons := range waitingGroups {
		var group []protocol.Wait
		for _, task := range tasks {
			if wait := b.wait(task, agent); slices.Contains(reasons, wait.For) {
				group = append(group, wait)
			}
		}
		for _, wait := range bounded(group, protocol.WaitingLimit, &b.result.Cut) {
			if short(wait.Name) {
				b.result.Waiting = append(b.result.Waiting, wait)
			} else {
				b.result.Cut = true
			}
		}
	}
}
