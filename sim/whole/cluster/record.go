package cluster

import (
	"slices"

	"bridgecheck/properties"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/goroutines"
	"bridgecheck/sim/network"
	"bridgecheck/sim/whole"
)

// event is something that a report counts, to show what the search reached.
type event string

const (
	crashed      event = "crash"
	stopped      event = "stop"
	failedCommit event = "failed commit"
	diskFull     event = "full disk"
	delayed            = event(whole.Delay)
	dropped            = event(whole.Drop)
	cut                = event(whole.Cut)

	sharedCommit event = "commit of several operations"
	undoneWrite  event = "operation rolled back"
	lockWait     event = "wait for the write lock"
	lockTimeout  event = "SQLITE_BUSY"
	answered     event = "request answered"
	unanswered   event = "request failed"
)

var faults = slices.Concat([]scenarios.FaultKind{scenarios.FailStatement, scenarios.CrashBefore, scenarios.CrashAfter, scenarios.CommitError}, network.Faults)

func (s *simulation) count(e event) {
	if !s.run.Over() {
		s.events[e]++
	}
}

func (s *simulation) Record(run *reports.Run) {
	const prefix = "whole: " // The lockstep search has faults with the same names.
	run.Steps += s.operations
	run.Problems = append(run.Problems, s.problems...)
	s.judge.Checker.AddExercised(properties.NoCrash, s.operations)
	s.judge.MoveProperties(run)
	run.Properties = slices.DeleteFunc(run.Properties, func(p reports.Property) bool { return !s.suite.Lists(p.ID) })
	s.own.Record(run)
	for _, kind := range append([]scenarios.FaultKind{goroutines.Pause}, faults...) {
		run.Faults = append(run.Faults, reports.Count{Name: prefix + string(kind), Count: s.run.Struck[string(kind)]})
	}
	for _, e := range []event{crashed, stopped, failedCommit, diskFull, delayed, dropped, cut} {
		run.Faults = append(run.Faults, reports.Count{Name: prefix + string(e), Count: s.events[e]})
	}
	for _, e := range []event{sharedCommit, undoneWrite, lockWait, lockTimeout, answered, unanswered} {
		run.Outcomes = append(run.Outcomes, reports.Count{Name: prefix + string(e), Count: s.events[e]})
	}
	s.operations, s.problems = 0, nil
	clear(s.events)
	clear(s.run.Struck)
}
