package explore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"bridgecheck/properties"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/explore/graph"
	"bridgecheck/sim/explore/space"
)

// walker executes transitions of a search on the implementation. It walks the
// search's spanning tree depth first and tries every move of each state, while
// the world compares replies and rows with the model's and checks the invariants.
type walker struct {
	graph    *graph.Graph
	world    *bridge.Simulation
	expander *expander
	wanted   map[graph.Index]bool // The states that are yet to be visited.

	transitions int64
}

// conform executes the transitions of about so many states. If the
// implementation fails, it returns the run that led there.
func (s *search) conform(ctx context.Context, w *bridge.Simulation, states int) (transitions int64, _ *counterexample, err error) {
	walk := walker{graph: s.graph, world: w, expander: s.newExpander(), wanted: sample(s.graph, states)}
	w.Reset()
	err = walk.visit(ctx, 0)
	if w.Failure == nil {
		if err == nil && len(walk.wanted) > 0 {
			err = errNoMove
		}
		return walk.transitions, nil, err
	}
	if w.Failure.Invariant == engine.NotJudged {
		return walk.transitions, nil, errors.New(w.Failure.Message)
	}
	failed := &counterexample{Violation: properties.Violation{Property: w.Failure.Invariant, Message: w.Failure.Message}, steps: slices.Clone(w.Steps), onCode: true}
	w.Mode.Trace = true
	w.Uncounted(func() { w.Start(failed.steps) })
	w.Mode.Trace, failed.frames = false, w.Frames
	return walk.transitions, failed, nil
}

// sample picks states from all depths, and with each the path to it.
func sample(g *graph.Graph, states int) map[graph.Index]bool {
	const stride = 2654435761 // A prime above any count of states, so its multiples meet every index.
	wanted := map[graph.Index]bool{}
	for i := uint64(0); len(wanted) < min(states, g.Len()); i++ {
		for state := graph.Index(i * stride % uint64(g.Len())); !wanted[state]; state = g.Parent(state) {
			wanted[state] = true
		}
	}
	return wanted
}

// visit expects the world to be in the state, and leaves it there unless something fails.
func (k *walker) visit(ctx context.Context, state graph.Index) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	delete(k.wanted, state)
	w, bounds := k.world, k.expander.space
	here, depth, expected := clone(k.actual()), len(w.Steps), k.successors(state)
	var moves space.Moves
	bounds.Fill(&moves, here)
	w.Save()
	for _, move := range moves.List {
		w.Apply(bounds.Step(here, move))
		k.transitions++
		if w.Failure != nil {
			return nil
		}
		key := bounds.Encode(k.actual())
		expected[key]--
		if next, found := k.graph.Find(key); found && k.wanted[next] && k.graph.Parent(next) == state {
			if err := k.visit(ctx, next); err != nil || w.Failure != nil {
				return err
			}
		}
		w.Rewind()
		w.Steps = w.Steps[:depth]
	}
	w.Forget()
	// This is what tests the abstraction: a real state, with all its history,
	// must lead to the same keys as the one that stood for it in the search.
	for _, difference := range expected {
		if difference != 0 {
			return fmt.Errorf("a fault of the explorer: the moves of a real state lead elsewhere than those of its key, after %q", k.path())
		}
	}
	return nil
}

func (k *walker) actual() *space.Node {
	return &space.Node{State: *k.world.State(), Now: k.world.Time()}
}

// successors counts the keys that the search reached from a state.
func (k *walker) successors(state graph.Index) map[graph.Key]int {
	keys, own, emitted := map[graph.Key]int{}, k.graph.Key(state), 0
	k.expander.expand(state, own, func(key graph.Key, _ graph.Label) {
		keys[key]++
		emitted++
	})
	keys[own] += len(k.expander.moves.List) - emitted // The moves that changed nothing.
	return keys
}

func (k *walker) path() (lines []string) {
	for _, step := range k.world.Steps {
		lines = append(lines, step.String())
	}
	return lines
}
