package bridge_test

import (
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/bridge/bridgetest"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/sqlite"
)

// A failure is saved as text. So whatever the generator makes, however odd, must come back from text as it was.
func TestGeneratedRunsComeBackFromTheirText(t *testing.T) {
	s := bridgetest.New(t)
	for seed := range uint64(250) {
		made := s.Generate(seed, engine.Mode{})
		if made.Failure != nil {
			t.Fatalf("seed %d: %+v", seed, made.Failure)
		}
		if len(made.Steps) == 0 {
			continue
		}
		written := scenarios.Scenario{Steps: slices.Clone(made.Steps)}
		read, err := bridge.Grammar.Parse("generated", strings.NewReader(written.String()))
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if diff := cmp.Diff(written.Steps, read.Steps, cmpopts.IgnoreFields(scenarios.Step{}, "Line"), cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}
		if again := s.Play(read.Steps, engine.Mode{NoEnding: true}); again.Failure != nil || len(again.Steps) != len(read.Steps) {
			t.Fatalf("seed %d runs differently from its text: %v\n%s", seed, again.Failure, &written)
		}
	}
}

// BenchmarkSeeds is what a worker process does with its seeds. Profile it with -cpuprofile.
func BenchmarkSeeds(b *testing.B) {
	debug.SetGCPercent(400) // As in a worker process.
	sqlite.TuneProcess()
	s := bridgetest.New(b)
	for seed := uint64(1); b.Loop(); seed++ {
		if failure := s.Generate(seed, engine.Mode{}).Failure; failure != nil {
			b.Fatalf("seed %d: %s", seed, failure.Message)
		}
	}
	var run reports.Run
	s.Record(&run)
	b.ReportMetric(float64(run.Steps)/b.Elapsed().Seconds(), "steps/s")
}
