package schedule

import "math/rand/v2"

// golden is 2^64 divided by the golden ratio.
const golden = 0x9e3779b97f4a7c15

// Seed returns the random numbers of a seed.
func Seed(seed uint64) *rand.Rand {
	// The constant keeps neighbouring seeds from starting in neighbouring states.
	return rand.New(rand.NewPCG(seed*golden, seed))
}

// OneIn is true once in n calls, and never if n is zero.
func OneIn(d *rand.Rand, n int) bool { return n > 0 && d.IntN(n) == 0 }

// Pick returns one of the choices.
func Pick[T any](d *rand.Rand, choices ...T) T { return choices[d.IntN(len(choices))] }
