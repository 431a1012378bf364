package shrink

import (
	"slices"
	"strconv"

	"bridgecheck/scenarios"
)

// foldJobs replaces the steps that take one job through the queue by a single run.
func (s *shrinker) foldJobs() bool {
	for at, execute := range s.steps {
		added := slices.IndexFunc(s.steps, func(step scenarios.Step) bool { return step.Name == execute.Name && step.Args != nil })
		if execute.Verb != scenarios.Execute || added < 0 {
			continue
		}
		folded := slices.Clone(s.steps)
		folded[at] = scenarios.Step{Actor: "client", Verb: scenarios.Run, Args: s.steps[added].Args}
		if s.try(without(folded, func(i int) bool { return i != at && s.steps[i].Name == execute.Name })) {
			return true
		}
	}
	return false
}

// foldTurns joins a paused step to its resume, and a poll to the execute and result that follow it.
func (s *shrinker) foldTurns() bool {
	for at, step := range s.steps {
		if step.Verb == scenarios.Resume && s.try(foldResume(s.steps, at)) || step.Verb == scenarios.Result && s.try(foldResult(s.steps, at)) {
			return true
		}
	}
	return false
}

// foldResume makes one step of a resume and its actor's step before it. It returns nil if there is none.
func foldResume(steps []scenarios.Step, at int) []scenarios.Step {
	steps, resume := slices.Clone(steps), steps[at]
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

// foldResult makes one turn of work of a result, its executes and the poll before it. It returns nil if there is none.
func foldResult(steps []scenarios.Step, at int) []scenarios.Step {
	folded := slices.Delete(slices.Clone(steps), at, at+1)
	for i, step := range slices.Backward(steps[:at]) {
		switch {
		case step.Verb == scenarios.Poll:
			folded[i].Verb = scenarios.Work
			return folded
		case step.Verb == scenarios.Execute && step.Name == steps[at].Name:
			folded = slices.Delete(folded, i, i+1)
		}
	}
	return nil
}

func troubled(step scenarios.Step) bool { return step.Pause.Set || step.Fault.Kind != "" }

// unfold spells out an actor's runs, if one has a pause or a fault. That is often
// just a way to leave a job half done, and would have a reader look for a race.
func (s *shrinker) unfold() bool {
	at := slices.IndexFunc(s.steps, func(step scenarios.Step) bool { return step.Verb == scenarios.Run && troubled(step) })
	if at < 0 || len(s.steps) > maxPaired {
		return false
	}
	for stop := 1; stop <= 3 && s.budget > 0; stop++ {
		s.budget--
		// Not try, which takes nothing longer.
		if failed := s.run(spellOut(s.steps, at, stop)); failed != nil {
			s.steps = failed
			return true
		}
	}
	return false
}

// spellOut writes the operations of the runs of one actor as steps. The run at cut stops after some, until its resume.
func spellOut(steps []scenarios.Step, cut, stop int) (spelt []scenarios.Step) {
	actor, runs := steps[cut].Actor, 0
	var rest []scenarios.Step
	for i, step := range steps {
		switch {
		case step.Actor == actor && step.Verb == scenarios.Run:
			runs++
			id := actor + "-" + strconv.Itoa(runs) // As the world names it, since other steps may.
			operations := []scenarios.Step{
				{Actor: actor, Verb: scenarios.Enqueue, Name: id, Args: step.Args, Options: scenarios.Options{Priority: "1e9"}},
				{Actor: actor, Verb: scenarios.Poll, Name: actor},
				{Actor: actor, Verb: scenarios.Execute, Name: id},
				{Actor: actor, Verb: scenarios.Result, Name: id},
			}
			if i == cut {
				operations, rest = operations[:stop], operations[stop:]
			}
			spelt = append(spelt, operations...)
		case step.Actor == actor && step.Verb == scenarios.Resume:
			spelt, rest = append(spelt, rest...), nil
		default:
			spelt = append(spelt, step)
		}
	}
	return spelt
}
