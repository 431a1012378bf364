package schedule

import "math/bits"

// A Dealer makes the first choices of a run, so that consecutive seeds take every combination of them in turn. Dice would
// leave a combination of one run in 100 undrawn for 300 seeds one time in 20. A Dealer never leaves it for more than about 190.
//
// The seed picks a point on a circle, and each seed's point lies a golden angle past the last, which spreads any stretch of
// them evenly. A choice divides the circle into equal arcs, and the next choice divides the arc that holds the point.
// That spends the point's 64 bits, so it serves only a few choices.
type Dealer struct{ point uint64 }

// NewDealer returns the dealer of a seed.
func NewDealer(seed uint64) *Dealer { return &Dealer{seed * golden} }

// Deal returns one of the choices.
func Deal[T any](d *Dealer, choices ...T) T {
	var arc uint64
	arc, d.point = bits.Mul64(d.point, uint64(len(choices)))
	return choices[arc]
}
