package bridge

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
)

// This file has a few agents work through tasks that compete and depend on each other. Most commands
// are sound, so each takes the Brain further, where a careless run would spend its steps on refusals.

// workBacklog is a whole run.
func (g *generator) workBacklog() {
	b := deal(g, backlogShapes...)
	for i, agent := range []string{"a", "b", "c"}[:pick(g, 2, 2, 3)] {
		g.setUpBrain("register-agent %s --workstream %s --role r --type CHAT --capabilities %s", agent, b.workstreams[i%len(b.workstreams)], pick(g, `["go2"]`, `["go2"]`, `["go2","sql"]`, `["go","go2"]`))
	}
	for i := range b.facts {
		g.setUpBrain("add-claim f%d --agent a --statement x --depends-on %s", i, g.subset(newest(g.w.State().Facts), 1, 1, 2))
	}
	for i := range b.tasks {
		g.setUp("setup", &Run{slices.Concat(Command{"ensure-task"}, g.backlogTask(&b), Command{"--workstream", b.workstreams[i%len(b.workstreams)]})})
	}
	for range b.commands {
		if s := g.w.State(); g.w.Failure != nil || len(s.Agents) == 0 || len(s.Tasks) == 0 || len(s.Facts) < b.facts { // With --only, a bug may go unreported.
			break
		}
		command := g.backlogCommand(&b)
		if command[0] == "recover-stale" {
			g.expireLeases()
		}
		g.setUp("agent", &Run{g.respell(command)})
	}
	g.length = 0
}

// expireLeases lets every task lease expire. Often a holder, who has not noticed, then asks for more.
func (g *generator) expireLeases() {
	g.w.Apply(scenarios.JumpBy(protocol.DefaultTaskLeaseSeconds))
	if task := find(g, g.w.State().Tasks, taskIsLeased); task != nil && g.oneIn(2) {
		g.setUpBrain("claim --agent %s", task.Holder)
	}
}

// backlogShape is what the tasks of one backlog draw on. The pools are small, so that tasks collide and tie.
type backlogShape struct {
	workstreams, values, requires, writes []string
	dependent                             bool
	deep                                  bool // Whether each task depends on the newest.
	brisk                                 bool // Whether agents only claim and commit.
	tasks, facts, commands                int
}

var backlogShapes = []backlogShape{
	{workstreams: []string{"w", "v"}, values: []string{"1", "2"}, tasks: 4, commands: 10, writes: []string{"q", "r"}},
	{workstreams: []string{"w"}, values: []string{"1"}, tasks: 7, commands: 9, brisk: true, requires: []string{"go", "go2", "sql"}},
	{workstreams: []string{"w"}, values: []string{"1", "2", "2"}, tasks: 7, commands: 7, brisk: true, requires: []string{"go", "go2"}},
	{workstreams: []string{"w"}, values: []string{"1", "2"}, tasks: 4, commands: 8, dependent: true, brisk: true},
	{workstreams: []string{"w"}, values: []string{"1", "2"}, tasks: 5, commands: 6, dependent: true, deep: true},
	{workstreams: []string{"w"}, values: []string{"1", "2"}, tasks: 3, commands: 12, facts: 4},
	{workstreams: []string{"w", "w", "v"}, values: []string{"1", "1", "2"}, tasks: 6, commands: 12, facts: 2, dependent: true,
		requires: []string{"go2", "sql"}, writes: []string{"q", "r", "r2"}},
}

// newest returns the keys of the last two rows. References to those make chains that are deep, and full of diamonds.
func newest[T any, P protocol.Keyed[T]](rows []T) []string {
	return keys[T, P](rows[max(0, len(rows)-2):])
}

func (g *generator) backlogTask(b *backlogShape) Command {
	s := g.w.State()
	task := Command{pick(g, "t", "u") + strconv.Itoa(len(s.Tasks)+1), "--success", pick(g, "x", "a=b", g.text()), "--value", pick(g, b.values...)}
	add := func(flag string, pool []string, sizes ...int) {
		if set := g.subset(pool, sizes...); set != "[]" {
			task = append(task, flag, set)
		}
	}
	add("--requires", b.requires, 0, 1, 1, 1, 2)
	add("--writes", b.writes, 0, 1, 1, 2, 3)
	add("--guards", keys(s.Facts), 0, 1, 2)
	if b.deep {
		add("--depends-on", newest(s.Tasks), 1, 3, 5)
	} else if b.dependent {
		add("--depends-on", keys(s.Tasks), 0, 0, 3, 5)
	}
	return task
}

// backlogCommand returns what one agent might do next, or now and then an operator.
func (g *generator) backlogCommand(b *backlogShape) Command {
	s := g.w.State()
	agent := pick(g, s.Agents...).ID
	held := find(g, s.Tasks, func(task *protocol.Task) bool { return task.Holder == agent })
	switch {
	case b.facts > 0 && g.IntN(8) < b.facts:
		return g.factCommand(agent)
	case held == nil:
		return Command{"claim", "--agent", agent}
	}
	lease := Command{"--agent", agent, "--task", held.ID, "--lease-generation", cmp.Or(rarely(g, 8, oldLeasePlaceholder), leasePlaceholder)}
	switch n := g.IntN(8); {
	case b.brisk:
	case (n < 3 || n == 5) && b.dependent:
		return slices.Concat(Command{"delegate-task"}, g.backlogTask(b), lease)
	case held.Checkpoint != "" && n < 3:
		return Command{"supersede-task-context", held.ID, "--context", strconv.Itoa(len(s.Events))}
	case held.Checkpoint == "" && 1 <= n && n < 4:
		return slices.Concat(Command{"checkpoint", "--note", "x"}, lease)
	case n == 4, held.Checkpoint != "" && n < 7:
		return Command{"recover-stale"}
	}
	return slices.Concat(Command{"commit", "--expected-workstream-generation", generationPlaceholder, "--result", "x"}, lease)
}

// factCommand takes the tasks one stage round the cycle in which a guard fails, blocks its task, is replaced, and frees it.
func (g *generator) factCommand(agent string) Command {
	s := g.w.State()
	doomed := func(task *protocol.Task) bool {
		return task.State != protocol.TaskDone && restsOnInvalid(s, task.Guards)
	}
	misplaced := func(task *protocol.Task) bool { return doomed(task) != (task.State == protocol.TaskBlocked) }
	if find(g, s.Tasks, misplaced) != nil && !g.oneIn(4) {
		return Command{"reconcile-causal-blocks"}
	}
	if task := find(g, s.Tasks, doomed); task != nil && !g.oneIn(4) {
		return Command{"migrate-task-invariants", task.ID, "--guards", g.subset(keys(s.Facts), 0, 0, 1)}
	}
	return Command{"invalidate-claim", pick(g, s.Facts[0], pick(g, s.Facts...)).ID, "--agent", agent, "--reason", "x"}
}

// subset returns some members of the pool as JSON. Their number is one of the sizes, or less.
func (g *generator) subset(pool []string, sizes ...int) string {
	members := []string{}
	for i := pick(g, sizes...); i > 0 && len(pool) > 0; i-- {
		members = append(members, pick(g, pool...))
	}
	text, _ := json.Marshal(members) // Strings always encode.
	return string(text)
}

func keys[T any, P protocol.Keyed[T]](rows []T) (keys []string) {
	for i := range rows {
		keys = append(keys, P(&rows[i]).Key())
	}
	return keys
}
