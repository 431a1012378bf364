package world

import (
	"errors"
	"slices"
	"time"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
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
	if p.followed != nil {
		p.followed.Faulted = p.followed.Faulted || p.faulted
	}
	changed := w.CheckStep(properties.Step{After: w.State(), Now: p.at, Op: p.op, Reply: reply, ChangedEarlier: p.changed}, p.followed)
	if broken := w.Own.AfterCommit(time.Unix(int64(p.at), 0)); broken != nil {
		w.Fail(broken.Name, "%s", broken.Message)
	}
	p.unjudged, p.changed = false, p.changed || changed
}

// mayFail reports whether an error is one way for the operation to say no.
func (p *Process) mayFail() bool {
	w := p.World
	return w.errorMayRefuse && p.followed.MayFail(properties.Step{Before: &w.judged, After: w.State(), Now: w.Time(), Op: p.op})
}

func (p *Process) compare(reply *protocol.Reply) {
	if w := p.World; !w.repliesOnly && w.Compare(w.State(), p.at, p.op, reply) {
		w.comparisons++
	}
}
