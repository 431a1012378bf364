package seam

import (
	"context"
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"bridgecheck/impl"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
)

// replicas makes the copies that the implementation is asked to verify.
type replicas struct {
	foreign *database
	spare   []*replica // There are several only if verifications overlap.
}

// replica is a store that each copy overwrites, page by page. Loading the copy
// as a new database would cost a parse of the schema, and of every statement.
type replica struct {
	*database
	store *store.Conn
}

func (r *replicas) close() {
	if r.foreign != nil {
		r.foreign.close()
	}
	for _, spare := range r.spare {
		_ = spare.store.Close() // It only read.
		spare.close()
	}
}

func (r *replicas) take() (*replica, error) {
	if last := len(r.spare) - 1; last >= 0 {
		spare := r.spare[last]
		r.spare = r.spare[:last]
		return spare, nil
	}
	// Unlike ":memory:", this keeps its pages apart from its cache, which copyFrom must empty.
	db, err := openStore("file:replica?vfs=memdb")
	if err != nil {
		return nil, err
	}
	return &replica{db, store.On(db.conn)}, nil
}

func (r *replica) copyFrom(source *database) error {
	image, err := source.conn.Serialize()
	if err != nil {
		return err
	}
	write, err := r.prepare("INSERT INTO sqlite_dbpage (pgno, data) VALUES (?, ?)")
	if err != nil {
		return err
	}
	err = r.exec("BEGIN")
	var number int64
	put := func(page driver.Value) {
		number++
		_, failed := write.ExecContext(context.Background(), []driver.NamedValue{{Ordinal: 1, Value: number}, {Ordinal: 2, Value: page}})
		err = errors.Join(err, failed)
	}
	for page := range slices.Chunk(image, int(binary.BigEndian.Uint16(image[pageSizeOffset:]))) {
		put(page)
	}
	put(nil) // The file ends here.
	// SQLite would keep what it had worked out from the pages that were there before.
	return errors.Join(err, r.exec("COMMIT", "PRAGMA shrink_memory"))
}

const pageSizeOffset = 16 // In the header of a SQLite file.

// damages change the oldest event or some Brain row. With no history, both change the head.
var damages = map[protocol.Damage][]string{
	protocol.DamagedEvent: {"UPDATE brain_events SET at = at + 1 WHERE generation = 1", damageEmptyHead},
	protocol.DamagedRow:   {"UPDATE brain_tasks SET value = ~value WHERE seq = 1", "UPDATE brain_agents SET role = role || '!'", damageEmptyHead},
}

const damageEmptyHead = "UPDATE brain_head SET done = 1 WHERE generation = 0"

// verifyReplica copies the store as it is now, and hands the copy to the implementation.
func (b *Bridge) verifyReplica(bridge *impl.Bridge, op *protocol.VerifyReplica) (err error) {
	source := b.db
	if op.Damage == protocol.Foreign {
		if b.replicas.foreign == nil {
			if b.replicas.foreign, err = openStore(inMemory); err != nil {
				return err
			}
		}
		source = b.replicas.foreign
	}
	replica, err := b.replicas.take()
	if err != nil {
		return err
	}
	defer func() { b.replicas.spare = append(b.replicas.spare, replica) }()
	if err := replica.copyFrom(source); err != nil {
		return err
	}
	if err := replica.exec(damages[op.Damage]...); err != nil {
		return err
	}
	if op.Damage == protocol.Forked {
		if err := replica.fork(b.State().Writer); err != nil {
			return fmt.Errorf("cannot fork the replica: %s", err.Error()) // Not wrapped: this is no refusal of the replica.
		}
	}
	return bridge.VerifyReplica(op.Name, replica.store)
}

// fork serves the copy as a store of its own, for one command.
func (r *replica) fork(writer protocol.Writer) error {
	const name = "the fork"
	bridge := impl.New(r.store, func() time.Time { return time.Unix(int64(scenarios.Start), 0) })
	err := errors.Join(bridge.Restore(protocol.Restore{}), bridge.Enqueue(protocol.Enqueue{ID: name, Op: protocol.OpBrain,
		Payload: `{"args":["ensure-task","` + name + `","--workstream","w","--success","x","--value","1"],"timeout":60}`}))
	polled, pollErr := bridge.Poll(protocol.Poll{Worker: name, Writer: writer})
	_, executeErr := bridge.Execute(polled.Lease.Fence)
	return errors.Join(err, pollErr, executeErr)
}
