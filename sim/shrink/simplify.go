package shrink

import (
	"slices"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
)

func (s *shrinker) simplifySteps() (progress bool) {
	for i := 0; i < len(s.steps); i++ {
		for i < len(s.steps) && s.simplifyStep(i) {
			progress = true
		}
		// Two jumps in a row are one.
		if i > 0 && i < len(s.steps) && s.steps[i].Verb == scenarios.Jump && s.steps[i-1].Verb == scenarios.Jump {
			merged := slices.Delete(slices.Clone(s.steps), i, i+1)
			merged[i-1].Seconds += s.steps[i].Seconds
			progress = s.try(merged) || progress
		}
	}
	return progress
}

func (s *shrinker) simplifyStep(i int) bool {
	for _, simpler := range simplifications(s.steps[i]) {
		changed := slices.Clone(s.steps)
		changed[i] = simpler
		// No step is dropped, but a resume goes with its pause.
		if s.try(without(changed, func(int) bool { return false })) {
			return true
		}
	}
	return false
}

// simplifications returns steps that each are plainer than step in one way.
func simplifications(step scenarios.Step) (simpler []scenarios.Step) {
	add := func(change func(*scenarios.Step)) {
		changed := step
		change(&changed)
		simpler = append(simpler, changed)
	}
	if step.Fault.Kind != "" {
		add(func(s *scenarios.Step) { s.Fault = scenarios.Fault{} })
	}
	if step.Pause.Set {
		add(func(s *scenarios.Step) { s.Pause = scenarios.Pause{} })
	}
	for _, option := range step.Verb.Options() {
		if option.Get(&step.Options) != "" && option.Name != "column" && option.Name != "payload" {
			add(func(s *scenarios.Step) { _ = option.Set(&s.Options, "") }) // Every option takes its default.
		}
	}
	switch step.Verb {
	case scenarios.Insert:
		if (step.Options == scenarios.Options{Priority: step.Priority, Op: step.Op, Timeout: step.Timeout, Payload: step.Payload, Pad: step.Pad}) {
			add(func(s *scenarios.Step) { s.Verb = scenarios.Enqueue })
		}
	case scenarios.Work:
		add(func(s *scenarios.Step) { s.Verb = scenarios.Poll })
	case scenarios.Submit:
		add(func(s *scenarios.Step) { s.Verb, s.Options = scenarios.Run, scenarios.Options{} })
	}
	if (len(step.Args) > 0 || step.Payload != "") && !slices.Equal(step.Args, []string{"status"}) {
		add(func(s *scenarios.Step) { s.Args, s.Payload = []string{"status"}, "" })
	}
	for _, args := range simplerArgs(step.Args, step.Verb == scenarios.Run) {
		add(func(s *scenarios.Step) { s.Args = args })
	}
	return simpler
}

// plainValues is the least remarkable value of each flag.
var plainValues = map[string]string{
	"--workstream": "w", "--capabilities": "[]", "--value": "1", "--seconds": "1",
	"--success": "x", "--result": "x", "--note": "x", "--statement": "x", "--reason": "x", "--context": "x",
	"--lease-generation": scenarios.Lease, "--expected-workstream-generation": scenarios.Generation,
}

// optionalFlags are all that can go from a command that is run for its effect. Trying the rest would be most of the work.
var optionalFlags = []string{"--requires", "--depends-on", "--writes", "--guards", "--mode", "--lease-seconds", "--evidence"}

func simplerArgs(args []string, run bool) (simpler [][]string) {
	replace := func(from, to int, with ...string) {
		simpler = append(simpler, slices.Concat(args[:from], with, args[to:]))
	}
	for i, arg := range args {
		if flag, value, joined := strings.Cut(arg, "="); joined && strings.HasPrefix(flag, "--") {
			replace(i, i+1, flag, value)
		} else if strings.HasPrefix(arg, "--") && i+1 < len(args) {
			if !run || slices.Contains(optionalFlags, arg) {
				replace(i, i+2)
			}
			if plain, known := plainValues[arg]; known && args[i+1] != plain {
				replace(i+1, i+2, plain)
			}
			// Names hold no quotes, so this parts two members of a list.
			if first, rest, several := strings.Cut(args[i+1], `","`); several {
				replace(i+1, i+2, first+`"]`)
				replace(i+1, i+2, `["`+rest)
			}
		}
	}
	if len(args) > 1 && args[0] == protocol.CmdDelegateTask.String() {
		replace(0, len(args), protocol.CmdEnsureTask.String(), args[1], "--workstream", "w", "--success", "x", "--value", "1")
	}
	return simpler
}
