// Package worldtest gives a test a world of its own.
package worldtest

import (
	"testing"

	"bridgecheck/sim/seam"
	"bridgecheck/sim/world"
)

// New returns a world on the real implementation, which is closed when the test ends.
func New(tb testing.TB) *world.World {
	tb.Helper()
	bridge, err := seam.NewBridge()
	if err != nil {
		tb.Fatal(err)
	}
	w := world.New(bridge)
	tb.Cleanup(func() { w.Close(); bridge.Close() })
	return w
}
