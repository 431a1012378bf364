package bridge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

// This file makes up Brain commands for a subject that is held only to the given rules. They are whole, and their
// values are plain, since those rules do not say how far "valid" looks into the flags. The subject spells them its own way.

// soundCommand returns the sample of a command, for this agent. If the subject's flags for it are not known, it returns a status.
func (g *generator) soundCommand(command protocol.Command, agent string) Command {
	if g.w.Offer.Unspelled.Has(command) {
		command = protocol.CmdStatus
	}
	if command == protocol.CmdRegisterAgent {
		return registration(agent)
	}
	sample, takesFlags := protocol.Samples[command]
	if !takesFlags {
		return Command{command.String()}
	}
	return strings.Fields(strings.Replace(sample, "--agent a", "--agent "+agent, 1))
}

// workstreamOf puts the agent c, and the tasks that start with u, in a second workstream.
func workstreamOf(id string) string {
	if id == "c" || strings.HasPrefix(id, "u") {
		return "v"
	}
	return "w"
}

func commandf(format string, args ...any) Command {
	return strings.Fields(fmt.Sprintf(format, args...))
}

func registration(agent string) Command {
	return commandf("register-agent %s --workstream %s --role r --type CHAT --capabilities []", agent, workstreamOf(agent))
}

func definition(task string) Command {
	return commandf("ensure-task %s --workstream %s --success x --value 1", task, workstreamOf(task))
}

func taskIsFree(task *protocol.Task) bool { return task.State == protocol.TaskFree }

// nextSoundCommand prefers a command that the state gives something to do.
func (g *generator) nextSoundCommand() Command {
	s := g.w.State()
	if !g.has(protocol.HasTasks) || g.theme == ordering {
		return g.soundCommand(pick(g, protocol.CmdRegisterAgent, protocol.CmdCommit, protocol.CmdStatus), pick(g, "a", "b"))
	}
	leased, other := find(g, s.Tasks, taskIsLeased), find(g, s.Tasks, nil)
	switch {
	case len(s.Agents) == 0 || g.oneIn(12):
		return registration(pick(g, "a", "b", "c"))
	case g.oneIn(9):
		return Command{pick(g, "verify-chain", "verify-chain", "verify-chain", "verify-claim-graph")}
	case leased != nil && g.oneIn(6), leased != nil && leased.ExpiresAt <= g.w.Time() && g.oneIn(2):
		return Command{protocol.CmdRecoverStale.String()}
	case leased != nil && !g.oneIn(4):
		return g.useLease(leased)
	case other != nil && g.oneIn(4):
		return pick(g, g.useLease(other), definition(other.ID), g.anyClaim())
	case find(g, s.Tasks, taskIsFree) != nil:
		return g.anyClaim()
	}
	return g.newTask()
}

func (g *generator) anyClaim() Command {
	agent := pick(g, "a", "b", "c")
	if known := find(g, g.w.State().Agents, nil); known != nil && !g.oneIn(6) {
		agent = known.ID
	}
	return g.soundCommand(protocol.CmdClaim, agent)
}

// useLease renews or commits the task: mostly with its lease and generation, and else with one thing wrong.
// No number falls below 1, which a subject might take for bad syntax.
func (g *generator) useLease(task *protocol.Task) Command {
	agent, lease, generation := task.Holder, leasePlaceholder, generationPlaceholder
	workstream := protocol.Find(g.w.State().Workstreams, task.Workstream)
	switch wrong := g.IntN(3 + g.careless/2); {
	case wrong == 0:
		agent = ""
	case wrong == 1 && task.LeaseGeneration > 1:
		lease = pick(g, oldLeasePlaceholder, newLeasePlaceholder)
	case wrong == 1:
		lease = newLeasePlaceholder
	case wrong == 2 && workstream != nil && workstream.Generation > 1 && !g.oneIn(3):
		generation = oldGenerationPlaceholder
	case wrong == 2:
		generation = newGenerationPlaceholder
	}
	if agent == "" {
		agent = pick(g, "a", "b")
	}
	if task.LeaseGeneration == 0 && !taskIsLeased(task) {
		lease = "1"
	}
	flags := fmt.Sprintf("--agent %s --task %s --lease-generation %s", agent, task.ID, lease)
	if generation == generationPlaceholder && g.oneIn(2) {
		// Dispatch must refuse the old flag, which shows only if nothing else is wrong with the renewal.
		return commandf("renew-lease %s %s 1800", flags, cmp.Or(rarely(g, 5, "--lease-seconds"), "--seconds"))
	}
	return commandf("commit %s --expected-workstream-generation %s --result x", flags, generation)
}

func rightfulCommit(task *protocol.Task) Command {
	return commandf("commit --agent %s --task %s --lease-generation %s --expected-workstream-generation %s --result x",
		task.Holder, task.ID, leasePlaceholder, generationPlaceholder)
}

// rivalOf returns a command that competes with this one, or that has to wait for it.
func (g *generator) rivalOf(command Command) Command {
	switch model.CommandNamed(command[0]) {
	case protocol.CmdRegisterAgent:
		return g.soundCommand(protocol.CmdClaim, command[1])
	case protocol.CmdClaim:
		return g.soundCommand(protocol.CmdClaim, pick(g, slices.DeleteFunc([]string{"a", "b"}, func(agent string) bool { return agent == command[2] })...))
	case protocol.CmdCommit:
		return pick(g, Command{"status"}, g.anyClaim(), g.newTask(), g.newTask())
	case protocol.CmdRenewLease:
		return Command{protocol.CmdRecoverStale.String()}
	case protocol.CmdRecoverStale:
		return pick(g, g.anyClaim(), command)
	}
	return g.newTask()
}

// newTask returns a command that surely changes the Brain, if the subject can be sent it.
func (g *generator) newTask() Command {
	if g.w.Offer.Unspelled.Has(protocol.CmdEnsureTask) {
		return g.anyClaim()
	}
	return definition(fmt.Sprint(pick(g, "t", "t", "t", "u"), len(g.w.State().Tasks)+1))
}

// openSoundly gives the Brain agents and a task, and often a holder.
func (g *generator) openSoundly() {
	if !g.has(protocol.HasTick) || g.theme != tasks && g.theme != heartbeats && (g.theme == ordering || g.theme == inputs || g.oneIn(2)) {
		return
	}
	commands := []Command{registration("a")}
	if g.has(protocol.HasTasks) {
		commands = append(commands, definition("t1"), registration("b"), g.soundCommand(protocol.CmdClaim, "a"))[:3+g.IntN(2)]
	}
	for _, command := range commands {
		g.setUp("setup", &Run{command})
	}
}
