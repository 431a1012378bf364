// Package bridgetest gives a test a simulation of its own.
package bridgetest

import (
	"strings"
	"testing"

	"bridgecheck/properties"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/lockstep"
)

// New returns a simulation of the real implementation, which is closed when the test ends.
func New(tb testing.TB) *bridge.Simulation {
	tb.Helper()
	subject, err := lockstep.NewBridge()
	if err != nil {
		tb.Fatal(err)
	}
	s := bridge.New(subject, properties.Selection{Strict: true})
	tb.Cleanup(s.Close)
	return s
}

// Steps reads the lines of a scenario that follow its first.
func Steps(tb testing.TB, lines string) []scenarios.Step {
	tb.Helper()
	scenario, err := bridge.Grammar.Parse("test", strings.NewReader("scenario 1\n"+lines))
	if err != nil {
		tb.Fatal(err)
	}
	return scenario.Steps
}
