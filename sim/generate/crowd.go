package generate

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
)

// This file opens a run with many rows of one kind, and then asks for them all
// at once. A LIMIT, a batch size or a bound on depth shows in no smaller run.

var crowds = [themes][]func(g *Generator, size int){
	ordering:  {(*Generator).crowdQueue},
	leasing:   {(*Generator).crowdLeases},
	tasking:   {(*Generator).crowdTasks, (*Generator).crowdHolders},
	reasoning: {(*Generator).crowdFacts},
	beating:   {(*Generator).crowdFabric},
	operating: {(*Generator).crowdLeases},
}

// crowdSize is just past a number that a programmer might choose. The larger are rarer, as they cost more.
func (g *Generator) crowdSize() int {
	for _, size := range []int{12, protocol.ListLimit + g.IntN(2), 34, 66, 130} {
		if g.IntN(5) < 3 {
			return size
		}
	}
	return protocol.ReceiptListLimit + g.IntN(3)
}

func (g *Generator) setUp(step scenarios.Step) {
	step.Actor = cmp.Or(step.Actor, "setup")
	g.w.Apply(&step)
}

func (g *Generator) setUpBrain(format string, args ...any) {
	g.setUp(scenarios.Step{Verb: scenarios.Run, Args: strings.Fields(fmt.Sprintf(format, args...))})
}

// member names the rows of a crowd in another order than they are made in.
func member(i int) string { return "n" + strconv.Itoa(1000-i) }

const plainAgent = "register-agent %s --workstream w --role r --type CHAT --capabilities []"

// crowdQueue puts many jobs, most often held ones, ahead of the one that a poll must take.
func (g *Generator) crowdQueue(size int) {
	verb := pick(g, scenarios.Enqueue, scenarios.Insert)
	add := func(id, priority, command string) {
		g.setUp(scenarios.Step{Verb: verb, Name: id, Args: strings.Fields(command), Options: scenarios.Options{Priority: priority}})
	}
	jobs := pick(g, [2]string{"commit", "status"}, [2]string{"register-agent a", "claim --agent n"}, [2]string{"status", "ensure-task"})
	add("first", "-1", jobs[0])
	for i := range size {
		add(member(i), "1", jobs[1])
	}
	add("last", pick(g, "", "2"), "ensure-task")
	g.poll()
}

// crowdLeases ends many leases at once.
func (g *Generator) crowdLeases(size int) {
	for i := range max(size, g.crowdSize()) { // Each is only one operation.
		g.setUp(scenarios.Step{Verb: scenarios.Insert, Name: member(i), Args: []string{"status"},
			Options: scenarios.Options{State: string(protocol.Leased), Owner: member(i), Expires: "+1"}})
	}
	if g.oneIn(2) {
		g.setUp(scenarios.Step{Actor: "operator", Verb: scenarios.RaiseTransport})
	}
	g.setUp(scenarios.Step{Actor: scenarios.Clock, Verb: scenarios.Jump, Seconds: 1})
	g.poll()
}

// crowdTasks fills the lists of status, with tasks that a claim must pass over.
func (g *Generator) crowdTasks(size int) {
	g.setUpBrain(plainAgent, "n")
	g.setUpBrain("ensure-task t --workstream w --success x --value 0")
	kind := g.IntN(3)
	for i := range max(size, protocol.ListLimit+g.IntN(2)) - 1 {
		g.setUpBrain("ensure-task %s --success x --value 1 --workstream %s", member(i),
			[]string{member(i), `w --requires ["` + member(i) + `"]`, `w --depends-on ["t"]`}[kind])
	}
	g.setUpBrain("status")
	g.setUpBrain("claim --agent n")
	// With one task DONE, there can be more workstreams than tasks to list.
	g.setUpBrain("commit --agent n --task t --lease-generation 1 --expected-workstream-generation %s --result x", scenarios.Generation)
	g.setUpBrain("status")
}

// crowdHolders lets many task leases expire together.
func (g *Generator) crowdHolders(size int) {
	for i := range min(size, 66) { // Each takes twelve operations.
		g.setUpBrain(plainAgent, member(i))
		g.setUpBrain("ensure-task t%s --workstream w --success x --value 1", member(i))
		g.setUpBrain("claim --agent %s", member(i))
	}
	g.setUp(scenarios.Step{Actor: scenarios.Clock, Verb: scenarios.Jump, Seconds: protocol.DefaultTaskLeaseSeconds})
	g.setUpBrain("recover-stale")
}

// crowdFacts invalidates the root of a long chain or a wide fan, of facts or of the tasks that they guard.
func (g *Generator) crowdFacts(size int) {
	g.setUpBrain("add-claim %s --agent a --statement x", member(0))
	kind := g.IntN(3)
	for i := range size {
		if kind == 2 {
			g.setUpBrain(`ensure-task t%s --workstream w --success x --value 1 --guards ["%s"]`, member(i), member(0))
		} else {
			g.setUpBrain(`add-claim %s --agent a --statement x --depends-on ["%s"]`, member(i+1), member(i*kind))
		}
	}
	g.setUpBrain("invalidate-claim %s --agent a --reason x", member(0))
	g.setUpBrain("reconcile-causal-blocks")
}

// crowdFabric fills one list of the fabric state.
func (g *Generator) crowdFabric(size int) {
	registering := g.oneIn(2)
	for i := range max(size, protocol.ListLimit+g.IntN(2)) {
		if registering {
			g.setUpBrain(plainAgent, member(i))
		} else {
			g.setUp(scenarios.Step{Verb: scenarios.Beat, Name: member(i), Options: scenarios.Options{Agent: member(i)}})
		}
	}
	g.fabric()
}
