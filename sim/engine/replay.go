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
	// Share, if set, returns those of the seeds and scenarios that are for the suite at an index.
	Share     func(index int) ([]uint64, []*scenarios.Scenario)
	Out       string
	Shrinking func(reports.Failure)
}

// replayBudget is how many steps the variants of one scenario may take.
const replayBudget = 5000

// Run plays them on each suite, and returns a judged record with their traces.
func (r Replay) Run(ctx context.Context, suites ...Suite) *reports.Run {
	c := newCollector("replay", suites[0], r.Out, r.Shrinking)
	for i, suite := range suites {
		if i > 0 {
			c.turnTo(suite)
		}
		if c.ready(ctx) {
			r.play(ctx, c, suite, i)
		}
	}
	return c.conclude(ctx)
}

func (r Replay) play(ctx context.Context, c *collector, suite Suite, index int) {
	p := newProcess(suite)
	defer p.stop()
	seeds, written := r.Seeds, r.Scenarios
	if r.Share != nil {
		seeds, written = r.Share(index)
	}
	for _, seed := range seeds {
		c.runSeeds(ctx, p, request{Seeds: seedRange{First: seed, Count: 1}, Trace: true}, 1)
	}
	for _, scenario := range written {
		if !c.runScenario(ctx, p, scenario, true, replayBudget) {
			c.run.NotChecked = append(c.run.NotChecked, "some other places for the pauses and faults of "+scenario.Name)
		}
	}
}
