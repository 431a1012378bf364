package seam

import (
	"errors"
	"fmt"

	"bridgecheck/impl"
	"bridgecheck/impl/store"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

// Bridge is the System of this project's own implementation.
type Bridge struct {
	db       *database
	observer *observer
	fresh    protocol.State
	marks    []protocol.State
	depth    int // The marks in use. The others are memory to reuse.
	starts   int // Counts resets and rewinds, each of which starts every process anew.
	replicas replicas
}

// NewBridge opens a new store.
func NewBridge() (*Bridge, error) { return newBridge(true) }

// NewDriverBridge is NewBridge without its short cut: every statement passes through the driver, as in production.
func NewDriverBridge() (*Bridge, error) { return newBridge(false) }

func newBridge(direct bool) (*Bridge, error) {
	db, err := openStore(inMemory)
	if err != nil {
		return nil, err
	}
	db.direct = direct
	b := &Bridge{db: db}
	if b.observer, err = observe(db); err != nil {
		return nil, err
	}
	b.fresh.CopyFrom(b.State())
	db.conn.RegisterPreUpdateHook(b.observer.write)
	return b, db.exec("BEGIN")
}

// Close frees the databases.
func (b *Bridge) Close() {
	b.db.close()
	b.replicas.close()
}

func (b *Bridge) State() *protocol.State { return &b.observer.State }
func (b *Bridge) Reread() error          { return b.observer.rereadAll() }

func (b *Bridge) Reset() error {
	b.depth = 0
	b.starts++
	b.State().CopyFrom(&b.fresh)
	return b.db.exec("ROLLBACK", "BEGIN")
}

func (b *Bridge) Mark() error {
	if b.depth == len(b.marks) {
		b.marks = append(b.marks, protocol.State{})
	}
	b.marks[b.depth].CopyFrom(b.State())
	b.depth++
	return b.db.exec("SAVEPOINT mark")
}

func (b *Bridge) Rewind() error {
	b.starts++
	b.State().CopyFrom(&b.marks[b.depth-1])
	return b.db.exec("ROLLBACK TO mark")
}

func (b *Bridge) Unmark() error {
	b.depth--
	return b.db.exec("RELEASE mark")
}

func (b *Bridge) Connect(gate Gate) func(protocol.Op) (protocol.Reply, error) {
	conn := &gated{db: b.db, observer: b.observer, gate: gate}
	db, plain := store.On(conn), newPlainSQL(conn)
	process, _ := gate.(mortal)
	var bridge *impl.Bridge
	var born int
	return func(op protocol.Op) (reply protocol.Reply, err error) {
		// What a Bridge remembers lasts from call to call, so that it can go stale, but no longer than its process.
		life := b.starts
		if process != nil {
			life += process.Crashes()
		}
		if bridge == nil || life != born {
			bridge, born = impl.New(db, gate.Now), life
			bridge.SortBatch = 8 // A short run can then make a poll take several transactions.
		}
		// A connection that closes gives up its transaction, and so does one whose owner panics.
		defer func() {
			if conn.open {
				err = errors.Join(err, errors.New("the operation left its transaction open"), conn.rollback())
			}
		}()
		switch op := op.(type) {
		case *protocol.Insert, *protocol.Edit, *protocol.DeleteJob, *protocol.WriteBeat:
			reply.Outcome, err = plain.do(op)
			return reply, err
		case *protocol.VerifyReplica:
			return Answer(protocol.Reply{}, b.verifyReplica(bridge, op))
		}
		return Call(bridge, op)
	}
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
		reply.Job, reply.Receipt, reply.Cut = &protocol.Job{Row: view.Row}, view.Receipt, view.Cut
		if view.Error != "" {
			reply.Job.Code = model.ParseFailure(view.Error).Code
		}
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

// Blind stops following the writes, so that State goes stale. It is for timing the implementation alone.
func (b *Bridge) Blind() { b.db.conn.RegisterPreUpdateHook(nil) }
