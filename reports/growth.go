package reports

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// This file shows how the number of distinct states grew with the seeds, and so whether a longer run would reach more.

// StateSample is the abstract states with the smallest hashes, in order. It holds all of them until it is full, and
// from then on an even share. So it stays small, and does not depend on how the seeds were split among processes or shards.
type StateSample []Sighting

// sampleSize makes an estimate good to about 3%.
const sampleSize = 1024

// Sighting is the hash of a state, and the lowest seed that reached it.
type Sighting struct {
	Hash uint32
	Seed uint64
}

// MarshalText writes HASH@SEED, which keeps a sample to one short line for each state.
func (s Sighting) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%08x@%d", s.Hash, s.Seed), nil
}

// UnmarshalText reads HASH@SEED.
func (s *Sighting) UnmarshalText(text []byte) error {
	if _, err := fmt.Sscanf(string(text), "%x@%d", &s.Hash, &s.Seed); err != nil {
		return fmt.Errorf("a sampled state is written HASH@SEED, not %.40q", text)
	}
	return nil
}

// Visit notes that a seed has reached a state. Any two states that differ must have different numbers.
func (sample *StateSample) Visit(state, seed uint64) {
	for range 3 { // Neighbouring numbers must get unrelated hashes.
		state = (state ^ state>>31 + 1) * 0x9e3779b97f4a7c15
	}
	sample.add(Sighting{uint32(state >> 32), seed})
}

func (sample *StateSample) add(seen Sighting) {
	switch at, known := slices.BinarySearchFunc(*sample, seen.Hash, func(s Sighting, hash uint32) int { return cmp.Compare(s.Hash, hash) }); {
	case known:
		(*sample)[at].Seed = min((*sample)[at].Seed, seen.Seed)
	case at < sampleSize:
		*sample = slices.Insert((*sample)[:min(len(*sample), sampleSize-1)], at, seen)
	}
}

// growth is how many distinct states had been reached after each equal share of the seeds, from none to all.
type growth struct {
	states    [growthShares + 1]int64
	estimated bool
	Seeds     int64
}

const growthShares = 40

// growth is nil for a run that was too short to show any, or that a failure has settled.
func (r *Run) growth() *growth {
	if r.Command != "check" || r.Plan == nil || r.Seeds < growthShares || len(r.StateSample) == 0 || len(r.Failures) > 0 {
		return nil
	}
	g := &growth{Seeds: r.Seeds, estimated: len(r.StateSample) == sampleSize}
	each := 1.0 // How many states one of the sample stands for.
	if g.estimated {
		each = math.MaxUint32 / float64(max(sampleSize, r.StateSample[sampleSize-1].Hash))
	}
	var added [growthShares + 1]int
	for _, seen := range r.StateSample {
		earlier := float64((seen.Seed - r.Plan.First) / uint64(r.Plan.Shards))
		// Shards that ran for a time may have got unequally far.
		added[int(min(growthShares, 1+earlier*growthShares/float64(r.Seeds)))]++
	}
	sum := 0
	for share, n := range added {
		sum += n
		g.states[share] = int64(float64(sum) * each)
	}
	return g
}

// Total is the number of distinct states.
func (g *growth) Total() string {
	if g.estimated {
		return "about " + humanize.Comma(int64(math.Round(float64(g.states[growthShares])/100))*100)
	}
	return humanize.Comma(g.states[growthShares])
}

// levelledOff is the percentage of the states below which the second half of a run has added next to nothing.
const levelledOff = 2

// Advice says what a longer run would be worth.
func (g *growth) Advice() string {
	late := 100 - 100*g.states[growthShares/2]/g.states[growthShares]
	advice := "so a longer run would reach more"
	if late < levelledOff {
		advice = "so a longer run would reach few more"
	}
	return fmt.Sprintf("The seeds reached %s distinct states. The second half of the seeds found %d%% of them, %s.", g.Total(), late, advice)
}

// Points is the curve, in a box of 100 by 100.
func (g *growth) Points() string {
	var points strings.Builder
	for share, n := range g.states {
		fmt.Fprintf(&points, "%g,%.1f ", 100*float64(share)/growthShares, 100-100*float64(n)/float64(g.states[growthShares]))
	}
	return points.String()
}
