package engine

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
)

// collector has workers do the work, and folds their answers into one record.
type collector struct {
	Description
	out       string
	shrinking func(reports.Failure)
	started   time.Time
	unseeded  bool // Whether its runs come from a Session.
	further   bool // Whether the present suite is not the first.

	mu          sync.Mutex
	run         reports.Run
	failed      bool              // Whether a failure has been found, though it may still be shrinking.
	useless     bool              // Whether more work would show nothing more.
	unsaved     map[string]found  // By file, for the failures that the record keeps.
	provisional map[string]string // By invariant, the file that holds its first failure until the end.
}

// found is the steps of a failure, with the suite that can read them.
type found struct {
	script script
	suite  Description
}

func newCollector(command string, suite Suite, out string, shrinking func(reports.Failure)) *collector {
	c := &collector{Description: suite.Describe(), out: out, shrinking: shrinking, started: time.Now()}
	c.run, c.unsaved, c.provisional = c.Record, map[string]found{}, map[string]string{}
	c.run.Format, c.run.Command = reports.Format, command
	return c
}

// turnTo makes the following work that of another suite. None may be under way.
func (c *collector) turnTo(suite Suite) {
	c.Description, c.further = suite.Describe(), true
	c.run.Add(&c.Record)
}

func (c *collector) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

// giveUp records why the harness cannot go on, unless it was told to stop.
func (c *collector) giveUp(ctx context.Context, format string, args ...any) {
	if ctx.Err() == nil {
		c.locked(func() {
			c.run.Add(&reports.Run{Problems: []string{fmt.Sprintf(format, args...)}})
			c.useless = true
		})
	}
}

// do carries out a request, adds its counts, and returns its results.
func (c *collector) do(ctx context.Context, p *process, req request) []result {
	answer, err := p.run(ctx, req)
	if err != nil {
		c.giveUp(ctx, "%v", err)
		return nil
	}
	answer.Record.Attribute(req.Script != nil, req.Laws)
	if c.further && answer.Record.Seeds > 0 { // The plan speaks of the first suite's.
		answer.Record.StateSample = nil
		answer.Record.Seeds, answer.Record.FurtherSeeds = 0, []reports.Count{{Name: c.Title, Count: answer.Record.Seeds}}
	}
	c.locked(func() {
		c.run.Add(answer.Record)
		c.failed = c.failed || answer.failed() != nil
		// A search of this process's own code goes on, since what made two runs differ may yet break an invariant.
		c.useless = c.useless || c.OwnProcess && len(answer.Record.Problems) > 0
	})
	return answer.Results
}

// runSeeds runs seeds, and explains each that fails. It may look at so many further seeds for a failure that replays.
func (c *collector) runSeeds(ctx context.Context, p *process, req request, further int) {
	for _, r := range c.do(ctx, p, req) {
		if r.Failure == nil {
			c.locked(func() {
				c.run.Traces = append(c.run.Traces, reports.Trace{Title: fmt.Sprint("seed ", r.Seed), Frames: r.Frames})
			})
			continue
		}
		e := explainer{process: p, best: r, progress: c.saveProvisionally(r)}
		repeats := e.explain(ctx, seedRange{r.Seed, req.Seeds.Stride, further})
		switch {
		case repeats:
			c.locked(func() { c.useless = c.useless || e.isolating }) // Each further failure would take as long.
		case len(e.best.Script) == 0 || e.best.Failure.Fatality == Hung:
			c.giveUp(ctx, "this did not happen again, so it is no violation: %s", e.best.Failure.Message)
			continue
		default:
			c.giveUp(ctx, "the failure of seed %d does not happen in a new process, so its file may pass: %s", r.Seed, c.Unrepeatable)
		}
		c.addFound(e.best, e.shrunkFrom)
	}
}

func (c *collector) runLaws(ctx context.Context, p *process, seed uint64) {
	for _, r := range c.do(ctx, p, request{Laws: true, Seeds: seedRange{First: seed}}) {
		c.addFound(r, 0)
	}
}

// runScenario plays a file and then, within a budget of steps, its variants. It reports whether that was enough for them.
func (c *collector) runScenario(ctx context.Context, p *process, scenario *scenarios.Scenario, trace bool, budget int) (whole bool) {
	req := request{Script: write(scenario.Steps), Trace: trace}
	results := c.do(ctx, p, req)
	if results == nil {
		return true
	}
	played, whole := &results[0], true
	switch {
	case played.Failure == nil && len(results) > 1:
		c.giveUp(ctx, "in %s, this happened only once: %s", scenario.Name, results[1].Failure.Message)
	case played.Failure == nil:
		variant, complete, err := p.moveDisturbances(ctx, scenario.Steps, budget/c.cost())
		if err != nil {
			c.giveUp(ctx, "%v", err)
		} else if whole = complete; variant != nil {
			played = variant
		}
	case !trace:
		req.Trace, req.Uncounted = true, true
		if answer, err := p.ask(ctx, req); err == nil && answer.failed() != nil {
			played.Frames = answer.failed().Frames
		}
	}
	p.traceDeath(ctx, played)
	c.addPlayed(scenario, played, trace)
	return whole
}

func (c *collector) addPlayed(scenario *scenarios.Scenario, r *result, trace bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.run.Scenarios = append(c.run.Scenarios, reports.Scenario{Name: scenario.Name, Rules: scenario.Rules, Passed: r.Failure == nil})
	if r.Failure == nil {
		if trace {
			c.run.Traces = append(c.run.Traces, reports.Trace{Title: scenario.Name, Frames: r.Frames})
		}
		return
	}
	if r.Failure.Line > 0 {
		r.Failure.Message = fmt.Sprintf("%s:%d: %s", scenario.Name, r.Failure.Line, r.Failure.Message)
	}
	if len(r.Frames) > 0 {
		r.Frames[len(r.Frames)-1].Broken = r.Failure.Message
	}
	failure := c.describe(*r, scenario.Name)
	failure.Steps = len(scenario.Steps)
	c.addFailure(failure)
}

// conclude saves the failure files, and judges the record.
func (c *collector) conclude(ctx context.Context) *reports.Run {
	if ctx.Err() != nil {
		c.run.Problems = append(c.run.Problems, "interrupted before the end")
	}
	for i, failure := range c.run.Failures {
		if steps, unsaved := c.unsaved[failure.File]; unsaved {
			if err := c.save(&c.run.Failures[i], steps); err != nil {
				c.run.Problems = append(c.run.Problems, fmt.Sprint("a failure could not be saved: ", err))
				delete(c.provisional, failure.Property)
			}
		}
	}
	for _, file := range c.provisional {
		_ = os.Remove(file) // If it stays, it is only a longer form of a failure that has its own file.
	}
	c.run.Build, c.run.WallSeconds = Build(), time.Since(c.started).Seconds()
	c.run.Judge()
	return &c.run
}
