package store

import (
	"errors"
	"iter"

	sqlite3 "modernc.org/sqlite/lib"

	"bridgecheck/impl/sqlite"
	"bridgecheck/model/protocol"
)

// Tx is an open transaction. Once a statement has failed, later ones do nothing
// and find no rows, and the transaction ends with that error. So the rules read
// without an error check between their clauses.
//
// An argument is a sqlite.Value, a protocol.Time (as seconds) or a protocol.Text.
type Tx struct {
	conn sqlite.Connection
	args []sqlite.Value // A stack, since a statement may run in the loop over another's rows.
	err  error
}

// Err returns the error of the first statement that failed.
func (tx *Tx) Err() error { return tx.err }

// Fail ends the transaction as if a statement had failed with err. A nil err does nothing.
func (tx *Tx) Fail(err error) {
	if err == nil || tx.err != nil {
		return
	}
	tx.err = err
	if e, ok := errors.AsType[*sqlite.Error](err); ok && e.Code == sqlite3.SQLITE_CONSTRAINT_TRIGGER { // A table's own guard has spoken.
		tx.err = &protocol.Refusal{Outcome: protocol.Refused, Reason: e.Message}
	}
}

// Exec runs a statement that returns no rows.
func (tx *Tx) Exec(query string, args ...any) {
	tx.stream(query, args, func(Row) bool { return true })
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
	if tx.err != nil {
		return
	}
	s, err := tx.conn.Prepare(query)
	if err != nil {
		tx.Fail(err)
		return
	}
	base := len(tx.args)
	for _, arg := range args {
		tx.args = append(tx.args, value(arg))
	}
	s.Start(tx.args[base:])
	defer func() {
		tx.args = tx.args[:base]
		tx.Fail(s.Stop())
	}()
	for tx.err == nil {
		row, err := s.Next()
		if row == nil {
			tx.Fail(err)
			return
		}
		if !yield(row) {
			return
		}
	}
}

func value(arg any) sqlite.Value {
	switch arg := arg.(type) {
	case protocol.Time:
		return int64(arg)
	case protocol.Text:
		if arg == "" {
			return nil
		}
		return string(arg)
	}
	return arg
}
