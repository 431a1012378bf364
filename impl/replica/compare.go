package replica

import (
	"bytes"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"

	"bridgecheck/impl/authority"
	"bridgecheck/impl/brain"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// The chain vouches only for the Brain. But most of the queue never changes once
// it is written (Q3, Q4, L5), so a copy of any age must agree with the store on it.
// What may still change in an unfinished job does not matter, since a restore fails that job (A5).
var fixedParts = []struct {
	what      string
	rows      string // The first column is the key.
	inCopy    string // Selects the rows to compare.
	inStore   string // Selects one by its key.
	droppable bool   // Whether the store may have lost such a row: an operator's own index, say.
}{
	{"unfinished job", `SELECT id, seq, op, payload_json, created_at FROM brain_bridge_jobs`,
		`state IN ('READY', 'LEASED')`, `id = ?`, false},
	{"finished job", `SELECT id, *, EXISTS (SELECT 1 FROM bridge_receipts WHERE job_id = id) FROM brain_bridge_jobs`,
		`state IS NULL OR state NOT IN ('READY', 'LEASED')`, `id = ?`, false},
	{"qualified command", `SELECT command, evidence FROM bridge_qualified`, `true`, `command = ?`, false},
	{"receipt of job", `SELECT * FROM bridge_receipts`, `true`, `job_id = ?`, false},
	{"definition of", `SELECT name, type, tbl_name, sql FROM sqlite_schema`,
		`tbl_name LIKE 'bridge%' OR tbl_name LIKE 'brain%' OR tbl_name LIKE 'agent_fabric%'`, `name = ? COLLATE NOCASE`, true},
}

// compared is a copy that reads as damaged if it contradicts the store.
type compared struct {
	store.DB
	canonical store.DB
}

func (c compared) Read(do func(*store.Tx) error) error {
	return c.DB.Read(func(copied *store.Tx) error {
		if err := do(copied); err != nil {
			return err
		}
		return c.canonical.Read(func(canonical *store.Tx) error { return compare(copied, canonical) })
	})
}

func compare(copied, canonical *store.Tx) error {
	if authority.Identity(copied) != authority.Identity(canonical) || !brain.Contains(canonical, brain.End(copied)) {
		return nil // VerifyReplica refuses both, with a better reason.
	}
	if !precedes(authority.Control(copied), authority.Control(canonical)) {
		return errors.New("its authority or its counters are none that the store has had")
	}
	for _, part := range fixedParts {
		one := part.rows + " WHERE " + part.inStore
		for row := range copied.Rows(part.rows + " WHERE " + part.inCopy) {
			original := canonical.Row(one, row[0])
			if !slices.EqualFunc(row, original, same) && (original != nil || !part.droppable) {
				return fmt.Errorf("its %s %.80q is not the store's", part.what, row.Text(0))
			}
		}
	}
	for row := range canonical.Rows(`SELECT name, type FROM sqlite_schema WHERE name GLOB 'bridge_*'`) { // An operator's own may be newer than the copy.
		if copied.Row(`SELECT 1 FROM sqlite_schema WHERE name = ?`, row[0]) == nil {
			return fmt.Errorf("it lacks the store's %s %.80q", row.Text(1), row.Text(0))
		}
	}
	return nil
}

func same(a, b driver.Value) bool {
	if blob, ok := a.([]byte); ok {
		other, ok := b.([]byte)
		return ok && bytes.Equal(blob, other)
	}
	return a == b
}

// precedes reports whether a store can get from one control to the other. Its
// counters only rise, and each new epoch hands over to the other writer (A1).
func precedes(then, now protocol.Control) bool {
	writer := protocol.ValNative
	if (then.Epoch-protocol.FirstEpoch)%2 != 0 {
		writer = protocol.HostBridge
	}
	return then.Writer == writer && then.Qualified&protocol.FirstQualified == protocol.FirstQualified &&
		protocol.FirstEpoch <= then.Epoch && then.Epoch <= now.Epoch &&
		protocol.FirstTransport <= then.Transport && then.Transport <= now.Transport &&
		0 <= then.Attempts && then.Attempts <= now.Attempts
}
