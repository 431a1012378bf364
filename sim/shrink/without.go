package shrink

import (
	"slices"

	"bridgecheck/scenarios"
)

// without returns a copy of the steps, less those that drop picks. What is
// left over goes too: a resume without its pause, a lease without its job.
func without(steps []scenarios.Step, drop func(i int) bool) (kept []scenarios.Step) {
	var paused []string
	for i, step := range steps {
		usesLease := step.Verb == scenarios.Execute || step.Verb == scenarios.Result
		if drop(i) || usesLease && adds(steps, step.Name) && !adds(kept, step.Name) {
			continue
		}
		if was := slices.Index(paused, step.Actor); was >= 0 {
			paused = slices.Delete(paused, was, was+1)
			if step.Verb != scenarios.Resume {
				unpause(kept, step.Actor)
			}
		} else if step.Verb == scenarios.Resume {
			continue
		}
		if step.Pause.Set || step.Fault.Kind == scenarios.LateReply {
			paused = append(paused, step.Actor)
		}
		kept = append(kept, step)
	}
	return kept
}

func adds(steps []scenarios.Step, id string) bool {
	for i := range steps {
		if step := &steps[i]; step.Name == id && (step.Verb == scenarios.Enqueue || step.Verb == scenarios.Insert) {
			return true
		}
	}
	return false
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
