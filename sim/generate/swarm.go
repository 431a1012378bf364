package generate

import (
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
)

// theme is the part of the protocol on which a run dwells. One that mixed
// everything evenly would seldom get deep into any.
type theme int

const (
	ordering theme = iota
	leasing
	inputs
	tasking
	reasoning
	beating
	operating
	agents
	replicating
	themes
)

// move is a kind of step, with its weight under each theme.
type move struct {
	make    func(*Generator)
	weights [themes]int
}

var moves = []move{
	// Ordering, leasing, inputs, tasking, reasoning, beating, operating, agents, replicating.
	{(*Generator).enqueue, [themes]int{24, 16, 2, 2, 0, 1, 8, 1, 5}},
	{(*Generator).enqueuePair, [themes]int{8, 1, 0, 0, 0, 0, 0, 0}},
	{(*Generator).enqueueOdd, [themes]int{3, 1, 24, 0, 0, 0, 2, 0}},
	{(*Generator).enqueueCommand, [themes]int{0, 3, 2, 6, 2, 1, 1, 2}},
	{(*Generator).insertOdd, [themes]int{1, 1, 10, 0, 0, 0, 0, 0}},
	{(*Generator).leaseByHand, [themes]int{2, 4, 1, 0, 0, 0, 3, 0}},
	{(*Generator).edit, [themes]int{4, 3, 8, 0, 0, 0, 0, 0}},
	{(*Generator).read, [themes]int{0, 2, 2, 1, 0, 0, 1, 0}},
	{(*Generator).poll, [themes]int{20, 20, 6, 3, 0, 1, 14, 1, 5}},
	{(*Generator).execute, [themes]int{3, 14, 2, 4, 1, 1, 4, 1, 1}},
	{(*Generator).result, [themes]int{10, 14, 4, 3, 1, 1, 4, 1, 2}},
	{(*Generator).tryFences, [themes]int{0, 3, 0, 0, 0, 0, 1, 0, 1}},
	{(*Generator).work, [themes]int{4, 5, 8, 3, 1, 0, 3, 8}},
	{(*Generator).jump, [themes]int{6, 12, 1, 10, 2, 12, 10, 5, 1}},
	{(*Generator).run, [themes]int{0, 1, 0, 40, 50, 6, 4, 5, 10}},
	{(*Generator).runMisspelt, [themes]int{0, 0, 10, 2, 1, 0, 0, 0}},
	{(*Generator).beat, [themes]int{0, 2, 0, 4, 0, 24, 1, 0}},
	{(*Generator).fabric, [themes]int{0, 0, 0, 1, 1, 12, 0, 0}},
	{(*Generator).health, [themes]int{0, 2, 0, 0, 0, 1, 16, 0, 10}},
	{(*Generator).operate, [themes]int{0, 2, 1, 0, 0, 0, 10, 1, 4}},
	{(*Generator).replicate, [themes]int{0, 0, 0, 0, 0, 0, 1, 0, 16}},
	{(*Generator).restoreUnderClient, [themes]int{0, 0, 0, 0, 0, 0, 0, 0, 2}},
	{(*Generator).stallUnderClient, [themes]int{0, 0, 0, 0, 0, 0, 0, 2}},
	{(*Generator).useClient, [themes]int{0, 0, 1, 0, 0, 0, 0, 24}},
}

// swarm is what a run may do. Leaving things out matters: a bug that some
// common step hides shows in the runs that lack that step.
type swarm struct {
	theme   theme
	length  int
	weights []int
	total   int

	workers    []string
	priorities []string
	fillers    []protocol.Command // What enqueue draws from.
	commands   []protocol.Command // What run draws from.
	instances  bool               // Whether polls name an instance.
	plain      int                // One job in this many is added by plain SQL.
	careless   int                // One choice in this many is a wrong one.
	pauses     int                // One step in this many pauses.
	faults     int                // One step in this many has a fault.
	faultKinds []scenarios.FaultKind
	ambushes   int // One pause in this many is answered at once by a rival.
	oddNames   int // One name or text in this many is an odd one.
	oddKind    int // What enqueueOdd dwells on.

	// The shape of the Brain's work. Each is "one in this many".
	elsewhere int // In a second workstream.
	demanding int // Needs capabilities.
	writing   int // Has write resources.
	dependent int // Rests on other tasks.
	guarded   int // Rests on facts.
	chained   int // Refers to the newest row, which makes long chains.
}

