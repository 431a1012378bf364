// Package actors plays steps on concurrent actors, one at a time and always in the same way.
//
// Each actor is a coroutine, which can be paused between two transactions and struck by a
// fault. The package keeps the clock, the digest and the trace. What an action does is left to a Workload.
package actors

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"time"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/engine"
)

// Workload gives meaning to the steps of a run.
type Workload interface {
	// NewProcess returns what the actor runs. It is used again in later runs.
	NewProcess(*Actor) Process
	// Draw adds to a frame of the trace how the rows have changed since the frame before. A reports.Sheet works that out.
	Draw(*reports.Frame)
}

// Run is one run at a time. Reset starts the next.
type Run struct {
	Mode engine.Mode
	Now  int64 // The simulated time, in Unix seconds.
	// Ending is set while the harness adds steps of its own, which a trace does not number.
	Ending bool

	engine.Outcome        // After a Failure, steps do nothing.
	Reply          string // Of the latest step, if it had an expectation or the run is traced.

	Counts

	workload Workload
	source   string
	actors   []*Actor
	used     int // The actors of this run. The others wait for a later one.
	numbered int // The frames that have a number.
	digest   hash.Hash
	syntax   scenarios.Syntax
	line     []byte
}

// Counts is what happened, over any number of runs.
type Counts struct {
	Struck       map[Disturbance]int64
	Expectations int64 // How many expected replies were compared.
}

// NewCounts returns counts of zero.
func NewCounts() Counts { return Counts{Struck: map[Disturbance]int64{}} }

// Disturbance is a scenarios.FaultKind, or one of the constants below.
type Disturbance string

// What a run can suffer beside the faults of a step.
const (
	Pause        Disturbance = "pause"
	ClockForward Disturbance = "clock forward"
	ClockBack    Disturbance = "clock back"
	OtherZone    Disturbance = "non-UTC zone"
)

// NewRun returns a run that must be Reset before its first step. A panic is blamed on the innermost call in the source folder.
func NewRun(workload Workload, source string) *Run {
	return &Run{workload: workload, source: source, digest: sha256.New(), Counts: NewCounts()}
}

// Reset kills the actors, and starts a new run.
func (r *Run) Reset() {
	r.killPaused()
	r.Outcome = engine.Outcome{Steps: r.Steps[:0]}
	r.Now, r.Ending, r.used, r.numbered = scenarios.Start, false, 0, 0
	setZone(time.UTC)
	r.digest.Reset()
}

// Close ends the actors' coroutines.
func (r *Run) Close() {
	r.killPaused()
	for _, a := range r.actors {
		a.stop()
	}
}

func (r *Run) killPaused() {
	for a := range r.Paused {
		a.dead = true
		a.next()
	}
}

// Clock is the time as a program reads it. It is past the half second, so that rounding differs from cutting off.
func (r *Run) Clock() time.Time { return time.Unix(r.Now, 600_000_000) }

// setZone changes the zone of the whole process, so that code which formats a time without naming one is seen to.
func setZone(zone *time.Location) {
	if time.Local != zone {
		time.Local = zone
	}
}

// Hash adds something that happened to the run's digest.
func (r *Run) Hash(text []byte) { r.digest.Write(text) }

// Sum returns the digest of the run so far.
func (r *Run) Sum() reports.Digest { return reports.Digest(r.digest.Sum(nil)) }

// Apply runs one step.
func (r *Run) Apply(given scenarios.Step) {
	if r.Failure != nil {
		return
	}
	r.Steps = append(r.Steps, given)
	step := &r.Steps[len(r.Steps)-1]
	if r.Mode.OnStep != nil {
		r.Mode.OnStep(step)
	}
	r.line = append(r.syntax.AppendStep(r.line[:0], step), '\n')
	r.Hash(r.line)
	r.openFrame(step)
	r.Reply = ""
	idle := false
	switch action := step.Action.(type) {
	case *scenarios.Jump:
		r.Now += int64(action.Seconds)
		if action.Seconds < 0 {
			r.Struck[ClockBack]++
		} else {
			r.Struck[ClockForward]++
		}
	case *scenarios.Zone:
		setZone(time.FixedZone("", action.SecondsEast))
		r.Struck[OtherZone]++
	default:
		idle = r.actor(step.Actor).take(step)
	}
	if len(step.Expect) > 0 && r.Failure == nil {
		r.Expectations++
		if !scenarios.Matches(step.Expect, r.Reply) {
			r.Fail(engine.ExpectedReplies, "expected %q, but the reply is: %s", step.Expect, r.Reply)
		}
	}
	r.closeFrame()
	if idle && r.Failure == nil {
		r.Steps = r.Steps[:len(r.Steps)-1]
	}
}

// Fail ends the run, unless it has failed already.
func (r *Run) Fail(invariant, format string, args ...any) {
	if r.Failure != nil {
		return
	}
	r.Failure = &engine.Failure{Invariant: invariant, Message: fmt.Sprintf(format, args...)}
	if len(r.Steps) > 0 {
		r.Failure.Line = r.Steps[len(r.Steps)-1].Line
	}
	if frame := r.Frame(); frame != nil {
		frame.Broken = r.Failure.Message
	}
}

// DoesNotApply ends the run at a step that has no meaning in this state.
func (r *Run) DoesNotApply(format string, args ...any) {
	r.Fail(engine.ExpectedReplies, engine.DoesNotApply+format, args...)
}

// Paused yields the actors that wait for a Resume.
func (r *Run) Paused(yield func(*Actor) bool) {
	for _, a := range r.actors[:r.used] {
		if a.paused && !yield(a) {
			return
		}
	}
}

// Find returns the actor with the name, or nil if it has taken no step in this run.
func (r *Run) Find(name string) *Actor {
	for _, a := range r.actors[:r.used] {
		if a.Name == name {
			return a
		}
	}
	return nil
}

// IsPaused reports whether the actor with the name waits for a Resume.
func (r *Run) IsPaused(name string) bool {
	a := r.Find(name)
	return a != nil && a.paused
}

func (r *Run) actor(name string) *Actor {
	if a := r.Find(name); a != nil {
		return a
	}
	if r.used == len(r.actors) {
		r.actors = append(r.actors, newActor(r))
	}
	a := r.actors[r.used]
	r.used++
	a.start(name)
	return a
}
