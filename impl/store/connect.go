package store

import (
	"errors"
	"fmt"
	"sync"

	"bridgecheck/impl/sqlite"
)

// Connection is a connection that a File owns, and closes.
type Connection interface {
	sqlite.Connection
	Close() error
}

// Dial opens one more connection to a database.
type Dial func(readOnly bool) (Connection, error)

// Connect is Open for a database that the caller reaches in its own way, such as a simulated one.
// It looks at no file, and so cannot notice one that is displaced.
func Connect(dial Dial, limits Limits) (*File, error) {
	f := newFile(limits)
	err := f.connectWriter(dial, limits)
	if err == nil {
		err = f.connectReaders(dial, limits)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func newFile(limits Limits) *File {
	f := &File{readers: pool{slots: make(chan struct{}, limits.Readers)}}
	f.close = sync.OnceValue(f.closeAll)
	return f
}

func (f *File) connectWriter(dial Dial, limits Limits) error {
	conn, err := dial(false)
	if err != nil {
		return err
	}
	f.conn, f.writer = conn, Batch(conn)
	f.writer.limits = limits
	f.writer.mayCommit = f.check // Afterwards would be too late, since a commit may run a checkpoint, and so damage another's file.
	// A rescue that begins after that check copies the batch too. But the guard cannot
	// see an overwrite between a checkpoint and its next check, so that must come at once.
	f.writer.committed = func() error { return f.checkIf((*guard).behind) }
	return migrate(conn, migrations(), limits.Busy)
}

func (f *File) connectReaders(dial Dial, limits Limits) (err error) {
	// Each reads once, since only then does SQLite open the WAL.
	reader := func() (Connection, error) {
		conn, err := dial(true)
		if err != nil {
			return nil, err
		}
		if err := On(conn).exec(fmt.Sprintf("PRAGMA busy_timeout = %d; PRAGMA data_version", limits.Busy.Milliseconds())); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
		return conn, nil
	}
	if f.watcher, err = reader(); err != nil {
		return err
	}
	return f.readers.fill(reader)
}
