package bridge

import (
	"fmt"
	"strconv"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
)

// This file opens a run with many rows of one kind, and then asks for them all
// at once. A LIMIT, a batch size or a bound on depth shows in no smaller run.

var crowds = [themes][]func(g *generator, size int){
	ordering:   {(*generator).crowdQueue},
	leases:     {(*generator).crowdLeases},
	tasks:      {(*generator).crowdTasks, (*generator).crowdTasks, (*generator).crowdHolders},
	facts:      {(*generator).crowdFacts},
	heartbeats: {(*generator).crowdFabric},
	authority:  {(*generator).crowdLeases},
}

// crowdSize is just past a number that a programmer might choose. The larger are rarer, as they cost more.
func (g *generator) crowdSize() int {
	for _, size := range []int{12, protocol.ListLimit + 1, 34, 66, 130} {
		if deal(g, true, true, false) {
			return size
		}
	}
	return protocol.ReceiptListLimit + g.IntN(3)
}

func (g *generator) setUpBrain(format string, args ...any) {
	g.setUp("setup", &Run{strings.Fields(fmt.Sprintf(format, args...))})
}

// member names the rows of a crowd in another order than they are made in.
func member(i int) string { return "n" + strconv.Itoa(1000-i) }

const plainAgent = "register-agent %s --workstream w --role r --type CHAT --capabilities []"

// crowdQueue puts many jobs, most often held ones, ahead of the one that a poll must take.
func (g *generator) crowdQueue(size int) {
	plainSQL := g.IntN(2) == 1
	add := func(id, priority, command string) {
		if job := (Job{ID: id, Priority: priority, Command: strings.Fields(command)}); plainSQL {
			g.setUp("setup", &Insert{Job: job})
		} else {
			g.setUp("setup", &Enqueue{job})
		}
	}
	jobs := pick(g, [2]string{"commit", "status"}, [2]string{"register-agent a", "claim --agent n"}, [2]string{"status", "ensure-task"})
	add("first", "-1", jobs[0])
	for i := range size {
		add(member(i), "1", jobs[1])
	}
	add("last", pick(g, "", "2"), "ensure-task")
	g.poll()
}

// crowdQueueSoundly puts a storm of admission jobs between two others, which a selector that reads only some rows will miss.
// To drain it would take as long as fifty other runs, and show nothing new.
func (g *generator) crowdQueueSoundly() {
	add := func(id, priority string, command protocol.Command) {
		g.setUp("setup", &Enqueue{Job{ID: id, Priority: priority, Command: g.soundCommand(command, "a")}})
	}
	add("first", pick(g, "", "", "2"), pick(g, protocol.CmdCommit, protocol.CmdCommit, protocol.CmdRegisterAgent))
	storm, size := pick(g, protocol.CmdStatus, protocol.CmdClaim), pick(g, 12, 34, 66, 66, 130, 130, 260)
	if size > 130 { // So that all the rows fit in a line of 64 KiB, which is as much as some programs read.
		storm = protocol.CmdStatus
	}
	for i := range size {
		add(member(i+1), "1", storm)
	}
	add("last", pick(g, "1", "3"), pick(g, protocol.CmdClaim, protocol.CmdRecoverStale, protocol.CmdStatus))
	g.serve()
	g.length, g.undrained = 2, true
}

// crowdLeases ends many leases at once.
func (g *generator) crowdLeases(size int) {
	for i := range max(size, g.crowdSize()) { // Each is only one operation.
		g.setUp("setup", &Insert{Job: Job{ID: member(i), Command: Command{"status"}}, State: string(protocol.Leased), Owner: member(i), Expires: "+1"})
	}
	if g.has(protocol.HasAuthority) && g.oneIn(2) {
		g.setUp("operator", &RaiseTransport{})
	}
	g.w.Apply(scenarios.JumpBy(1))
	g.poll()
}

// crowdTasks fills the lists of status, with tasks that a claim must pass over.
func (g *generator) crowdTasks(size int) {
	g.setUpBrain(plainAgent, "n")
	g.setUpBrain("ensure-task t --workstream w --success x --value 0")
	kind := g.IntN(3)
	size = max(size, protocol.ListLimit+1)
	for i := range size - 1 {
		if i == protocol.ListLimit-1 { // The lists are just full.
			g.setUpBrain("status")
		}
		g.setUpBrain("ensure-task %s --success x --value 1 --workstream %s", member(i),
			[]string{member(i), `w --requires ["` + member(i) + `"]`, `w --depends-on ["t"]`}[kind])
	}
	g.setUpBrain("status")
	g.setUpBrain("claim --agent n")
	// With one task DONE, there can be more workstreams than tasks to list.
	g.setUpBrain("commit --agent n --task t --lease-generation 1 --expected-workstream-generation %s --result x", generationPlaceholder)
	g.setUpBrain("status")
}

// crowdHolders lets many task leases expire together.
func (g *generator) crowdHolders(size int) {
	for i := range min(size, 66) { // Each takes twelve operations.
		g.setUpBrain(plainAgent, member(i))
		g.setUpBrain("ensure-task t%s --workstream w --success x --value 1", member(i))
		g.setUpBrain("claim --agent %s", member(i))
	}
	g.w.Apply(scenarios.JumpBy(protocol.DefaultTaskLeaseSeconds))
	g.setUpBrain("recover-stale")
}

// crowdFacts invalidates the root of a long chain or a wide fan, of facts or of the tasks that they guard.
func (g *generator) crowdFacts(size int) {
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
func (g *generator) crowdFabric(size int) {
	registering := g.oneIn(2)
	for i := range max(size, protocol.ListLimit+1) {
		if i == protocol.ListLimit { // The list is just full.
			g.fabric()
		}
		if registering {
			g.setUpBrain(plainAgent, member(i))
		} else {
			g.setUp("setup", &Beat{Instance: member(i), Agent: member(i)})
		}
	}
	g.fabric()
}
