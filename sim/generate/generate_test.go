package generate

import (
	"slices"
	"strings"
	"testing"

	"bridgecheck/scenarios"
	"bridgecheck/sim/world/worldtest"
)

// A failure is saved as text. So whatever the generator makes, however odd, must come back from text and run the same.
func TestGeneratedRunsReplayFromTheirText(t *testing.T) {
	w := worldtest.New(t)
	replies := func(steps []scenarios.Step) (all []string) {
		w.Tracing = true
		w.Play(steps)
		w.Tracing = false
		for _, frame := range w.Frames {
			all = append(append(all, frame.Action, frame.Reply), frame.Detail...)
		}
		return all
	}
	for seed := range uint64(150) {
		Run(w, seed)
		if w.Failure != nil {
			t.Fatalf("seed %d: %+v", seed, w.Failure)
		}
		made := scenarios.Scenario{Steps: slices.Clone(w.Steps)}
		read, err := scenarios.Parse("generated", strings.NewReader(made.String()))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if !slices.Equal(replies(made.Steps), replies(read.Steps)) || w.Failure != nil {
			t.Fatalf("seed %d runs differently from its text:\n%s", seed, made.String())
		}
	}
}
