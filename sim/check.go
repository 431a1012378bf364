// Package sim runs the suite: seeded concurrent schedules, on the real
// implementation and the reference model in lockstep.
package sim

import (
	"context"
	"encoding/gob"
	"errors"
	"slices"
	"time"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/sqlite"
)

// Any program that imports this package can be its own worker process.
// So a Go test needs no TestMain, and bridgecheck no hidden command.
func init() {
	gob.Register(protocolSuite{})
	engine.ServeIfWorker(sqlite.TuneProcess)
}

// Options says what to run. The zero value runs random seeds for ten seconds, on every core.
type Options struct {
	Subject
	Seeds    int64         // How many, over all shards.
	Duration time.Duration // Or else for how long.
	First    *uint64       // The first seed. Nil picks one at random.
	Jobs     int           // Worker processes.

	Shard, Shards int // This run takes every Shards'th seed. Shard counts from 1.

	KeepGoing bool   // Carry on after a failure, to count them all.
	SeedsOnly bool   // Leave out the written scenarios and the laws.
	Out       string // The folder for failure files.

	// Progress, if set, is called with the record so far: at the start, and after each batch of seeds.
	Progress func(*reports.Run)
	// Shrinking, if set, is called after each try to shorten a failure, which has been saved already.
	Shrinking func(reports.Failure)
}

// Check runs the suite, and returns its judged record. If ctx ends first, the
// record says so, and is no pass.
func Check(ctx context.Context, o Options) *reports.Run {
	if o.Seeds < 0 || o.Duration < 0 || o.Jobs < 0 || o.Shard < 0 || o.Shard > max(1, o.Shards) {
		return unchecked("check", errors.New("the options have a negative Seeds, Duration, Jobs or Shard, or a Shard beyond their Shards"))
	}
	suites, done, err := o.suites(ctx, true, protocolSuite.searches)
	defer done()
	if err != nil {
		return unchecked("check", err)
	}
	return engine.Check{
		Seeds: o.Seeds, Duration: o.Duration, First: o.First, Jobs: o.Jobs, Shard: o.Shard, Shards: o.Shards,
		KeepGoing: o.KeepGoing, SeedsOnly: o.SeedsOnly, Out: o.Out, Progress: o.Progress, Shrinking: o.Shrinking,
	}.Run(ctx, suites...)
}

// Replay is some runs to play again: seeds, scenarios or both.
type Replay struct {
	Subject
	Seeds     []uint64
	Scenarios []*scenarios.Scenario // As read by the subject's Grammar.
	Out       string                // The folder for the failure files of seeds.
	Shrinking func(reports.Failure) // As in Options.
}

// Run plays each, and returns a judged record with their traces.
func (r Replay) Run(ctx context.Context) *reports.Run {
	replay, subject := engine.Replay{Seeds: r.Seeds, Scenarios: r.Scenarios, Out: r.Out, Shrinking: r.Shrinking}, r.Subject
	var played []level
	if r.isBuiltIn() {
		played = slices.DeleteFunc(slices.Clone(levels), func(l level) bool {
			seeds, written := r.share(l)
			return len(seeds)+len(written) == 0
		})
	}
	if len(played) > 0 {
		subject.Level = All // A scenario brings its own level, and so that level's invariants.
		replay.Share = func(index int) ([]uint64, []*scenarios.Scenario) { return r.share(played[index]) }
	}
	suites, done, err := subject.suites(ctx, false, func(_ protocolSuite, l level) bool {
		return slices.ContainsFunc(played, func(p level) bool { return p.name == l.name })
	})
	defer done()
	if err != nil {
		return unchecked("replay", err)
	}
	return replay.Run(ctx, suites...)
}

func unchecked(command string, why error) *reports.Run {
	return &reports.Run{Format: reports.Format, Command: command, Subject: "nothing", Verdict: reports.Inconclusive, Problems: []string{why.Error()}}
}
