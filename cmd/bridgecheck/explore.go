package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"strings"
	"time"

	"bridgecheck/sim"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/explore"
	"bridgecheck/sim/explore/memory"
	"bridgecheck/sim/explore/pairs"
	"bridgecheck/sim/lockstep"
)

type exploreCmd struct {
	Preset   *string  `group:"The model" placeholder:"NAME" help:"The bounds: small (seconds; the default), ci (a minute) or deep (over 100 million states)."`
	Without  []string `group:"The model" placeholder:"RULE" help:"Turn rules off in the model, and show what breaks: S3, S4, L2, L4, B3, S3-leased, S4-leased."`
	Complete bool     `group:"The model" help:"With --without, search the long runs too."`
	Memory   *int64   `group:"The model" placeholder:"MIB" help:"Give up when the stored states need more, or the system has no more (default: 12288)."`

	programFlags  `group:"A val or a target"`
	Preemptions   *int     `group:"A val or a target" placeholder:"N" help:"How often one of two operations may be stopped for the other (default: 2)."`
	Configuration []string `group:"A val or a target" placeholder:"NAME" help:"Search only these configurations."`

	Duration *time.Duration `placeholder:"D" help:"Give up after this long (default: 5m, 20m or 4h, by preset; 20m for a val or a target)."`
	Jobs     *int           `placeholder:"N" help:"Cores to search on (default: all)."`
	output
}

func (*exploreCmd) Help() string {
	return "Examples: bridgecheck explore --without S3,S4\n\n          bridgecheck explore --val adapter.ts"
}

const (
	defaultMemoryMiB = 12288
	maxMemoryMiB     = 1 << 24
	maxPreemptions   = 100
	overheadMiB      = 256 // For all but the stored states.
)

func (c *exploreCmd) Run(s *session) error {
	program := c.Val != nil || c.Target != nil
	switch {
	case program && (c.Preset != nil || c.Without != nil || c.Complete || c.Memory != nil):
		return errors.New("--preset, --without, --complete and --memory are for the model, and do not go with --val or --target")
	case program:
		return c.exploreProgram(s)
	case c.Preemptions != nil || c.Configuration != nil || !reflect.ValueOf(c.programFlags).IsZero():
		return errors.New("--preemptions, --configuration and the flags that choose invariants go with --val or --target")
	}
	return c.exploreModel(s)
}

func showLine(line string) { fmt.Fprintln(os.Stderr, line) }

func (c *exploreCmd) exploreProgram(s *session) error {
	started, flags := time.Now(), subject{programFlags: c.programFlags}
	options := pairs.Options{Configurations: c.Configuration, Out: c.Out, Progress: showLine}
	if c.Preemptions != nil {
		if options.Preemptions = *c.Preemptions; options.Preemptions < 1 || options.Preemptions > maxPreemptions {
			return fmt.Errorf("--preemptions is a number from 1 to %d", maxPreemptions)
		}
	}
	if err := errors.Join(positive("--duration", c.Duration, &options.Time), jobs(c.Jobs, &options.Jobs)); err != nil {
		return err
	}
	resolved, err := flags.resolve(s.ctx)
	if err != nil {
		resolved.Close()
		return err
	}
	defer resolved.Close()
	if err := pairs.CheckNames(*resolved.Target.Offer, c.Configuration); err != nil {
		return fmt.Errorf("--configuration: %w", err)
	}
	if err := c.prepare(); err != nil {
		return err
	}
	run := sim.Explore(s.ctx, resolved, options)
	run.Revision += flags.revision(resolved, started)
	return s.publish(c.output, run)
}

func (c *exploreCmd) exploreModel(s *session) (err error) {
	given, memoryMiB := *cmp.Or(c.Preset, new("small")), *cmp.Or(c.Memory, new(int64(defaultMemoryMiB)))
	name := strings.ToLower(given)
	preset, known := explore.Presets[name]
	if !known {
		return fmt.Errorf("--preset: there is no preset %q; use small, ci or deep", given)
	}
	if memoryMiB < 1 || memoryMiB > maxMemoryMiB {
		return fmt.Errorf("--memory is a number of MiB from 1 to %d", maxMemoryMiB)
	}
	options := explore.Options{
		Name: name, Preset: preset, Goroutines: runtime.GOMAXPROCS(0), MemoryBytes: memoryMiB << 20, Out: c.Out, Progress: showLine,
	}
	if options.Without, err = explore.ParseWaivers(c.Without); err != nil {
		return fmt.Errorf("--without: %w", err)
	}
	if options.Without != 0 && !c.Complete {
		options.Enough = explore.EnoughWithout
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
	options.Allow = memory.NewGuard((memoryMiB + overheadMiB) << 20).Allow
	run := explore.Run(s.ctx, options, system)
	run.Build = engine.Build()
	return s.publish(c.output, run)
}
