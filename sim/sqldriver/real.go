package sqldriver

import (
	"context"
	"database/sql/driver"
	"errors"
	"hash/crc32"
	"io"
	"path/filepath"
	"regexp"

	base "bridgecheck/impl/sqlite"
	"bridgecheck/sim/sqlite"
)

// This file holds the real driver's connections, which outlive a run.

type realConn struct {
	driver.Conn
	database   *Database
	handle     sqlite.Handle
	parameters string
	prepared   map[string]*realStmt
	altered    bool // Whether it has settings or tables of its own, which a later user must not find.
}

// take returns a connection that is as good as new.
func (d *Database) take(parameters string) (*realConn, error) {
	idle := d.idle[parameters]
	if len(idle) == 0 {
		return d.openReal(parameters)
	}
	d.idle[parameters] = idle[:len(idle)-1]
	return idle[len(idle)-1], nil
}

func (d *Database) openReal(parameters string) (*realConn, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	opened, err := d.driver.Open(base.URI(absolute, parameters))
	if err != nil {
		return nil, err
	}
	return &realConn{Conn: opened, database: d, handle: d.disk.Opened, parameters: parameters, prepared: map[string]*realStmt{}}, nil
}

// giveBack drops the connection's locks, and keeps it for take if it can.
func (r *realConn) giveBack() {
	if r.rollBack() != nil || r.altered {
		_ = r.close() // Nobody is left to tell.
		return
	}
	r.handle.ForgetRowid()
	r.database.idle[r.parameters] = append(r.database.idle[r.parameters], r)
}

func (r *realConn) rollBack() (err error) {
	if r.handle.InTransaction() {
		err = r.exec("ROLLBACK")
	}
	return err
}

func (r *realConn) close() error { return errors.Join(r.forgetStatements(), r.Close()) }

func (r *realConn) forgetStatements() (err error) {
	for _, s := range r.prepared {
		err = errors.Join(err, s.Close())
	}
	clear(r.prepared)
	return err
}

type realStmt struct {
	stmtWithContext
	kind    kind
	hash    uint32
	columns *columns
}

type stmtWithContext interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

// kind is what the text of a statement says about it.
type kind int

const (
	other   kind = iota
	watched      // It names a watched table, and can run inside a savepoint.
	commit
	rollback
	alters // It may change the connection itself.
)

const leadingComments = `(?is)^(\s|--[^\n]*\n|/\*.*?\*/)*`

var (
	commitText   = regexp.MustCompile(leadingComments + `(COMMIT|END)\b`)
	rollbackText = regexp.MustCompile(leadingComments + `ROLLBACK(\s+TRANSACTION)?[\s;]*$`)
	altersText   = regexp.MustCompile(`(?i)\b(PRAGMA|ATTACH|CREATE\s+TEMP(ORARY)?)\b`)
	controlText  = regexp.MustCompile(`(?i)\b(BEGIN|COMMIT|ROLLBACK|SAVEPOINT|VACUUM)\b`)
)

func (d *Database) kindOf(text string) kind {
	switch {
	case altersText.MatchString(text):
		return alters
	case commitText.MatchString(text):
		return commit
	case rollbackText.MatchString(text):
		return rollback
	case d.watched != nil && d.watched.MatchString(text) && !controlText.MatchString(text):
		return watched
	}
	return other
}

// maxPrepared bounds the memory of a program that writes its values into the text.
const maxPrepared = 512

func (r *realConn) prepare(text string) (*realStmt, error) {
	if s := r.prepared[text]; s != nil {
		return s, nil
	}
	if len(r.prepared) >= maxPrepared {
		if err := r.forgetStatements(); err != nil {
			return nil, err
		}
	}
	kind := r.database.kindOf(text)
	r.altered = r.altered || kind == alters // Some pragmas take effect as they are compiled.
	compiled, err := r.Prepare(text)
	if err != nil {
		return nil, err
	}
	s := &realStmt{stmtWithContext: compiled.(stmtWithContext), kind: kind, hash: crc32.ChecksumIEEE([]byte(text))}
	r.prepared[text] = s
	return s, nil
}

// The real driver is given no context. It would interrupt a statement from another goroutine, at no fixed point.

func (r *realConn) exec(text string) error {
	s, err := r.prepare(text)
	if err == nil {
		_, err = s.ExecContext(context.Background(), nil)
	}
	return err
}

// query reads all rows at once, so that no statement is open when a process stalls or crashes.
func (s *realStmt) query(args []driver.NamedValue) (_ *rows, err error) {
	real, err := s.QueryContext(context.Background(), args)
	if err != nil {
		return nil, err
	}
	defer func() {
		if closeErr := real.Close(); err == nil {
			err = closeErr
		}
	}()
	if s.columns == nil || len(s.columns.names) != len(real.Columns()) {
		s.columns = readColumns(real)
	}
	all := &rows{columns: s.columns}
	for {
		row := make([]driver.Value, len(all.names))
		if err := real.Next(row); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		all.values = append(all.values, row)
	}
}

type columns struct{ names, types []string }

func readColumns(real driver.Rows) *columns {
	c := &columns{names: real.Columns()}
	for i := range c.names {
		c.types = append(c.types, real.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i))
	}
	return c
}

type rows struct {
	*columns
	values [][]driver.Value
}

func (r *rows) Columns() []string                       { return r.names }
func (r *rows) ColumnTypeDatabaseTypeName(i int) string { return r.types[i] }
func (*rows) Close() error                              { return nil }

func (r *rows) Next(into []driver.Value) error {
	if len(r.values) == 0 {
		return io.EOF
	}
	copy(into, r.values[0])
	r.values = r.values[1:]
	return nil
}
