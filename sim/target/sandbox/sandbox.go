// Package sandbox is an in-memory SQLite for another program's SQL. Its clock
// and its randomness are simulated, and it can reach no file.
//
// It calls SQLite's C interface, because database/sql hides what that takes:
// the clock of the VFS, limits, a budget of work, and values as they are stored.
package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	"bridgecheck/sim/native"
)

// Limits, far above what a queue of a hundred jobs needs.
const (
	MaxBytes      = 32 << 20 // Of the database, and of the results of one transaction.
	maxValueBytes = 4 << 20
	maxKiloOps    = 20_000 // Thousands of instructions of SQLite's virtual machine, in one transaction.
	maxPrepared   = 512
)

// DB is one database. It is not safe for concurrent use.
type DB struct {
	Now      int64   // What 'now' means, in Unix seconds.
	Describe bool    // Whether a Result has its SQL.
	Written  []int64 // The rowids that were written in the watched table, perhaps to be rolled back. The caller clears it.
	Reshaped bool    // Whether a table may have been dropped or altered. The caller clears it.

	tls      *libc.TLS
	db, vfs  uintptr
	file     uintptr // The bytes of the database.
	scratch  uintptr // Room for two out-parameters, or a short list of arguments.
	owned    []uintptr
	baseline []byte
	watched  string
	prepared map[string]*prepared
	random   rand.PCG

	trusted  bool   // Whether the statement is the sandbox's own.
	denial   string // Why the authorizer last said no.
	reshapes bool   // Whether the statement being prepared drops or alters a table.
	kiloOps  int    // The work of this transaction so far.
	bytes    int    // The size of its results so far.
}

// Open returns an empty database that reports the writes to one table.
func Open(watched string) (*DB, error) {
	d := &DB{tls: libc.NewTLS(), watched: watched, prepared: map[string]*prepared{}}
	d.scratch, d.file = d.allocate(32), d.allocate(MaxBytes)
	err := d.check(sqlite3.Xsqlite3_open_v2(d.tls, d.cString(":memory:"), d.scratch,
		sqlite3.SQLITE_OPEN_READWRITE|sqlite3.SQLITE_OPEN_CREATE|sqlite3.SQLITE_OPEN_NOMUTEX, d.registerVFS()))
	d.db = *native.At[uintptr](d.scratch)
	if err == nil {
		// The buffer cannot grow, which bounds the database, and lets Reset write over it.
		err = d.check(sqlite3.Xsqlite3_deserialize(d.tls, d.db, d.cString("main"), d.file, 0, MaxBytes, 0))
	}
	if err == nil {
		// Small pages make each transaction's journal small. libSQL enforces foreign keys.
		err = errors.Join(d.own("PRAGMA page_size = 1024"), d.own("PRAGMA foreign_keys = ON"), d.confine())
	}
	if err != nil {
		d.Close()
		return nil, fmt.Errorf("cannot open a database: %w", err)
	}
	return d, nil
}

// Close frees the database.
func (d *DB) Close() {
	d.forgetPrepared()
	sqlite3.Xsqlite3_close_v2(d.tls, d.db)
	sqlite3.Xsqlite3_vfs_unregister(d.tls, d.vfs)
	open.Delete(d.vfs)
	for _, memory := range d.owned {
		libc.Xfree(d.tls, memory)
	}
	d.tls.Close()
}

// Keep makes the present contents what Reset returns to.
func (d *DB) Keep() {
	d.trusted = true
	sqlite3.Xsqlite3_serialize(d.tls, d.db, d.cString("main"), d.scratch, sqlite3.SQLITE_SERIALIZE_NOCOPY)
	d.trusted = false
	d.baseline = append(d.baseline[:0], libc.GoBytes(d.file, int(*native.At[int64](d.scratch)))...)
}

// Reset returns to what Keep saved. SQLite sees a file that another process has
// changed, and keeps its prepared statements. An outer transaction would be as
// quick, but ON CONFLICT ROLLBACK could end it.
func (d *DB) Reset() error {
	file := libc.GoBytes(d.file, len(d.baseline))
	if !bytes.Equal(schemaVersion(file), schemaVersion(d.baseline)) {
		d.forgetPrepared() // With the old version back, statements that point into a freed schema would pass for current.
	}
	copy(file, d.baseline)
	d.random.Seed(1, 1)
	d.Written = d.Written[:0]
	// Reading now drops the cached pages and schema, before later writes can make their counters match again.
	return d.own("SELECT 1 FROM sqlite_schema LIMIT 1")
}

// schemaVersion returns that field of a database's header.
func schemaVersion(file []byte) []byte { return file[min(40, len(file)):min(44, len(file))] }

func (d *DB) allocate(size int) uintptr {
	d.owned = append(d.owned, libc.Xmalloc(d.tls, libc.Tsize_t(size)))
	return d.owned[len(d.owned)-1]
}

func (d *DB) cString(text string) uintptr {
	memory := d.allocate(len(text) + 1)
	copy(libc.GoBytes(memory, len(text)+1), text+"\x00")
	return memory
}

// Error is a statement's failure.
type Error struct {
	Code    string // As libSQL names it, such as SQLITE_CONSTRAINT.
	Message string
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// Constraint is the Code of a write that the schema refuses.
const Constraint = "SQLITE_CONSTRAINT"

func (d *DB) check(code int32) error {
	if code == sqlite3.SQLITE_OK || code == sqlite3.SQLITE_DONE {
		return nil
	}
	message := libc.GoString(sqlite3.Xsqlite3_errmsg(d.tls, d.db))
	switch code & 0xff {
	case sqlite3.SQLITE_CONSTRAINT:
		return &Error{Constraint, message}
	case sqlite3.SQLITE_AUTH:
		return &Error{"SQLITE_AUTH", "not authorized: " + d.denial}
	case sqlite3.SQLITE_INTERRUPT:
		return &Error{"SQLITE_INTERRUPT", "the statement does not end"}
	case sqlite3.SQLITE_CANTOPEN:
		return &Error{"SQLITE_CANTOPEN", "the statement needs a file, and there are none"}
	}
	return &Error{"SQLITE_ERROR", message}
}
