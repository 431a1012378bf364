package target

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"bridgecheck/model/protocol"
)

// This file reads what a program says that it supports, and names what is missing or wrong in that.

// offers is a part of the answer to setup. A program that leaves it out has a poll and a result.
type offers struct {
	Operations   []string            `json:"operations"`
	Own          []string            `json:"own"`
	Workers      int                 `json:"workers"`
	AliveSeconds int                 `json:"alive_seconds"`
	Commands     map[string][]string `json:"commands"`
	Views        map[string]string   `json:"views"`
}

var transportOnly = offers{Operations: []string{"poll", "result"}}

// offerable is each operation that a program may offer, with what it must then offer too.
var offerable = map[string]struct {
	ability   protocol.Abilities
	operation string
	view      string
}{
	"poll":       {ability: protocol.HasPoll, operation: "result"},
	"result":     {ability: protocol.HasPoll, operation: "poll"},
	"tick":       {ability: protocol.HasTick | protocol.HasExecution},
	"beat":       {ability: protocol.HasHeartbeats, view: "heartbeats"},
	"fabric":     {ability: protocol.HasFabric, operation: "beat"},
	"health":     {ability: protocol.HasHealth},
	"set-writer": {ability: protocol.HasWriters, view: "authority"},
}

const (
	// defaultAliveSeconds is far more than any executor that is meant to keep up with a queue stays silent.
	defaultAliveSeconds = 3600
	maxAliveSeconds     = 86_400
)

// offer returns what the program offers, before the rehearsal has shown the rest.
func (o *offers) offer() (protocol.Offer, error) {
	offer := protocol.Offer{
		Abilities: protocol.HasRemoteSQL, Workers: o.Workers, Own: slices.Sorted(slices.Values(o.Own)),
		AliveSeconds: cmp.Or(o.AliveSeconds, defaultAliveSeconds),
	}
	var problems []error
	problem := func(format string, args ...any) { problems = append(problems, fmt.Errorf(format, args...)) }
	for _, name := range o.Operations {
		needs, known := offerable[name]
		switch offer.Abilities |= needs.ability; {
		case !known:
			problem("there is no operation %q, only %v", name, slices.Sorted(maps.Keys(offerable)))
		case needs.operation != "" && !slices.Contains(o.Operations, needs.operation):
			problem("%s needs %s beside it", name, needs.operation)
		case needs.view != "" && o.Views[needs.view] == "":
			problem("%s needs views.%s, with the columns %s", name, needs.view, viewColumns[needs.view])
		}
	}
	if len(o.Own) > 0 {
		offer.Abilities |= protocol.HasOwn
	}
	switch {
	case !offer.Has(protocol.HasPoll) && !offer.Has(protocol.HasTick):
		problem("it needs either tick, or poll and result")
	case o.Workers < 0 || o.Workers == 0 && offer.Has(protocol.HasTick):
		problem("workers must say how many worker IDs really run at the same time: 1 or more")
	}
	if o.AliveSeconds < 0 || o.AliveSeconds > maxAliveSeconds {
		problem("the seconds for which an executor counts as alive are from 1 to %d", maxAliveSeconds)
	}
	for _, name := range slices.Sorted(maps.Keys(o.Views)) {
		if viewColumns[name] == "" {
			problem("there is no view %q, only %v", name, slices.Sorted(maps.Keys(viewColumns)))
		}
	}
	if slices.ContainsFunc([]string{"agents", "tasks", "workstreams", "results"}, func(name string) bool { return o.Views[name] != "" }) {
		offer.Abilities |= protocol.HasTasks
		problems = append(problems, o.lacksForBrain(offer.Abilities)...)
	}
	problems = append(problems, o.checkCommands()...)
	return offer, errors.Join(problems...)
}

// lacksForBrain lists what else the harness needs, in order to judge a Brain of which it has been shown a part.
func (o *offers) lacksForBrain(has protocol.Abilities) (problems []error) {
	if !has.Has(protocol.HasTick) {
		problems = append(problems, errors.New("the Brain needs tick, since nothing else executes a job"))
	}
	for _, name := range []string{"agents", "tasks", "workstreams"} {
		if o.Views[name] == "" {
			problems = append(problems, fmt.Errorf("the Brain needs views.%s, with the columns %s", name, viewColumns[name]))
		}
	}
	for _, command := range commandsOfUnknownFlags {
		if o.Commands[command.String()] == nil {
			problems = append(problems, fmt.Errorf("the Brain needs commands.%s, since its flags are not given", command))
		}
	}
	return problems
}
