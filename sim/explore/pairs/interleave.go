package pairs

import (
	"errors"
	"slices"

	"bridgecheck/scenarios"
)

// This file spells the interleavings of two operations as steps with pauses and resumes.
//
// The operations take turns. A preemption ends a turn though its operation has another request to
// make. So an interleaving is the operation that starts, and the length of each turn that is preempted.

// errOtherRequests says that the same turns led to different requests.
var errOtherRequests = errors.New("an operation ended where it had gone on before")

// play plays the steps, and returns them as they took effect.
type play func(steps []scenarios.Step) (taken []scenarios.Step, err error)

// interleave plays each interleaving of the pair with at most so many preemptions, and plays none twice.
func interleave(prefix []scenarios.Step, pair [2]scenarios.Step, preemptions int, play play) error {
	if err := interleaveFrom(prefix, pair, preemptions, play); err != nil {
		return err
	}
	return interleaveFrom(prefix, [2]scenarios.Step{pair[1], pair[0]}, preemptions, play)
}

// interleaveFrom plays those in which the first of the pair starts.
//
// How many requests an operation makes depends on what it reads, so it cannot be known beforehand. The
// lengths therefore count up like an odometer. A turn that ends before its pause has finished its operation, and
// that run is the one interleaving with no further preemption. The turn before it then gets one request longer.
func interleaveFrom(prefix []scenarios.Step, pair [2]scenarios.Step, preemptions int, play play) error {
	lengths := slices.Repeat([]int{1}, preemptions)
	if scenarios.Is[*scenarios.Jump](pair[1]) && preemptions > 0 {
		lengths[0] = 0 // A program may read its clock before its first request.
	}
	for reached := 0; ; {
		taken, err := play(spell(prefix, pair, lengths))
		if err != nil {
			return err
		}
		preempted := countPreempted(taken, len(prefix))
		if preempted < reached {
			return errOtherRequests
		} else if preempted == 0 {
			return nil
		}
		reached = preempted - 1
		lengths[reached]++
		for later := preempted; later < preemptions; later++ {
			lengths[later] = 1
		}
	}
}

// spell returns the prefix and then the turns, numbered from 1. The last two have no pause, so that both operations end.
func spell(prefix []scenarios.Step, pair [2]scenarios.Step, lengths []int) []scenarios.Step {
	steps := slices.Clone(prefix)
	for turn := range len(lengths) + 2 {
		step := pair[turn%2]
		switch {
		case scenarios.Is[*scenarios.Jump](step) && turn >= 2:
			continue
		case turn >= 2:
			step.Action = &scenarios.Resume{}
		}
		if turn < len(lengths) && !scenarios.Is[*scenarios.Jump](step) {
			step.Pause = scenarios.Pause{Set: true, After: lengths[turn]}
		}
		step.Line = turn + 1
		steps = append(steps, step)
	}
	return steps
}

// countPreempted counts the turns before the first that did not reach its pause.
func countPreempted(taken []scenarios.Step, prefix int) (turns int) {
	for _, step := range taken[prefix:] {
		if step.Line != turns+1 || !step.Pause.Set {
			break
		}
		turns++
	}
	return turns
}