// some returns a random part of the items, never empty.
func some[T any](g *Generator, items ...T) (part []T) {
	for _, item := range items {
		if !g.oneIn(3) {
			part = append(part, item)
		}
	}
	if part == nil {
		return items
	}
	return part
}

func (g *Generator) drawSwarm() {
	g.theme = pick(g, ordering, ordering, leasing, leasing, inputs, inputs, tasking, tasking, reasoning, reasoning, beating, operating, agents, agents)
	if g.oneIn(20) {
		g.theme = replicating
	}
	g.length = pick(g, 12, 25, 25, 50)
	if g.theme == agents || g.theme == replicating {
		g.length /= 2 // Their steps cost the most.
	}
	g.weights = make([]int, len(moves))
	for g.total == 0 {
		for i, move := range moves {
			// The main moves of a theme stay. The others come and go, and a few stray in from other themes.
			if weight := move.weights[g.theme]; weight >= 10 {
				g.weights[i] = weight * pick(g, 1, 2, 2)
			} else {
				g.weights[i] = weight * pick(g, 0, 1, 2, 4)
				if g.oneIn(24) {
					g.weights[i] += 2
				}
			}
			g.total += g.weights[i]
		}
	}
	g.workers = []string{"w1", pick(g, "w2", "w2", "w2", "W1", "w_", "w10"), "w3"}[:1+g.IntN(3)]
	g.priorities = pick(g, []string{""}, []string{"", "1"}, []string{"", "1", "2", "-1", "1.5"},
		[]string{"999999999", "1000000000", "1000000001", "1e18", "1e308"}, []string{"", "999999999.5", "1e9", "1e999", "-1e18", "0.5"},
		[]string{"", "9", "10", "-1e999", "-2147483649", "-0.5", "4294967296"})
	g.fillers = some(g, protocol.CmdStatus, protocol.CmdVerifyChain, protocol.CmdVerifyClaimGraph, protocol.CmdRegisterAgent,
		protocol.CmdClaim, protocol.CmdCommit, protocol.CmdCommit, protocol.CmdRecoverStale, protocol.CmdEnsureTask,
		protocol.Command(1+g.IntN(int(protocol.LastCommand))))
	g.commands = g.drawCommands()
	g.instances = g.oneIn(2)
	g.plain = pick(g, 0, 1, 2, 4)
	g.careless = pick(g, 3, 6, 12)
	g.pauses = pick(g, 0, 3, 6, 12)
	g.faults = pick(g, 0, 0, 3, 10)
	g.faultKinds = some(g, scenarios.FaultKinds...)
	g.ambushes, g.oddNames, g.oddKind = pick(g, 0, 1, 2), pick(g, 0, 0, 2, 6), g.IntN(oddKinds)
	g.elsewhere, g.demanding, g.writing = pick(g, 0, 2), pick(g, 0, 0, 2, 6), pick(g, 0, 1, 3)
	g.dependent, g.guarded, g.chained = pick(g, 0, 1, 2, 4), pick(g, 1, 1, 3), pick(g, 0, 1, 2)
	if g.theme == agents {
		g.elsewhere, g.demanding, g.pauses = 0, 0, pick(g, 0, 1, 2, 4)
	}
}

// open takes the steps that a theme needs before it can get anywhere.
func (g *Generator) open() {
	if g.oneIn(4) {
		g.setUp(scenarios.Step{Actor: scenarios.Clock, Verb: scenarios.Zone, Seconds: pick(g, 5*3600+1800, -8*3600, 14*3600)})
	}
	if g.theme == reasoning || g.theme == inputs && g.oddKind == oddPath || g.oneIn(3) {
		g.setUp(scenarios.Step{Actor: "operator", Verb: scenarios.SetWriter, Name: string(protocol.HostBridge), Options: scenarios.Options{AcceptLag: true}})
	}
	run := func(args []string) { g.setUp(scenarios.Step{Verb: scenarios.Run, Args: args}) }
	switch g.theme {
	case tasking, reasoning:
		for range pick(g, 1, 2, 2) {
			run(g.command(protocol.CmdRegisterAgent))
		}
	case agents:
		for range 1 + g.IntN(3) {
			run(g.command(protocol.CmdEnsureTask))
		}
	}
	if crowds := crowds[g.theme]; crowds != nil && g.oneIn(12) {
		pick(g, crowds...)(g, g.crowdSize())
		g.length = min(g.length, 12)
	}
}
