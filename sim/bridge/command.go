package bridge

import (
	"slices"
	"strconv"
	"strings"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/engine/shrink"
)

// Command is a Brain command, as the words of a step.
type Command []string

// A placeholder takes its value when the step runs, from the task that
// --task names, so that a step keeps its meaning when others are removed.
const (
	generationPlaceholder    = "{generation}"
	oldGenerationPlaceholder = "{generation-1}"
	newGenerationPlaceholder = "{generation+1}"
	leasePlaceholder         = "{lease}"
	oldLeasePlaceholder      = "{lease-1}"
	newLeasePlaceholder      = "{lease+1}"
)

func (c *Command) syntax(s *scenarios.Syntax) {
	s.EndsWith("a Brain command, such as status", (*[]string)(c))
}

// filled returns the command with values in place of its placeholders.
func (c Command) filled(s *protocol.State) []string {
	if !slices.ContainsFunc(c, func(arg string) bool { return strings.HasSuffix(arg, "}") }) {
		return c
	}
	var lease, generation int64
	for i, arg := range c {
		id, named := strings.CutPrefix(arg, "--task=")
		if arg == "--task" && i+1 < len(c) {
			id, named = c[i+1], true
		}
		if task := protocol.Find(s.Tasks, id); named && task != nil {
			lease = task.LeaseGeneration
			if workstream := protocol.Find(s.Workstreams, task.Workstream); workstream != nil {
				generation = workstream.Generation
			}
		}
	}
	filled := slices.Clone(c)
	for i, arg := range c {
		for _, p := range [...]struct {
			name  string
			value int64
		}{
			{leasePlaceholder, lease}, {oldLeasePlaceholder, lease - 1}, {newLeasePlaceholder, lease + 1},
			{generationPlaceholder, generation}, {oldGenerationPlaceholder, generation - 1}, {newGenerationPlaceholder, generation + 1},
		} {
			if flag, found := strings.CutSuffix(arg, p.name); found {
				filled[i] = flag + strconv.FormatInt(p.value, 10)
			}
		}
	}
	return filled
}

var definedKinds = map[protocol.Command]*shrink.Kind{
	protocol.CmdRegisterAgent: agentNames, protocol.CmdEnsureTask: taskNames, protocol.CmdDelegateTask: taskNames, protocol.CmdAddClaim: factNames,
}

func (c Command) Defines(kind *shrink.Kind) string {
	if len(c) > 1 && definedKinds[model.CommandNamed(c[0])] == kind {
		return c[1]
	}
	return ""
}

var plainestCommand = Command{"status"}

// plainValues is the least remarkable value of each flag.
var plainValues = map[string]string{
	"--workstream": "w", "--capabilities": "[]", "--value": "1", "--seconds": "1",
	"--success": "x", "--result": "x", "--note": "x", "--statement": "x", "--reason": "x", "--context": "x",
	"--lease-generation": leasePlaceholder, "--expected-workstream-generation": generationPlaceholder,
}

var optionalFlags = []string{"--requires", "--depends-on", "--writes", "--guards", "--mode", "--lease-seconds", "--evidence"}

// simpler returns commands that each are plainer in one way. One that is run for
// its effect keeps its required flags, since trying without them would be most of the work.
func (c Command) simpler(forEffect bool) (simpler []Command) {
	if len(c) > 0 && !slices.Equal(c, plainestCommand) {
		simpler = append(simpler, plainestCommand)
	}
	replace := func(from, to int, with ...string) {
		simpler = append(simpler, slices.Concat(c[:from], with, c[to:]))
	}
	for i, arg := range c {
		if flag, value, joined := strings.Cut(arg, "="); joined && strings.HasPrefix(flag, "--") {
			replace(i, i+1, flag, value)
		} else if strings.HasPrefix(arg, "--") && i+1 < len(c) {
			if !forEffect || slices.Contains(optionalFlags, arg) {
				replace(i, i+2)
			}
			if plain, known := plainValues[arg]; known && c[i+1] != plain {
				replace(i+1, i+2, plain)
			}
			// Names hold no quotes, so this parts two members of a list.
			if first, rest, several := strings.Cut(c[i+1], `","`); several {
				replace(i+1, i+2, first+`"]`)
				replace(i+1, i+2, `["`+rest)
			}
		}
	}
	if len(c) > 1 && c[0] == protocol.CmdDelegateTask.String() {
		replace(0, len(c), protocol.CmdEnsureTask.String(), c[1], "--workstream", "w", "--success", "x", "--value", "1")
	}
	return simpler
}
