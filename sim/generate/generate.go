// Package generate turns a seed into a run. It chooses each step in view of
// the state that the last one left, so that most steps land on an edge.
package generate

import (
	"math/rand/v2"

	"bridgecheck/properties"
	"bridgecheck/scenarios"
	"bridgecheck/sim/world"
)

// Generator makes the steps of one run.
type Generator struct {
	*rand.Rand
	w *world.World
	swarm
	schedule
	jobs int // Counts the job IDs used.
}

// Run plays a seed from a new store to the end of its drain.
func Run(w *world.World, seed uint64) {
	w.Reset()
	// The constant keeps neighbouring seeds from starting in neighbouring states.
	source := rand.NewPCG(seed*0x9e3779b97f4a7c15, seed)
	if w.Scope != properties.Whole {
		runTransport(w, source)
		return
	}
	g := New(w, source)
	for range g.length {
		g.Next()
	}
	w.Drain()
	if len(w.State().Events) > 0 && g.oneIn(6) {
		w.Apply(&scenarios.Step{Actor: "auditor", Verb: scenarios.Run, Args: []string{pick(g, "verify-chain", "verify-chain", "verify-claim-graph", "status")}})
	}
	w.End()
}

// New draws a configuration and a scheduler, and takes the configuration's opening steps.
func New(w *world.World, source rand.Source) *Generator {
	g := &Generator{Rand: rand.New(source), w: w}
	g.drawSwarm()
	g.drawSchedule()
	g.open()
	return g
}

// Next makes one move, which is usually one step.
func (g *Generator) Next() {
	if g.w.Failure != nil {
		return
	}
	n := g.IntN(g.total)
	for i, weight := range g.weights {
		n -= weight
		if n < 0 {
			moves[i].make(g)
			return
		}
	}
}

func (g *Generator) oneIn(n int) bool { return n > 0 && g.IntN(n) == 0 }

func pick[T any](g *Generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// rarely returns one of the choices once in n calls, and otherwise the zero value.
func rarely[T any](g *Generator, n int, choices ...T) (choice T) {
	if g.oneIn(n) {
		return pick(g, choices...)
	}
	return choice
}

// find returns a random row that passes, or nil.
func find[T any](g *Generator, rows []T, passes func(*T) bool) (found *T) {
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
