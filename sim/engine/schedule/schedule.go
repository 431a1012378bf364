// Package schedule decides when the steps that a generator proposes are taken, and where they are paused or struck by a fault.
package schedule

import (
	"math/rand/v2"

	"bridgecheck/scenarios"
	"bridgecheck/sim/engine/actors"
)

// Rates says how much a run is disturbed. Each number means "one in this many", and zero means never.
type Rates struct {
	Pauses     int // Of steps.
	Faults     int // Of steps.
	FaultKinds []scenarios.FaultKind
	Rivals     int // Of pauses: those that a rival answers at once.
	Sweeps     int // Of steps that make one call: those that fail at each of their statements in turn, before they go through.
}

// Workload is what the scheduler asks of a generator.
type Workload interface {
	// Calls returns about how many calls the action makes, or zero if it takes no pause or fault.
	Calls(scenarios.Action) int
	// Applies reports whether a step that had to wait for others still has a meaning.
	Applies(scenarios.Step) bool
	// Interfere makes a move that bears on what the paused step may have just read.
	// Left to chance, the steps that fall into a given window seldom do.
	Interfere(paused scenarios.Step)
}

// Scheduler chooses between a new step and the actors that are paused.
//
// In half of the runs each is as likely as any other. In the rest it goes by priority, as in
// probabilistic concurrency testing (PCT): the actor with the highest priority always runs, and at a few random
// points it drops to the lowest. That keeps one actor stalled for a long stretch, which an even choice almost never does.
type Scheduler struct {
	Rates
	// SplitCalls says that one call is often several transactions. Otherwise that happens only by mistake.
	SplitCalls bool

	dice     *rand.Rand
	run      *actors.Run
	workload Workload

	priority    map[string]int // Nil if the choice is even.
	changes     int            // One step in this many drops its actor's priority.
	lowest      int
	interfering bool // While it is set, no new step waits for a paused actor, or is disturbed.
}

// New returns a scheduler for a run of about so many steps.
func New(dice *rand.Rand, run *actors.Run, workload Workload, rates Rates, length int) *Scheduler {
	s := &Scheduler{Rates: rates, dice: dice, run: run, workload: workload}
	if OneIn(dice, 2) {
		s.priority, s.changes = map[string]int{}, 1+length/(1+dice.IntN(3))
	}
	return s
}

func (s *Scheduler) priorityOf(actor string) int {
	if s.priority == nil {
		return s.dice.IntN(1 << 20)
	}
	if _, known := s.priority[actor]; !known {
		s.priority[actor] = 1 + s.dice.IntN(1<<20)
	}
	return s.priority[actor]
}

// maxResumes bounds how long paused actors can keep a new step waiting.
const maxResumes = 4

// Propose takes the step once its actor's turn has come. It is dropped if that actor is still paused by then.
func (s *Scheduler) Propose(step scenarios.Step) {
	for i := 0; i < maxResumes && !s.interfering; i++ {
		best, top := "", s.priorityOf(step.Actor)
		for actor := range s.run.Paused {
			if priority := s.priorityOf(actor.Name); priority > top || actor.Name == step.Actor && best == "" {
				best, top = actor.Name, priority
			}
		}
		if best == "" {
			break
		}
		s.Resume(best)
	}
	switch actor := s.run.Find(step.Actor); {
	case s.run.IsPaused(step.Actor):
	case actor != nil && actor.HasLateRequest() && OneIn(s.dice, 2):
		s.take(scenarios.Step{Actor: step.Actor, Action: &scenarios.Deliver{}})
	case s.workload.Applies(step):
		s.take(step)
	}
}

// Resume lets a paused actor carry on now.
func (s *Scheduler) Resume(actor string) {
	s.take(scenarios.Step{Actor: actor, Action: &scenarios.Resume{}})
}

