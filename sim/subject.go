package sim

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/goqueue"
	"bridgecheck/sim/goqueue/worker"
	"bridgecheck/sim/leasequeue"
	"bridgecheck/sim/sqlinvariants"
	"bridgecheck/sim/target"
)

// Subject is what to check, and against what.
type Subject struct {
	Only       []string // The invariants to check. Empty means all that apply.
	Invariants string   // A file with further invariants of your own, in SQL.

	// Level is how much of the built-in bridge to check. Worker and Binary, if set, are the whole bridge's worker and bridge itself, compiled already.
	Level          Level
	Worker, Binary string

	// Target is another program, to check in place of impl.
	Target *target.Program
	// Go is a Go queue, to check against the promises of any queue with leases. It comes from goqueue.Build.
	Go     *goqueue.Program
	Flags  []string // How a command line names it, such as --val FILE.
	Strict bool     // Whether to hold it to our choices, and to the model.
	// StrictFor lists the invariants that hold it to our choices, though the others do not.
	StrictFor []string
}

// Grammar reads the subject's scenarios.
func (s Subject) Grammar() *scenarios.Grammar {
	if s.Go != nil {
		return leasequeue.Grammar
	}
	if s.isBuiltIn() {
		return builtInGrammar
	}
	return protocolSuite{Subject: s}.Describe().Grammar
}

// Close deletes what was compiled for the subject.
func (s Subject) Close() {
	if s.Go != nil {
		_ = s.Go.Close() // At worst, a temporary folder stays.
	}
}

// Probe returns what keeps the subject from being checked, so that this is told from a subject that is wrong.
func (s Subject) Probe() error {
	suite, err := s.suite()
	if err != nil || s.Invariants == "" {
		return err
	}
	if compiled, is := suite.(worker.Suite); is {
		_, err := compiled.Try(context.Background())
		return err
	}
	simulation, err := suite.Open()
	if err == nil {
		simulation.Close()
	}
	return err
}

func (s Subject) suite() (engine.Suite, error) {
	if s.Go != nil {
		own, err := s.ownInvariants(s.Go.BuiltIn())
		return s.Go.Suite(reports.Run{Only: s.Only, Revision: revisionOf(own)}, s.replayFlags(), own), err
	}
	suite := protocolSuite{Subject: s}
	if err := suite.learnOffer(); err != nil {
		return suite, err
	}
	own, err := s.ownInvariants(suite.builtIn())
	suite.Own = own
	return suite, err
}

// ownInvariants reads the user's invariants, and returns those that are selected.
// builtIn says for each other name whether it applies to the subject.
func (s Subject) ownInvariants(builtIn map[string]bool) (own []sqlinvariants.Invariant, err error) {
	if s.Invariants != "" {
		if own, err = sqlinvariants.Read(s.Invariants); err != nil {
			return nil, fmt.Errorf("--invariants: %w", err)
		}
	}
	for _, invariant := range own {
		if _, taken := builtIn[invariant.Name]; taken {
			return nil, invariant.Errorf("a built-in invariant has that name")
		}
		builtIn[invariant.Name] = true
	}
	for _, id := range s.Only {
		if applies, exists := builtIn[id]; !exists {
			return nil, fmt.Errorf("--only: there is no invariant %q; a check prints their names", id)
		} else if !applies && s.isBuiltIn() {
			return nil, fmt.Errorf("--only: %s does not apply at this level; add --level all", id)
		} else if !applies {
			return nil, fmt.Errorf("--only: %s does not apply to this target; a check prints the names of those that do", id)
		}
	}
	return slices.DeleteFunc(own, func(i sqlinvariants.Invariant) bool { return len(s.Only) > 0 && !slices.Contains(s.Only, i.Name) }), nil
}

// revisionOf identifies the user's invariants, so that shards that were given other queries do not merge.
func revisionOf(own []sqlinvariants.Invariant) string {
	if len(own) == 0 {
		return ""
	}
	hash := sha256.New()
	for _, invariant := range own {
		fmt.Fprintf(hash, "%s %s %q\n", invariant.Kind, invariant.Name, invariant.SQL)
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

// words returns the flags that name the subject, as a shell reads them.
func (s Subject) words() string {
	var words []string
	for _, flag := range s.Flags {
		words = append(words, reports.ShellWord(flag))
	}
	if s.Strict {
		words = append(words, "--strict")
	}
	if len(s.StrictFor) > 0 {
		words = append(words, "--strict-for", strings.Join(s.StrictFor, ","))
	}
	return strings.Join(words, " ")
}

const invariantsFlag = "--invariants "

// replayFlags returns all that a replay needs beside its file.
func (s Subject) replayFlags() string {
	if s.Invariants == "" {
		return s.words()
	}
	return strings.TrimSpace(s.words() + " " + invariantsFlag + reports.ShellWord(s.Invariants))
}

// CanReplay returns an error if the scenario was found with flags that the subject lacks. It would then pass, and guard nothing.
func (s Subject) CanReplay(scenario *scenarios.Scenario) error {
	subject, _, own := strings.Cut(scenario.FoundWith, invariantsFlag)
	switch {
	case levelOf(subject).name != Lockstep && !s.isBuiltIn():
		return fmt.Errorf("%s is a run of the built-in bridge at the level %s, and no other subject can play it", scenario.Name, levelOf(subject).name)
	case levelOf(subject).name == Lockstep && subject != "" && len(s.Flags) == 0:
		return fmt.Errorf("%s is the run of a target: add %s, or delete its found-with line to play it on the built-in bridge", scenario.Name, scenario.FoundWith)
	case strings.Contains(subject, " --strict") && !s.Strict && len(s.StrictFor) == 0:
		return fmt.Errorf("%s was found under stricter rules: add %s, or delete its found-with line to play it under the given rules", scenario.Name, scenario.FoundWith)
	case own && s.Invariants == "":
		return fmt.Errorf("%s was found with invariants of your own: add %s, or delete its found-with line to play it without them", scenario.Name, scenario.FoundWith)
	}
	return nil
}
