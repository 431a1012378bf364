package bridge

import (
	"slices"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/engine/schedule"
)

// theme is the part of the protocol on which a run dwells. One that mixed
// everything evenly would seldom get deep into any.
type theme int

const (
	ordering theme = iota
	leases
	inputs
	tasks
	facts
	heartbeats
	authority
	agents
	replicas
	backlogs
	themes
)

// themeNeeds is what makes a theme of use. A subject must support one of a theme's abilities, if it lists any.
var themeNeeds = [themes]protocol.Abilities{
	tasks: protocol.HasTasks, facts: protocol.HasBrain, backlogs: protocol.HasBrain, heartbeats: protocol.HasHeartbeats,
	authority: protocol.HasHealth | protocol.HasWriters, agents: protocol.HasClient, replicas: protocol.HasReplicas,
}

// swarm is what a run may do. Leaving things out matters: a bug that some
// common step hides shows in the runs that lack that step.
type swarm struct {
	theme       theme
	length      int
	moves       []weightedMove
	totalWeight int
	undrained   bool // Whether the run ends with its queue as it is.

	workers    []string
	skews      map[string]int // By actor, the seconds by which its own clock is ahead.
	priorities []string
	fillers    []protocol.Command // What enqueue draws from.
	commands   []protocol.Command // What run draws from.
	instances  bool               // Whether polls name an instance.
	plain      int                // One job in this many is added by plain SQL.
	careless   int                // One choice in this many is a wrong one.
	oddNames   int                // One name or text in this many is an odd one.
	oddKind    int                // What enqueueOdd dwells on.

	// The shape of the Brain's work. Each is "one in this many".
	elsewhere int // In a second workstream.
	demanding int // Needs capabilities.
	writing   int // Has write resources.
	dependent int // Rests on other tasks.
	guarded   int // Rests on facts.
	chained   int // Refers to the newest row, which makes long chains.
}

type weightedMove struct {
	make   func(*generator)
	weight int
}

// Each theme's share of the seeds. With our client, many runs are one short table, and those can be frequent.
// A subject that ticks has fewer themes for its Brain than ours, and as much to go wrong.
var (
	clientShares = weights{ordering: 3, leases: 3, inputs: 4, tasks: 1, facts: 1, heartbeats: 1, authority: 2, agents: 3, replicas: 2, backlogs: 6}
	tickShares   = weights{ordering: 3, leases: 2, inputs: 2, tasks: 5, facts: 1, heartbeats: 2, authority: 2, backlogs: 3}
	otherShares  = weights{ordering: 3, leases: 2, inputs: 2, tasks: 2, facts: 1, heartbeats: 1, authority: 1, replicas: 1, backlogs: 3}
)

func (g *generator) drawTheme() {
	shares, cards := otherShares, []theme(nil)
	if g.has(protocol.HasClient) {
		shares = clientShares
	} else if g.has(protocol.HasTick) {
		shares = tickShares
	}
	for t := range themes {
		if themeNeeds[t] == 0 || g.w.Offer.Abilities&themeNeeds[t] != 0 {
			cards = append(cards, slices.Repeat([]theme{t}, shares[t])...)
		}
	}
	g.theme = deal(g, cards...)
	g.length = pick(g, 12, 25, 25, 50)
	if g.theme == agents || g.theme == replicas || g.has(protocol.HasTick) {
		g.length /= 2 // Their steps cost the most.
	}
}

// drawMoves keeps the main moves of the theme. The others come and go, and a few stray in from other themes.
func (g *generator) drawMoves() {
	const main = 10 // The least weight of a main move.
	g.moves = make([]weightedMove, 0, len(operations)+main)
	for _, op := range operations {
		for _, move := range op.moves {
			form, weight := g.form(move, op.needs), move.weights[g.theme]
			switch {
			case form == nil:
				continue
			case weight >= main:
				weight *= pick(g, 1, 2, 2)
			default:
				if weight *= pick(g, 0, 1, 2, 4); g.oneIn(24) {
					weight += 2
				}
			}
			g.moves, g.totalWeight = append(g.moves, weightedMove{form, weight}), g.totalWeight+weight
		}
	}
}

