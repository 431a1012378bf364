// Package program is the bridge program as a suite: the real binary, as real processes, on real files and loopback ports.
//
// A run is sequential, and each step ends only when the queue is at rest. So the rows before
// and after a step show all that it did, and a seed repeats although nothing is simulated.
package program

import (
	"encoding/gob"
	"slices"
	"time"

	"bridgecheck/properties"
	"bridgecheck/properties/commandline"
	"bridgecheck/reports"
	"bridgecheck/sim/engine"
)

func init() { gob.Register(Suite{}) }

const (
	// Title names the suite in a report.
	Title = "the program"
	// Flag names it on a command line, and in the found-with line of its scenarios.
	Flag = "--level program"
	// Duration is how long a check searches it by default.
	Duration = 7 * time.Second
	// Package is what it runs.
	Package = "./cmd/bridge"
)

// Suite is the bridge binary at Program.
type Suite struct {
	Program  string
	Compiled func() error // If set, it waits until Program is there.
	Record   reports.Run
	Only     []string
}

// Describe implements [engine.Suite].
func (s Suite) Describe() engine.Description {
	return engine.Description{
		Record: s.Record, Flags: Flag, Grammar: Grammar, Label: "program", Title: Title, Ready: s.Compiled,
		Cost: 500, Duration: Duration, OwnProcess: true, RepeatEvery: 61,
		Unrepeatable: "look for a race in bridge, or for a command that ends before its work does",
	}
}

// Invariants returns all that judge the program or, if there is a list, those that are on it.
func Invariants(only []string) []properties.Invariant {
	return slices.DeleteFunc(slices.Clone(commandline.Invariants), func(i properties.Invariant) bool {
		return len(only) > 0 && !slices.Contains(only, i.ID)
	})
}
