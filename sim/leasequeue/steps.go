package leasequeue

import (
	"math"
	"slices"

	"bridgecheck/scenarios"
	"bridgecheck/sim/engine/shrink"
	"bridgecheck/sim/goroutines"
)

// This file holds the verbs. The actor of a step is a process, except where a verb says otherwise.
//
//	p1 start seed=N           starts a process
//	p1 enqueue a              adds a job
//	handler succeed a on=p1   lets a call of work return nil, and "handler fail a" an error
//	clock +30                 lets 30 seconds pass, where other steps take 10 ms
//	p1 crash                  ends the process, and drops its locks
//	p1 fail-next more=2       fails its next statement, and two more
//	p1 continue !pause=1      only carries a pause or a fault; one-goroutine=yes pauses a goroutine and not the process
//	p1 resume                 ends a pause, as does any other step of that process
//	faults stop               ends all faults, restarts crashed processes, and waits for the jobs
//
// A step that does not apply is skipped. Add "=> ok" to one that must not be.
//
// !pause, !fail, !crash-before, !crash-after and !commit-error count only the statements and commits that return or
// change a row of a table that the adapter's Rows reads, so an idle poll cannot move them. A paused process keeps its locks.

// Grammar reads the workload's scenarios.
var Grammar = &scenarios.Grammar{Actions: []scenarios.Action{
	&start{}, &enqueue{}, &carryOn{}, &crash{}, &failDisk{}, &finish{}, &finish{fails: true}, &stopFaults{},
}}

// The actors of the steps that belong to no process.
const (
	handlerActor = "handler"
	faultsActor  = "faults"
)

// start starts a process. Its seed decides the order of its goroutines, and its random numbers.
type start struct{ seed int }

func (*start) Verb() string                 { return "start" }
func (a *start) Syntax(s *scenarios.Syntax) { s.Number("seed", &a.seed, 0, math.MaxInt32) }

type enqueue struct{ key string }

func (*enqueue) Verb() string                  { return "enqueue" }
func (a *enqueue) Syntax(s *scenarios.Syntax)  { s.Takes("a job's key", &a.key) }
func (a *enqueue) Defines(*shrink.Kind) string { return a.key }

// carryOn does nothing but carry a pause or a fault.
type carryOn struct{ oneGoroutine bool }

func (*carryOn) Verb() string                 { return "continue" }
func (a *carryOn) Syntax(s *scenarios.Syntax) { s.Flag("one-goroutine", &a.oneGoroutine) }
func (a *carryOn) PausesOneGoroutine() bool   { return a.oneGoroutine }

type crash struct{}

func (*crash) Verb() string               { return "crash" }
func (*crash) Syntax(s *scenarios.Syntax) { s.Alone = true }

// failDisk fails the process's next statements, whatever they are: one, and so many more.
type failDisk struct{ more int }

func (*failDisk) Verb() string                 { return "fail-next" }
func (a *failDisk) Syntax(s *scenarios.Syntax) { s.Number("more", &a.more, 0, 10_000) }

// finish lets a running handler return: the job's oldest, or its oldest on a given process.
type finish struct {
	key, on string
	fails   bool
}

func (a *finish) Verb() string {
	if a.fails {
		return "fail"
	}
	return "succeed"
}

func (a *finish) Syntax(s *scenarios.Syntax) {
	s.Takes("a job's key", &a.key)
	s.Text("on", &a.on)
	s.Alone = true
}

func (a *finish) DependsOn() (*shrink.Kind, string) { return jobs, a.key }

// stopFaults is the ending of a run. It is a step, so that a failure in the ending shrinks like any other.
type stopFaults struct{}

func (*stopFaults) Verb() string               { return "stop" }
func (*stopFaults) Syntax(s *scenarios.Syntax) { s.Alone = true }

var (
	_ shrink.Definer             = &enqueue{}
	_ shrink.Dependent           = &finish{}
	_ goroutines.GoroutinePauser = &carryOn{}
)

var jobs = &shrink.Kind{Merges: true}

// Shrinking is how the workload's runs get simpler.
var Shrinking = shrink.Rules{
	Kinds: []*shrink.Kind{jobs},
	Folds: []func([]scenarios.Step, int) []scenarios.Step{foldContinue, halveJump},
}

// foldContinue moves a pause or a fault to the process's step before, if that has none.
func foldContinue(steps []scenarios.Step, at int) []scenarios.Step {
	if !scenarios.Is[*carryOn](steps[at]) {
		return nil
	}
	for i, earlier := range slices.Backward(steps[:at]) {
		if earlier.Actor != steps[at].Actor {
			continue
		}
		if earlier.Disturbed() || scenarios.Is[*crash](earlier) {
			break
		}
		steps = slices.Clone(steps)
		steps[i].Pause, steps[i].Fault = steps[at].Pause, steps[at].Fault
		return slices.Delete(steps, at, at+1)
	}
	return nil
}

func halveJump(steps []scenarios.Step, at int) []scenarios.Step {
	jump, is := steps[at].Action.(*scenarios.Jump)
	if !is || jump.Seconds < 20 { // Each success costs another round of the shrinker.
		return nil
	}
	return slices.Replace(slices.Clone(steps), at, at+1, scenarios.JumpBy(jump.Seconds/2))
}
