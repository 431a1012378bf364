package world

import (
	"fmt"
	"runtime/debug"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
)

// operation is the one that an actor has under way.
type operation struct {
	op         protocol.Op
	at         protocol.Time // Of its latest transaction.
	unjudged   bool          // Whether the invariants have yet to see that transaction.
	changed    bool          // Whether an earlier one changed the state.
	faulted    bool          // Whether it has an excuse to fail.
	clockReads int
	reply      protocol.Reply
}

// perform runs one operation on the system, and then on the model.
func (a *actor) perform(op protocol.Op) (protocol.Reply, error) {
	w := a.w
	a.operation = operation{op: op, at: w.now}
	if w.remote() {
		a.beginCourse()
	}
	reply := &a.reply // A local one would move to the heap.
	var err error
	*reply, err = a.connect(op)
	if w.Failure != nil {
		return *reply, errCrashed
	}
	w.Tally.Operations++
	w.Checker.Exercised[w.noCrash]++
	w.noteCall(a, op, reply, err)
	if err != nil {
		if !a.faulted && !a.dead && !a.mayFail() {
			w.fail(properties.NoCrash, "%s failed, with no fault injected: %v", op.Verb(), err)
		}
		a.judge(nil)
		a.compare(nil)
		return protocol.Reply{}, err
	}
	if reply.Outcome == protocol.Granted {
		w.leases = append(w.leases, reply.Lease.Fence)
	}
	a.unjudged = true
	a.judge(reply)
	a.compare(reply)
	return *reply, nil
}

// judge shows the latest transaction to the invariants. That waits until the
// actor's next move, so that the last one is judged together with the reply.
func (a *actor) judge(reply *protocol.Reply) {
	if !a.unjudged || a.w.twin {
		return
	}
	w, state := a.w, a.w.State()
	step := properties.Step{Before: &w.judged, After: state, Now: a.at, Op: a.op, Reply: reply, Changed: a.changed}
	if w.Scope == properties.Given {
		w.report(a.checkGiven(step)...)
	} else {
		w.report(w.Checker.Check(step)...)
	}
	a.unjudged = false
	if w.Checker.StateChanged() {
		a.changed = true
		w.judged.CopyFrom(state)
	}
}

// compare steps the model. An operation with no reply must have done all or nothing.
func (a *actor) compare(reply *protocol.Reply) {
	w := a.w
	if !w.compare || w.twin || reply == nil && SameState(&w.expected, w.State()) {
		return
	}
	w.Checker.Exercised[w.agreement]++
	expected := w.model.Step(&w.expected, a.at, a.op)
	if w.remote() {
		w.expected.Workers = w.expected.Workers[:0] // No public column holds them.
	}
	if reply != nil && !SameReply(&expected, reply) {
		w.noteModel(&expected)
		w.fail(properties.Agreement, "the reply to %s differs: %s", a.op.Verb(), explain(PlainReply(expected), PlainReply(*reply)))
	} else if !SameState(&w.expected, w.State()) {
		w.rowsDiffer("after " + a.op.Verb())
	}
}

func (w *World) rowsDiffer(when string) {
	w.fail(properties.Agreement, "%s the rows differ: %s", when, explain(PlainState(&w.expected), PlainState(w.State())))
}

func (a *actor) hang(what string) {
	if a.w.Failure != nil {
		// It was told to stop, and has not.
		panic(errCrashed)
	}
	a.w.fail(properties.NoCrash, "%s hangs: it makes %s without end", a.task.Verb, what)
}

// survive turns a panic of the code under test into a failure.
func (a *actor) survive() {
	cause := recover()
	if cause == nil {
		return
	}
	_, stack, _ := strings.Cut(string(debug.Stack()), "\npanic(")
	a.outcome = outcome{err: errCrashed}
	a.w.fail(properties.NoCrash, "%s panicked: %v%s", a.task.Verb, cause, Culprit(stack))
}

// Culprit returns the innermost place in a stack trace that is the implementation's.
func Culprit(stack string) string {
	for line := range strings.Lines(stack) {
		if _, file, found := strings.Cut(line, "/impl/"); found && line[0] == '\t' {
			return fmt.Sprintf(" (at impl/%s)", strings.Fields(file)[0])
		}
	}
	return ""
}
