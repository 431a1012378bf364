// Package sample is what a timed program reports to the benchmark.
package sample

import (
	"math/rand/v2"
	"syscall"
	"time"

	"bridgecheck/model/protocol"
)

// Steps is some operations, and the CPU time that they took.
type Steps struct {
	ByVerb  map[string]int
	Seconds float64
}

// Count adds an operation.
func (s *Steps) Count(op protocol.Op) {
	if s.ByVerb == nil {
		s.ByVerb = map[string]int{}
	}
	s.ByVerb[op.Verb()]++
}

// Total is the number of operations.
func (s Steps) Total() (total int) {
	for _, n := range s.ByVerb {
		total += n
	}
	return total
}

// FirstSeeds returns first seeds that are scattered as a check's own are. Evenly spaced ones could all start at one point of the dealer's round.
func FirstSeeds(seed uint64, count int) (firsts []uint64) {
	dice := rand.New(rand.NewPCG(seed, 0))
	for range count {
		firsts = append(firsts, 1+dice.Uint64N(999_999_999))
	}
	return firsts
}

// CPU is the time that this process has run for, on all its threads.
func CPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
