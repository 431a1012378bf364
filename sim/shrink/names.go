package shrink

import (
	"slices"
	"strconv"
	"strings"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
)

// A kind is a set of things that steps name.
type kind struct {
	defines func(*scenarios.Step) (name string) // Empty if the step brings in no such thing.
	renamed func(step scenarios.Step, to func(string) string) scenarios.Step
	plain   func(i int) string
}

func numbered(prefix string) func(int) string {
	return func(i int) string { return prefix + strconv.Itoa(i+1) }
}

func lettered(i int) string { return string(rune('a' + i)) }

// named is the kind that the verbs take as their Name.
func named(plain func(int) string, verbs ...scenarios.Verb) kind {
	return kind{
		plain: plain,
		defines: func(step *scenarios.Step) string {
			if slices.Contains(verbs, step.Verb) {
				return step.Name
			}
			return ""
		},
		renamed: func(step scenarios.Step, to func(string) string) scenarios.Step {
			step.Name, step.Owner, step.Worker = to(step.Name), to(step.Owner), to(step.Worker)
			return step
		},
	}
}

// defined is the kind that the Brain commands add.
func defined(plain func(int) string, commands ...protocol.Command) kind {
	return kind{
		plain: plain,
		defines: func(step *scenarios.Step) string {
			if len(step.Args) > 1 && slices.Contains(commands, model.CommandNamed(step.Args[0])) {
				return step.Args[1]
			}
			return ""
		},
		renamed: func(step scenarios.Step, to func(string) string) scenarios.Step {
			step.Args, step.Agent = slices.Clone(step.Args), to(step.Agent)
			for i, arg := range step.Args {
				words := strings.Split(arg, `"`) // A list names them too.
				for j := range words {
					words[j] = to(words[j])
				}
				step.Args[i] = strings.Join(words, `"`)
			}
			return step
		},
	}
}

var (
	jobs    = named(lettered, scenarios.Enqueue, scenarios.Insert)
	workers = named(numbered("w"), scenarios.Poll, scenarios.Work)
	agents  = defined(lettered, protocol.CmdRegisterAgent)
	tasks   = defined(numbered("t"), protocol.CmdEnsureTask, protocol.CmdDelegateTask)
	facts   = defined(numbered("f"), protocol.CmdAddClaim)
)

// names lists the things of a kind, as they come in.
func (k kind) names(steps []scenarios.Step) (names []string) {
	for i := range steps {
		if name := k.defines(&steps[i]); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// rename returns a copy of the steps in which from[i] has become to(i).
func (k kind) rename(steps []scenarios.Step, from []string, to func(int) string) []scenarios.Step {
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i] = k.renamed(steps[i], func(name string) string {
			if at := slices.Index(from, name); at >= 0 {
				return to(at)
			}
			return name
		})
	}
	return steps
}

// mergeNames lets one job, agent, task or fact play the part of another, whose definition can then go.
func (s *shrinker) mergeNames() bool {
	for at := 0; at < len(s.steps) && len(s.steps) <= maxPaired; at++ {
		for _, k := range []kind{jobs, agents, tasks, facts} {
			name := k.defines(&s.steps[at])
			for _, other := range k.names(s.steps) {
				if name != "" && other != name && s.tryLessOne(k.rename(s.steps, []string{name}, func(int) string { return other }), at) {
					return true
				}
			}
		}
	}
	return false
}

// rename gives everything a plain name, where the failure allows it.
func (s *shrinker) rename() {
	try := func(steps []scenarios.Step) bool {
		if slices.EqualFunc(steps, s.steps, func(a, b scenarios.Step) bool { return a.String() == b.String() }) {
			return true
		}
		s.budget = max(s.budget, 1)
		return s.try(steps)
	}
	for _, k := range []kind{jobs, workers, agents, tasks, facts} {
		// Failing the order of the steps, their own order may be what matters.
		if names := k.names(s.steps); len(names) <= 26 && !try(k.rename(s.steps, names, k.plain)) {
			try(k.rename(s.steps, slices.Sorted(slices.Values(names)), k.plain))
		}
	}
	try(recast(s.steps))
}

// recast names each actor for its role. Only those that pause, or act for a joined agent, need to be told apart.
func recast(steps []scenarios.Step) []scenarios.Step {
	steps = slices.Clone(steps)
	var apart []string
	for _, step := range steps {
		if step.Pause.Set || step.Verb == scenarios.Resume || step.Verb == scenarios.Deliver || step.Verb == scenarios.Join {
			apart = append(apart, step.Actor)
		}
	}
	for i := range steps {
		switch step := &steps[i]; {
		case slices.Contains(apart, step.Actor):
		case step.Verb == scenarios.Enqueue, step.Verb == scenarios.Run, step.Verb == scenarios.Submit, step.Verb == scenarios.Read,
			step.Verb == scenarios.Health, step.Verb == scenarios.Fabric, step.Verb == scenarios.Beat:
			step.Actor = "client"
		case step.Verb == scenarios.Poll, step.Verb == scenarios.Execute, step.Verb == scenarios.Result, step.Verb == scenarios.Work:
			step.Actor = "worker"
		case step.Verb == scenarios.Insert, step.Verb == scenarios.SQLBeat:
			step.Actor = "sql"
		}
	}
	return steps
}
