package bridge

import (
	"cmp"
	"slices"
	"strconv"

	"bridgecheck/model/protocol"
)

// This file makes up Brain commands that the state gives something to do.

func (g *generator) drawCommands() []protocol.Command {
	commands := append([]protocol.Command{
		protocol.CmdEnsureTask, protocol.CmdEnsureTask, protocol.CmdClaim, protocol.CmdClaim, protocol.CmdClaim, protocol.CmdRegisterAgent,
	}, some(g, protocol.CmdCommit, protocol.CmdCommit, protocol.CmdCommit, protocol.CmdRenewLease, protocol.CmdRenewLease,
		protocol.CmdRecoverStale, protocol.CmdRecoverStale, protocol.CmdStatus)...)
	if g.theme == facts {
		commands = append(commands, protocol.CmdAddClaim, protocol.CmdAddClaim, protocol.CmdAddClaim)
		commands = append(commands, some(g, protocol.CmdInvalidateClaim, protocol.CmdInvalidateClaim, protocol.CmdMigrateTaskInvariants,
			protocol.CmdMigrateTaskInvariants, protocol.CmdReconcileCausalBlocks, protocol.CmdReconcileCausalBlocks, protocol.CmdVerifyClaimGraph)...)
	}
	if g.theme == facts || g.oneIn(3) {
		commands = append(commands, some(g, protocol.CmdCheckpoint, protocol.CmdDelegateTask, protocol.CmdDelegateTask, protocol.CmdSupersedeTaskContext)...)
	}
	return commands
}

func taskIsLeased(task *protocol.Task) bool { return task.State == protocol.TaskLeased }

// restsOnInvalid reports whether one of the facts is invalid.
func restsOnInvalid(s *protocol.State, facts protocol.Set) bool {
	return slices.ContainsFunc(s.Facts, func(fact protocol.Fact) bool { return !fact.Valid && facts.Has(fact.ID) })
}

// ripe returns the run's commands for which the state has just set up an edge.
func (g *generator) ripe() (commands []protocol.Command) {
	s := g.w.State()
	add := func(holds bool, more ...protocol.Command) {
		for _, command := range more {
			if holds && slices.Contains(g.commands, command) {
				commands = append(commands, command)
			}
		}
	}
	for i := range s.Tasks {
		task := &s.Tasks[i]
		leased, blocked, doomed := taskIsLeased(task), task.State == protocol.TaskBlocked, restsOnInvalid(s, task.Guards)
		add(leased && task.ExpiresAt <= g.w.Time(), protocol.CmdRecoverStale)
		add(leased && doomed, protocol.CmdCommit, protocol.CmdCommit)
		add(leased && !doomed && task.Guards != "", protocol.CmdInvalidateClaim)
		add(leased && awaited(s, task), protocol.CmdCommit, protocol.CmdDelegateTask)
		add(leased && task.Checkpoint != "", protocol.CmdSupersedeTaskContext)
		add(task.State != protocol.TaskDone && doomed != blocked, protocol.CmdReconcileCausalBlocks)
		add(blocked && doomed, protocol.CmdMigrateTaskInvariants)
	}
	return commands
}

func awaited(s *protocol.State, task *protocol.Task) bool {
	return slices.ContainsFunc(s.Tasks, func(other protocol.Task) bool { return other.DependsOn.Has(task.ID) })
}

func (g *generator) idle(agent *protocol.Agent) bool {
	return !slices.ContainsFunc(g.w.State().Tasks, func(task protocol.Task) bool { return task.Holder == agent.ID })
}

// nextCommand draws a command, and prefers one that the state gives something to do.
func (g *generator) nextCommand() []string {
	s, command := g.w.State(), pick(g, g.commands...)
	if ripe := g.ripe(); ripe != nil && g.oneIn(2) {
		command = pick(g, ripe...)
	} else if !g.oneIn(2 * g.careless) {
		switch command {
		case protocol.CmdCommit, protocol.CmdRenewLease, protocol.CmdCheckpoint, protocol.CmdDelegateTask, protocol.CmdRecoverStale:
			if find(g, s.Tasks, taskIsLeased) == nil {
				command = protocol.CmdClaim
			}
		case protocol.CmdInvalidateClaim, protocol.CmdMigrateTaskInvariants, protocol.CmdReconcileCausalBlocks:
			if find(g, s.Facts, factIsValid) == nil {
				command = protocol.CmdAddClaim
			}
		}
		if command == protocol.CmdClaim && find(g, s.Tasks, func(task *protocol.Task) bool { return task.State == protocol.TaskFree }) == nil {
			command = protocol.CmdEnsureTask
		}
		if command == protocol.CmdEnsureTask && g.theme == facts && len(s.Facts) == 0 {
			command = protocol.CmdAddClaim
		}
		if (command == protocol.CmdClaim || command == protocol.CmdAddClaim) && len(s.Agents) == 0 {
			command = protocol.CmdRegisterAgent
		}
	}
	if g.oneIn(g.oddNames) {
		return g.respell(g.command(command))
	}
	return g.command(command)
}

