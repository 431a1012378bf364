package sim

import (
	"testing"

	"bridgecheck/sim/seam"
)

// BenchmarkSeeds is what a worker process does with its seeds. Profile it with -cpuprofile.
func BenchmarkSeeds(b *testing.B) {
	seam.TuneProcess()
	r, err := newRunner(Subject{})
	if err != nil {
		b.Fatal(err)
	}
	var result response
	for r.seed = 1; b.Loop(); r.seed++ {
		r.runSeed(&request{}, &result)
		if len(result.Findings) > 0 {
			b.Fatalf("seed %d: %s", r.seed, result.Findings[0].Message)
		}
	}
	b.ReportMetric(float64(r.world.Tally.Operations)/b.Elapsed().Seconds(), "steps/s")
}
