// Package model states the rules of docs/protocol.md as a pure state machine:
// no I/O, no clock and no goroutine. It prefers the obvious to the fast.
package model

import (
	"fmt"

	"bridgecheck/model/protocol"
)

// Waiver is a set of rules that are turned off, to show what each is for.
type Waiver uint8

// The rules that can be turned off.
const (
	NoBarrier         Waiver = 1 << iota // S3
	NoPair                               // S4
	NoLeasedBarrier                      // The "or LEASED" of S3
	NoLeasedPair                         // The "or LEASED" of S4
	NoSingleFlight                       // L2
	NoResultFence                        // L4
	NoGenerationGuard                    // B3
)

// Model steps states. The zero value follows every rule. It holds no part of
// a state, only memory to reuse, so each goroutine needs its own.
type Model struct {
	Without Waiver

	requests      map[string]*request
	line          []Place
	registrations []Place
	barrier       *protocol.Job
}

func (m *Model) hasWaiver(waiver Waiver) bool { return m.Without&waiver != 0 }

// Step applies op to s at the time now, and returns the reply.
func (m *Model) Step(s *protocol.State, now protocol.Time, op protocol.Op) protocol.Reply {
	var reply protocol.Reply
	reply.Outcome = protocol.OK
	switch op := op.(type) {
	case *protocol.Enqueue:
		reply.Outcome = enqueue(s, now, op)
	case *protocol.Insert:
		reply.Outcome = insert(s, op)
	case *protocol.Edit:
		reply.Outcome = edit(s, op)
	case *protocol.DeleteJob:
		reply.Outcome = deleteJob(s, op)
	case *protocol.ReadJob:
		return readJob(s, op)
	case *protocol.Poll:
		reply.Polled = m.poll(s, now, op)
	case *protocol.Execute:
		reply.Outcome, reply.Receipt = m.execute(s, now, op.Fence)
	case *protocol.Finish:
		reply.Outcome = m.finish(s, now, op)
	case *protocol.Beat:
		reply.Outcome = beat(s, now, op)
	case *protocol.WriteBeat:
		reply.Outcome = writeBeat(s, now, op)
	case *protocol.ReadFabric:
		reply.Fabric = Fabric(s, now)
	case *protocol.ReadHealth:
		reply.Health = Health(s, now)
	case *protocol.SetWriter:
		reply.Outcome = setWriter(s, now, op)
	case *protocol.Qualify:
		reply.Outcome = qualify(s, op)
	case *protocol.RaiseTransport:
		s.Transport++
		voidLeases(s, now)
	case *protocol.VerifyReplica:
		reply.Outcome = verifyReplica(s, op)
	case *protocol.Restore:
		restore(s, now, op)
	default:
		panic(fmt.Sprintf("the model has no rule for %T", op))
	}
	return reply
}

// active is T2.
func active(now, expiresAt protocol.Time) bool { return now < expiresAt }
