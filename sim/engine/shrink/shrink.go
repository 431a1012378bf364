// Package shrink makes a failing run as short and as plain as it can.
package shrink

import (
	"context"
	"slices"

	"bridgecheck/scenarios"
)

// Try runs steps. If they fail as the original did, it returns them as they
// took effect, up to the failure. Otherwise it returns nil.
type Try func(steps []scenarios.Step) []scenarios.Step

// Rules is what a workload knows about making its runs simpler. With none, the shrinker still
// removes and reorders steps, pauses, faults and options, and asks each action that is a Simplifier.
type Rules struct {
	Kinds []*Kind
	// AnyStepResumes says that a pause may end with any step of its actor, such as a crash, and so needs no resume.
	AnyStepResumes bool
	// Folds each return runs in which several steps, among them the one at the index, have become one.
	Folds []func(steps []scenarios.Step, at int) []scenarios.Step
	// Unfold returns longer runs that say with plain steps what this one says with a pause or a fault.
	Unfold func(steps []scenarios.Step) [][]scenarios.Step
	// Role returns the name for an actor that does this, or nothing if it must stay the same actor from step to step.
	Role func(scenarios.Action) string
}

// Shrink returns steps that still fail, from which no one step, option, pause or fault can
// be taken, unless ctx ended or the budget of tries ran out first. A long try counts as several.
func Shrink(ctx context.Context, steps []scenarios.Step, rules Rules, try Try, budget int) []scenarios.Step {
	if budget == 0 { // Even the renaming, which is tried when a budget has run out, would cost too much.
		return steps
	}
	s := shrinker{Rules: rules, steps: steps, run: try, budget: budget, cancelled: ctx.Done()}
	s.try(undisturbed(steps))
	s.reduce()
	// To be rid of a pause or a fault is worth a step.
	for short := s.steps; s.unfold(); short = s.steps {
		s.reduce()
		if len(s.steps) > len(short)+1 {
			s.steps = short
			break
		}
	}
	s.rename()
	return s.steps
}

type shrinker struct {
	Rules
	steps     []scenarios.Step
	run       Try
	budget    int
	cancelled <-chan struct{}
}

func (s *shrinker) reduce() {
	for progress := true; progress && !s.spent(); {
		s.removeChunks()
		progress = s.simplifySteps() || s.removePairs() || s.fold() || s.mergeNames() || s.reorder()
	}
}

func (s *shrinker) spent() bool {
	select {
	case <-s.cancelled:
		return true
	default:
		return s.budget <= 0
	}
}

// try adopts the candidate if it fails, and is no longer.
func (s *shrinker) try(candidate []scenarios.Step) bool {
	if s.spent() || len(candidate) == 0 {
		return false
	}
	s.budget -= 1 + len(candidate)/12
	failed := s.run(candidate)
	if failed == nil || len(failed) > len(s.steps) {
		return false
	}
	s.steps = failed
	return true
}

// undisturbed returns the steps with no pause or fault. Most failures need none, and then shrink far better.
func undisturbed(steps []scenarios.Step) []scenarios.Step {
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i].Pause, steps[i].Fault = scenarios.Pause{}, scenarios.Fault{}
	}
	return slices.DeleteFunc(steps, continues)
}

// continues reports whether the step only carries on an earlier one.
func continues(step scenarios.Step) bool {
	return scenarios.Is[*scenarios.Resume](step) || scenarios.Is[*scenarios.Deliver](step)
}

func (s *shrinker) removeChunks() {
	for size := max(1, len(s.steps)/2); size > 0; {
		removed := false
		for end := len(s.steps); end > 0 && !s.spent(); end = min(end-size, len(s.steps)) {
			removed = s.try(s.without(s.steps, func(i int) bool { return end-size <= i && i < end })) || removed
		}
		if size > 1 || !removed {
			size = min(size/2, max(1, len(s.steps)/2))
		}
	}
}

// maxPaired bounds the runs in which every two steps are tried together.
const maxPaired = 16

// removePairs finds steps that only go together, such as a job and the poll that clears it away.
func (s *shrinker) removePairs() bool {
	for a := 0; a < len(s.steps) && len(s.steps) <= maxPaired; a++ {
		for b := a + 1; b < len(s.steps); b++ {
			if s.try(s.without(s.steps, func(i int) bool { return i == a || i == b })) {
				return true
			}
			// Or a whole stretch, whose ends no chunk has fallen on.
			if b > a+1 && s.try(s.without(s.steps, func(i int) bool { return a <= i && i <= b })) {
				return true
			}
		}
	}
	return false
}

// maxReordered bounds the runs in which steps are moved.
const maxReordered = 9

// reorder finds a step that is needed only because two others stand in an awkward order.
func (s *shrinker) reorder() bool {
	for a := 1; a < len(s.steps) && len(s.steps) <= maxReordered; a++ {
		swapped := slices.Clone(s.steps)
		swapped[a-1], swapped[a] = s.steps[a], s.steps[a-1]
		if s.tryLessOne(swapped, -1) {
			return true
		}
	}
	return false
}

// tryLessOne tries the changed steps without each one in turn, and always without the one at also, if there is one.
func (s *shrinker) tryLessOne(changed []scenarios.Step, also int) bool {
	for drop := range changed {
		if s.try(s.without(changed, func(i int) bool { return i == drop || i == also })) {
			return true
		}
	}
	return false
}
