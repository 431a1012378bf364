// Package world runs steps on a system under test and on the model in
// lockstep, and checks the invariants after every transaction.
package world

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"time"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/seam"
)

// World is one run at a time. Reset starts the next.
type World struct {
	Checker *properties.Checker
	Tracing bool                  // Whether to keep Frames.
	OnStep  func(*scenarios.Step) // If set, is told of each step before it runs.
	Tally   Tally
	Scope   properties.Scope
	// The caller uses Mark and Rewind, so a replicate step keeps no copy to restore.
	OwnMarks bool

	// Of the current run.
	Steps   []scenarios.Step // As they took effect: without a pause or fault that never struck.
	Frames  []reports.Frame
	Failure *Failure // The first. After it, steps do nothing.
	Reply   string   // Of the latest step, if it had an expectation or Tracing is on.

	system seam.System
	model  model.Model
	moment
	judged   protocol.State // The system's state, as the invariants last saw it.
	marks    []moment
	depth    int
	replica  bool // Whether the latest mark is a replica that can be restored.
	restores int  // Counts them, over all runs.
	zone     *time.Location
	actors   []*actor
	cast     int // The actors in use. The others wait for a later run.
	draining bool
	compare  bool // Whether the model runs.
	twin     bool // Whether this is the second run of H3, of which only the outcomes count.

	text     []byte
	history  hash.Hash // Of every step and reply.
	outcomes []byte    // Every reply that a heartbeat must not change.

	agreement, noCrash, expectations int // Places in the table of properties.
}

// moment is what Mark saves beside the database.
type moment struct {
	now      protocol.Time
	expected protocol.State   // The model's.
	leases   []protocol.Fence // As each poll gave them.
}

func (m *moment) copyFrom(from *moment) {
	m.now, m.leases = from.now, append(m.leases[:0], from.leases...)
	m.expected.CopyFrom(&from.expected)
}

// Failure is a violation, and the step that caused it.
type Failure struct {
	properties.Violation
	Line int // In the scenario's file, or zero.
}

// New returns a world that checks the named properties, or all if there are none.
func New(system seam.System, only ...string) *World {
	w := &World{
		Checker: properties.NewChecker(only...), system: system, history: sha256.New(),
		agreement: properties.Index(properties.Agreement), noCrash: properties.Index(properties.NoCrash),
		expectations: properties.Index(properties.Expectations),
	}
	w.compare = w.Checker.Checks(properties.Agreement)
	w.Reset()
	return w
}

// Reset starts a new run, on a new store.
func (w *World) Reset() {
	w.killPaused()
	w.Steps, w.Frames, w.Failure = w.Steps[:0], nil, nil
	w.cast, w.depth, w.replica, w.draining, w.zone = 0, 0, false, false, time.UTC
	w.history.Reset()
	w.outcomes = w.outcomes[:0]
	w.copyFrom(&moment{now: scenarios.Start, expected: protocol.NewState()})
	w.must(w.system.Reset())
	w.judged.CopyFrom(w.State())
}

// Close ends the actors' coroutines.
func (w *World) Close() {
	w.killPaused()
	for _, a := range w.actors {
		a.stop()
	}
}

// State is the committed state of the system under test.
func (w *World) State() *protocol.State { return w.system.State() }

// Now is the simulated time.
func (w *World) Now() protocol.Time { return w.now }

// Digest covers every step and reply of the run so far.
func (w *World) Digest() reports.Digest { return reports.Digest(w.history.Sum(nil)) }

// Mark saves the store, the model and the clock. No actor may be paused.
func (w *World) Mark() {
	if w.depth == len(w.marks) {
		w.marks = append(w.marks, moment{})
	}
	w.marks[w.depth].copyFrom(&w.moment)
	w.depth++
	w.must(w.system.Mark())
}

// Rewind returns to the latest mark, and keeps it. Steps is left to the caller to cut.
func (w *World) Rewind() {
	w.copyFrom(&w.marks[w.depth-1])
	w.must(w.system.Rewind())
	w.judged.CopyFrom(w.State())
}

// Unmark forgets the latest mark.
func (w *World) Unmark() {
	w.depth--
	w.must(w.system.Unmark())
}

// Apply runs one step.
func (w *World) Apply(given *scenarios.Step) {
	if w.Failure != nil {
		return
	}
	w.Steps = append(w.Steps, *given)
	step := &w.Steps[len(w.Steps)-1]
	if w.OnStep != nil {
		w.OnStep(step)
	}
	w.text = append(step.Append(w.text[:0]), '\n')
	w.history.Write(w.text)
	w.openFrame(step)
	w.Reply = ""
	idle := false
	switch step.Verb {
	case scenarios.Jump:
		w.now += protocol.Time(step.Seconds)
		w.Tally.jumped(step.Seconds)
	case scenarios.Zone:
		w.zone = time.FixedZone("", step.Seconds)
		w.Tally.strike(otherZone)
	default:
		idle = w.actor(step.Actor).take(step)
	}
	if len(step.Expect) > 0 && w.Failure == nil {
		w.Checker.Exercised[w.expectations]++
		if !scenarios.Matches(step.Expect, w.Reply) {
			w.fail(properties.Expectations, "expected %q, but the reply is: %s", step.Expect, w.Reply)
		}
	}
	w.closeFrame()
	if idle && w.Failure == nil {
		w.Steps = w.Steps[:len(w.Steps)-1]
	}
}

func (w *World) fail(property, format string, args ...any) {
	w.report(properties.Violation{Property: property, Message: fmt.Sprintf(format, args...)})
}

// report keeps the first violation of a run.
func (w *World) report(found ...properties.Violation) {
	if len(found) == 0 || w.Failure != nil {
		return
	}
	w.Failure = &Failure{Violation: found[0]}
	if len(w.Steps) > 0 {
		w.Failure.Line = w.Steps[len(w.Steps)-1].Line
	}
}

// must reports an error of the harness's own statements. Only the system under test can have caused one.
func (w *World) must(err error) {
	if err != nil {
		w.fail(properties.NoCrash, "the database is unusable: %v", err)
	}
}

// misfit reports a step that cannot be taken in this state.
func (w *World) misfit(format string, args ...any) {
	w.fail(properties.Expectations, "the step does not apply: "+format, args...)
}

// Paused yields the actors that wait for a Resume.
func (w *World) Paused(yield func(string) bool) {
	for _, a := range w.actors[:w.cast] {
		if a.paused && !yield(a.name) {
			return
		}
	}
}

// Actor is what a generator may know of an actor.
type Actor struct {
	Paused  bool
	Late    bool // It has a request to Deliver.
	Joined  bool
	HasTask bool
}

// Actor describes the actor with this name.
func (w *World) Actor(name string) Actor {
	for _, a := range w.actors[:w.cast] {
		if a.name == name {
			return Actor{a.paused, a.late != nil, a.agent != nil, a.agent != nil && a.agent.Task != nil}
		}
	}
	return Actor{}
}

// Restorable reports whether there is a replica to restore.
func (w *World) Restorable() bool { return w.replica }

func (w *World) actor(name string) *actor {
	for _, a := range w.actors[:w.cast] {
		if a.name == name {
			return a
		}
	}
	if w.cast == len(w.actors) {
		w.actors = append(w.actors, newActor(w))
	}
	a := w.actors[w.cast]
	w.cast++
	a.role = role{name: name}
	return a
}

func (w *World) killPaused() {
	for _, a := range w.actors[:w.cast] {
		if a.paused {
			a.dead = true
			a.next()
		}
	}
}
