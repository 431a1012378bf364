package torture

import (
	"flag"
	"math/rand/v2"
	"testing"
)

var (
	long = flag.Bool("long", false, "run the long form")
	seed = flag.Uint64("seed", 1, "picks the operations and the faults; the system still picks the interleaving")
)

// size picks a count for the short or the long form.
func size(short, full int) int {
	if *long {
		return full
	}
	return short
}

// random returns one of the seed's independent streams.
func random(stream int) *rand.Rand { return rand.New(rand.NewPCG(*seed, uint64(stream))) }

// fork returns a stream for another goroutine.
func fork(r *rand.Rand) *rand.Rand { return rand.New(rand.NewPCG(r.Uint64(), r.Uint64())) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("seed %d: %v", *seed, err)
	}
}
