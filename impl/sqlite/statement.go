package sqlite

import (
	"fmt"
	"strings"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// Connection is what a store runs on: a *Conn, or something that stands before one.
type Connection interface {
	Prepare(sql string) (Statement, error)
}

// Statement is prepared SQL. Each run is Start, then Next until the caller has enough, then Stop.
type Statement interface {
	// Start sets the arguments, which must not change until Stop. Those beyond the last parameter are ignored.
	Start(args []Value)
	// Next returns a row, which is good until the next, or nil at the end and with an error.
	// It must not be called again after that.
	Next() ([]Value, error)
	// Stop ends the run. Outside a transaction that commits it, which can fail.
	Stop() error
}

// Stmt is the Statement of a Conn. If its text has several statements, it runs them in turn on the same arguments.
type Stmt struct {
	conn       *Conn
	handle     uintptr // Zero if the text has only comments.
	parameters int
	rest       string // The text after the first statement.
	following  *Stmt  // It is compiled only once it is reached, since it may need a table that this one creates.

	args  []Value
	row   []Value
	stage stage
}

type stage uint8

const (
	unbound stage = iota
	stepping
	inRest
)

// Compile returns a statement of the caller's own, who must close it.
func (c *Conn) Compile(sql string) (*Stmt, error) {
	if c.db == 0 {
		return nil, ErrClosed
	}
	out, text := c.tls.Alloc(2*PointerBytes), Push(c.tls, sql)
	defer c.tls.Free(2 * PointerBytes)
	defer Pop(c.tls, sql)
	// Marking it persistent leaves the connection's arena of small blocks to the statements that are running.
	code := sqlite3.Xsqlite3_prepare_v3(c.tls, c.db, text, int32(len(sql)+1), sqlite3.SQLITE_PREPARE_PERSISTENT, out, out+PointerBytes)
	if err := c.Check(code); err != nil {
		return nil, err
	}
	s := &Stmt{conn: c, handle: *At[uintptr](out)}
	if s.handle != 0 {
		s.parameters = int(sqlite3.Xsqlite3_bind_parameter_count(c.tls, s.handle))
		s.rest = strings.TrimSpace(sql[*At[uintptr](out + PointerBytes)-text:])
	}
	return s, nil
}

// Close frees a statement of Compile.
func (s *Stmt) Close() {
	for ; s != nil; s = s.following {
		sqlite3.Xsqlite3_finalize(s.conn.tls, s.handle) // It could only repeat the last run's error.
		s.handle = 0
	}
}

// Handle returns the sqlite3_stmt of the text's first statement, or zero if it has none.
func (s *Stmt) Handle() uintptr { return s.handle }

// Rest returns the text after the first statement.
func (s *Stmt) Rest() string { return s.rest }

// Start implements [Statement].
func (s *Stmt) Start(args []Value) { s.args, s.stage = args, unbound }

// Next implements [Statement].
func (s *Stmt) Next() ([]Value, error) {
	switch {
	case s.handle == 0:
		return nil, nil
	case s.stage == inRest:
		return s.following.Next()
	case s.stage == unbound:
		if err := s.bind(); err != nil {
			return nil, err
		}
		s.stage = stepping
	}
	tls := s.conn.tls
	switch code := sqlite3.Xsqlite3_step(tls, s.handle); {
	case code == sqlite3.SQLITE_ROW:
		return s.readRow(tls), nil
	case code != sqlite3.SQLITE_DONE || s.rest == "":
		return nil, s.conn.Check(code)
	}
	return s.startRest()
}

func (s *Stmt) bind() error {
	if len(s.args) < s.parameters {
		return fmt.Errorf("the statement takes %d arguments, and has %d", s.parameters, len(s.args))
	}
	for i, arg := range s.args[:s.parameters] {
		if err := s.bindValue(int32(i+1), arg); err != nil {
			return err
		}
	}
	return nil
}

func (s *Stmt) readRow(tls *libc.TLS) []Value {
	// The width can change, because SQLite compiles a statement again after a change of schema.
	if width := int(sqlite3.Xsqlite3_column_count(tls, s.handle)); width != len(s.row) {
		s.row = make([]Value, width)
	}
	for i := range s.row {
		s.conn.Read(sqlite3.Xsqlite3_column_value(tls, s.handle, int32(i)), &s.row[i])
	}
	return s.row
}

func (s *Stmt) startRest() (row []Value, err error) {
	if s.following == nil {
		if s.following, err = s.conn.Compile(s.rest); err != nil {
			return nil, err
		}
	}
	s.stage = inRest
	s.following.Start(s.args)
	return s.following.Next()
}

// Stop implements [Statement].
func (s *Stmt) Stop() error {
	code := sqlite3.Xsqlite3_reset(s.conn.tls, s.handle)
	if s.stage == inRest {
		return s.following.Stop()
	}
	return s.conn.Check(code)
}
