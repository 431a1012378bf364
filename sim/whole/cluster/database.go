package cluster

import (
	"errors"
	"time"

	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
	"bridgecheck/sim/lockstep"
	"bridgecheck/sim/sqlite"
)

// database is a WAL file in memory, with real locks and snapshots. Its connections
// outlive a run, since compiling the statements of one costs more than a whole run.
type database struct {
	disk      *sqlite.Disk
	inspector *sqlite.Conn // The harness's own.
	mirror    lockstep.Mirror
	image     sqlite.Image
	fresh     protocol.State
	idle      map[bool][]*sqlite.Conn // By whether they only read.
}

const path = "/bridge.db"

func openDatabase() (d *database, err error) {
	d = &database{disk: sqlite.NewDisk(), mirror: lockstep.NewMirror(), idle: map[bool][]*sqlite.Conn{}}
	d.disk.Now = time.Now
	if d.inspector, err = d.disk.Open(path); err != nil {
		return nil, err
	}
	if err := errors.Join(store.Migrate(d.inspector), d.inspector.Exec("PRAGMA wal_checkpoint(TRUNCATE)"), d.mirror.Reread(d.inspector)); err != nil {
		return nil, err
	}
	d.image = d.disk.Save()
	d.fresh.CopyFrom(d.mirror.State())
	return d, nil
}

// reset returns to a new store, and returns its rows. No process may be alive.
func (d *database) reset() *protocol.State {
	d.disk.Seed(1)
	d.disk.Restore(d.image)
	d.mirror.State().CopyFrom(&d.fresh)
	return &d.fresh
}

// take returns a connection that is set up as the store would, except that it never waits for a lock.
func (d *database) take(readOnly bool) (*sqlite.Conn, error) {
	if idle := d.idle[readOnly]; len(idle) > 0 {
		d.idle[readOnly] = idle[:len(idle)-1]
		return idle[len(idle)-1], nil
	}
	conn, err := d.disk.Open(path)
	if err != nil {
		return nil, err
	}
	if readOnly {
		return conn, conn.Exec("PRAGMA query_only = ON")
	}
	return conn, errors.Join(store.Migrate(conn), conn.Exec("PRAGMA busy_timeout = 0"), d.mirror.Follow(conn))
}

func (d *database) giveBack(conn *sqlite.Conn, readOnly bool) {
	d.idle[readOnly] = append(d.idle[readOnly], conn)
}
