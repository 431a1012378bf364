package leasequeue

import (
	"bridgecheck/reports"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/goroutines"
	"bridgecheck/sim/sqldriver"
)

// event is something that a report counts, to show what the search reached.
type event string

const (
	statement     event = "statement"
	busy          event = "statement refused with SQLITE_BUSY"
	staleSnapshot event = "statement refused with SQLITE_BUSY_SNAPSHOT"
	acknowledged  event = "job acknowledged"
	firstAttempt  event = "handler called"
	laterAttempt  event = "handler called again"

	crashed      event = "crash"
	failedDisk   event = "fail-next"
	failedWork   event = "failing handler"
	outlastLease event = "handler slower than its lease"
)

// Record implements [engine.Simulation].
func (s *Simulation) Record(run *reports.Run) {
	run.Steps += s.events[statement]
	run.Problems = append(run.Problems, s.problems...)
	for _, property := range s.checked {
		property.Exercised = s.exercised[property.ID]
		run.Properties = append(run.Properties, property)
	}
	s.own.Record(run)
	if s.run.Expectations > 0 {
		run.Properties = append(run.Properties, reports.Property{
			ID: engine.ExpectedReplies, Promise: "Each step has the written reply.", Premise: "A step expects a reply.", Exercised: s.run.Expectations,
		})
	}
	run.Faults = append(run.Faults, reports.Count{Name: goroutines.Pause, Count: s.run.Struck[goroutines.Pause]})
	for _, kind := range sqldriver.Faults {
		run.Faults = append(run.Faults, reports.Count{Name: string(kind), Count: s.run.Struck[string(kind)]})
	}
	for _, e := range []event{crashed, failedDisk, failedWork, outlastLease} {
		run.Faults = append(run.Faults, reports.Count{Name: string(e), Count: s.events[e]})
	}
	for _, e := range []event{acknowledged, firstAttempt, laterAttempt, busy, staleSnapshot} {
		run.Outcomes = append(run.Outcomes, reports.Count{Name: string(e), Count: s.events[e]})
	}
	s.problems, s.run.Expectations = nil, 0
	clear(s.exercised)
	clear(s.events)
	clear(s.run.Struck)
}
