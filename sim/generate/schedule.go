package generate

import (
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/scenarios"
)

// schedule decides between a new step and an actor that is paused.
//
// Under the uniform scheduler each is as likely as the other. Under the one by
// priority, as in PCT, the actor with the highest priority always runs, and at
// a few random points it drops to the lowest. That keeps one actor stalled for
// a long stretch, which a uniform choice almost never does.
type schedule struct {
	priority map[string]int // Nil under the uniform scheduler.
	changes  int            // One step in this many is a change point.
	lowest   int

	ambushing bool // While it is set, no new step waits for a paused actor.
}

func (g *Generator) drawSchedule() {
	if g.oneIn(2) {
		g.priority, g.changes = map[string]int{}, 1+g.length/(1+g.IntN(3))
	}
}

func (g *Generator) priorityOf(actor string) int {
	if g.priority == nil {
		return g.IntN(1 << 20)
	}
	if _, known := g.priority[actor]; !known {
		g.priority[actor] = 1 + g.IntN(1<<20)
	}
	return g.priority[actor]
}

// maxResumes bounds how long paused actors can keep a new step waiting.
const maxResumes = 4

// do takes the step once the scheduler gets to its actor.
func (g *Generator) do(step scenarios.Step) {
	for i := 0; i < maxResumes && !g.ambushing; i++ {
		best, top := "", g.priorityOf(step.Actor)
		for actor := range g.w.Paused {
			if priority := g.priorityOf(actor); priority > top || actor == step.Actor && best == "" {
				best, top = actor, priority
			}
		}
		if best == "" {
			break
		}
		g.take(scenarios.Step{Actor: best, Verb: scenarios.Resume})
	}
	switch actor := g.w.Actor(step.Actor); {
	case actor.Paused:
	case actor.Late && g.oneIn(2):
		g.take(scenarios.Step{Actor: step.Actor, Verb: scenarios.Deliver})
	case step.Verb != scenarios.Execute && step.Verb != scenarios.Result || g.exists(step.Name) || step.Expect != nil:
		g.take(step)
	}
}

// take adds a pause and a fault, and applies the step.
func (g *Generator) take(step scenarios.Step) {
	if g.priority != nil && g.oneIn(g.changes) {
		g.lowest--
		g.priority[step.Actor] = g.lowest
	}
	if step.Actor != scenarios.Clock && step.Verb != scenarios.Restore && step.Expect == nil && !g.ambushing {
		g.trouble(&step)
	}
	g.w.Apply(&step)
	if !g.ambushing && step.Pause.Set && g.oneIn(g.ambushes) && g.w.Actor(step.Actor).Paused {
		g.ambush(step)
	}
}

// ambush acts on what a paused step may have just read, and lets it go on. Left
// to chance, the steps that fall into a given window seldom bear on it.
func (g *Generator) ambush(victim scenarios.Step) {
	g.ambushing = true
	for range 1 + g.IntN(2) {
		switch n := g.IntN(8); {
		case g.w.Scope != properties.Whole:
			g.ambushTransport(victim)
		case n < 3:
			g.jump()
		case n == 3 && reach(victim.Verb) > 3:
			g.timeOut()
		case n < 5 && reach(victim.Verb) > 3:
			g.do(scenarios.Step{Actor: "rival", Verb: scenarios.Run, Args: pick(g, g.command(protocol.CmdEnsureTask), g.nextCommand())})
		case n < 5 && victim.Verb != scenarios.Deliver && victim.Verb != scenarios.Leave:
			twin := victim
			twin.Actor, twin.Pause, twin.Fault = "rival", scenarios.Pause{}, scenarios.Fault{}
			g.do(twin)
		default:
			pick(g, (*Generator).poll, (*Generator).result, (*Generator).operate, (*Generator).enqueue)(g)
		}
	}
	g.ambushing = false
	if g.w.Actor(victim.Actor).Paused {
		g.take(scenarios.Step{Actor: victim.Actor, Verb: scenarios.Resume})
	}
}

// reach is about how many calls a step makes.
func reach(verb scenarios.Verb) int {
	switch verb {
	case scenarios.Work:
		return 3
	case scenarios.Resume, scenarios.Run, scenarios.Submit, scenarios.Renew:
		return 6
	case scenarios.Join, scenarios.Finish:
		return 28
	}
	return 1
}

func (g *Generator) trouble(step *scenarios.Step) {
	if g.w.Scope != properties.Whole {
		g.troubleTransport(step)
		return
	}
	calls := reach(step.Verb)
	if calls > 6 && g.oneIn(2) {
		calls = 10 // A program reads what it will rely on near its start.
	}
	switch {
	case step.Verb != scenarios.Resume && g.oneIn(g.pauses) || step.Verb == scenarios.Resume && g.oneIn(3):
		step.Pause = scenarios.Pause{Set: true, After: g.IntN(calls)}
	case calls == 1 && g.pauses > 0:
		// An operation that is one transaction never gets here. One that has been split always does.
		step.Pause = scenarios.Pause{Set: true, After: pick(g, 1, 1, 1, 2)}
	}
	if g.oneIn(g.faults) {
		step.Fault = scenarios.Fault{Kind: pick(g, g.faultKinds...), At: 1 + g.IntN(calls)}
		if step.Fault.Kind == scenarios.FailStatement {
			step.Fault.At = 1 + g.IntN(calls*pick(g, 4, 12))
		}
	}
}

// as returns one of a few actors of a kind, and one that is free if it can.
func (g *Generator) as(actors ...string) string {
	for range 2 {
		if actor := pick(g, actors...); !g.w.Actor(actor).Paused {
			return actor
		}
	}
	return pick(g, actors...)
}

func (g *Generator) asClient() string { return g.as("c1", "c2") }
func (g *Generator) asPoller() string { return g.as("p1", "p2", "p3") }
