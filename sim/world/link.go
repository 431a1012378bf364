package world

import (
	"context"
	"time"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
)

// link is the network as the real client and executor see it. It keeps what they sent and saw.
type link struct {
	*actor
	properties.Session
	restores int // As the session began.
}

func (a *actor) newLink(session properties.Session) *link { return &link{a, session, a.w.restores} }

func (l *link) send(op protocol.Op) (protocol.Reply, error) {
	reply, err := l.call(op)
	call := properties.Call{Op: op, At: l.w.now}
	if err == nil {
		call.Reply = &reply
	}
	if !l.halted() {
		l.Calls = append(l.Calls, call)
	}
	if o := reply.Outcome; o == protocol.Refused || o == protocol.Invalid || o == protocol.Missing {
		err = &protocol.Refusal{Outcome: o, Reason: string(o)}
	}
	return reply, err
}

func (l *link) close(err error) {
	if l.w.Failure != nil {
		return
	}
	l.Succeeded, l.Cut = err == nil, l.dead || l.waits > patience
	l.Restored = l.restores != l.w.restores
	l.w.report(l.w.Checker.CheckSession(&l.Session, l.w.State())...)
}

func value[T any](pointer *T) (v T) {
	if pointer != nil {
		v = *pointer
	}
	return v
}

func (l *link) Poll(_ context.Context, op protocol.Poll) (protocol.Polled, error) {
	reply, err := l.send(&op)
	return reply.Polled, err
}

func (l *link) Execute(_ context.Context, fence protocol.Fence) (protocol.Receipt, error) {
	reply, err := l.send(&protocol.Execute{Fence: fence})
	return value(reply.Receipt), err
}

func (l *link) Finish(_ context.Context, op protocol.Finish) error {
	_, err := l.send(&op)
	return err
}

func (l *link) Health(context.Context) (protocol.Health, error) {
	reply, err := l.send(&protocol.ReadHealth{})
	return value(reply.Health), err
}

func (l *link) Enqueue(_ context.Context, op protocol.Enqueue) error {
	_, err := l.send(&op)
	return err
}

func (l *link) Job(_ context.Context, id string, wait time.Duration) (protocol.JobView, error) {
	l.await(id, wait)
	reply, err := l.send(&protocol.ReadJob{ID: id})
	return protocol.JobView{Row: value(reply.Job).Row, Receipt: reply.Receipt, Cut: reply.Cut}, err
}

func (l *link) Beat(_ context.Context, op protocol.Beat) error {
	_, err := l.send(&op)
	return err
}

func (l *link) Fabric(context.Context) (protocol.Fabric, error) {
	reply, err := l.send(&protocol.ReadFabric{})
	return value(reply.Fabric), err
}
