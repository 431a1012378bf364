// Package lockstep is this project's own implementation as a subject: package impl, called
// directly, on a simulated SQLite whose every transaction passes the simulator's gate.
package lockstep

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"bridgecheck/impl"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/sqlite"
)

// Store is this project's own implementation, on a simulated SQLite in memory. All actors
// share one connection: they stop only between transactions.
//
// A run lies inside one outer transaction, and each transaction of an actor is
// a savepoint. So a new run costs a rollback, not a new schema and new statements.
type Store struct {
	machine  *sqlite.Machine
	conn     *sqlite.Conn
	replicas replicas
	starts   int        // Counts resets and rewinds, each of which starts every process anew.
	holder   world.Gate // That of the latest transaction.
	// settled is called after each transaction of an actor, and told whether any of its writes may have been undone.
	settled func(undone bool) error
}

// NewStore opens a new store.
func NewStore() (_ *Store, err error) {
	s := &Store{machine: sqlite.NewMachine(sqlite.NoFiles), settled: func(bool) error { return nil }}
	if s.conn, err = s.machine.Open(sqlite.Memory); err != nil {
		s.machine.Close()
		return nil, err
	}
	if err := errors.Join(store.Migrate(s.conn), s.conn.Exec("BEGIN")); err != nil {
		s.Close()
		return nil, err
	}
	s.machine.Now = func() time.Time { return s.holder.Now() }
	return s, nil
}

// Close frees the databases.
func (s *Store) Close() {
	_ = s.conn.Close() // Nothing of an in-memory database outlives it.
	s.replicas.close()
	s.machine.Close()
}

// ReadState reads every table afresh.
func (s *Store) ReadState() (*protocol.State, error) { return ReadState(s.conn.Conn) }

func (s *Store) Inspect(query sqlite.Query) (sqlite.Rows, error) {
	return s.conn.Inspect(query)
}

func (s *Store) Reset() error {
	s.starts++
	s.machine.Seed(1)
	return s.conn.Exec("ROLLBACK; BEGIN")
}

func (s *Store) Mark() error { return s.conn.Exec("SAVEPOINT mark") }

func (s *Store) Rewind() error {
	s.starts++
	return s.conn.Exec("ROLLBACK TO mark")
}

func (s *Store) Unmark() error { return s.conn.Exec("RELEASE mark") }

// plainGate is a gate that knows nothing of a local program's further faults and limits.
type plainGate struct{ world.Gate }

func (plainGate) Began() error              { return nil }
func (plainGate) Rollback() error           { return nil }
func (plainGate) ShowFailure(string, error) {}
func (plainGate) Broke(error)               {}
func (plainGate) Crashes() int              { return 0 }
func (plainGate) Limits() world.Limits      { return world.Limits{} }

func (s *Store) Connect(given world.Gate) func(protocol.Op) (protocol.Reply, error) {
	gate, local := given.(world.LocalGate)
	if !local {
		gate = plainGate{given}
	}
	conn := &gated{store: s, gate: gate}
	var bridge *impl.Bridge
	var born int
	return func(op protocol.Op) (reply protocol.Reply, err error) {
		// What a Bridge and its store remember lasts from call to call, so that it can go stale, but no longer than their process.
		if life := s.starts + gate.Crashes(); bridge == nil || life != born {
			bridge, born = impl.New(store.On(conn), gate.Now), life
		}
		limits := gate.Limits()
		bridge.SortBatch, bridge.FollowBatch = cmp.Or(limits.SortBatch, impl.DefaultSortBatch), int64(cmp.Or(limits.FollowBatch, impl.DefaultFollowBatch))
		// No fault is an excuse for this, since every other process would wait for the lock.
		defer func() {
			if conn.open {
				kept := fmt.Errorf("%s left its transaction open, and so keeps the write lock", op.Verb())
				gate.Broke(kept)
				err = errors.Join(err, kept, conn.rollback())
			}
		}()
		switch op := op.(type) {
		case *protocol.Insert, *protocol.Edit, *protocol.DeleteJob, *protocol.WriteBeat:
			reply.Outcome, err = conn.writePlain(op)
			return reply, err
		case *protocol.VerifyReplica:
			return Answer(protocol.Reply{}, s.verifyReplica(bridge, op))
		}
		return Call(bridge, op)
	}
}
