// Package sim runs the suite: seeded concurrent schedules, on the real
// implementation and the reference model in lockstep.
package sim

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"time"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
)

// DefaultDuration is how long a check runs if it is given neither seeds nor a duration.
const DefaultDuration = 10 * time.Second

// Options says what to run. The zero value runs random seeds for DefaultDuration, on every core.
type Options struct {
	Subject
	Seeds    int64         // How many, over all shards.
	Duration time.Duration // Or else for how long.
	First    *uint64       // The first seed. Nil picks one at random.
	Jobs     int           // Worker processes.

	Shard, Shards int // This run takes every Shards'th seed. Shard counts from 1.

	KeepGoing bool   // Carry on after a failure, to count them all.
	SeedsOnly bool   // Leave out the written scenarios and the laws.
	Out       string // The folder for failure files.

	// Progress, if set, is called with the record so far: once at the start, and after each batch of seeds.
	Progress func(*reports.Run)
}

// Check runs the suite, and returns its judged record. If ctx ends first, the
// record says so, and is no pass.
func Check(ctx context.Context, options Options) *reports.Run {
	options.SeedsOnly = options.SeedsOnly || options.Target != nil // The rest is written for impl.
	c := newCheck(options)
	c.progress()
	var workers sync.WaitGroup
	for i := range cmp.Or(options.Jobs, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			p := &process{subject: options.Subject}
			defer p.stop()
			c.runSeeds(ctx, p)
			if i == 0 && c.run.Plan.Shard == 1 && !options.SeedsOnly {
				c.runWritten(ctx, p)
			}
		})
	}
	workers.Wait()
	if ctx.Err() != nil {
		c.run.Problems = append(c.run.Problems, "interrupted before the end")
	}
	if options.SeedsOnly && c.run.Plan.Shard == 1 {
		c.run.NotChecked = append(c.run.NotChecked, "the written scenarios and the laws")
	}
	return c.conclude()
}

type check struct {
	collector
	Options
	next  int64 // How many of this shard's seeds have been handed out.
	share int64 // How many it has, or -1 if time is the bound.
}

func newCheck(options Options) *check {
	first := 1 + rand.Uint64N(999_999_999) // Short enough to type.
	if options.First != nil {
		first = *options.First
	}
	c := &check{Options: options, share: -1}
	c.begin("check", options.Subject, options.Out)
	plan := &reports.Plan{First: first, Seeds: options.Seeds, Shard: cmp.Or(options.Shard, 1), Shards: cmp.Or(options.Shards, 1)}
	c.run.Plan = plan
	if options.Seeds > 0 {
		c.share = plan.Share()
	}
	return c
}

func (c *check) progress() {
	if c.Progress != nil {
		c.run.WallSeconds = time.Since(c.started).Seconds()
		c.Progress(c.run)
	}
}

// stopped reports whether there is no point in more work.
func (c *check) stopped(ctx context.Context) bool {
	return ctx.Err() != nil || c.broken || len(c.run.Failures) > 0 && !c.KeepGoing
}

// A batch starts small, so that an early failure stops the others at once, and
// grows until its round trip costs nothing.
const smallestBatch, largestBatch = 4, 64

func (c *check) runSeeds(ctx context.Context, p *process) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for plan := c.run.Plan; !c.stopped(ctx); c.progress() {
		count := min(largestBatch, smallestBatch+c.next/8)
		if c.share >= 0 {
			count = min(count, c.share-c.next)
		} else if time.Since(c.started) >= cmp.Or(c.Duration, DefaultDuration) {
			return
		}
		if count == 0 {
			return
		}
		stride := uint64(plan.Shards)
		req := request{First: plan.First + uint64(plan.Shard-1) + uint64(c.next)*stride, Stride: stride, Count: int(count), KeepGoing: c.KeepGoing}
		c.next += count
		c.do(p, req)
	}
}

// runWritten runs the corpus and the laws. They come after the seeds, whose failures are shrunk.
func (c *check) runWritten(ctx context.Context, p *process) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped(ctx) {
		c.run.NotChecked = append(c.run.NotChecked, "the written scenarios and the laws, since the run stopped early")
		return
	}
	corpus, err := scenarios.Corpus()
	if err != nil {
		c.run.Problems = append(c.run.Problems, fmt.Sprint("the corpus cannot be read: ", err))
	}
	for _, scenario := range corpus {
		c.do(p, request{Scenario: scenario})
	}
	c.do(p, request{Laws: true, First: c.run.Plan.First})
}
