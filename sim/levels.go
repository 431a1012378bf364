package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"bridgecheck/properties"
	"bridgecheck/properties/service"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/bridge/layout"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/goroutines/build"
	"bridgecheck/sim/whole"
)

// Level is how much of the built-in bridge is simulated.
type Level string

// The levels. Whole compiles a worker, for which it needs the go command.
const (
	Lockstep Level = "lockstep" // Its operations, the client and single turns of the executor. This is the default.
	Whole    Level = "whole"    // Its servers, workers and commands, as processes.
	Both     Level = "both"     // One after the other.
)

func (s Subject) isBuiltIn() bool { return s.Target == nil && s.Go == nil }

// builtInGrammar reads the scenarios of both levels.
var builtInGrammar = &scenarios.Grammar{Actions: bridge.Grammar.Actions, Rules: bridge.Grammar.Rules, For: func(foundWith string) *scenarios.Grammar {
	if isWhole(foundWith) {
		return whole.Grammar
	}
	return bridge.Grammar
}}

func isWhole(foundWith string) bool { return strings.HasPrefix(foundWith, whole.Flag) }

// suites returns those of the subject's level. A search leaves out one that has no invariant to check, and
// says so if it has only one. The caller must call done.
func (s Subject) suites(ctx context.Context, search bool) (suites []engine.Suite, done func(), err error) {
	done = func() {}
	first, err := s.suite()
	if err != nil || !s.isBuiltIn() {
		return []engine.Suite{first}, done, err
	}
	lockstep := first.(protocolSuite)
	own := len(lockstep.Own) > 0
	onlyWhole := len(s.Only) > 0 && !slices.ContainsFunc(s.Only, func(id string) bool { return !properties.Has(service.Invariants, id) })
	if search && s.Level == Both && onlyWhole {
		s.Level = Whole
	} else if search && s.Level == Both && len(whole.Invariants(s.Only)) == 0 && !own {
		s.Level = Lockstep
	}
	if !s.hasWhole() {
		lockstep.Alone = search
		return []engine.Suite{lockstep}, done, nil
	}

	second := whole.Suite{Program: s.Worker, Only: s.Only, Alone: s.Level == Whole, Own: lockstep.Own, Flags: strings.TrimSpace(whole.Flag + " " + s.replayFlags())}
	if s.Level == Whole {
		second.Record = reports.Run{Subject: "impl", Rules: layout.Rules(), Only: s.Only, Revision: revisionOf(lockstep.Own)}
		if search {
			second.Record.Scope = "the whole bridge only, not the lockstep search"
			second.Record.NotChecked = []string{"the lockstep search, which has far more operations and inputs: add --level both"}
		}
	} else {
		suites = append(suites, lockstep)
		// A shard that stops before this suite must still list the same invariants as the others.
		for _, invariant := range whole.Invariants(s.Only) {
			second.Record.Properties = append(second.Record.Properties, world.PropertyOf(invariant))
		}
	}
	if second.Program == "" {
		if second.Program, done, err = compileWhole(ctx); err != nil {
			return nil, done, fmt.Errorf("%s cannot be checked: %w", whole.Title, err)
		}
	}
	return append(suites, second), done, nil
}

func compileWhole(ctx context.Context) (program string, remove func(), err error) {
	workspace, err := build.Open(ctx, "")
	if err != nil {
		return "", func() {}, err
	}
	program, err = workspace.Compile(ctx, whole.Main)
	return program, func() { _ = workspace.Remove() }, err // At worst, a temporary folder stays.
}

// replayLevel returns the level that has all that is to be replayed: the seeds at the subject's own, and each scenario at that of its steps.
func (r Replay) replayLevel() Level {
	inWhole, inLockstep := len(r.Seeds) > 0 && r.hasWhole(), len(r.Seeds) > 0 && r.Level != Whole
	for _, scenario := range r.Scenarios {
		inWhole, inLockstep = inWhole || isWhole(scenario.FoundWith), inLockstep || !isWhole(scenario.FoundWith)
	}
	switch {
	case inWhole && inLockstep:
		return Both
	case inWhole:
		return Whole
	}
	return Lockstep
}

func (s Subject) hasWhole() bool { return s.Level == Whole || s.Level == Both }

// share returns the seeds and the scenarios that are for one level of the built-in bridge.
func (r Replay) share(suite engine.Suite) (seeds []uint64, written []*scenarios.Scenario) {
	_, forWhole := suite.(whole.Suite)
	if forWhole && r.hasWhole() || !forWhole && r.Level != Whole {
		seeds = r.Seeds
	}
	return seeds, slices.DeleteFunc(slices.Clone(r.Scenarios), func(s *scenarios.Scenario) bool { return isWhole(s.FoundWith) != forWhole })
}
