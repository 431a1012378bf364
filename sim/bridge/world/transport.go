package world

import (
	"context"
	"strings"
	"time"

	"bridgecheck/impl/client"
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
)

// This file makes a Session the network of the real client and executor.

// send makes a call, and keeps what the caller saw of it.
func (s *Session) send(op protocol.Op) (protocol.Reply, error) {
	if s.DeniedAfter > 0 && len(s.Calls) >= s.DeniedAfter {
		return protocol.Reply{}, client.ErrDenied
	}
	reply, err := s.process.Call(op)
	call := properties.Call{Op: op, At: s.process.Time()}
	if err == nil {
		call.Reply = &reply
	}
	if !s.process.Halted() {
		s.Calls = append(s.Calls, call)
	}
	if o := reply.Outcome; o == protocol.Refused || o == protocol.Invalid || o == protocol.Missing {
		err = &protocol.Refusal{Outcome: o, Reason: string(o)}
	}
	return reply, err
}

func value[T any](pointer *T) (v T) {
	if pointer != nil {
		v = *pointer
	}
	return v
}

func (s *Session) Poll(_ context.Context, op protocol.Poll) (protocol.Polled, error) {
	reply, err := s.send(&op)
	return reply.Polled, err
}

func (s *Session) Execute(_ context.Context, fence protocol.Fence) (protocol.Receipt, error) {
	reply, err := s.send(&protocol.Execute{Fence: fence})
	return value(reply.Receipt), err
}

func (s *Session) Finish(_ context.Context, op protocol.Finish) error {
	_, err := s.send(&op)
	return err
}

func (s *Session) Health(context.Context) (protocol.Health, error) {
	reply, err := s.send(&protocol.ReadHealth{})
	return value(reply.Health), err
}

// Submit is an insert and a read, as in the server. Losing the second is losing the body of a reply whose status has arrived.
func (s *Session) Submit(ctx context.Context, op protocol.Enqueue, wait time.Duration) (job protocol.JobView, err error) {
	if s.Kind == properties.Finishing && op.ID != s.savedCommit && strings.HasPrefix(op.Payload, `{"args":["commit"`) {
		s.Unsaved = op.ID
	}
	if _, err := s.send(&op); err != nil {
		return job, err
	}
	if read, err := s.Job(ctx, op.ID, wait); err == nil {
		job = read
	}
	return job, nil
}

func (s *Session) Job(_ context.Context, id string, wait time.Duration) (protocol.JobView, error) {
	s.process.await(id, wait)
	reply, err := s.send(&protocol.ReadJob{ID: id})
	return protocol.JobView{Row: value(reply.Job).Row, Receipt: reply.Receipt, Cut: reply.Cut}, err
}

func (s *Session) Beat(_ context.Context, op protocol.Beat) error {
	_, err := s.send(&op)
	return err
}

func (s *Session) Fabric(context.Context) (protocol.Fabric, error) {
	reply, err := s.send(&protocol.ReadFabric{})
	return value(reply.Fabric), err
}
