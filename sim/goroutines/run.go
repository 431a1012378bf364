package goroutines

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"runtime"
	"strings"
	"testing/synctest"
	"time"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/engine"
)

// Env is what a worker's environment needs, so that a seed means the same run on every machine.
var Env = []string{"TZ=UTC"}

// Run makes one run at a time. Its other methods are for use inside Play.
type Run struct {
	// StepTime is how long the processes get after each step that did something.
	StepTime time.Duration
	// Draw adds the present state to a frame of the trace.
	Draw func(*reports.Frame)
	// Died is told when a process panics or exits, just before it crashes. By default that breaks no-crash.
	Died func(p *Process, cause string)

	// Over all runs.
	Struck       map[string]int64
	Expectations int64 // How many expected replies were compared.

	mode      engine.Mode
	outcome   engine.Outcome
	over      bool // Nothing is recorded after a failure or the last step.
	taken     []*takenStep
	processes []*Process
	digest    hash.Hash
	scratch   []byte
	syntax    scenarios.Syntax
}

// takenStep is a step, with what came of it.
type takenStep struct {
	scenarios.Step
	acted, paused, faulted bool
}

// windDown is how long the goroutines of a run get to end, once its processes have crashed.
const windDown = 2 * time.Minute

// Play calls steps in a new bubble, whose clock starts at scenarios.Start, and then crashes every process.
func (r *Run) Play(mode engine.Mode, steps func()) engine.Outcome {
	if r.Struck == nil {
		r.Struck = map[string]int64{}
	}
	r.mode, r.outcome, r.over, r.taken, r.processes, r.digest = mode, engine.Outcome{}, false, nil, nil, sha256.New()
	inBubble(func() {
		time.Sleep(time.Until(time.Unix(scenarios.Start, 0)))
		steps()
		r.over = true
		for _, p := range r.processes {
			p.Crash()
		}
		time.Sleep(windDown)
	})
	r.outcome.Steps, r.outcome.Digest = r.effectiveSteps(), reports.Digest(r.digest.Sum(nil))
	return r.outcome
}

// Visit says that the run has reached an abstract state.
func (r *Run) Visit(state uint64) {
	if r.mode.OnState != nil && !r.over {
		r.mode.OnState(state)
	}
}

// inBubble tolerates goroutines that never end, which many libraries leave behind. The engine replaces a worker that has too many.
func inBubble(body func()) {
	if patched == nil || runtime.GOMAXPROCS(0) != 1 {
		panic("goroutines can be simulated only in a program that package build compiled, and with GOMAXPROCS=1")
	}
	ended := false
	defer func() {
		if ended {
			_ = recover() // Once the body has ended, the bubble's only complaint is about those goroutines.
		}
	}()
	patched.bubble(func() {
		body()
		ended = true
	})
}

// effectiveSteps leaves out each pause and fault that never struck, and each step of which nothing is then left.
func (r *Run) effectiveSteps() (steps []scenarios.Step) {
	for _, taken := range r.taken {
		if !taken.paused {
			taken.Pause = scenarios.Pause{}
		}
		if !taken.faulted {
			taken.Fault = scenarios.Fault{}
		}
		if taken.acted || taken.Disturbed() || len(taken.Expect) > 0 {
			steps = append(steps, taken.Step)
		}
	}
	return steps
}

// Skipped starts the reply to a step that does nothing in this state. It is no failure, since
// a scenario that was found on one version of a program may go another way on the next.
const Skipped = "skipped"

