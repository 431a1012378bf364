package engine

import (
	"testing"

	"bridgecheck/scenarios"
)

func TestNoMoreVariantsAreKeptThanCanBeTried(t *testing.T) {
	steps := make([]scenarios.Step, 1000)
	for i := range steps {
		steps[i] = scenarios.Step{Pause: scenarios.Pause{Set: true, After: 1}, Line: i + 1}
	}
	const tries = 5
	v := newVariants(steps)
	if v.addNeighbours(v.next(), steps, tries); len(v.one) <= tries || len(v.one) > tries+2 {
		t.Errorf("%d variants are waiting for %d tries", len(v.one), tries)
	}
}
