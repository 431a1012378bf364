package shrink

import (
	"slices"
	"strconv"
	"strings"

	"bridgecheck/scenarios"
)

// Kind is a set of things that steps name, such as jobs.
type Kind struct {
	Prefix    string   // The plain names are this and a number or, with no prefix, single letters.
	InCommand bool     // Whether the names stand among the words of commands. Otherwise they are operands.
	Options   []string // The options that hold such a name too.
	Merges    bool     // Whether one such thing may be tried in the place of another.
}

// Definer is an action that may bring in a thing.
type Definer interface {
	// Defines returns the name of the thing of that kind, or nothing.
	Defines(*Kind) string
}

// Dependent is an action that has no meaning without a thing.
type Dependent interface {
	DependsOn() (*Kind, string)
}

// definedBy returns the name of the thing of this kind that the step brings in, or nothing.
func (k *Kind) definedBy(step scenarios.Step) string {
	if definer, is := step.Action.(Definer); is {
		return definer.Defines(k)
	}
	return ""
}

func (k *Kind) defined(name string, steps []scenarios.Step) bool {
	return slices.ContainsFunc(steps, func(step scenarios.Step) bool { return k.definedBy(step) == name })
}

// names lists the things of this kind, as they come in.
func (k *Kind) names(steps []scenarios.Step) (names []string) {
	for _, step := range steps {
		if name := k.definedBy(step); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

const letters = 26

func (k *Kind) plainName(i int) string {
	if k.Prefix == "" {
		return string(rune('a' + i))
	}
	return k.Prefix + strconv.Itoa(i+1)
}

// renamed returns a copy of the steps in which from[i] has become to(i).
func (k *Kind) renamed(steps []scenarios.Step, from []string, to func(int) string) []scenarios.Step {
	rename := func(name string) string {
		if at := slices.Index(from, name); at >= 0 {
			return to(at)
		}
		return name
	}
	steps = slices.Clone(steps)
	var syntax scenarios.Syntax
	for i := range steps {
		steps[i].Action = scenarios.Clone(steps[i].Action)
		syntax.Of(steps[i].Action)
		for _, name := range k.Options {
			if option := syntax.Option(name); option != nil {
				_ = option.Set(rename(option.Get())) // An option that holds a name takes any.
			}
		}
		if k.InCommand && syntax.Command != nil {
			*syntax.Command = renamedWords(*syntax.Command, rename)
		} else if !k.InCommand && syntax.Operand != nil {
			*syntax.Operand = rename(*syntax.Operand)
		}
	}
	return steps
}

func renamedWords(command []string, rename func(string) string) []string {
	command = slices.Clone(command)
	for i, word := range command {
		parts := strings.Split(word, `"`) // A JSON list names them too.
		for j := range parts {
			parts[j] = rename(parts[j])
		}
		command[i] = strings.Join(parts, `"`)
	}
	return command
}

// mergeNames lets one thing play the part of another, whose definition can then go.
func (s *shrinker) mergeNames() bool {
	for at := 0; at < len(s.steps) && len(s.steps) <= maxPaired; at++ {
		for _, k := range s.Kinds {
			name := k.definedBy(s.steps[at])
			if name == "" || !k.Merges {
				continue
			}
			for _, other := range k.names(s.steps) {
				if other != name && s.tryLessOne(k.renamed(s.steps, []string{name}, func(int) string { return other }), at) {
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
	for _, k := range s.Kinds {
		// Failing the order of the steps, the order of the names may be what matters.
		if names := k.names(s.steps); len(names) <= letters && !try(k.renamed(s.steps, names, k.plainName)) {
			try(k.renamed(s.steps, slices.Sorted(slices.Values(names)), k.plainName))
		}
	}
	if s.Role != nil {
		try(s.namedByRole())
	}
}

// namedByRole returns the steps with each actor named for what it does, unless it must be told from the others.
func (s *shrinker) namedByRole() []scenarios.Step {
	steps := slices.Clone(s.steps)
	apart := map[string]bool{scenarios.Clock: true}
	for _, step := range steps {
		apart[step.Actor] = apart[step.Actor] || step.Pause.Set || continues(step) || s.Role(step.Action) == ""
	}
	for i, step := range steps {
		if !apart[step.Actor] {
			steps[i].Actor = s.Role(step.Action)
		}
	}
	return steps
}
