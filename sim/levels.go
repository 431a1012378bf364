package sim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"bridgecheck/properties"
	"bridgecheck/properties/service"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/bridge/layout"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/program"
	"bridgecheck/sim/whole"
)

// Level is how much of the built-in bridge is checked.
type Level string

// The levels. All but Lockstep compile a program, for which they need the go command.
const (
	Lockstep Level = "lockstep" // Its operations, the client and single turns of the executor. This is the default.
	Whole    Level = "whole"    // Its servers, workers and commands, as simulated processes.
	Program  Level = "program"  // The real binary, on real files and ports.
	All      Level = "all"      // One after the other.
)

// level describes one level.
type level struct {
	name    Level
	title   string
	covers  string // What a check that leaves it out has not checked.
	grammar *scenarios.Grammar
	time    time.Duration        // Of its search, by default.
	judges  func(id string) bool // Whether it has a built-in invariant or law.
	// usersOwn says whether the user's invariants judge it too.
	usersOwn bool
	// suite gets the record to start from, and the lockstep suite, which has read the user's invariants.
	suite func(*compiler, protocolSuite, reports.Run) (engine.Suite, error)
}

var levels = []level{{
	name: Lockstep, title: "the lockstep search", covers: "far more operations and inputs", grammar: bridge.Grammar, time: engine.DefaultDuration, usersOwn: true,
	judges: func(id string) bool {
		return !properties.Has(service.Invariants, id) && !properties.Has(program.Invariants(nil), id)
	},
	suite: func(_ *compiler, s protocolSuite, record reports.Run) (engine.Suite, error) {
		s.Scope, s.LeftOut = record.Scope, record.NotChecked
		return s, nil
	},
}, {
	name: Whole, title: whole.Title, covers: "the server, group commit, the executor's loop, HTTP and saved sessions", grammar: whole.Grammar, time: whole.Duration, usersOwn: true,
	judges: func(id string) bool { return properties.Has(whole.Invariants(nil), id) },
	suite: func(c *compiler, s protocolSuite, record reports.Run) (_ engine.Suite, err error) {
		suite := whole.Suite{Record: record, Only: s.Only, Alone: record.Subject != "", Own: s.Own, Flags: strings.TrimSpace(whole.Flag + " " + s.replayFlags())}
		if !suite.Alone {
			suite.Record.Properties = rowsOf(whole.Invariants(s.Only))
		}
		suite.Program, suite.Compiled, err = c.add(s.Worker, Whole)
		return suite, err
	},
}, {
	name: Program, title: program.Title, covers: "flags, exit codes, output, tokens, replicas and real files", grammar: program.Grammar, time: program.Duration,
	judges: func(id string) bool { return properties.Has(program.Invariants(nil), id) },
	suite: func(c *compiler, s protocolSuite, record reports.Run) (_ engine.Suite, err error) {
		suite := program.Suite{Record: record, Only: s.Only}
		suite.Record.Properties = rowsOf(program.Invariants(s.Only))
		if len(s.Own) > 0 {
			suite.Record.NotChecked = append(suite.Record.NotChecked, "your own invariants on "+program.Title+", whose steps tamper with the rows")
		}
		suite.Program, suite.Compiled, err = c.add(s.Binary, Program)
		return suite, err
	},
}}

// rowsOf lists invariants ahead of their suite, since a shard that stops before it must still list the same as the others.
func rowsOf(invariants []properties.Invariant) (rows []reports.Property) {
	for _, invariant := range invariants {
		rows = append(rows, world.PropertyOf(invariant))
	}
	return rows
}

func (s Subject) isBuiltIn() bool { return s.Target == nil && s.Go == nil }

// has reports whether the subject's level includes l.
func (s Subject) has(l level) bool {
	return s.Level == All || s.Level == l.name || s.Level == "" && l.name == Lockstep
}

// SearchTime is how long a check that is bounded by time searches, over all its levels.
func (o Options) SearchTime() (sum time.Duration) {
	for _, l := range levels {
		if o.has(l) {
			sum += cmp.Or(o.Duration, l.time)
		}
	}
	return sum
}

// levelOf returns the level of a scenario with this found-with line.
func levelOf(foundWith string) level {
	return levels[max(0, slices.IndexFunc(levels, func(l level) bool { return strings.HasPrefix(foundWith, "--level "+string(l.name)) }))]
}

// builtInGrammar reads the scenarios of every level.
var builtInGrammar = &scenarios.Grammar{Actions: bridge.Grammar.Actions, Rules: bridge.Grammar.Rules, For: func(foundWith string) *scenarios.Grammar {
	return levelOf(foundWith).grammar
}}

// searches reports whether a check has anything to do at a level.
func (s protocolSuite) searches(l level) bool {
	builtIn := s.builtIn()
	return s.has(l) && (len(s.Only) == 0 || slices.ContainsFunc(s.Only, func(id string) bool {
		_, known := builtIn[id]
		return known && l.judges(id) || !known && l.usersOwn
	}))
}

// suites returns the subject's only suite or, for the built-in bridge, those of the levels that are wanted.
// The record of a search says which it leaves out. The caller must call done.
func (s Subject) suites(ctx context.Context, search bool, wanted func(protocolSuite, level) bool) (suites []engine.Suite, done func(), err error) {
	c := &compiler{ctx: ctx}
	first, err := s.suite()
	if err != nil || !s.isBuiltIn() {
		return []engine.Suite{first}, c.close, err
	}
	lockstep := first.(protocolSuite)
	record := reports.Run{Subject: "impl", Rules: layout.Rules(), Only: s.Only, Revision: revisionOf(lockstep.Own)}
	var chosen []level
	var left []string
	for _, l := range levels {
		if wanted(lockstep, l) {
			chosen = append(chosen, l)
		} else if search {
			left = append(left, "not "+l.title)
			record.NotChecked = append(record.NotChecked, fmt.Sprintf("%s (%s): add --level all, which needs Go", l.title, l.covers))
		}
	}
	if record.Scope = strings.Join(left, ", "); len(chosen) == 0 {
		return []engine.Suite{first}, c.close, nil
	}
	for _, l := range chosen {
		suite, err := l.suite(c, lockstep, record)
		if err != nil {
			return nil, c.close, fmt.Errorf("%s cannot be checked: %w", l.title, err)
		}
		suites, record = append(suites, suite), reports.Run{} // Only the first starts the record.
	}
	return suites, c.close, nil
}

// share returns the seeds and the scenarios that are for one level: the seeds at the subject's own, and each scenario at that of its steps.
func (r Replay) share(l level) (seeds []uint64, written []*scenarios.Scenario) {
	if r.has(l) {
		seeds = r.Seeds
	}
	return seeds, slices.DeleteFunc(slices.Clone(r.Scenarios), func(s *scenarios.Scenario) bool { return levelOf(s.FoundWith).name != l.name })
}
