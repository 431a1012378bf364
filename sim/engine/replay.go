package engine

import (
	"context"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
)

// Replay is some runs to play again. Its fields are those of sim.Replay.
type Replay struct {
	Seeds     []uint64
	Scenarios []*scenarios.Scenario
	Out       string
	Shrinking func(reports.Failure)
}

// replayBudget is how many steps the variants of one scenario may take.
const replayBudget = 5000

// Run plays each, and returns a judged record with their traces.
func (r Replay) Run(ctx context.Context, suite Suite) *reports.Run {
	c, p := newCollector("replay", suite, r.Out, r.Shrinking), newProcess(suite)
	defer p.stop()
	for _, seed := range r.Seeds {
		c.runSeeds(ctx, p, request{Seeds: seedRange{First: seed, Count: 1}, Trace: true}, 1)
	}
	for _, scenario := range r.Scenarios {
		if !c.runScenario(ctx, p, scenario, true, replayBudget) {
			c.run.NotChecked = append(c.run.NotChecked, "some other places for the pauses and faults of "+scenario.Name)
		}
	}
	return c.conclude(ctx)
}
