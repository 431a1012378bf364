package shrink

import (
	"slices"

	"bridgecheck/scenarios"
)

// Simplifier is an action that knows plainer ones.
type Simplifier interface {
	// Simpler returns actions that each are plainer in one way. Options that go back to their defaults need not be among them.
	Simpler() []scenarios.Action
}

func (s *shrinker) simplifySteps() (progress bool) {
	for i := 0; i < len(s.steps); i++ {
		for i < len(s.steps) && s.simplifyStep(i) {
			progress = true
		}
	}
	return progress
}

func (s *shrinker) simplifyStep(i int) bool {
	for _, simpler := range simplifications(s.steps[i]) {
		if s.spent() {
			break
		}
		if s.try(s.tidied(slices.Replace(slices.Clone(s.steps), i, i+1, simpler))) {
			return true
		}
	}
	return false
}

// simplifications returns steps that each are plainer than step in one way.
func simplifications(step scenarios.Step) (simpler []scenarios.Step) {
	add := func(action scenarios.Action, pause scenarios.Pause, fault scenarios.Fault) {
		changed := step
		changed.Action, changed.Pause, changed.Fault = action, pause, fault
		simpler = append(simpler, changed)
	}
	if step.Fault.Kind != "" {
		add(step.Action, step.Pause, scenarios.Fault{})
	}
	if step.Pause.Set {
		add(step.Action, scenarios.Pause{}, step.Fault)
	}
	for _, option := range new(scenarios.Syntax).Of(step.Action).Options {
		if option.Get() != "" && !option.Required && !option.ReplacesCommand {
			action := scenarios.Clone(step.Action)
			_ = new(scenarios.Syntax).Of(action).Option(option.Name).Set("") // Every option takes its default.
			add(action, step.Pause, step.Fault)
		}
	}
	if simplifier, is := step.Action.(Simplifier); is {
		for _, action := range simplifier.Simpler() {
			add(action, step.Pause, step.Fault)
		}
	}
	return simpler
}