func taskIsHeldUp(task *protocol.Task) bool {
	return taskIsLeased(task) || task.State == protocol.TaskBlocked
}

func factIsValid(fact *protocol.Fact) bool { return fact.Valid }

// favoured is known, but mostly returns a row that passes, if there is one.
func favoured[T any, P protocol.Keyed[T]](g *generator, rows []T, passes func(*T) bool) string {
	if row := find(g, rows, passes); row != nil && !g.oneIn(g.careless) {
		return P(row).Key()
	}
	return known[T, P](g, rows)
}

// known returns the key of some row, or now and then one that is not there.
func known[T any, P protocol.Keyed[T]](g *generator, rows []T) string {
	if row := find(g, rows, nil); row != nil && !g.oneIn(4*g.careless) {
		return P(row).Key()
	}
	return "nobody"
}

// fresh returns an unused key whose order differs from that of creation, or now and then a used one.
func fresh[T any, P protocol.Keyed[T]](g *generator, rows []T, prefixes ...string) string {
	if len(rows) > 0 && g.oneIn(g.careless) {
		return known[T, P](g, rows)
	}
	if g.oneIn(2 * g.oddNames) {
		return oddName[T, P](g, rows)
	}
	return pick(g, prefixes...) + strconv.Itoa(len(rows)+1)
}

// references returns a flag that lists one or two rows, or nothing.
func references[T any, P protocol.Keyed[T]](g *generator, flag string, rows []T, oneIn int) []string {
	if len(rows) == 0 && !g.oneIn(4*g.careless) || !g.oneIn(oneIn) {
		return nil
	}
	list := `["` + known[T, P](g, rows)
	if len(rows) > 0 && g.oneIn(g.chained) {
		list = `["` + P(&rows[len(rows)-1]).Key()
	}
	if g.oneIn(2) {
		list += `","` + known[T, P](g, rows)
	}
	return []string{flag, list + `"]`}
}

func (g *generator) sometimes(oneIn int, flag string, values ...string) []string {
	if !g.oneIn(oneIn) {
		return nil
	}
	return []string{flag, pick(g, values...)}
}

// seconds returns the length of a task lease, now and then one just out of bounds.
func (g *generator) seconds() string {
	return cmp.Or(rarely(g, 3*g.careless, "0", "86401"), pick(g, "1", "60", "60", "61", "1800", "86400"))
}

func (g *generator) workstream() string {
	if g.oneIn(10 * g.oddNames) {
		return g.longName("w", protocol.MaxNameBytes)
	}
	return cmp.Or(rarely(g, g.elsewhere, "v", "v", "W"), "w")
}

func (g *generator) command(command protocol.Command) []string {
	s, name := g.w.State(), []string{command.String()}
	text := g.text()
	switch command {
	case protocol.CmdRegisterAgent:
		return append(name, g.agentDefinition()...)
	case protocol.CmdEnsureTask:
		if task := find(g, s.Tasks, nil); task != nil && g.oneIn(g.careless) {
			return append(name, g.redefine(task.ID, "--workstream", task.Workstream, "--success", task.Success, "--value", strconv.FormatInt(task.Value, 10),
				"--requires", task.Requires.String(), "--writes", task.Writes.String(),
				"--depends-on", pick(g, task.FirstDependsOn, task.DependsOn).String(), "--guards", pick(g, task.FirstGuards, task.Guards).String())...)
		}
		workstream := g.workstream()
		if agent := find(g, s.Agents, g.idle); agent != nil && !g.oneIn(4) {
			workstream = agent.Workstream // So that somebody can claim it.
		}
		return slices.Concat(name, []string{fresh(g, s.Tasks, "t", "u"), "--workstream", workstream}, g.taskDetails())
	case protocol.CmdClaim:
		return slices.Concat(name, []string{"--agent", favoured(g, s.Agents, g.idle)},
			g.sometimes(2, "--lease-seconds", g.seconds()), g.sometimes(8, "--mode", "INTERACTIVE"))
	case protocol.CmdRenewLease:
		return slices.Concat(name, g.lease(), []string{"--seconds", g.seconds()})
	case protocol.CmdCommit:
		generation := generationPlaceholder
		if g.oneIn(g.careless) {
			generation = pick(g, oldGenerationPlaceholder, newGenerationPlaceholder)
		}
		return slices.Concat(name, g.lease(), []string{"--expected-workstream-generation", generation, "--result", text}, g.sometimes(3, "--evidence", `["e","d","e"]`))
	case protocol.CmdCheckpoint:
		return slices.Concat(name, g.lease(), []string{"--note", text})
	case protocol.CmdDelegateTask:
		return slices.Concat(name, []string{fresh(g, s.Tasks, "t", "u")}, g.lease(), g.taskDetails())
	case protocol.CmdAddClaim:
		if fact := find(g, s.Facts, nil); fact != nil && g.oneIn(g.careless) {
			return append(name, g.redefine(fact.ID, "--agent", fact.Agent, "--statement", fact.Statement, "--depends-on", fact.DependsOn.String())...)
		}
		return slices.Concat(name, []string{fresh(g, s.Facts, "f", "g"), "--agent", known(g, s.Agents), "--statement", text},
			references(g, "--depends-on", s.Facts, pick(g, 1, 2)))
	case protocol.CmdInvalidateClaim:
		guarding := func(fact *protocol.Fact) bool {
			return fact.Valid && slices.ContainsFunc(s.Tasks, func(task protocol.Task) bool { return taskIsLeased(&task) && task.Guards.Has(fact.ID) })
		}
		root := func(fact *protocol.Fact) bool { return fact.Valid && fact.DependsOn == "" }
		return append(name, favoured(g, s.Facts, pick(g, guarding, guarding, root)), "--agent", known(g, s.Agents), "--reason", text)
	case protocol.CmdSupersedeTaskContext:
		return append(name, favoured(g, s.Tasks, taskIsHeldUp), "--context", text)
	case protocol.CmdMigrateTaskInvariants:
		guards := references(g, "--guards", s.Facts, pick(g, 1, 0))
		if guards == nil {
			guards = []string{"--guards", "[]"}
		}
		return slices.Concat(name, []string{favoured(g, s.Tasks, taskIsHeldUp)}, guards)
	}
	return name
}

