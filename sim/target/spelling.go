package target

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/sim/engine"
)

// This file spells a Brain command with the program's own flags. Steps and invariants know only
// ours, so a payload is translated on its way into the table, and back when its row is read.

// field is a value that a program's spelling can take from ours.
type field struct {
	name     string // As it stands between braces.
	flag     string // Ours. It is empty for the ID that follows the command's name.
	required bool
}

var (
	agentField = field{name: "agent", flag: "--agent"}
	taskField  = field{name: "task", flag: "--task", required: true}
	leaseField = field{name: "lease_generation", flag: "--lease-generation"}

	fieldsOf = map[protocol.Command][]field{
		protocol.CmdRegisterAgent: {{name: "agent", required: true}, {name: "workstream", flag: "--workstream"}},
		protocol.CmdEnsureTask:    {{name: "task", required: true}, {name: "workstream", flag: "--workstream"}},
		protocol.CmdClaim:         {{name: "agent", flag: "--agent", required: true}, {name: "seconds", flag: "--lease-seconds"}},
		protocol.CmdRenewLease:    {taskField, agentField, leaseField, {name: "seconds", flag: "--seconds"}},
		protocol.CmdCommit:        {taskField, agentField, leaseField, {name: "generation", flag: "--expected-workstream-generation", required: true}},
	}

	// givenSpellings are those that the original system states. It states no other in full.
	givenSpellings = map[string][]string{
		"register-agent": strings.Fields("{agent} --workstream {workstream} --role worker --type CHAT --capabilities []"),
		"claim":          strings.Fields("--agent {agent} --mode INTERACTIVE --lease-seconds {seconds}"),
	}
	commandsOfUnknownFlags = []protocol.Command{protocol.CmdEnsureTask, protocol.CmdRenewLease, protocol.CmdCommit}

	placeholder = regexp.MustCompile(`\{\w+\}`)
)

func (f field) placeholder() string { return "{" + f.name + "}" }

func (f field) isIn(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, f.placeholder()) })
}

// value finds the field in a command that is spelled our way.
func (f field) value(args []string) (value string, found bool) {
	if f.flag == "" && len(args) > 1 {
		return args[1], !strings.HasPrefix(args[1], "--")
	}
	for i, arg := range args {
		if value, joined := strings.CutPrefix(arg, f.flag+"="); joined {
			return value, true
		} else if arg == f.flag && i+1 < len(args) {
			return args[i+1], true
		}
	}
	return "", false
}

func (o *offers) checkCommands() (problems []error) {
	for _, name := range slices.Sorted(maps.Keys(o.Commands)) {
		words, fields := o.Commands[name], fieldsOf[model.CommandNamed(name)]
		if fields == nil {
			problems = append(problems, fmt.Errorf("commands has no place for %q, only for %v", name, slices.Sorted(maps.Keys(fieldsOf))))
			continue
		}
		var known []string
		for _, f := range fields {
			if known = append(known, f.placeholder()); f.required && !f.isIn(words) {
				problems = append(problems, fmt.Errorf("commands.%s needs %s", name, f.placeholder()))
			}
		}
		for _, used := range placeholder.FindAllString(strings.Join(words, " "), -1) {
			if !slices.Contains(known, used) {
				problems = append(problems, fmt.Errorf("commands.%s has no %s, only %s", name, used, strings.Join(known, " ")))
			}
		}
	}
	return problems
}

// spelling returns the words that follow a command's name, or nil if it is sent as the step has it.
func (t *Target) spelling(command protocol.Command) []string {
	if words := t.offers.Commands[command.String()]; words != nil || len(t.offers.Commands) == 0 && !t.offer.Has(protocol.HasTick) {
		return words
	}
	return givenSpellings[command.String()]
}

// unsent lists, for each command, our flags that its spelling leaves out.
func (t *Target) unsent() map[protocol.Command][]string {
	unsent := map[protocol.Command][]string{}
	for command, fields := range fieldsOf {
		for _, f := range fields {
			if words := t.spelling(command); words != nil && !f.isIn(words) {
				unsent[command] = append(unsent[command], f.flag)
			}
		}
	}
	return unsent
}

// brainPayload keeps the timeout as it was written, since it may be wrong on purpose.
type brainPayload struct {
	Args    []string       `json:"args"`
	Timeout jsontext.Value `json:"timeout"`
}

// storedPayload is a payload as it stands in a job's row.
type storedPayload struct{ job, payload string }

// spell returns the job as the program spells it. A payload that holds no command is left as it is.
func (t *Target) spell(job protocol.Enqueue) (protocol.Enqueue, error) {
	var payload brainPayload
	if t.strict || json.Unmarshal([]byte(job.Payload), &payload, json.RejectUnknownMembers(true)) != nil || len(payload.Args) == 0 || payload.Timeout == nil {
		return job, nil
	}
	args, err := t.spellArgs(payload.Args)
	if args == nil {
		return job, err
	}
	payload.Args = args
	spelled, err := json.Marshal(payload)
	if stored := (storedPayload{job.ID, string(spelled)}); t.written[stored] == "" { // A second job of that ID must not change the first.
		t.written[stored] = job.Payload
	}
	job.Payload = string(spelled)
	return job, err
}

func (t *Target) spellArgs(ours []string) ([]string, error) {
	const seconds, staleSeconds = "--seconds", "--lease-seconds"
	command := model.CommandNamed(ours[0])
	words := t.spelling(command)
	if stale := slices.Index(ours, staleSeconds); stale > 0 && command == protocol.CmdRenewLease {
		// Dispatch must refuse this flag. The rest is spelled as usual, so that nothing else gives it a reason to.
		args, _ := t.spellArgs(slices.Replace(slices.Clone(ours), stale, stale+1, seconds))
		if at := slices.Index(args, seconds); at > 0 {
			return slices.Replace(args, at, at+1, staleSeconds), nil
		}
		return nil, nil
	}
	if words == nil && t.offer.Has(protocol.HasTick) && t.offer.Unspelled.Has(command) {
		return nil, fmt.Errorf("%w: it has no commands.%s", engine.ErrDoesNotApply, command)
	} else if words == nil {
		return nil, nil
	}
	var values []string
	for _, f := range fieldsOf[command] {
		value, found := f.value(ours)
		if !found && f.isIn(words) {
			return nil, fmt.Errorf("%w: its %s takes %s, so the step needs %s", engine.ErrDoesNotApply, command, f.placeholder(), cmp.Or(f.flag, "an ID"))
		}
		values = append(values, f.placeholder(), value)
	}
	args, fill := []string{ours[0]}, strings.NewReplacer(values...)
	for _, word := range words {
		args = append(args, fill.Replace(word))
	}
	return args, nil
}

// asWritten returns a stored payload as its step spelled it. One that the program has changed stays as it is.
func (t *Target) asWritten(job, payload string) string {
	return cmp.Or(t.written[storedPayload{job, payload}], payload)
}
