package space

import (
	"fmt"
	"strconv"

	"bridgecheck/model/protocol"
)

// command is a Brain command over the agents, tasks and facts of a space, each named by its index.
type command struct {
	name              protocol.Command
	agent, task, fact int
	lease, expects    int64 // The lease generation and the workstream generation that it presents.
	text              string
	set               protocol.Set
}

func (c command) payload(tasks []protocol.Task) string {
	agent, number := &agents[c.agent], func(n int64) string { return strconv.FormatInt(n, 10) }
	args := []string{c.name.String()}
	lease := func() []string {
		return []string{"--agent", agent.ID, "--task", taskAt(tasks, c.task).ID, "--lease-generation", number(c.lease)}
	}
	definition := func(task *protocol.Task) []string {
		flags := []string{"--success", task.Success, "--value", number(task.Value)}
		for i, set := range []protocol.Set{task.Requires, task.Writes, task.DependsOn, task.Guards} {
			if set != "" {
				flags = append(flags, []string{"--requires", "--writes", "--depends-on", "--guards"}[i], set.String())
			}
		}
		return flags
	}
	add := func(more ...string) { args = append(args, more...) }
	switch c.name {
	case protocol.CmdRegisterAgent:
		add(agent.ID, "--workstream", workstream, "--role", agent.Role+c.text, "--type", agent.Type, "--capabilities", agent.Capabilities.String())
	case protocol.CmdEnsureTask:
		add(tasks[c.task].ID, "--workstream", workstream)
		add(definition(&tasks[c.task])...)
	case protocol.CmdClaim:
		add("--agent", agent.ID, "--lease-seconds", number(taskLeaseSeconds))
	case protocol.CmdRenewLease:
		add(append(lease(), "--seconds", number(taskLeaseSeconds))...)
	case protocol.CmdCommit:
		add(append(lease(), "--expected-workstream-generation", number(c.expects), "--result", "done")...)
	case protocol.CmdCheckpoint:
		add(append(lease(), "--note", c.text)...)
	case protocol.CmdDelegateTask:
		child := child
		child.DependsOn = c.set
		add(child.ID)
		add(append(lease(), definition(&child)...)...)
	case protocol.CmdAddClaim:
		add(facts[c.fact].ID, "--agent", agent.ID, "--statement", facts[c.fact].Statement, "--depends-on", facts[c.fact].DependsOn.String())
	case protocol.CmdInvalidateClaim:
		add(facts[c.fact].ID, "--agent", agent.ID, "--reason", "refuted")
	case protocol.CmdSupersedeTaskContext:
		add(tasks[c.task].ID, "--context", c.text)
	case protocol.CmdMigrateTaskInvariants:
		add(tasks[c.task].ID, "--guards", c.set.String())
	}
	return payload(args...)
}

// run adds the move that takes a command through the queue.
func (s *Space) run(m *Moves, n *Node, c command) {
	text, known := s.payloads[c]
	if !known {
		text = c.payload(s.Tasks)
		s.payloads[c] = text
	}
	job := protocol.Enqueue{ID: fmt.Sprintf("j%02d-%s", len(n.Jobs)+1, c.name), Op: protocol.OpBrain, Payload: text}
	m.List = append(m.List, Move{Role: Arrival, Op: keep(&m.enqueues, job), Whole: true})
}

func (s *Space) brainMoves(m *Moves, n *Node) {
	for agent := range s.Agents {
		if protocol.Find(n.Agents, agents[agent].ID) == nil {
			s.run(m, n, command{name: protocol.CmdRegisterAgent, agent: agent})
		} else if agent == 0 {
			s.run(m, n, command{name: protocol.CmdRegisterAgent, text: "-redefined"})
		}
		if len(s.Tasks) > 0 {
			s.run(m, n, command{name: protocol.CmdClaim, agent: agent})
		}
	}
	if len(n.Tasks) < len(s.Tasks) {
		s.run(m, n, command{name: protocol.CmdEnsureTask, task: len(n.Tasks)})
	}
	if len(n.Tasks) > 0 {
		s.run(m, n, command{name: protocol.CmdRecoverStale})
	}
	for task := range n.Tasks {
		s.holderMoves(m, n, task)
	}
	if s.Edits {
		s.editMoves(m, n)
	}
}

// holderMoves presents a task's lease rightly, and wrongly in each way.
// Generations are told from the current ones, which is why a key can drop them.
func (s *Space) holderMoves(m *Moves, n *Node, index int) {
	task := &n.Tasks[index]
	commit := command{name: protocol.CmdCommit, task: index, lease: task.LeaseGeneration, expects: n.Workstreams[0].Generation}
	if task.State != protocol.TaskLeased {
		s.run(m, n, commit)
		return
	}
	commit.agent = holderOf(task)
	renew := command{name: protocol.CmdRenewLease, agent: commit.agent, task: index, lease: commit.lease}
	stale, earlier, foreign := commit, commit, commit
	stale.expects--
	earlier.lease--
	foreign.agent = (commit.agent + 1) % len(agents)
	for _, c := range []command{commit, renew, stale, earlier, foreign} {
		s.run(m, n, c)
	}
	if !s.Edits {
		return
	}
	note := renew
	note.name, note.text = protocol.CmdCheckpoint, otherThan(task.Checkpoint)
	s.run(m, n, note)
	if index == 0 && len(n.Tasks) >= len(s.Tasks) {
		delegate := renew
		delegate.name = protocol.CmdDelegateTask
		s.run(m, n, delegate)
		delegate.set = protocol.SetOf(task.ID) // A cycle.
		s.run(m, n, delegate)
	}
}

func otherThan(text string) string {
	if text == "one" {
		return "two"
	}
	return "one"
}

var handOver = &protocol.SetWriter{Writer: protocol.HostBridge, AcceptLag: true}

func (s *Space) editMoves(m *Moves, n *Node) {
	if n.Writer == protocol.ValNative {
		m.add(Meddling, handOver) // Only host_bridge runs these commands (D5).
		return
	}
	if len(n.Facts) < len(facts) {
		s.run(m, n, command{name: protocol.CmdAddClaim, fact: len(n.Facts)})
	}
	for fact := range n.Facts {
		s.run(m, n, command{name: protocol.CmdInvalidateClaim, fact: fact})
	}
	s.run(m, n, command{name: protocol.CmdReconcileCausalBlocks})
	for task := range min(len(n.Tasks), len(s.Tasks)) {
		s.run(m, n, command{name: protocol.CmdSupersedeTaskContext, task: task, text: otherThan(n.Tasks[task].Context)})
		migrate := command{name: protocol.CmdMigrateTaskInvariants, task: task}
		if n.Tasks[task].Guards == "" {
			migrate.set = guard
		}
		s.run(m, n, migrate)
	}
}
