package leasequeue

import (
	"fmt"
	"slices"
	"time"

	"bridgecheck/properties/jobhistory"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/goroutines"
	"bridgecheck/sim/sqldriver"
	"bridgecheck/sim/sqlinvariants"
)

// Simulation is an [engine.Simulation] of a queue. It works only in a program that package build compiled.
type Simulation struct {
	queue    Queue
	checked  []reports.Property
	own      *sqlinvariants.Checker
	database *sqldriver.Database
	run      goroutines.Run

	// Of the present run.
	history   jobhistory.History
	processes []*process // The latest under each name.
	handlers  []*handler // Those that wait to be told how to return.
	calm      bool       // Whether the faults have stopped, so that handlers succeed at once.
	states    map[string]jobhistory.State
	shown     map[string]shown // By process.
	sheet     reports.Sheet[jobRow]
	refusal   error // The latest error from Start or enqueue.

	// Since the last Record.
	exercised map[string]int64
	events    map[event]int64
	problems  []string
}

// stepTime lets a process react to one step before the next, unless it waits for a timer.
const stepTime = 10 * time.Millisecond

// New sets the queue up, and tries it once with no fault. With only, it checks just those invariants.
func New(queue Queue, only []string, own []sqlinvariants.Invariant) (_ *Simulation, err error) {
	if err := queue.Validate(); err != nil {
		return nil, err
	}
	s := &Simulation{
		queue: queue, own: &sqlinvariants.Checker{}, states: map[string]jobhistory.State{}, shown: map[string]shown{},
		exercised: map[string]int64{}, events: map[event]int64{},
	}
	s.run.StepTime, s.run.Draw, s.run.Died = stepTime, s.draw, s.died
	if s.database, err = sqldriver.Open(); err != nil {
		return nil, err
	}
	if err := s.setUp(); err != nil {
		return nil, err
	}
	checker, err := sqlinvariants.NewChecker(s.database, own, time.Unix(scenarios.Start, 0))
	if err != nil {
		return nil, err
	}
	s.database.Observer = s.observeStatement
	if err := s.tryOut(); err != nil {
		return nil, err
	}
	s.Record(&reports.Run{})
	s.own = checker
	s.checked = slices.DeleteFunc(slices.Clone(Properties), func(p reports.Property) bool {
		return queue.Waives[p.ID] != "" || len(only) > 0 && !slices.Contains(only, p.ID) && p.ID != engine.NoCrash
	})
	return s, nil
}

// Play implements [engine.Simulation].
func (s *Simulation) Play(steps []scenarios.Step, mode engine.Mode) engine.Outcome {
	mode.NoEnding = mode.NoEnding || len(steps) > 0 && scenarios.Is[*stopFaults](steps[len(steps)-1])
	return s.play(mode, func() {
		for _, step := range steps {
			s.apply(step)
		}
	})
}

func (s *Simulation) play(mode engine.Mode, steps func()) engine.Outcome {
	s.exercised[engine.NoCrash]++
	s.own.Forget()
	s.processes, s.handlers, s.calm, s.refusal = nil, nil, false, nil
	s.sheet = reports.Sheet[jobRow]{}
	clear(s.shown)
	s.history = jobhistory.History{
		Lease: s.queue.Lease, LeaseLastsWhileRunning: s.queue.LeaseLastsWhileRunning,
		Exercised: func(id jobhistory.ID) { s.exercised[string(id)]++ },
		Broken:    func(id jobhistory.ID, message string) { s.fail(string(id), message) },
	}
	if err := s.database.Reset(); err != nil {
		s.problem("the database cannot be reset: %v", err)
		return engine.Outcome{}
	}
	return s.run.Play(mode, func() {
		steps()
		if !mode.NoEnding {
			s.apply(scenarios.Step{Actor: faultsActor, Action: &stopFaults{}})
		}
	})
}

// fail overlooks an invariant that is waived, or was not asked for.
func (s *Simulation) fail(id, message string) {
	if has(s.checked, id) {
		s.run.Fail(id, "%s", message)
	}
}

func (s *Simulation) failOwn(violation *sqlinvariants.Violation) {
	if violation != nil {
		s.run.Fail(violation.Name, "%s", violation.Message)
	}
}

// problem records why the check cannot be trusted. One reason is enough.
func (s *Simulation) problem(format string, args ...any) {
	if len(s.problems) == 0 {
		s.problems = append(s.problems, fmt.Sprintf(format, args...))
	}
}

// Stderr implements [engine.Simulation]. The queue runs inside the worker, so it has none of its own.
func (*Simulation) Stderr() string { return "" }

// Close implements [engine.Simulation]. The database is memory, and goes with the worker process.
func (*Simulation) Close() {}
