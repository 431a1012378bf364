package schedule

// Dice makes the random choices of a run. *rand.Rand is one, and a property-testing library can be another.
type Dice interface {
	// IntN returns a number from 0 to n-1.
	IntN(n int) int
}

// OneIn is true once in n calls, and never if n is zero.
func OneIn(d Dice, n int) bool { return n > 0 && d.IntN(n) == 0 }

// Pick returns one of the choices.
func Pick[T any](d Dice, choices ...T) T { return choices[d.IntN(len(choices))] }
