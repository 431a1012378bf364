package valtown_test

import (
	"testing"

	"bridgecheck/properties"
	"bridgecheck/reports"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/target"
	"bridgecheck/sim/valtown"
)

// BenchmarkSeed is one worker and its Deno, on the examples.
func BenchmarkSeed(b *testing.B) {
	b.Run("transport", func(b *testing.B) { benchmarkSeed(b, "examples/bridge.ts") })
	b.Run("whole", func(b *testing.B) { benchmarkSeed(b, "examples/whole/adapter.ts") })
}

func benchmarkSeed(b *testing.B, file string) {
	program, err := valtown.Program(file)
	if err != nil {
		b.Skip(err)
	}
	t, err := target.Open(program, properties.Selection{})
	if err != nil {
		b.Fatal(err)
	}
	w := bridge.New(t, properties.Selection{})
	defer w.Close()
	for seed := uint64(1); b.Loop(); seed++ {
		if w.Generate(seed, engine.Mode{}); w.Failure != nil {
			b.Fatal(w.Failure.Message)
		}
	}
	var run reports.Run
	w.Record(&run)
	b.ReportMetric(float64(run.Steps)/b.Elapsed().Seconds(), "steps/s")
}
