package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"bridgecheck/sim/engine"
	"bridgecheck/sim/explore"
	"bridgecheck/sim/explore/memory"
	"bridgecheck/sim/lockstep"
)

type exploreCmd struct {
	Preset   string         `default:"small" placeholder:"NAME" help:"The bounds: small (seconds), ci (a minute) or deep (over 100 million states)."`
	Without  []string       `placeholder:"RULE" help:"Turn rules off in the model, and show what breaks: S3, S4, L2, L4, B3, S3-leased, S4-leased."`
	Duration *time.Duration `placeholder:"D" help:"Give up after this long (default: 5m, 20m or 4h, by preset)."`
	Memory   int64          `default:"12288" placeholder:"MIB" help:"Give up when the stored states need more, or the system has no more (default: ${default})."`
	Jobs     *int           `placeholder:"N" help:"Cores to search on (default: all)."`
	output
}

func (*exploreCmd) Help() string {
	return "Example: bridgecheck explore --without S3,S4"
}

const (
	maxMemoryMiB = 1 << 24
	overheadMiB  = 256 // For all but the stored states.
)

func (c *exploreCmd) Run(s *session) (err error) {
	name := strings.ToLower(c.Preset)
	preset, known := explore.Presets[name]
	if !known {
		return fmt.Errorf("--preset: there is no preset %q; use small, ci or deep", c.Preset)
	}
	if c.Memory < 1 || c.Memory > maxMemoryMiB {
		return fmt.Errorf("--memory is a number of MiB from 1 to %d", maxMemoryMiB)
	}
	options := explore.Options{
		Name: name, Preset: preset, Goroutines: runtime.GOMAXPROCS(0), MemoryBytes: c.Memory << 20, Out: c.Out,
		Progress: func(line string) { fmt.Fprintln(os.Stderr, line) },
	}
	if options.Without, err = explore.ParseWaivers(c.Without); err != nil {
		return fmt.Errorf("--without: %w", err)
	}
	if err := errors.Join(positive("--duration", c.Duration, &options.Time), jobs(c.Jobs, &options.Goroutines)); err != nil {
		return err
	}
	if err := c.prepare(); err != nil {
		return err
	}
	system, err := lockstep.NewBridge()
	if err != nil {
		return err
	}
	defer system.Close()
	options.Allow = memory.NewGuard((c.Memory + overheadMiB) << 20).Allow
	run := explore.Run(s.ctx, options, system)
	run.Build = engine.Build()
	return s.publish(c.output, run)
}
