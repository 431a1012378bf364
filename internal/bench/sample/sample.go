// Package sample is what a timed program reports to the benchmark.
package sample

import (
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

// CPU is the time that this process has run for, on all its threads.
func CPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only on a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
