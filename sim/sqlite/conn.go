package sqlite

import (
	"errors"
	"path/filepath"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	base "bridgecheck/impl/sqlite"
)

// Value is nil, an int64, a float64, a string or a []byte.
type Value = base.Value

// Conn is production's connection, on a Machine.
type Conn struct {
	*base.Conn
	machine *Machine
	tls     *libc.TLS
	db      uintptr

	observer func(*Write)
	write    Write
	tables   map[string]string // The names that the observer has been given, so that none is made twice.

	guests    []*Guest
	running   *Guest // Whose statement is being compiled or run. It is nil for the caller's own.
	inspector *Guest
}

// Memory is the path of a new database in memory.
const Memory = ":memory:"

// Open connects to the database at a path, and creates it if need be.
func (m *Machine) Open(path string) (*Conn, error) {
	name := "file::memory:?vfs=" + m.name
	if path != Memory {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		name = base.URI(absolute, "vfs="+m.name)
	}
	conn, err := base.Open(name)
	if err != nil {
		return nil, err
	}
	c := &Conn{Conn: conn, machine: m, tables: map[string]string{}}
	c.tls, c.db = conn.Handle()
	owners.Store(c.db, c)
	// It is set once and for all, because setting it makes SQLite compile every statement again.
	err = c.Check(sqlite3.Xsqlite3_set_authorizer(c.tls, c.db, callback(authorize), c.db))
	if err = errors.Join(err, c.Check(m.defineRandom(c.tls, c.db))); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close frees the connection and its guests.
func (c *Conn) Close() error {
	c.forgetGuestStatements()
	owners.CompareAndDelete(c.db, c)
	return c.Conn.Close()
}

// InTransaction reports whether a transaction is open.
func (c *Conn) InTransaction() bool { return sqlite3.Xsqlite3_get_autocommit(c.tls, c.db) == 0 }

// Write is a row that is about to be written. It is good only during the call of the observer.
type Write struct {
	Table              string
	Kind               WriteKind
	OldRowid, NewRowid int64 // They differ only if an Update changes the rowid.
	conn               *Conn
}

// WriteKind says what is done to a row.
type WriteKind int32

// The kinds of write. REPLACE is a Delete and an Insert.
const (
	Insert WriteKind = sqlite3.SQLITE_INSERT
	Update WriteKind = sqlite3.SQLITE_UPDATE
	Delete WriteKind = sqlite3.SQLITE_DELETE
)

// Observe has SQLite tell the observer of each row that this connection writes, by a statement or by a trigger.
// It is not told when a write is undone, or when a table is dropped. It must not use the connection.
func (c *Conn) Observe(observer func(*Write)) {
	c.observer = observer
	sqlite3.Xsqlite3_preupdate_hook(c.tls, c.db, callback(written), c.db)
}

func written(tls *libc.TLS, db, _ uintptr, kind int32, _, table uintptr, before, after int64) {
	c := owner[Conn](db)
	bytes := libc.GoBytes(table, int(libc.Xstrlen(tls, table)))
	name, known := c.tables[string(bytes)]
	if !known {
		name = string(bytes)
		c.tables[name] = name
	}
	c.write = Write{name, WriteKind(kind), before, after, c}
	c.observer(&c.write)
}

// ReadNew stores the new values of some columns, which count from 0 in the table's order. It reports whether it could.
func (w *Write) ReadNew(columns []int, into []Value) bool {
	tls := w.conn.tls
	value := tls.Alloc(base.PointerBytes)
	defer tls.Free(base.PointerBytes)
	for i, column := range columns {
		if sqlite3.Xsqlite3_preupdate_new(tls, w.conn.db, int32(column), value) != sqlite3.SQLITE_OK {
			return false
		}
		w.conn.Read(*base.At[uintptr](value), &into[i])
	}
	return true
}
