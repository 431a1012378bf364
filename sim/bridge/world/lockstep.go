package world

import (
	"errors"
	"slices"
	"time"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/sim/bridge/layout"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/engine/actors"
)

// operation is the one that a process has under way.
type operation struct {
	op         protocol.Op
	at         protocol.Time // Of its latest transaction.
	unjudged   bool          // Whether the invariants have yet to see that transaction.
	changed    bool          // Whether an earlier one changed the state.
	faulted    bool          // Whether it has an excuse to fail.
	clockReads int
	reply      protocol.Reply
	followed   *properties.Operation // Nil if every invariant is strict, and so judges each transaction by itself.
}

// Do runs one operation on the subject, and then on the model. It passes no network.
func (p *Process) Do(op protocol.Op) (protocol.Reply, error) {
	w := p.World
	p.operation = operation{op: op, at: w.Time()}
	if !w.Strict {
		finish, finishes := op.(*protocol.Finish)
		p.followed = w.Checker.Begin(w.State(), w.Time())
		p.followed.PresentsGrantedLease = finishes && slices.Contains(w.leases, finish.Fence)
	}
	reply := &p.reply // A local one would move to the heap.
	var err error
	*reply, err = p.connect(op)
	if errors.Is(err, engine.ErrDoesNotApply) {
		w.DoesNotApply("%v", err)
	}
	if w.Failure != nil {
		return *reply, actors.ErrCrashed
	}
	w.operations++
	p.note(op, reply, err)
	if err != nil {
		p.judge(nil)
		if !p.faulted && !p.Dead() && !p.mayFail() {
			w.Fail(engine.NoCrash, "%s failed, with no fault injected: %v", op.Verb(), err)
		}
		p.compare(nil)
		return protocol.Reply{}, err
	}
	if reply.Outcome == protocol.Granted {
		w.leases = append(w.leases, reply.Lease.Fence)
	}
	p.unjudged = true
	p.judge(reply)
	p.compare(reply)
	return *reply, nil
}

// judge shows the latest transaction to the invariants. That waits until the
// process's next move, so that the last one is judged together with the reply.
func (p *Process) judge(reply *protocol.Reply) {
	w := p.World
	if !p.unjudged || w.repliesOnly {
		return
	}
	w.noteTime(p.at)
	step := properties.Step{Before: &w.judged, After: w.State(), Now: p.at, Op: p.op, Reply: reply, ChangedEarlier: p.changed}
	if p.followed == nil {
		w.report(w.Checker.Check(step))
	} else {
		p.followed.Faulted = p.followed.Faulted || p.faulted
		w.report(p.followed.Check(step))
	}
	if broken := w.Own.AfterCommit(time.Unix(int64(p.at), 0)); broken != nil {
		w.Fail(broken.Name, "%s", broken.Message)
	}
	p.unjudged = false
	if w.Checker.StateChanged() {
		p.changed = true
		w.judged.CopyFrom(w.State())
	}
}

// mayFail reports whether an error is one way for the operation to say no.
func (p *Process) mayFail() bool {
	w := p.World
	return w.errorMayRefuse && p.followed.MayFail(properties.Step{Before: &w.judged, After: w.State(), Now: w.Time(), Op: p.op})
}

// compare steps the model. An operation with no reply must have done all or nothing.
func (p *Process) compare(reply *protocol.Reply) {
	w := p.World
	if !w.compares || w.repliesOnly || reply == nil && SameState(&w.expected, w.State()) {
		return
	}
	w.comparisons++
	expected := w.model.Step(&w.expected, p.at, p.op)
	if !w.Offer.Has(protocol.HasAuthority) {
		w.expected.Workers = w.expected.Workers[:0] // Only health shows them.
	}
	if reply != nil && !SameReply(&expected, reply) {
		if frame := w.Frame(); frame != nil {
			frame.Model = string(words(nil).reply(&expected, w.Time()))
		}
		w.Fail(properties.Agreement, "the reply to %s differs: %s", p.op.Verb(), explain(PlainReply(expected), PlainReply(*reply)))
	}
	w.compareRows(p.op)
}

// compareRows fails the run unless the rows are the model's, after an operation or, if that is nil, at the end.
func (w *World) compareRows(after protocol.Op) {
	if SameState(&w.expected, w.State()) {
		adoptRows(&w.expected, w.State())
		return
	}
	if frame := w.Frame(); frame != nil {
		frame.Differences = layout.Differences(w.State(), &w.expected)
	}
	when := "at the end"
	if after != nil {
		when = "after " + after.Verb()
	}
	w.Fail(properties.Agreement, "%s the rows differ: %s", when, explain(PlainState(&w.expected), PlainState(w.State())))
}
