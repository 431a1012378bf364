package main

import (
	"fmt"
	"runtime/debug"

	"github.com/alecthomas/kong"

	"bridgecheck/sim/engine"
)

type versionFlag bool

// BeforeReset runs before a command is asked for. Go stamps a program with the tag or the commit
// that it was built from, or with "(devel)" outside a checkout. The build is the one in run.json.
func (versionFlag) BeforeReset(app *kong.Kong) error {
	version := "(unknown)"
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		version = info.Main.Version
	}
	_, err := fmt.Printf("bridgecheck %s, build %s\n", version, engine.Build())
	if err == nil {
		app.Exit(0)
	}
	return err
}
