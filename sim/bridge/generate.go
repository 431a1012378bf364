package bridge

import (
	"math/rand/v2"
	"slices"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/abstract"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine/schedule"
	"bridgecheck/sim/engine/shrink"
)

// generator makes the steps of one run. It chooses each in view of the
// state that the last one left, so that most steps land on an edge.
type generator struct {
	*rand.Rand
	swarm
	dealer   *schedule.Dealer
	w        *world.World
	schedule *schedule.Scheduler
	jobs     int                   // Counts the job IDs used.
	met      map[abstract.Key]bool // The states that have been reported.
}

// newGenerator draws a configuration and a scheduler, and takes the configuration's opening steps. The run must be new.
func (s *Simulation) newGenerator(seed uint64) *generator {
	dice := schedule.Seed(seed)
	g := &generator{Rand: dice, dealer: schedule.NewDealer(seed), w: s.World, met: map[abstract.Key]bool{}}
	g.schedule = schedule.New(dice, s.Run, advice{g}, g.drawSwarm(), g.length)
	g.schedule.SplitCalls = g.has(protocol.HasRemoteSQL)
	g.open()
	return g
}

// next makes one move, which is usually one step.
func (g *generator) next() {
	if g.w.Failure != nil {
		return
	}
	n := g.IntN(g.totalWeight)
	for _, move := range g.moves {
		if n -= move.weight; n < 0 {
			move.make(g)
			g.look()
			return
		}
	}
}

// has reports whether the subject has all the abilities.
func (g *generator) has(abilities protocol.Abilities) bool { return g.w.Offer.Has(abilities) }

// form returns the form of a move that suits the subject, or nil.
func (g *generator) form(m move, needs protocol.Abilities) func(*generator) {
	switch {
	case !g.has(needs | m.needs):
		return nil
	case g.w.Strict:
		return m.strict
	}
	return m.given
}

// makeOne makes one of the moves that suit the subject.
func (g *generator) makeOne(moves ...move) {
	moves = slices.DeleteFunc(slices.Clone(moves), func(m move) bool { return g.form(m, 0) == nil })
	if len(moves) > 1 {
		moves[0] = pick(g, moves...)
	}
	g.form(moves[0], 0)(g)
}

// do takes a step once the scheduler gets to its actor.
func (g *generator) do(actor string, a scenarios.Action) {
	g.schedule.Propose(scenarios.Step{Actor: actor, Action: a})
}

// setUp takes a step at once, with no pause or fault. An actor that is paused finishes its last step first.
func (g *generator) setUp(actor string, a scenarios.Action) {
	g.resumeIfPaused(actor)
	g.w.Apply(scenarios.Step{Actor: actor, Action: a})
}

func (g *generator) resumeIfPaused(actor string) {
	if g.w.IsPaused(actor) {
		g.w.Apply(scenarios.Step{Actor: actor, Action: &scenarios.Resume{}})
	}
}

func (g *generator) asClient() string { return g.schedule.Idle("c1", "c2") }
func (g *generator) asPoller() string { return g.schedule.Idle("p1", "p2", "p3") }
func (g *generator) asRunner() string { return g.schedule.Idle("r1", "r2") }

// advice is what the scheduler asks of the generator.
type advice struct{ *generator }

func (advice) Calls(a scenarios.Action) int { return operationOf(a).calls }

func (g advice) Applies(step scenarios.Step) bool {
	dependent, is := step.Action.(shrink.Dependent)
	if !is || step.Expect != nil {
		return true
	}
	_, job := dependent.DependsOn()
	return g.exists(job) // A restore may have taken it away.
}

func (g advice) Interfere(paused scenarios.Step) {
	underWay := g.w.Find(paused.Actor).Step.Action
	waitsForJob := g.schedule.Calls(paused) > workCalls && g.has(protocol.HasBrain)
	switch n := g.IntN(8); {
	case n < 2 && scenarios.Is[*Result](g.w.Find(paused.Actor).Step) && !g.w.Strict: // Its lease expires, and is swept.
		g.w.Apply(scenarios.JumpBy(protocol.QueueLeaseSeconds + 1))
		g.serve()
	case n < 3:
		g.makeOne(jumpMove)
	case n == 5 && waitsForJob && g.has(protocol.HasClient):
		g.blockExecutor(paused.Actor)
	case n == 3 && waitsForJob:
		g.timeOut()
	case n < 5 && waitsForJob:
		g.do("rival", &Run{pick(g.generator, g.command(protocol.CmdEnsureTask), g.nextCommand())})
	case n < 5 && scenarios.Is[*Beat](g.w.Find(paused.Actor).Step) && !g.w.Strict:
		ending := *underWay.(*Beat)
		ending.State = string(protocol.Ended)
		g.do("rival", &ending)
	case n < 5 && operationOf(underWay).role != "":
		g.do("rival", underWay)
	default:
		g.makeOne(pollMove, resultMove, operateMove, enqueueMove, tickMove)
	}
}

func (g *generator) oneIn(n int) bool { return schedule.OneIn(g.Rand, n) }

func pick[T any](g *generator, choices ...T) T { return schedule.Pick(g.Rand, choices...) }

// deal is pick for the choices that say what kind of run this is. Consecutive seeds take each kind in turn.
func deal[T any](g *generator, choices ...T) T { return schedule.Deal(g.dealer, choices...) }

// rarely returns one of the choices once in n calls, and otherwise the zero value.
func rarely[T any](g *generator, n int, choices ...T) (choice T) {
	if g.oneIn(n) {
		return pick(g, choices...)
	}
	return choice
}

// some returns a random part of the items, never empty.
func some[T any](g *generator, items ...T) (part []T) {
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

// find returns a random row that passes, or nil.
func find[T any](g *generator, rows []T, passes func(*T) bool) (found *T) {
	n := 0
	for i := range rows {
		if passes == nil || passes(&rows[i]) {
			n++
			if g.oneIn(n) {
				found = &rows[i]
			}
		}
	}
	return found
}