// Apply takes a step. It moves the clock and resumes a process itself, and leaves any other action to act.
// That returns the step's reply, or nothing if the step is only there for its pause or fault.
// A step of a process ends its stall, and arms the step's own pause and fault.
func (r *Run) Apply(step scenarios.Step, act func() (reply string)) {
	if r.over {
		return
	}
	if r.mode.OnStep != nil {
		r.mode.OnStep(&step)
	}
	taken := &takenStep{Step: step}
	r.taken = append(r.taken, taken)
	r.scratch = r.syntax.AppendStep(r.scratch[:0], &step)
	r.digest.Write(r.scratch)
	at := len(r.outcome.Frames)
	if r.Tracing() {
		r.Note(step.Actor, strings.TrimPrefix(step.String(), step.Actor+" ")).Step = len(r.taken)
	}
	if p := r.Find(step.Actor); p != nil {
		taken.acted = p.Stalled()
		p.resume()
	}
	reply := r.act(taken, act)
	skipped := strings.HasPrefix(reply, Skipped)
	taken.acted = taken.acted || reply != "" && !skipped
	if at < len(r.outcome.Frames) && skipped {
		r.outcome.Frames[at].Reply = reply
	} else if at == len(r.outcome.Frames)-1 {
		r.Redraw()
	}
	if p := r.Find(step.Actor); p != nil {
		p.arm(taken)
	}
	if taken.acted && step.Actor != scenarios.Clock {
		r.Sleep(r.StepTime)
	}
	if len(step.Expect) > 0 && !r.over {
		r.Expectations++
		if !scenarios.Matches(step.Expect, reply) {
			r.Fail(engine.ExpectedReplies, "expected %q, but the reply is: %s", step.Expect, reply)
		}
	}
}

// OK is the reply to a step that has nothing more to say.
const OK = "ok"

func (r *Run) act(taken *takenStep, act func() string) string {
	switch action := taken.Action.(type) {
	case *scenarios.Resume:
		if !taken.acted {
			return Skipped + " since the process is not stalled"
		}
	case *scenarios.Jump:
		if action.Seconds < 0 {
			r.Fail(engine.ExpectedReplies, engine.DoesNotApply+"this clock drives timers, and cannot go back")
		}
		r.Sleep(time.Duration(action.Seconds) * time.Second)
	default:
		return act()
	}
	return OK
}

// Sleep lets the processes run for so long, or until a failure, and then until every goroutine waits.
func (r *Run) Sleep(d time.Duration) {
	const part = 5 * time.Second // After each, the engine's watchdog learns that the run has not hung.
	for ; d > 0 && !r.over; d -= part {
		time.Sleep(min(d, part))
		if r.mode.OnStep != nil {
			r.mode.OnStep(nil)
		}
	}
	synctest.Wait()
}

// Hash adds something that has happened to the run's digest, with the time.
func (r *Run) Hash(actor, what string, numbers ...uint64) {
	if r.over {
		return
	}
	r.scratch = binary.LittleEndian.AppendUint64(append(append(r.scratch[:0], actor...), what...), uint64(time.Now().UnixNano()))
	for _, n := range numbers {
		r.scratch = binary.AppendUvarint(r.scratch, n)
	}
	r.digest.Write(r.scratch)
}

// Over reports whether the run has failed or ended. Its processes may go on for a while, but nothing that they do counts.
func (r *Run) Over() bool { return r.over }

// Tracing reports whether Note has any effect.
func (r *Run) Tracing() bool { return r.mode.Trace && !r.over }

// Note adds a frame to the trace, with the present state. The frame is good until the next, and is nil if there is no trace.
func (r *Run) Note(actor, action string) *reports.Frame {
	if !r.Tracing() {
		return nil
	}
	r.outcome.Frames = append(r.outcome.Frames, reports.Frame{At: reports.Instant(time.Now().UnixMilli()), Actor: actor, Action: action})
	r.Redraw()
	return &r.outcome.Frames[len(r.outcome.Frames)-1]
}

// Frame returns the latest frame of the trace, or nil.
func (r *Run) Frame() *reports.Frame {
	if frames := r.outcome.Frames; len(frames) > 0 && r.Tracing() {
		return &frames[len(frames)-1]
	}
	return nil
}

// Redraw brings the state in the latest frame up to date.
func (r *Run) Redraw() {
	if frames := r.outcome.Frames; len(frames) > 0 && r.Draw != nil {
		r.Draw(&frames[len(frames)-1])
	}
}

// Abandon ends a run that cannot be judged. The caller must report that as a problem.
func (r *Run) Abandon() { r.over = true }

// Fail ends the run, unless it is over, and marks the latest frame.
func (r *Run) Fail(invariant, format string, args ...any) {
	if r.over {
		return
	}
	r.over, r.outcome.Failure = true, &engine.Failure{Invariant: invariant, Message: fmt.Sprintf(format, args...)}
	if len(r.taken) > 0 {
		r.outcome.Failure.Line = r.taken[len(r.taken)-1].Line
	}
	if frames := r.outcome.Frames; len(frames) > 0 {
		frames[len(frames)-1].Broken = r.outcome.Failure.Message
	}
}
