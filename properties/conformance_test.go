package properties_test

import (
	"flag"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/bridge/bridgetest"
)

// The command line is parsed later, so -rapid.seed=0 still asks for a random one.
func init() { _ = flag.Set("rapid.seed", "1") }

// holds fails with the run so far, as a file that bridgecheck replays.
func holds(t *rapid.T, w *bridge.Simulation) {
	if w.Failure != nil {
		t.Fatalf("%s: %s\n%s", w.Failure.Invariant, w.Failure.Message, &scenarios.Scenario{Steps: w.Steps})
	}
}

func TestConformance(t *testing.T) {
	w := bridgetest.New(t)
	rapid.Check(t, func(t *rapid.T) {
		// Each move is seeded anew, so that rapid can drop a move without shifting the others' choices.
		// The generator cannot use the draws themselves: they lean to small numbers, and it reads their high bits.
		source := rand.NewPCG(rapid.Uint64().Draw(t, "configuration"), 0)
		w.Reset()
		g := w.NewGenerator(rand.New(source))
		t.Repeat(map[string]func(*rapid.T){
			"move": func(t *rapid.T) {
				source.Seed(rapid.Uint64().Draw(t, "high"), rapid.Uint64().Draw(t, "low"))
				g.Next()
			},
			"": func(t *rapid.T) { holds(t, w) },
		})
		w.Finish()
		holds(t, w)
	})
}
