package world

import (
	"errors"
	"iter"
	"slices"
	"time"

	"bridgecheck/impl/client"
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/scenarios"
)

var (
	errCrashed  = errors.New("crashed")
	errLost     = errors.New("lost")
	errInjected = errors.New("disk I/O error (injected)")
)

// A step that passes either bound is taken to hang.
const (
	maxStatements = 100_000
	maxCalls      = 5000
)

// actor is a process: a coroutine with a connection of its own. It is the Gate
// of that connection, which is where pauses and faults strike.
type actor struct {
	w       *World
	connect func(protocol.Op) (protocol.Reply, error)
	next    func() (struct{}, bool)
	stop    func()
	yield   func(struct{}) bool
	crashes int // Over all runs.
	role
}

// role is what an actor is within one run.
type role struct {
	name   string
	paused bool
	dead   bool // Until its next step.
	late   protocol.Op
	client *client.Client
	agent  *client.Agent
	ids    int

	task    scenarios.Step // The step that it is carrying out, perhaps over several resumes.
	outcome outcome
	waits   int
	turn
	operation
	course properties.Course
}

// turn is the budget of the current step, and what has been spent of it.
type turn struct {
	pause                                             scenarios.Pause
	fault                                             scenarios.Fault
	stopped, struck                                   bool // Whether the pause and the fault took effect.
	noted                                             bool // Whether the trace's last line of detail is a call.
	transactions, statements, commits, calls, replies int
}

func newActor(w *World) *actor {
	a := &actor{w: w}
	a.connect = w.system.Connect(a)
	a.next, a.stop = iter.Pull(func(yield func(struct{}) bool) {
		for a.yield = yield; ; {
			a.act()
			if !yield(struct{}{}) {
				return
			}
		}
	})
	return a
}

// take runs the actor until its task ends or it pauses, and trims the step to
// what took effect. It reports whether the step did nothing at all.
func (a *actor) take(step *scenarios.Step) (idle bool) {
	w := a.w
	switch resumes := step.Verb == scenarios.Resume; {
	case resumes && !a.paused, step.Verb == scenarios.Deliver && a.late == nil:
		// A failure's file must still replay once the fix has removed the place where it paused.
		w.Reply = "nothing to " + string(step.Verb)
		return true
	case !resumes && a.paused:
		w.misfit("%s is paused, and must resume first", a.name)
		return false
	case w.remote() && !slices.Contains(remoteVerbs, step.Verb):
		w.misfit("a target has no %s, only %v", step.Verb, remoteVerbs)
		return false
	case !resumes:
		if a.dead {
			a.crashes++
		}
		a.task, a.dead, a.waits = step.Expanded(), false, 0
	}
	a.turn = turn{pause: step.Pause, fault: step.Fault}
	a.next()
	if w.Tracing || len(step.Expect) > 0 {
		w.Reply = a.describe()
	}
	if len(step.Expect) > 0 && (step.Pause.Set && !a.stopped || step.Fault.Kind != "" && !a.struck) {
		// The reply might match by chance, and the step would pass without its trouble.
		w.misfit("it did not reach its pause or fault, and the reply is: %s", w.Reply)
	}
	if !a.stopped {
		step.Pause = scenarios.Pause{}
	}
	if !a.struck {
		step.Fault = scenarios.Fault{}
	}
	w.noteTurn(a)
	return false
}

func (a *actor) park() {
	a.paused = true
	if !a.yield(struct{}{}) {
		a.dead = true
	}
	a.paused = false
}

// strikes reports whether the step's fault is of this kind, and due at count.
func (a *actor) strikes(kind scenarios.FaultKind, count int) bool {
	if a.fault.At != count || a.fault.Kind != kind {
		return false
	}
	a.struck = true
	a.w.Tally.strike(trouble(kind))
	return true
}

// halted reports whether nothing more may reach the database.
func (a *actor) halted() bool { return a.dead || a.w.Failure != nil }

func (a *actor) Crashes() int { return a.crashes }

func (a *actor) Begin() error {
	a.judge(nil)
	restores := a.w.restores
	for a.pause.Set && a.pause.After == a.transactions && !a.halted() {
		a.stopped = true
		a.w.Tally.strike(pausing)
		a.park()
	}
	if a.halted() {
		return a.Statement("BEGIN") // It fails, and counts towards a hang.
	}
	if restores != a.w.restores {
		a.faulted = true
		return errLost
	}
	a.transactions++
	a.at, a.unjudged, a.clockReads = a.w.now, true, 0
	return nil
}

func (a *actor) Statement(string) error {
	a.statements++
	if a.statements > maxStatements {
		a.hang("statements")
	}
	switch {
	case a.halted():
		return errCrashed
	case a.strikes(scenarios.FailStatement, a.statements):
		a.faulted = true
		return errInjected
	}
	return nil
}

func (a *actor) Commit() error {
	a.commits++
	if a.strikes(scenarios.CrashBefore, a.commits) {
		a.dead = true
		return errCrashed
	}
	return nil
}

func (a *actor) Committed() error {
	a.dead = a.dead || a.strikes(scenarios.CrashAfter, a.commits)
	if a.strikes(scenarios.CommitError, a.commits) {
		a.faulted = true
		if a.w.remote() {
			a.unanswered()
		}
		return errInjected
	}
	return nil
}

// Now ticks between readings, so that an operation that reads it twice shows (T3).
func (a *actor) Now() time.Time {
	a.clockReads++
	return a.w.clock().Add(time.Duration(a.clockReads-1) * time.Second)
}

// clock is past the half second, so that rounding differs from cutting off (T1).
func (w *World) clock() time.Time { return time.Unix(int64(w.now), 600_000_000).In(w.zone) }

// call sends a request over the simulated network.
func (a *actor) call(op protocol.Op) (reply protocol.Reply, err error) {
	a.calls++
	if a.calls > maxCalls {
		a.hang("calls")
	}
	switch {
	case a.halted():
		return reply, errCrashed
	case a.strikes(scenarios.LateRequest, a.calls):
		a.late = op
		fallthrough
	case a.strikes(scenarios.LoseRequest, a.calls):
		a.w.noteCall(a, op, &reply, errLost)
		return reply, errLost
	case a.strikes(scenarios.Repeat, a.calls):
		_, _ = a.perform(op) // The caller never sees the first reply.
	}
	reply, err = a.perform(op)
	a.replies++
	if a.strikes(scenarios.LoseReply, a.replies) {
		return protocol.Reply{}, errLost
	}
	if !a.halted() && a.strikes(scenarios.LateReply, a.replies) {
		a.park()
	}
	if a.dead {
		return protocol.Reply{}, errCrashed
	}
	return reply, err
}
