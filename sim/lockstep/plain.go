package lockstep

import (
	"errors"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	base "bridgecheck/impl/sqlite"
	"bridgecheck/model/protocol"
	"bridgecheck/sim/bridge/world"
)

// writePlain is a client that writes to the tables directly.
func (c *gated) writePlain(op protocol.Op) (protocol.Outcome, error) {
	sql, values, untouched := world.PlainSQL(op)
	// The transaction is begun by hand, so that the time below is read under the lock, as datetime('now') would be.
	if err := c.begin(""); err != nil {
		return "", err
	}
	if _, beat := op.(*protocol.WriteBeat); beat {
		values[len(values)-1] = c.gate.Now().UTC().Format(time.DateTime)
	}
	err := c.admit(sql)
	if err == nil {
		err = c.store.conn.Exec(sql, values...)
	}
	switch {
	case base.Code(err)&0xff == sqlite3.SQLITE_CONSTRAINT:
		return protocol.Refused, c.rollback()
	case err != nil:
		return "", errors.Join(err, c.rollback())
	}
	outcome := protocol.OK
	if c.store.conn.Changes() == 0 {
		outcome = untouched
	}
	if err := c.release(); err != nil {
		return "", err
	}
	return outcome, nil
}