func (g *generator) agentDefinition() []string {
	agents := g.w.State().Agents
	if agent := find(g, agents, nil); agent != nil && (len(agents) > 2 || g.oneIn(g.careless)) {
		return g.redefine(agent.ID, "--workstream", agent.Workstream, "--role", agent.Role, "--type", agent.Type, "--capabilities", agent.Capabilities.String())
	}
	capabilities := pick(g, `[]`, `["go"]`, `["sql","go"]`, `["go","sql"]`)
	if g.oneIn(2 * g.careless) {
		capabilities = `[` + pick(g, ``, `"go",`) + `"` + protocol.ForbiddenCapability + `"]`
	}
	id := string(rune('a' + len(agents)%26))
	if len(agents) > 0 && g.oneIn(g.oddNames) {
		id = oddName(g, agents)
	}
	return []string{id, "--workstream", g.workstream(), "--role", g.orOdd("r"), "--type", g.orOdd("CHAT"), "--capabilities", capabilities}
}

// redefine repeats a definition: as it was, or with one detail changed (B1).
func (g *generator) redefine(id string, flags ...string) []string {
	if i := 1 + 2*g.IntN(len(flags)/2); !g.oneIn(3) {
		switch {
		case flags[i-1] == "--agent":
			flags[i] = known(g, g.w.State().Agents)
		case flags[i] == "[]":
			flags[i] = `["other"]`
		case flags[i] != "" && flags[i][0] == '[':
			flags[i] = "[]"
		default:
			flags[i] = "7"
		}
	}
	return append([]string{id}, flags...)
}

func (g *generator) taskDetails() []string {
	s := g.w.State()
	return slices.Concat(
		[]string{"--success", g.text(), "--value", pick(g, "1", "1", "1", "2", "10", "-1", "9223372036854775806", "9223372036854775807")},
		g.sometimes(g.demanding, "--requires", `["go"]`, `["sql","go"]`, `["go","zig"]`, `["g"]`, `["Go"]`),
		g.sometimes(g.writing, "--writes", `["r"]`, `["r"]`, `["q","r"]`, `["q"]`, `["R","rr"]`),
		references(g, "--depends-on", s.Tasks, g.dependent), references(g, "--guards", s.Facts, g.guarded),
	)
}

// lease returns the flags of a task lease: mostly a current one, else an old or another's.
func (g *generator) lease() []string {
	s := g.w.State()
	agent, id, generation := known(g, s.Agents), known(g, s.Tasks), leasePlaceholder
	task := find(g, s.Tasks, taskIsLeased)
	if doomed := find(g, s.Tasks, func(t *protocol.Task) bool { return taskIsLeased(t) && restsOnInvalid(s, t.Guards) }); doomed != nil && g.oneIn(2) {
		task = doomed
	}
	if task != nil {
		wrong := -1
		if g.oneIn(g.careless) {
			wrong = g.IntN(3)
		}
		if wrong != 0 {
			agent = task.Holder
		}
		if wrong != 1 {
			id = task.ID
		}
		if wrong == 2 {
			generation = pick(g, oldLeasePlaceholder, newLeasePlaceholder)
		}
	}
	return []string{"--agent", agent, "--task", id, "--lease-generation", generation}
}
