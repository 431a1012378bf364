package shrink

import (
	"slices"

	"bridgecheck/scenarios"
)

// without returns a copy of the steps, less those that drop picks. What is
// left over goes too: a resume without its pause, or a step without the thing that it needs.
func (s *shrinker) without(steps []scenarios.Step, drop func(i int) bool) (kept []scenarios.Step) {
	var paused []string
	for i, step := range steps {
		if drop(i) {
			continue
		}
		if dependent, is := step.Action.(Dependent); is {
			if kind, name := dependent.DependsOn(); !kind.defined(name, kept) && kind.defined(name, steps) {
				continue
			}
		}
		resumes := scenarios.Is[*scenarios.Resume](step)
		if was := slices.Index(paused, step.Actor); was >= 0 {
			paused = slices.Delete(paused, was, was+1)
			if !resumes && !s.AnyStepResumes {
				unpause(kept, step.Actor)
			}
		} else if resumes {
			continue
		}
		if step.Waits() {
			paused = append(paused, step.Actor)
		}
		kept = append(kept, step)
	}
	return kept
}

// tidied drops only what is left over.
func (s *shrinker) tidied(steps []scenarios.Step) []scenarios.Step {
	return s.without(steps, func(int) bool { return false })
}

// unpause lets the actor's latest step run to its end.
func unpause(steps []scenarios.Step, actor string) {
	for i := len(steps) - 1; i >= 0; i-- {
		if step := &steps[i]; step.Actor == actor {
			step.Pause = scenarios.Pause{}
			if step.Fault.Kind == scenarios.LateReply {
				step.Fault = scenarios.Fault{}
			}
			return
		}
	}
}
