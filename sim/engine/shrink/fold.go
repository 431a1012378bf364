package shrink

import (
	"slices"

	"bridgecheck/scenarios"
)

// fold tries each way of making one step of several.
func (s *shrinker) fold() bool {
	for _, fold := range append(slices.Clip(s.Folds), foldResume, foldJumps) {
		for at := range s.steps {
			if s.try(s.tidied(fold(s.steps, at))) {
				return true
			}
		}
	}
	return false
}

// foldResume makes one step of a resume and its actor's step before it.
func foldResume(steps []scenarios.Step, at int) []scenarios.Step {
	resume := steps[at]
	if !scenarios.Is[*scenarios.Resume](resume) {
		return nil
	}
	steps = slices.Clone(steps)
	for i, paused := range slices.Backward(steps[:at]) {
		if paused.Actor != resume.Actor {
			continue
		}
		if resume.Pause.Set {
			steps[i].Pause.After += resume.Pause.After
			return slices.Delete(steps, at, at+1)
		}
		// The pause may only have put the step later.
		paused.Pause = scenarios.Pause{}
		steps[at] = paused
		return slices.Delete(steps, i, i+1)
	}
	return nil
}

// foldJumps makes one jump of two in a row.
func foldJumps(steps []scenarios.Step, at int) []scenarios.Step {
	second, isJump := steps[at].Action.(*scenarios.Jump)
	if !isJump || at == 0 || !scenarios.Is[*scenarios.Jump](steps[at-1]) {
		return nil
	}
	first := steps[at-1].Action.(*scenarios.Jump)
	return slices.Replace(slices.Clone(steps), at-1, at+1, scenarios.JumpBy(first.Seconds+second.Seconds))
}

// unfold adopts one of the workload's longer runs, if it fails.
func (s *shrinker) unfold() bool {
	if s.Unfold == nil || len(s.steps) > maxPaired {
		return false
	}
	for _, longer := range s.Unfold(s.steps) {
		if s.spent() {
			break
		}
		s.budget--
		if failed := s.run(longer); failed != nil {
			s.steps = failed
			return true
		}
	}
	return false
}
