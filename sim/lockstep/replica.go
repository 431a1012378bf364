package lockstep

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"bridgecheck/impl"
	base "bridgecheck/impl/sqlite"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/sqlite"
)

// replicas makes the copies that the implementation is asked to verify.
type replicas struct {
	spare []*replica // There are several only if verifications overlap.
}

// replica is a store that each copy overwrites, page by page. Loading the copy
// as a new database would cost a parse of the schema, and of every statement.
type replica struct {
	conn  *base.Conn
	store *store.Conn
}

func (r *replicas) close() {
	for _, spare := range r.spare {
		_ = spare.conn.Close() // Nothing of an in-memory database outlives it.
	}
}

// take returns a replica that holds the image.
func (r *replicas) take(image []byte) (*replica, error) {
	if last := len(r.spare) - 1; last >= 0 {
		spare := r.spare[last]
		r.spare = r.spare[:last]
		return spare, spare.copyFrom(image)
	}
	// Unlike ":memory:", this keeps its pages apart from its cache, which copyFrom must empty.
	conn, err := base.Open("file:replica?vfs=memdb")
	if err != nil {
		return nil, err
	}
	fresh := &replica{conn, store.On(conn)}
	err = conn.Exec(fmt.Sprintf("PRAGMA page_size = %d; PRAGMA temp_store = MEMORY", pageBytes(image)))
	return fresh, errors.Join(err, fresh.copyFrom(image), conn.Exec("PRAGMA writable_schema = RESET")) // That loads the schema.
}

func (r *replica) copyFrom(image []byte) error {
	err := r.conn.Exec("BEGIN")
	var number int64
	put := func(page sqlite.Value) {
		number++
		err = errors.Join(err, r.conn.Exec("INSERT INTO sqlite_dbpage (pgno, data) VALUES (?, ?)", number, page))
	}
	for page := range slices.Chunk(image, pageBytes(image)) {
		put(page)
	}
	put(nil) // The file ends here.
	// SQLite would keep what it had worked out from the pages that were there before.
	return errors.Join(err, r.conn.Exec("COMMIT; PRAGMA shrink_memory"))
}

// pageBytes reads the header of a SQLite file.
func pageBytes(image []byte) int { return int(binary.BigEndian.Uint16(image[16:])) }

// damages change the identity, the oldest event or some Brain row. With no history, the last two change the head.
var damages = map[protocol.Damage]string{
	protocol.Foreign:      "UPDATE bridge_identity SET id = 'another store'",
	protocol.DamagedEvent: "UPDATE brain_events SET at = at + 1 WHERE generation = 1; " + damageEmptyHead,
	protocol.DamagedRow:   "UPDATE brain_tasks SET value = ~value WHERE seq = 1; UPDATE brain_agents SET role = role || '!'; " + damageEmptyHead,
}

const damageEmptyHead = "UPDATE brain_head SET done = 1 WHERE generation = 0"

// verifyReplica copies the store as it is now, and hands the copy to the implementation.
func (s *Store) verifyReplica(bridge *impl.Bridge, op *protocol.VerifyReplica) error {
	image, err := s.conn.Image()
	if err != nil {
		return err
	}
	replica, err := s.replicas.take(image)
	if err != nil {
		return err
	}
	defer func() { s.replicas.spare = append(s.replicas.spare, replica) }()
	if err := replica.conn.Exec(damages[op.Damage]); err != nil {
		return err
	}
	if op.Damage == protocol.Forked {
		if err := replica.fork(); err != nil {
			return fmt.Errorf("cannot fork the replica: %s", err.Error()) // Not wrapped: this is no refusal of the replica.
		}
	}
	return bridge.VerifyReplica(op.Name, replica.store)
}

// fork serves the copy as a store of its own, for one command.
func (r *replica) fork() error {
	const name = "the fork"
	bridge := impl.New(r.store, func() time.Time { return time.Unix(int64(scenarios.Start), 0) })
	err := errors.Join(bridge.Restore(protocol.Restore{}), bridge.Enqueue(protocol.Enqueue{ID: name, Op: protocol.OpBrain,
		Payload: `{"args":["ensure-task","` + name + `","--workstream","w","--success","x","--value","1"],"timeout":60}`}))
	control, controlErr := bridge.Control()
	polled, pollErr := bridge.Poll(protocol.Poll{Worker: name, Writer: control.Writer})
	_, executeErr := bridge.Execute(polled.Lease.Fence)
	return errors.Join(err, controlErr, pollErr, executeErr)
}
