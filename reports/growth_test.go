package reports

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
)

// searched returns a run in which each seed reaches ten states, until there are no more.
func searched(seeds, states uint64) *Run {
	run := &Run{Command: "check", Plan: &Plan{First: 500, Shard: 1, Shards: 1}, Seeds: int64(seeds)}
	for i := range 10 * seeds {
		run.StateSample.Visit(i%states, 500+i/10)
	}
	return run
}

func TestGrowthSaysWhetherALongerRunWouldHelp(t *testing.T) {
	for run, want := range map[*Run]string{
		searched(80, 1_000_000): "reached 800 distinct states. The second half of the seeds found 50% of them, so a longer run would reach more",
		searched(80, 300):       "reached 300 distinct states. The second half of the seeds found 0% of them, so a longer run would reach few more",
	} {
		if got := run.growth().Advice(); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAFullSampleEstimatesTheCount(t *testing.T) {
	g := searched(20_000, 150_000).growth()
	for share, want := range map[int]float64{growthShares / 2: 100_000, growthShares: 150_000} {
		if got := float64(g.states[share]); math.Abs(got/want-1) > 0.1 {
			t.Errorf("after %d of %d shares: %v states, want about %v", share, growthShares, got, want)
		}
	}
	if !strings.HasPrefix(g.Total(), "about ") {
		t.Errorf("%q does not say that it is an estimate", g.Total())
	}
}

func TestSamplesAddUpInAnyOrderAndSurviveJSON(t *testing.T) {
	var parts [3]Run
	for i := range uint64(9000) {
		parts[i/10%3].StateSample.Visit(i%5000, 500+i/10)
	}
	var sum Run
	for _, part := range slices.Backward(parts[:]) {
		var read Run
		text, err := json.Marshal(part)
		if err != nil || json.Unmarshal(text, &read) != nil {
			t.Fatalf("%v: %.200s", err, text)
		}
		sum.Add(&read)
	}
	if !slices.Equal(sum.StateSample, searched(900, 5000).StateSample) {
		t.Error("three shards have another sample than one run")
	}
}
