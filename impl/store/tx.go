package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	sqlite3 "modernc.org/sqlite/lib"

	"bridgecheck/model/protocol"
)

// Tx is an open transaction. Once a statement has failed, later ones do nothing
// and find no rows, and the transaction ends with that error. So the rules read
// without an error check between their clauses.
//
// An argument is a driver.Value, a protocol.Time (as seconds) or a protocol.Text.
type Tx struct {
	conn       driver.Conn
	statements map[string]*statement
	args       []driver.NamedValue
	err        error
}

type prepared interface {
	io.Closer
	driver.StmtExecContext
	driver.StmtQueryContext
}

type statement struct {
	prepared
	row Row
}

// Err returns the error of the first statement that failed.
func (tx *Tx) Err() error { return tx.err }

// Fail ends the transaction as if a statement had failed with err. A nil err does nothing.
func (tx *Tx) Fail(err error) {
	if err == nil || tx.err != nil {
		return
	}
	tx.err = err
	if resultCode(err) == sqlite3.SQLITE_CONSTRAINT_TRIGGER { // A table's own guard has spoken.
		reason := strings.TrimPrefix(err.Error(), "constraint failed: ")
		reason = strings.TrimSuffix(reason, fmt.Sprintf(" (%d)", sqlite3.SQLITE_CONSTRAINT_TRIGGER))
		tx.err = &protocol.Refusal{Outcome: protocol.Refused, Reason: reason}
	}
}

// Exec runs a statement that returns no rows.
func (tx *Tx) Exec(query string, args ...any) {
	if s := tx.bind(query, args); s != nil {
		// A context that can be cancelled would cost a goroutine, and could hide a write that took effect.
		_, err := s.ExecContext(context.Background(), tx.args)
		tx.Fail(err)
	}
}

// Row returns the first row of a query, or nil. It is good until that query runs again.
func (tx *Tx) Row(query string, args ...any) Row {
	for row := range tx.Rows(query, args...) {
		return row
	}
	return nil
}

// Rows streams the rows of a query. Each is good until the next. The loop must
// not run the same query, nor change the rows that it reads.
func (tx *Tx) Rows(query string, args ...any) iter.Seq[Row] {
	return func(yield func(Row) bool) { tx.stream(query, args, yield) }
}

func (tx *Tx) stream(query string, args []any, yield func(Row) bool) {
	s := tx.bind(query, args)
	if s == nil {
		return
	}
	rows, err := s.QueryContext(context.Background(), tx.args)
	if err != nil {
		tx.Fail(err)
		return
	}
	defer func() { tx.Fail(rows.Close()) }()
	if width := len(rows.Columns()); len(s.row) != width {
		s.row = make(Row, width)
	}
	for tx.err == nil {
		if err := rows.Next(s.row); err != nil {
			if !errors.Is(err, io.EOF) {
				tx.Fail(err)
			}
			return
		}
		if !yield(s.row) {
			return
		}
	}
}

func (tx *Tx) bind(query string, args []any) *statement {
	if tx.err != nil {
		return nil
	}
	s := tx.statements[query]
	if s == nil {
		stmt, err := tx.conn.Prepare(query)
		if err != nil {
			tx.Fail(err)
			return nil
		}
		s = &statement{prepared: stmt.(prepared)}
		tx.statements[query] = s
	}
	tx.args = tx.args[:0]
	for i, arg := range args {
		switch value := arg.(type) {
		case protocol.Time:
			arg = int64(value)
		case protocol.Text:
			arg = nil
			if value != "" {
				arg = string(value)
			}
		}
		tx.args = append(tx.args, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	return s
}

// resultCode returns SQLite's extended result code, or zero for an error from elsewhere.
func resultCode(err error) int {
	var coded interface{ Code() int }
	if errors.As(err, &coded) {
		return coded.Code()
	}
	return 0
}
