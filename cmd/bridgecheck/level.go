package main

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/mod/modfile"

	"bridgecheck/sim"
	"bridgecheck/sim/goroutines/build"
)

// defaultLevel is all in the root of a checkout, where somebody works on the bridge and has Go.
// Anywhere else, a check must not need a compiler or download a module, so it is lockstep, and its verdict says so.
func defaultLevel(ctx context.Context) sim.Level {
	if text, err := os.ReadFile("go.mod"); err != nil || modfile.ModulePath(text) != "bridgecheck" {
		return sim.Lockstep
	}
	workspace, err := build.Open(ctx, "")
	if err != nil {
		fmt.Fprintln(os.Stderr, "leaving out the whole bridge and the program:", err)
		return sim.Lockstep
	}
	_ = workspace.Remove() // At worst, a temporary folder stays.
	return sim.All
}
