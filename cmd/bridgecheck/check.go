package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"bridgecheck/sim"
)

type checkCmd struct {
	Seeds    *int64         `xor:"bound" placeholder:"N" help:"How many seeds to run, over all shards."`
	Duration *time.Duration `xor:"bound" placeholder:"D" help:"How long to search at each level (default: 10s, but 8s for the whole bridge and 7s for the program)."`
	Seed     *seed          `placeholder:"FIRST" help:"The first seed: a number or a commit hash (default: random)."`
	Jobs     *int           `placeholder:"N" help:"Worker processes (default: one a core)."`
	Shard    shard          `placeholder:"I/N" help:"Run part I of N, counting from 1. The first seed then defaults to 1."`
	subject
	KeepGoing bool `help:"Carry on after a failure."`
	SeedsOnly bool `help:"Leave out the written scenarios and the laws."`
	output
}

func (*checkCmd) Help() string {
	return "Example: bridgecheck check --seeds 100000 --seed 1"
}

func (c *checkCmd) Run(s *session) (err error) {
	started := time.Now()
	options := sim.Options{
		First: (*uint64)(c.Seed), Shard: c.Shard.index, Shards: c.Shard.count,
		KeepGoing: c.KeepGoing, SeedsOnly: c.SeedsOnly, Out: c.Out,
	}
	err = errors.Join(positive("--seeds", c.Seeds, &options.Seeds), positive("--duration", c.Duration, &options.Duration), jobs(c.Jobs, &options.Jobs))
	if err != nil {
		return err
	}
	if c.Level == nil && c.Val == nil && c.Target == nil && c.Go == nil {
		c.Level = new(defaultLevel(s.ctx))
	}
	options.Subject, err = c.resolve(s.ctx)
	defer options.Close()
	if err != nil {
		return err
	}
	if c.Shard.count > 1 && c.Seed == nil {
		// Shards start apart, so they can agree on a first seed only if it is fixed.
		options.First = new(uint64(1))
	}
	if err := c.prepare(); err != nil {
		return err
	}
	if options.Level != "" && options.Level != sim.Lockstep {
		fmt.Fprintln(os.Stderr, "this check also compiles the bridge, which takes a minute or so the first time")
	}
	meter := newMeter(options)
	options.Progress, options.Shrinking = meter.show, meter.showShrinking
	run := sim.Check(s.ctx, options)
	meter.close()
	run.Revision += c.revision(options.Subject, started)
	return s.publish(c.output, run)
}