// drawSwarm draws the run's configuration, and returns the scheduler's part of it.
func (g *generator) drawSwarm() schedule.Rates {
	g.drawTheme()
	for g.totalWeight == 0 {
		g.drawMoves()
	}
	g.workers = []string{"w1", pick(g, "w2", "w2", "w2", "W1", "w_", "w10", `w'"\`), "w3"}[:1+g.IntN(3)]
	g.priorities = pick(g, []string{""}, []string{"", "1"}, []string{"", "1", "2", "-1", "1.5"},
		[]string{"999999999", "1000000000", "1000000001", "1e18", "1e308"}, []string{"", "999999999.5", "1e9", "1e999", "-1e18", "0.5"},
		[]string{"", "9", "10", "-1e999", "-2147483649", "-0.5", "4294967296"})
	g.fillers = some(g, protocol.CmdStatus, protocol.CmdVerifyChain, protocol.CmdVerifyClaimGraph, protocol.CmdRegisterAgent,
		protocol.CmdClaim, protocol.CmdCommit, protocol.CmdCommit, protocol.CmdRecoverStale, protocol.CmdEnsureTask,
		protocol.Command(1+g.IntN(int(protocol.LastCommand))))
	if g.oneIn(3) { // A queue of few kinds soon has several barriers, or several pairs.
		g.fillers = pick(g, []protocol.Command{protocol.CmdCommit, protocol.CmdStatus}, []protocol.Command{protocol.CmdCommit, protocol.CmdRegisterAgent, protocol.CmdClaim})
	}
	g.commands = g.drawCommands()
	g.instances = g.oneIn(2)
	if g.oneIn(2) {
		g.skews = map[string]int{"p1": pick(g, 1, 200, 86400), "p2": pick(g, -1, -200), "p3": pick(g, 0, 170)}
	}
	g.plain = pick(g, 0, 1, 2, 4)
	g.careless = pick(g, 3, 6, 12)
	rates := schedule.Rates{Pauses: pick(g, 0, 3, 6, 12), Faults: pick(g, 0, 0, 3, 10), FaultKinds: some(g, g.w.FaultKinds()...), Rivals: pick(g, 0, 1, 2)}
	g.oddNames, g.oddKind = pick(g, 0, 0, 2, 6), g.IntN(oddKinds)
	g.elsewhere, g.demanding, g.writing = pick(g, 0, 2), pick(g, 0, 0, 2, 6), pick(g, 0, 1, 3)
	g.dependent, g.guarded, g.chained = pick(g, 0, 1, 2, 4), pick(g, 1, 1, 3), pick(g, 0, 1, 2)
	if g.theme == agents {
		g.elsewhere, g.demanding, rates.Pauses = 0, 0, pick(g, 0, 1, 2, 4)
	}
	if g.has(protocol.HasRemoteSQL) {
		g.oddNames = 0 // Another language may spell such text afresh.
	} else if rates.Faults > 0 {
		rates.Sweeps = 24
	}
	if !g.w.Strict {
		// Val Town cannot read an integer beyond 2^53, and a schema may insist on integers.
		g.priorities = pick(g, []string{""}, []string{"", "1"}, []string{"", "1", "2", "10"},
			[]string{"999999999", "1000000000", "1000000001", "2000000000", "9000000000000000"})
		g.workers = plainWorkers[:min(len(g.workers), len(g.offeredWorkers()))]
	}
	return rates
}

// open takes the steps that a theme needs before it can get anywhere.
func (g *generator) open() {
	if !g.has(protocol.HasRemoteSQL) && g.oneIn(4) { // A remote program is told the time as a number.
		g.setUp(scenarios.Clock, &scenarios.Zone{SecondsEast: pick(g, 5*3600+1800, -8*3600, 14*3600)})
	}
	if !g.w.Strict {
		g.openSoundly()
		if g.theme == ordering && g.oneIn(6) {
			g.crowdQueueSoundly()
		}
		return
	}
	g.drawLimits()
	if g.has(protocol.HasAuthority) && (g.theme == facts || g.theme == backlogs || g.theme == inputs && g.oddKind == oddPath || g.oneIn(3)) {
		g.setUp("operator", toHostBridge)
	}
	switch g.theme {
	case tasks, facts:
		for range pick(g, 1, 2, 2) {
			g.setUp("setup", &Run{g.command(protocol.CmdRegisterAgent)})
		}
	case ordering:
		g.tryTable(g.tryHolders, nil, nil, nil, nil)
	case inputs:
		g.tryTable(g.tryPayloads, g.tryCommands, g.tryPaths, g.tryRows, g.tryLimits, g.tryLargestPayload, nil, nil)
	case leases:
		g.tryTable(g.tryDelays, g.tryDrops, nil, nil, nil)
	case authority:
		g.tryTable(g.tryChanges, nil)
	case replicas:
		g.addTask() // A copy of a store with no event can be neither old nor forked.
		g.tryTable(g.tryCopies, g.tryCopies, g.restoreUnderClient, nil)
	case backlogs:
		g.workBacklog()
	case agents:
		g.openForAgents()
	}
	if crowds := crowds[g.theme]; crowds != nil {
		if n := deal(g, 0, 1, 2, 3, 4, 5); n < len(crowds) {
			crowds[n](g, g.crowdSize())
			g.length = min(g.length, 6)
		}
	}
}
