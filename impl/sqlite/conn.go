// Package sqlite is a thin connection to SQLite, on its public C interface. The
// production store and the simulator both run on it.
//
// It passes values on as they are. A database/sql driver would read each column's
// name and type again for every query, and allocate for every value.
package sqlite

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"syscall"

	"modernc.org/libc"
	driver "modernc.org/sqlite" // Importing it also prepares the library for this platform.
	sqlite3 "modernc.org/sqlite/lib"
)

// Conn is a connection, for one goroutine at a time.
type Conn struct {
	tls      *libc.TLS
	db       uintptr // Zero once closed.
	prepared Statements
	texts    [1024]Value // See text.
}

// ErrClosed is the error of a connection that is used after Close.
var ErrClosed = errors.New("the database is closed")

// Open connects to a database. The name is ":memory:", a path, or a URI as SQLite defines it.
func Open(name string) (*Conn, error) {
	const flags = sqlite3.SQLITE_OPEN_READWRITE | sqlite3.SQLITE_OPEN_CREATE | sqlite3.SQLITE_OPEN_URI |
		sqlite3.SQLITE_OPEN_NOMUTEX | sqlite3.SQLITE_OPEN_EXRESCODE
	c := &Conn{tls: libc.NewTLS()}
	out, text := c.tls.Alloc(PointerBytes), Push(c.tls, name)
	code := sqlite3.Xsqlite3_open_v2(c.tls, text, out, flags, 0)
	c.db = *At[uintptr](out)
	Pop(c.tls, name)
	c.tls.Free(PointerBytes)
	if err := c.Check(code); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// URI returns the name by which Open finds an absolute path. The parameters are those of SQLite, such as "mode=ro".
func URI(absolute, parameters string) string {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"), RawQuery: parameters}
	return uri.String()
}

// PreferFdatasync makes the whole process commit with fdatasync where the system has it.
// That is as durable as fsync, and saves a journal write for the file's times.
func PreferFdatasync() { _, _ = driver.Fdatasync(true) }

// Close frees the connection, and the statements of Prepare. Those of Compile must be closed first.
func (c *Conn) Close() error {
	if c.db == 0 {
		return nil
	}
	for _, s := range c.prepared.byText {
		s.(*Stmt).Close()
	}
	if err := c.Check(sqlite3.Xsqlite3_close(c.tls, c.db)); err != nil {
		return err
	}
	c.db, c.prepared = 0, Statements{}
	c.tls.Close()
	return nil
}

// Handle returns what the functions of modernc.org/sqlite/lib take, for a call that this package lacks.
func (c *Conn) Handle() (tls *libc.TLS, db uintptr) { return c.tls, c.db }

// Prepare returns the connection's one statement for a text, and compiles it only the first time.
func (c *Conn) Prepare(sql string) (Statement, error) {
	return c.prepared.Get(sql, func(sql string) (Statement, error) { return c.Compile(sql) })
}

// Exec runs a statement to its end.
func (c *Conn) Exec(sql string, args ...Value) error { return c.Each(sql, args, func([]Value) {}) }

// Each visits the rows of a query. A row is good until the next.
func (c *Conn) Each(sql string, args []Value, visit func(row []Value)) error {
	s, err := c.Prepare(sql)
	if err != nil {
		return err
	}
	s.Start(args)
	row, err := s.Next()
	for ; row != nil; row, err = s.Next() {
		visit(row)
	}
	if stopErr := s.Stop(); err == nil {
		err = stopErr
	}
	return err
}

// Changes returns the number of rows that the last INSERT, UPDATE or DELETE wrote, apart from its triggers.
func (c *Conn) Changes() int64 { return sqlite3.Xsqlite3_changes64(c.tls, c.db) }

// Error is a failure that SQLite reports.
type Error struct {
	Code    int // The extended result code. Its low byte is the primary one.
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%s (SQLite error %d)", e.Message, e.Code) }

// Code returns SQLite's extended result code, or zero for an error from elsewhere.
func Code(err error) int {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Code
	}
	return 0
}

// Check turns the result code of the latest call on this connection into an *Error, or nil.
func (c *Conn) Check(code int32) error {
	if code == sqlite3.SQLITE_OK || code == sqlite3.SQLITE_DONE {
		return nil
	}
	message := libc.GoString(sqlite3.Xsqlite3_errmsg(c.tls, c.db))
	if primary := code & 0xff; primary == sqlite3.SQLITE_CANTOPEN || primary == sqlite3.SQLITE_IOERR {
		if errno := sqlite3.Xsqlite3_system_errno(c.tls, c.db); errno != 0 { // SQLite's own message leaves out the cause.
			message += ": " + syscall.Errno(errno).Error()
		}
	}
	return &Error{int(code), message}
}