// Idle returns one of the actors, and one that is not paused if it can.
func (s *Scheduler) Idle(actors ...string) string {
	for range 2 {
		if actor := Pick(s.dice, actors...); !s.run.IsPaused(actor) {
			return actor
		}
	}
	return Pick(s.dice, actors...)
}

func (s *Scheduler) take(step scenarios.Step) {
	if s.priority != nil && OneIn(s.dice, s.changes) {
		s.lowest--
		s.priority[step.Actor] = s.lowest
	}
	if s.interfering {
		s.run.Apply(step)
		return
	}
	if s.workload.Calls(step.Action) == 1 && step.Expect == nil && OneIn(s.dice, s.Sweeps) {
		s.sweep(step)
		return
	}
	step = s.disturbed(step)
	s.run.Apply(step)
	if step.Pause.Set && OneIn(s.dice, s.Rivals) && s.run.IsPaused(step.Actor) {
		s.interfering = true
		for range 1 + s.dice.IntN(2) {
			s.workload.Interfere(step)
		}
		s.interfering = false
		if s.run.IsPaused(step.Actor) {
			s.Resume(step.Actor)
		}
	}
}

// sweep repeats a step, with a fault one statement later each time, until it gets to its end. That tries every
// error path of the step, and shows whether a failed try leaves anything behind for the next.
func (s *Scheduler) sweep(step scenarios.Step) {
	const longest = 40 // The work grows with the square of this.
	for at := 1; at <= longest && s.run.Failure == nil; at++ {
		step.Fault = scenarios.Fault{Kind: scenarios.FailStatement, At: at}
		if s.run.Apply(step); !s.run.Steps[len(s.run.Steps)-1].Disturbed() {
			return
		}
	}
}

// resumeCalls is about how many calls are left to an actor that was paused.
const resumeCalls = 6

// Calls returns about how many calls a step makes, or zero if it takes no pause or fault.
func (s *Scheduler) Calls(step scenarios.Step) int {
	switch step.Action.(type) {
	case *scenarios.Jump, *scenarios.Zone:
		return 0
	case *scenarios.Deliver:
		return 1
	case *scenarios.Resume:
		return resumeCalls
	}
	return s.workload.Calls(step.Action)
}

// disturbed returns the step, perhaps with a pause and a fault.
func (s *Scheduler) disturbed(step scenarios.Step) scenarios.Step {
	d, calls := s.dice, s.Calls(step)
	if calls == 0 || step.Expect != nil {
		return step
	}
	if calls > resumeCalls && OneIn(d, 2) {
		calls = 10 // A program reads what it will rely on near its start.
	}
	pauses := s.Pauses
	if scenarios.Is[*scenarios.Resume](step) {
		pauses = 3
	}
	switch {
	case OneIn(d, pauses):
		step.Pause = scenarios.Pause{Set: true, After: d.IntN(calls)}
	case calls == 1 && s.Pauses > 0:
		// A call that is one transaction never gets to this pause. One that has been split does.
		step.Pause = scenarios.Pause{Set: true, After: s.placeInCall()}
	}
	if OneIn(d, s.Faults) {
		step.Fault = scenarios.Fault{Kind: Pick(d, s.FaultKinds...), At: 1 + d.IntN(calls)}
		switch step.Fault.Kind {
		case scenarios.FailStatement:
			step.Fault.At = 1 + d.IntN(calls*Pick(d, 4, 12))
		case scenarios.RollbackError:
			step.Fault.At = 1 // Few calls roll back at all.
		case scenarios.CrashBefore, scenarios.CrashAfter, scenarios.CommitError, scenarios.Retry:
			if s.SplitCalls {
				step.Fault.At = s.placeInCall()
			}
		}
	}
	return step
}

// placeInCall returns a count of one call's transactions.
func (s *Scheduler) placeInCall() int {
	if s.SplitCalls {
		return 1 + s.dice.IntN(Pick(s.dice, 1, 2, 3, 4, 8))
	}
	return Pick(s.dice, 1, 1, 1, 2)
}
