// Package whole is the whole bridge as a suite: servers, remote workers and the commands of agents, as simulated processes.
//
// It holds only what the parent process needs, which is the steps and the description. Package cluster
// runs them, in a worker that is compiled for it. So bridgecheck itself links no server.
package whole

import (
	"embed"
	"encoding/gob"
	"errors"
	"io/fs"
	"slices"
	"time"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/properties/service"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/goroutines"
	"bridgecheck/sim/sqlinvariants"
)

func init() { gob.Register(Suite{}) }

const (
	// Title names the suite in a report.
	Title = "the whole bridge"
	// Flag names it on a command line, and in the found-with line of its scenarios.
	Flag = "--level whole"
	// Duration is how long a check searches it by default.
	Duration = 7 * time.Second
	// Main is the text of its worker.
	Main = "package main\n\nimport \"bridgecheck/sim/whole/cluster\"\n\nfunc main() { cluster.Main() }\n"
	// Abilities leaves out replicas, which are files.
	Abilities = protocol.HasEverything &^ protocol.HasReplicas
)

// Suite is the whole bridge, in the worker at Program.
type Suite struct {
	Program  string
	Compiled func() error // If set, it waits until Program is there.
	Record   reports.Run
	Flags    string
	Only     []string
	Alone    bool // Whether no lockstep search goes with it.
	Own      []sqlinvariants.Invariant
}

// Opener is set by the worker.
var Opener = func(Suite) (engine.Simulation, error) {
	return nil, errors.New("the whole bridge runs only in its own worker")
}

// Open implements [engine.Suite].
func (s Suite) Open() (engine.Simulation, error) { return Opener(s) }

// Describe implements [engine.Suite].
func (s Suite) Describe() engine.Description {
	return engine.Description{
		Record: s.Record, Flags: s.Flags, Grammar: Grammar, Shrinking: Shrinking, Corpus: Corpus,
		Label: "whole", Title: Title, Cost: 25, Duration: Duration, Ready: s.Compiled,
		Worker: s.Program, Env: goroutines.Env, Source: world.Source, RepeatEvery: 31,
		Unrepeatable: "look in impl for a package variable, a real file or socket, or a goroutine that an init function starts",
	}
}

//go:embed scenarios
var corpus embed.FS

// Corpus returns the written scenarios.
func Corpus() ([]*scenarios.Scenario, error) {
	files, err := fs.Sub(corpus, "scenarios")
	if err != nil {
		return nil, err
	}
	return Grammar.ReadFolder(files, "sim/whole/scenarios", Flag)
}

// Invariants returns all that judge the whole bridge or, if there is a list, those that are on it. Its scenarios expect no replies.
func Invariants(only []string) []properties.Invariant {
	all := slices.Concat(properties.Selection{Strict: true}.Invariants(Abilities), service.Invariants)
	return slices.DeleteFunc(all, func(i properties.Invariant) bool {
		return i.ID == properties.Expectations || len(only) > 0 && !slices.Contains(only, i.ID)
	})
}

// everyday are the invariants of the lockstep search whose premises this suite meets all the time.
var everyday = []string{
	"payload-identity", "no-redelivery", "priority-order", "no-idle-poll", "result-kept", "lease-terms", "consistent-rows", "chain-integrity",
	"reports-receipt", "join-order", "causal-submission", properties.Drains, properties.NoCrash, properties.Agreement,
}

// Lists reports whether the record has a row for an invariant. By itself, this suite would leave many of those of the
// lockstep search at zero, and so never pass. It is held to them all the same, but does not claim to have checked them.
func (s Suite) Lists(id string) bool {
	return !s.Alone || len(s.Only) > 0 || slices.Contains(everyday, id) || properties.Has(service.Invariants, id)
}
