package reports

import (
	"fmt"
	"slices"
	"strings"
)

// ExitCode is the status that a command exits with: 0, 1, or 3 for anything else.
func (v Verdict) ExitCode() int {
	switch v {
	case Pass:
		return 0
	case Violation:
		return 1
	default:
		return 3
	}
}

// Judge sets the verdict from the record alone.
func (r *Run) Judge() { r.Verdict = r.judged() }

func (r *Run) judged() Verdict {
	switch {
	case len(r.broken()) > 0 || len(r.survivors()) > 0 || len(r.failedScenarios()) > 0:
		return Violation
	case len(r.doubts()) > 0:
		return Inconclusive
	default:
		return Pass
	}
}

// broken lists the IDs of the properties that were violated.
func (r *Run) broken() []string {
	var ids []string
	for _, property := range r.Properties {
		if property.Violations > 0 {
			ids = append(ids, property.ID)
		}
	}
	for _, failure := range r.Failures {
		ids = append(ids, failure.Property)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (r *Run) survivors() (names []string) {
	for _, bug := range r.Bugs {
		if bug.CaughtBy == "" {
			names = append(names, bug.Name)
		}
	}
	return names
}

func (r *Run) failedScenarios() (names []string) {
	for _, scenario := range r.Scenarios {
		if !scenario.Passed {
			names = append(names, scenario.Name)
		}
	}
	return names
}

// doubts lists every reason why finding no violation would not be a pass.
func (r *Run) doubts() []string {
	doubts := slices.Clone(r.Problems)
	// A search stops short on purpose only to show a violation, and it names any other cause as a problem.
	if r.Exploration != nil && !r.Complete && len(r.Failures) == 0 {
		doubts = append(doubts, "the exhaustive search did not finish")
	}
	if len(r.Properties) == 0 {
		doubts = append(doubts, "no invariant was checked")
	}
	if r.Command == "replay" && len(r.Properties) > 0 && !slices.ContainsFunc(r.Properties, func(p Property) bool { return p.Exercised > 0 }) {
		doubts = append(doubts, "no invariant was exercised")
	}
	// A check stops at a failure, so what it had yet to exercise is no news.
	if r.Command != "check" || len(r.Failures) > 0 {
		return doubts
	}
	if r.Seeds == 0 {
		doubts = append(doubts, "no seed ran")
	}
	var idle []string
	for _, property := range r.Properties {
		if property.Exercised == 0 {
			idle = append(idle, property.ID)
		}
	}
	if len(idle) > 0 {
		doubts = append(doubts, fmt.Sprintf("never exercised: %s", strings.Join(idle, ", ")))
	}
	return doubts
}
