package actors

import (
	"fmt"
	"iter"
	"runtime/debug"
	"strings"

	"bridgecheck/scenarios"
	"bridgecheck/sim/engine"
)

// Process is what an actor runs. Perform and Deliver are called on the actor's coroutine.
type Process interface {
	// Start forgets the last run.
	Start()
	Perform(scenarios.Action)
	// Deliver sends a request again that Actor.Send held back.
	Deliver(Request)
	// Reply says how the action or the delivery ended.
	Reply() string
}

// Request is something that a process sends over the simulated network.
type Request interface{ Verb() string }

// Actor is a simulated process, with a database connection and a network of its own.
type Actor struct {
	Name    string
	Process Process
	Step    scenarios.Step // The one that it is carrying out, perhaps over several resumes.

	run     *Run
	next    func() (struct{}, bool)
	stop    func()
	yield   func(struct{}) bool
	paused  bool
	dead    bool // Until its next step.
	crashes int  // Over all runs.
	late    Request
	turn
}

// turn is the pause and the fault of one step or resume, and the counts that say when they are due.
type turn struct {
	pause                                                        scenarios.Pause
	fault                                                        scenarios.Fault
	stopped, struck                                              bool // Whether the pause and the fault took effect.
	transactions, statements, commits, rollbacks, calls, replies int
	earlierStatements, earlierCalls                              int // Those before its latest Progressed.
	resumed                                                      bool
	callsShown                                                   int
}

func newActor(r *Run) *Actor {
	a := &Actor{run: r}
	a.Process = r.workload.NewProcess(a)
	a.next, a.stop = iter.Pull(func(yield func(struct{}) bool) {
		for a.yield = yield; ; {
			a.perform()
			if !yield(struct{}{}) {
				return
			}
		}
	})
	return a
}

func (a *Actor) start(name string) {
	a.Name, a.dead, a.late = name, false, nil
	a.Process.Start()
}

func (a *Actor) perform() {
	defer func() {
		if cause := recover(); cause != nil {
			_, stack, _ := strings.Cut(string(debug.Stack()), "\npanic(")
			a.dead = true
			failure := engine.Panicked(a.run.source, fmt.Sprintf("%s panicked: %v", a.Step.Action.Verb(), cause), stack)
			a.run.Fail(failure.Invariant, "%s", failure.Message)
		}
	}()
	if scenarios.Is[*scenarios.Deliver](a.Step) {
		late := a.late
		a.late = nil
		a.Process.Deliver(late)
	} else {
		a.Process.Perform(a.Step.Action)
	}
}

// take runs the actor until its action ends or it pauses, and trims the step to
// what took effect. It reports whether the step did nothing at all.
func (a *Actor) take(step *scenarios.Step) (idle bool) {
	r := a.run
	switch resumes := scenarios.Is[*scenarios.Resume](*step); {
	case resumes && !a.paused, scenarios.Is[*scenarios.Deliver](*step) && a.late == nil:
		// A failure's file must still replay once the fix has removed the place where it paused.
		r.Reply = "nothing to " + step.Action.Verb()
		return true
	case !resumes && a.paused:
		r.DoesNotApply("%s is paused, and must resume first", a.Name)
		return false
	case !resumes:
		if a.dead {
			a.crashes++
		}
		a.Step, a.dead = *step, false
	}
	a.turn = turn{pause: step.Pause, fault: step.Fault, resumed: a.paused}
	a.next()
	if r.Mode.Trace || len(step.Expect) > 0 {
		r.Reply = a.reply()
	}
	if len(step.Expect) > 0 && (step.Pause.Set && !a.stopped || step.Fault.Kind != "" && !a.struck) {
		// The reply might match by chance, and the step would pass without its pause or fault.
		r.DoesNotApply("it did not reach its pause or fault, and the reply is: %s", r.Reply)
	}
	if !a.stopped {
		step.Pause = scenarios.Pause{}
	}
	if !a.struck {
		step.Fault = scenarios.Fault{}
	}
	a.showTurn()
	return false
}

func (a *Actor) reply() string {
	switch {
	case a.paused:
		return "paused"
	case a.dead:
		return "crashed"
	}
	return a.Process.Reply()
}

// park lets the other actors run, until this one is resumed or killed.
func (a *Actor) park() {
	a.paused = true
	if !a.yield(struct{}{}) {
		a.dead = true
	}
	a.paused = false
}

// Dead reports whether the actor has crashed in this step.
func (a *Actor) Dead() bool { return a.dead }

// Halted reports whether the actor has crashed or the run has failed, so that nothing more may reach the database.
func (a *Actor) Halted() bool { return a.dead || a.run.Failure != nil }

// Crashes counts how often the actor has lost its memory.
func (a *Actor) Crashes() int { return a.crashes }

// HasLateRequest reports whether the actor has a request to Deliver.
func (a *Actor) HasLateRequest() bool { return a.late != nil }
