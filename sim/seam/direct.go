package seam

import (
	"context"
	"database/sql/driver"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	"bridgecheck/sim/native"
)

// handleOf returns the sqlite3* or sqlite3_stmt* that the driver keeps in a private field.
func handleOf(owner io.Closer, field string) (uintptr, error) {
	if fields := reflect.Indirect(reflect.ValueOf(owner)); fields.Kind() == reflect.Struct {
		if handle := fields.FieldByName(field); handle.Kind() == reflect.Uintptr {
			return uintptr(handle.Uint()), nil
		}
	}
	return 0, fmt.Errorf("this version of modernc.org/sqlite has no uintptr field %q in %T, where sim/seam looks for SQLite's handle", field, owner)
}

// direct runs a statement of the driver's on SQLite itself. The driver would read
// each column's name and type again for every query, and allocate for every value,
// which is a sixth of a step. Wherever the driver does more than pass values on, it
// is left to do so; a test keeps the two ways equal.
type direct struct {
	realStatement
	db         *database
	handle     uintptr
	parameters int
	columns    []string
	pending    int32 // Unless zero, the result that Next gives in place of a step.
}

// shorten returns the direct form of a statement, if it has one.
func (d *database) shorten(statement realStatement) (realStatement, error) {
	handle, err := handleOf(statement, "pstmt")
	if err != nil || handle == 0 { // A text of several statements has no handle.
		return statement, err
	}
	s := &direct{realStatement: statement, db: d, handle: handle, parameters: int(sqlite3.Xsqlite3_bind_parameter_count(d.tls, handle))}
	for i := range int32(s.parameters) {
		name := libc.GoString(sqlite3.Xsqlite3_bind_parameter_name(d.tls, s.handle, i+1))
		if name != "" && name[0] != '?' {
			return statement, nil
		}
	}
	for i := range sqlite3.Xsqlite3_column_count(d.tls, s.handle) {
		declared := strings.ToUpper(libc.GoString(sqlite3.Xsqlite3_column_decltype(d.tls, s.handle, i)))
		if declared == "DATE" || declared == "DATETIME" || declared == "TIMESTAMP" { // The driver parses these.
			return statement, nil
		}
		s.columns = append(s.columns, libc.GoString(sqlite3.Xsqlite3_column_name(d.tls, s.handle, i)))
	}
	return s, nil
}

func (s *direct) takes(args []driver.NamedValue) bool {
	return len(args) >= s.parameters && !slices.ContainsFunc(args, func(arg driver.NamedValue) bool {
		switch arg.Value.(type) {
		case nil, int64, float64, string:
			return false
		}
		return true
	})
}

// start binds the arguments, and takes the first step.
func (s *direct) start(args []driver.NamedValue) int32 {
	for i := range s.parameters {
		if code := native.Bind(s.db.tls, s.handle, int32(i+1), args[i].Value); code != sqlite3.SQLITE_OK {
			return code
		}
	}
	return sqlite3.Xsqlite3_step(s.db.tls, s.handle)
}

func (s *direct) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	if !s.takes(args) {
		return s.realStatement.ExecContext(ctx, args)
	}
	defer sqlite3.Xsqlite3_reset(s.db.tls, s.handle)
	code := s.start(args)
	for code == sqlite3.SQLITE_ROW {
		code = sqlite3.Xsqlite3_step(s.db.tls, s.handle)
	}
	if code != sqlite3.SQLITE_DONE {
		return nil, s.failure(code)
	}
	return driver.RowsAffected(sqlite3.Xsqlite3_changes(s.db.tls, s.db.handle)), nil
}

func (s *direct) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	if !s.takes(args) {
		return s.realStatement.QueryContext(ctx, args)
	}
	s.pending = s.start(args)
	if s.pending != sqlite3.SQLITE_ROW && s.pending != sqlite3.SQLITE_DONE {
		defer sqlite3.Xsqlite3_reset(s.db.tls, s.handle)
		return nil, s.failure(s.pending)
	}
	return directRows{s}, nil
}

type directRows struct{ *direct }

func (r directRows) Columns() []string { return r.columns }

func (r directRows) Close() error {
	r.pending = sqlite3.SQLITE_MISUSE
	if code := sqlite3.Xsqlite3_reset(r.db.tls, r.handle); code != sqlite3.SQLITE_OK {
		return r.failure(code)
	}
	return nil
}

func (r directRows) Next(into []driver.Value) error {
	if r.pending == 0 {
		r.pending = sqlite3.Xsqlite3_step(r.db.tls, r.handle)
	}
	switch r.pending {
	case sqlite3.SQLITE_ROW:
		r.pending = 0 // Any other result stays, since a further step would run the statement again.
		for i := range into {
			native.Read(r.db.tls, sqlite3.Xsqlite3_column_value(r.db.tls, r.handle, int32(i)), &into[i])
		}
		return nil
	case sqlite3.SQLITE_DONE:
		return io.EOF
	}
	return r.failure(r.pending)
}

// failure is a statement's error, worded as the driver would.
type failure struct {
	text string
	code int
}

func (f *failure) Error() string { return f.text }
func (f *failure) Code() int     { return f.code }

func (s *direct) failure(code int32) error {
	text := libc.GoString(sqlite3.Xsqlite3_errstr(s.db.tls, code))
	if message := libc.GoString(sqlite3.Xsqlite3_errmsg(s.db.tls, s.db.handle)); message != text {
		text += ": " + message
	}
	return &failure{fmt.Sprintf("%s (%d)", text, code), int(code)}
}
