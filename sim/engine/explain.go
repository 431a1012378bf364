package engine

import (
	"context"
	"strings"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/engine/shrink"
)

// This file turns a seed that failed into a few steps that fail in a new process, which is where a saved file is replayed.

// How many tries the shrinker gets.
const (
	usualBudget    = 5000
	costlyBudget   = 1000 // The least, when a run takes long.
	isolatedBudget = 250  // When each needs a new process, or is as slow.
	fatalBudget    = 80   // When each may also have to wait for a hang.
)

// isolatedSeeds is how many seeds get a process each, in a search for a failure that needs no earlier run.
const isolatedSeeds = 100

// explainer explains one failure.
type explainer struct {
	*process
	best       result // The shortest run so far that fails.
	shrunkFrom int
	isolating  bool            // Whether each try gets a new process.
	progress   func(steps int) // Is told the length of best after each try.
}

// explain leaves the shortest run that it finds in e.best, and reports whether that fails in a new process.
// Failing that, package variables may carry state from run to run, so it gives the further seeds a process each.
func (e *explainer) explain(ctx context.Context, further seedRange) bool {
	original := e.best
	if len(original.Script) > 0 && e.shrink(ctx) {
		return true
	}
	e.isolating = true
	for i := uint64(0); i < uint64(further.Count) && ctx.Err() == nil; i++ {
		e.stop()
		seeds := seedRange{First: further.First + i*further.Stride, Count: 1}
		answer, err := e.ask(ctx, request{Seeds: seeds, Uncounted: true, Journal: true})
		if err != nil {
			break
		}
		if alone := answer.failed(); alone != nil && len(alone.Script) > 0 {
			if e.best = *alone; e.shrink(ctx) {
				return true
			}
			break
		}
	}
	if ctx.Err() == nil {
		e.best, e.shrunkFrom = original, 0
	}
	return false
}

// shrink shortens e.best, and reports whether the result, or else the original, fails in a new process.
func (e *explainer) shrink(ctx context.Context) bool {
	original := e.best
	e.shrunkFrom = len(original.Script)
	steps, err := original.Script.read(e.Grammar)
	if err != nil {
		return false
	}
	try := func(steps []scenarios.Step) []scenarios.Step { return e.try(ctx, steps) }
	shrunk := shrink.Shrink(ctx, steps, e.Shrinking, try, e.budget())
	if other, _ := original.Alternative.read(e.Grammar); len(other) > 0 && len(shrunk) > shortEnough {
		if other = try(other); other != nil {
			if other = shrink.Shrink(ctx, other, e.Shrinking, try, e.budget()); len(other) < len(shrunk) {
				shrunk = other
			}
		}
	}
	return e.confirm(ctx, write(shrunk)) || len(shrunk) < len(steps) && e.confirm(ctx, original.Script)
}

// shortEnough is the length at which no alternative is worth shrinking as well.
const shortEnough = 4

func (e *explainer) budget() int {
	switch fatality := e.best.Failure.Fatality; {
	case fatality == Hung && e.OwnProcess: // The simulation's own wait is long, and cannot be cut.
		return 0
	case fatality != Survived:
		return fatalBudget
	case e.isolating || e.slow():
		return isolatedBudget
	}
	return max(usualBudget/e.cost(), costlyBudget)
}

// failsAgain returns the result of a request if it breaks the same invariant, and else nil.
func (e *explainer) failsAgain(ctx context.Context, req request) *result {
	req.Uncounted, req.Journal = true, e.best.killedWorker
	answer, err := e.ask(ctx, req)
	if err != nil {
		return nil
	}
	again := answer.failed()
	if again == nil || again.Failure.Invariant != e.best.Failure.Invariant || again.killedWorker != e.best.killedWorker || len(again.Script) == 0 {
		return nil
	}
	if strings.HasPrefix(again.Failure.Message, DoesNotApply) && !strings.HasPrefix(e.best.Failure.Message, DoesNotApply) {
		return nil // Its file would fail on a sound subject too.
	}
	// The steps of the ending are left out, since each replay adds them again.
	again.Seed, again.Script = e.best.Seed, again.Script[:min(len(again.Script), len(req.Script))]
	return again
}

// try is a shrink.Try.
func (e *explainer) try(ctx context.Context, steps []scenarios.Step) []scenarios.Step {
	if e.isolating {
		e.stop()
	}
	req := request{Script: write(steps), NoEnding: !e.best.Failure.AtEnding}
	if e.best.Failure.Fatality == Hung {
		req.Patience = shrinkPatience
	}
	again := e.failsAgain(ctx, req)
	if again != nil && len(again.Script) <= len(e.best.Script) {
		e.best = *again
	}
	e.progress(len(e.best.Script))
	if again == nil {
		return nil
	}
	taken, _ := again.Script.read(e.Grammar) // Steps that cannot be read back are no use, as if they had passed.
	return taken
}

// confirm plays a script as replay would. If it fails, that run and its trace become e.best.
func (e *explainer) confirm(ctx context.Context, steps script) bool {
	e.stop()
	again := e.failsAgain(ctx, request{Script: steps, Trace: true})
	if again != nil {
		e.best = *again
		e.traceDeath(ctx, &e.best)
	}
	return again != nil
}

// traceDeath gives a run that killed its worker the frames of the steps before the fatal one, and a frame for that.
func (p *process) traceDeath(ctx context.Context, r *result) {
	if !r.killedWorker || len(r.Script) == 0 {
		return
	}
	last := len(r.Script) - 1
	fatal := reports.Frame{At: reports.Unix(int64(scenarios.Start))}
	if last > 0 {
		answer, err := p.ask(ctx, request{Script: r.Script[:last], NoEnding: true, Trace: true, Uncounted: true})
		if err != nil || len(answer.Results[0].Frames) == 0 {
			return
		}
		r.Frames = answer.Results[0].Frames
		fatal.At = r.Frames[len(r.Frames)-1].At
	}
	if step, err := p.Grammar.ParseStep(r.Script[last].Text); err == nil {
		fatal.Step, fatal.Actor, fatal.Action, fatal.Broken = last+1, step.Actor, scenarios.Text(step.Action), r.Failure.Message
		r.Frames = append(r.Frames, fatal)
	}
}
