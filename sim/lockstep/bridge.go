package lockstep

import (
	"errors"
	"fmt"

	"bridgecheck/impl"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

// Bridge is the world.Subject of this project's own implementation: a Store, and a state that follows its rows.
type Bridge struct {
	*Store
	observer *observer
	fresh    protocol.State
	marks    []protocol.State
	depth    int // The marks in use. The others are memory to reuse.
}

// NewBridge opens a new store.
func NewBridge() (*Bridge, error) {
	s, err := NewStore()
	if err != nil {
		return nil, err
	}
	b := &Bridge{Store: s, observer: newObserver(s.conn.Conn)}
	if err := errors.Join(b.observer.follow(s.conn), b.Reread()); err != nil {
		s.Close()
		return nil, err
	}
	s.settled = b.observer.settle
	b.fresh.CopyFrom(b.State())
	return b, nil
}

func (*Bridge) Offer() protocol.Offer { return protocol.Offer{Abilities: protocol.HasEverything} }

func (b *Bridge) State() *protocol.State { return &b.observer.State }
func (b *Bridge) Reread() error          { return b.observer.rereadAll() }

func (b *Bridge) Reset() error {
	b.depth = 0
	b.State().CopyFrom(&b.fresh)
	return b.Store.Reset()
}

func (b *Bridge) Mark() error {
	if b.depth == len(b.marks) {
		b.marks = append(b.marks, protocol.State{})
	}
	b.marks[b.depth].CopyFrom(b.State())
	b.depth++
	return b.Store.Mark()
}

func (b *Bridge) Rewind() error {
	b.State().CopyFrom(&b.marks[b.depth-1])
	return b.Store.Rewind()
}

func (b *Bridge) Unmark() error {
	b.depth--
	return b.Store.Unmark()
}

// Call performs an operation of the API.
func Call(bridge *impl.Bridge, op protocol.Op) (protocol.Reply, error) {
	var reply protocol.Reply
	var err error
	switch op := op.(type) {
	case *protocol.Enqueue:
		err = bridge.Enqueue(*op)
	case *protocol.ReadJob:
		var view protocol.JobView
		view, err = bridge.Job(op.ID)
		reply = JobReply(view)
	case *protocol.Poll:
		reply.Polled, err = bridge.Poll(*op)
	case *protocol.Execute:
		reply.Receipt = new(protocol.Receipt)
		*reply.Receipt, err = bridge.Execute(op.Fence)
	case *protocol.Finish:
		err = bridge.Finish(*op)
	case *protocol.Beat:
		err = bridge.Beat(*op)
	case *protocol.ReadHealth:
		reply.Health = new(protocol.Health)
		*reply.Health, err = bridge.Health()
	case *protocol.ReadFabric:
		reply.Fabric = new(protocol.Fabric)
		*reply.Fabric, err = bridge.Fabric()
	case *protocol.SetWriter:
		err = bridge.SetWriter(*op)
	case *protocol.Qualify:
		err = bridge.Qualify(*op)
	case *protocol.RaiseTransport:
		err = bridge.RaiseTransport()
	case *protocol.Restore:
		err = bridge.Restore(*op)
	default:
		err = fmt.Errorf("%s is not a call of the API", op.Verb())
	}
	return Answer(reply, err)
}

// JobReply returns what a client has read of a job, as the model states it.
func JobReply(view protocol.JobView) protocol.Reply {
	reply := protocol.Reply{Job: &protocol.Job{Row: view.Row}, Receipt: view.Receipt, Cut: view.Cut}
	if view.Error != "" {
		reply.Job.Code = model.ParseFailure(view.Error).Code
	}
	return reply
}

// Answer turns a refusal into a reply.
func Answer(reply protocol.Reply, err error) (protocol.Reply, error) {
	if refusal, ok := errors.AsType[*protocol.Refusal](err); ok {
		return protocol.Reply{Polled: protocol.Polled{Outcome: refusal.Outcome}}, nil
	}
	if reply.Outcome == "" {
		reply.Outcome = protocol.OK
	}
	return reply, err
}
