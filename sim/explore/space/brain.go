package space

import (
	"slices"

	"bridgecheck/model/protocol"
)

const (
	workstream       = "ws"
	taskLeaseSeconds = 180
)

// Only the first agent has a capability, so agents are not interchangeable.
var agents = []protocol.Agent{
	{ID: "agent1", Workstream: workstream, Role: "worker", Type: "CHAT", Capabilities: protocol.SetOf("go")},
	{ID: "agent2", Workstream: workstream, Role: "worker", Type: "CHAT"},
	{ID: "agent3", Workstream: workstream, Role: "worker", Type: "CHAT"},
	{ID: "agent4", Workstream: workstream, Role: "worker", Type: "CHAT"},
}

var facts = []protocol.Fact{
	{ID: "f1", Agent: agents[0].ID, Statement: "premise"},
	{ID: "f2", Agent: agents[0].ID, Statement: "conclusion", DependsOn: protocol.SetOf("f1")},
}

// guard is the guards of a task that has any.
var guard = protocol.SetOf("f2")

// Rivals is tasks that compete in each way of B4. Bounds take the first few.
var Rivals = []protocol.Task{
	{ID: "t1", Success: "ok", Value: 1, Writes: protocol.SetOf("branch")},
	{ID: "t2", Success: "ok", Value: 2, Requires: protocol.SetOf("go")},
	{ID: "t3", Success: "ok", Value: 1, Writes: protocol.SetOf("branch")},
	{ID: "t4", Success: "ok", Value: 3, DependsOn: protocol.SetOf("t1")},
	{ID: "t5", Success: "ok", Value: 1},
}

// child is what the first task may delegate.
var child = protocol.Task{ID: "child", Success: "ok", Value: 1}

func taskAt(tasks []protocol.Task, index int) *protocol.Task {
	if index == len(tasks) {
		return &child
	}
	return &tasks[index]
}

var taskStates = []protocol.TaskState{protocol.TaskFree, protocol.TaskLeased, protocol.TaskBlocked, protocol.TaskDone}

func agentIndex(id string) int {
	return slices.IndexFunc(agents, func(agent protocol.Agent) bool { return agent.ID == id })
}

func holderOf(task *protocol.Task) int { return agentIndex(task.Holder) }

func (s *Space) encodeBrain(b *bits, n *Node) {
	for i := range s.Agents {
		agent := protocol.Find(n.Agents, agents[i].ID)
		b.putFlag(agent != nil)
		if agent != nil && s.Instances > 0 {
			s.putDeadline(b, n, agent.SeenAt+protocol.RecentAgentSeconds, protocol.RecentAgentSeconds)
		}
	}
	if len(s.Tasks) == 0 {
		return
	}
	b.put(len(n.Tasks), len(s.Tasks)+1)
	for i := range n.Tasks {
		task := &n.Tasks[i]
		b.put(slices.Index(taskStates, task.State), len(taskStates)-1)
		b.putFlag(task.Guards != "")
		if task.State == protocol.TaskLeased {
			b.put(holderOf(task), s.Agents-1)
			s.putDeadline(b, n, task.ExpiresAt, taskLeaseSeconds)
		}
	}
	b.put(len(n.Facts), len(facts))
	for _, fact := range n.Facts {
		b.putFlag(fact.Valid)
	}
}

func (s *Space) decodeBrain(b *bits, n *Node) {
	for _, agent := range agents[:s.Agents] {
		if !b.flag() {
			continue
		}
		agent.SeenAt = n.Now - protocol.RecentAgentSeconds
		if s.Instances > 0 {
			agent.SeenAt = s.deadline(b, n, protocol.RecentAgentSeconds) - protocol.RecentAgentSeconds
		}
		n.Agents = append(n.Agents, agent)
		n.Events = append(n.Events, protocol.Event{
			Generation: int64(len(n.Agents)), At: agent.SeenAt, Command: protocol.CmdRegisterAgent, Agent: agent.ID,
		})
	}
	if len(s.Tasks) == 0 {
		return
	}
	for i := range b.take(len(s.Tasks) + 1) {
		task := *taskAt(s.Tasks, i)
		task.Workstream, task.FirstDependsOn, task.LeaseGeneration = workstream, task.DependsOn, 2
		task.State = taskStates[b.take(len(taskStates)-1)]
		if b.flag() {
			task.Guards = guard
		}
		if task.State == protocol.TaskLeased {
			task.Holder = agents[b.take(s.Agents-1)].ID
			task.ExpiresAt = s.deadline(b, n, taskLeaseSeconds)
		}
		n.Tasks = append(n.Tasks, task)
		if i == len(s.Tasks) { // The child, on which its parent waits.
			n.Tasks[0].DependsOn = n.Tasks[0].DependsOn.With(child.ID)
		}
	}
	if len(n.Tasks) > 0 {
		n.Workstreams = append(n.Workstreams, protocol.Workstream{ID: workstream, Generation: 2})
	}
	for _, fact := range facts[:b.take(len(facts))] {
		fact.Valid = b.flag()
		n.Facts = append(n.Facts, fact)
	}
}
