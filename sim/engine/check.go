package engine

import (
	"cmp"
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"time"

	"bridgecheck/reports"
)

// DefaultDuration is how long a check runs if it is given neither seeds nor a duration.
const DefaultDuration = 10 * time.Second

// Check is a search by seeds. Its fields are those of sim.Options.
type Check struct {
	Seeds         int64
	Duration      time.Duration
	First         *uint64
	Jobs          int
	Shard, Shards int
	KeepGoing     bool
	SeedsOnly     bool
	Out           string
	Progress      func(*reports.Run)
	Shrinking     func(reports.Failure)
}

// Run searches the suites in turn, each for the whole Duration, and returns one judged record.
// If ctx ends first, the record says so, and is no pass.
func (check Check) Run(ctx context.Context, suites ...Suite) *reports.Run {
	c := newCollector("check", suites[0], check.Out, check.Shrinking)
	first := 1 + rand.Uint64N(999_999_999) // Short enough to type.
	c.run.Plan = &reports.Plan{First: *cmp.Or(check.First, &first), Seeds: check.Seeds, Shard: cmp.Or(check.Shard, 1), Shards: cmp.Or(check.Shards, 1)}
	for i, suite := range suites {
		s := &search{Check: check, collector: c, plan: *c.run.Plan}
		if i > 0 {
			if c.turnTo(suite); s.stopped(ctx) {
				c.run.NotChecked = append(c.run.NotChecked, c.Title+", since the run stopped early")
				continue
			}
			if cost := int64(c.cost()); s.plan.Seeds > 0 { // Every shard gets one at least.
				s.plan.Seeds = max((s.plan.Seeds-1)/cost+1, int64(s.plan.Shards))
			}
		}
		if c.ready(ctx) {
			s.began = time.Now()
			s.searchSuite(ctx, suite)
		}
	}
	return c.conclude(ctx)
}

// ready prepares the present suite, and gives up if that fails.
func (c *collector) ready(ctx context.Context) bool {
	if c.Ready == nil {
		return true
	}
	err := c.Ready()
	if err != nil {
		c.giveUp(ctx, "%s cannot be checked: %v", c.Title, err)
	}
	return err == nil
}

// search is the part of a check that one suite has.
type search struct {
	Check
	*collector
	plan      reports.Plan
	began     time.Time
	handedOut int64 // Of this shard's seeds.
}

func (s *search) searchSuite(ctx context.Context, suite Suite) {
	var workers sync.WaitGroup
	for i := range cmp.Or(s.Jobs, runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			p := newProcess(suite)
			defer p.stop()
			for seeds := s.nextSeeds(ctx); seeds.Count > 0; seeds = s.nextSeeds(ctx) {
				s.runSeeds(ctx, p, request{Seeds: seeds, KeepGoing: s.KeepGoing}, s.furtherSeeds())
			}
			if i == 0 && s.plan.Shard == 1 {
				s.runWritten(ctx, p)
			}
		})
	}
	workers.Wait()
}

// stopped reports whether there is no point in more work. The caller holds mu.
func (s *search) stopped(ctx context.Context) bool {
	return ctx.Err() != nil || s.useless || s.failed && !s.KeepGoing
}

// furtherSeeds is zero for a subject that starts each run afresh, where a process for each seed would change nothing.
func (s *search) furtherSeeds() int {
	if s.OwnProcess {
		return 0
	}
	return isolatedSeeds
}

// A batch starts small, so that an early failure stops the others at once, and
// grows until its round trip costs nothing.
const smallestBatch, largestBatch = 4, 64

// nextSeeds reports the progress so far, and hands out a batch. That is empty when the search is over.
func (s *search) nextSeeds(ctx context.Context) seedRange {
	s.mu.Lock()
	defer s.mu.Unlock()
	plan, elapsed := s.plan, time.Since(s.began)
	if s.Progress != nil {
		s.run.WallSeconds = time.Since(s.started).Seconds()
		s.Progress(&s.run)
	}
	count := smallestBatch + min(largestBatch-smallestBatch, s.handedOut/8)/int64(s.cost())
	if s.slow() {
		count = 1
	}
	if s.Seeds > 0 {
		count = min(count, plan.Share()-s.handedOut)
	}
	if s.stopped(ctx) || s.Seeds == 0 && elapsed >= cmp.Or(s.Duration, s.Description.Duration, DefaultDuration) {
		return seedRange{}
	}
	stride := uint64(plan.Shards)
	first := plan.First + uint64(plan.Shard-1) + uint64(s.handedOut)*stride
	s.handedOut += count
	return seedRange{first, stride, int(count)}
}

// corpusBudget is how many steps the variants of one written scenario may take. The search has tried most such runs already.
const corpusBudget = 200

// runWritten runs the corpus and the laws. They come after the seeds, whose failures are shrunk.
func (s *search) runWritten(ctx context.Context, p *process) {
	skipped := ""
	s.locked(func() {
		if s.SeedsOnly || s.Corpus == nil && !s.further {
			skipped = "the written scenarios and the laws"
		} else if s.stopped(ctx) {
			skipped = "the written scenarios and the laws, since the run stopped early"
		}
		if skipped != "" {
			s.run.NotChecked = append(s.run.NotChecked, skipped)
		}
	})
	if skipped != "" || s.Corpus == nil {
		return
	}
	corpus, err := s.Corpus()
	if err != nil {
		s.giveUp(ctx, "the corpus cannot be read: %v", err)
	}
	for _, scenario := range corpus {
		s.runScenario(ctx, p, scenario, false, corpusBudget)
	}
	s.runLaws(ctx, p, s.run.Plan.First)
}
