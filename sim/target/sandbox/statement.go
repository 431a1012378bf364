package sandbox

import (
	"database/sql/driver"
	"errors"
	"fmt"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	"bridgecheck/sim/native"
)

// Statement is SQL with its arguments: nil, int64, float64, string or []byte.
type Statement struct {
	SQL   string
	Args  []driver.Value
	Named map[string]driver.Value // In place of Args. A name may leave out its :, @ or $.
}

// Result is what a statement gave.
type Result struct {
	SQL          string // With the arguments written in, if the DB describes.
	Columns      []string
	Types        []string // As declared.
	Rows         [][]driver.Value
	Writes       bool // Whether the statement is of a kind that can.
	RowsAffected int64
	LastRowid    int64
}

type prepared struct {
	handle     uintptr
	parameters []string
	reshapes   bool

	columns, types []string
	compilations   int32 // When those were read. SQLite compiles it again after a change of schema.
}

// Transact runs the statements atomically. After an error, which is an *Error,
// the results are those of the statements before it, and have been undone.
func (d *DB) Transact(statements []Statement, readOnly bool) (results []Result, err error) {
	d.kiloOps, d.bytes = 0, 0
	sqlite3.Xsqlite3_set_last_insert_rowid(d.tls, d.db, 0)
	batch := len(statements) > 1
	if batch {
		err = d.own("BEGIN")
	}
	results = make([]Result, 0, len(statements))
	for i := 0; i < len(statements) && err == nil; i++ {
		var result Result
		if result, err = d.run(statements[i], readOnly); err == nil {
			results = append(results, result)
		}
	}
	if batch && err == nil {
		err = d.own("COMMIT")
	}
	if sqlite3.Xsqlite3_get_autocommit(d.tls, d.db) == 0 {
		err = errors.Join(err, d.own("ROLLBACK"))
	}
	return results, err
}

// Query runs one statement.
func (d *DB) Query(sql string, args ...driver.Value) (Result, error) {
	d.kiloOps, d.bytes = 0, 0
	return d.run(Statement{SQL: sql, Args: args}, false)
}

func (d *DB) own(sql string) error {
	d.trusted = true
	_, err := d.run(Statement{SQL: sql}, false)
	d.trusted = false
	return err
}

func invalid(format string, args ...any) error {
	return &Error{"SQLITE_ERROR", fmt.Sprintf(format, args...)}
}

func (d *DB) prepare(sql string) (*prepared, error) {
	key := sql
	if d.trusted {
		key = "\x00" + sql // Or another's COMMIT would find ours, and so pass no authorizer.
	} else if sql != "" && sql[0] == 0 {
		return nil, invalid("there is no statement")
	}
	if p := d.prepared[key]; p != nil {
		return p, nil
	}
	if len(d.prepared) >= maxPrepared {
		d.forgetPrepared()
	}
	text := d.tls.Alloc(len(sql) + 1)
	defer d.tls.Free(len(sql) + 1)
	copy(libc.GoBytes(text, len(sql)+1), sql+"\x00")
	compile := func(from uintptr) (handle, rest uintptr, err error) {
		err = d.check(sqlite3.Xsqlite3_prepare_v3(d.tls, d.db, from, -1, 0, d.scratch, d.scratch+8))
		return *native.At[uintptr](d.scratch), *native.At[uintptr](d.scratch + 8), err
	}
	d.reshapes = false
	handle, rest, err := compile(text)
	if err != nil {
		return nil, err
	} else if handle == 0 {
		return nil, invalid("there is no statement")
	}
	if second, _, err := compile(rest); second != 0 || err != nil {
		sqlite3.Xsqlite3_finalize(d.tls, handle)
		sqlite3.Xsqlite3_finalize(d.tls, second)
		return nil, invalid("there is more than one statement; send a batch")
	}
	p := &prepared{handle: handle, reshapes: d.reshapes, compilations: -1}
	for i := range sqlite3.Xsqlite3_bind_parameter_count(d.tls, handle) {
		p.parameters = append(p.parameters, libc.GoString(sqlite3.Xsqlite3_bind_parameter_name(d.tls, handle, i+1)))
	}
	d.prepared[key] = p
	return p, nil
}

func (d *DB) forgetPrepared() {
	for _, p := range d.prepared {
		sqlite3.Xsqlite3_finalize(d.tls, p.handle)
	}
	clear(d.prepared)
}

func (d *DB) run(s Statement, readOnly bool) (Result, error) {
	p, err := d.prepare(s.SQL)
	if err != nil {
		return Result{}, err
	}
	r := Result{Writes: sqlite3.Xsqlite3_stmt_readonly(d.tls, p.handle) == 0}
	if r.Writes && readOnly {
		return r, invalid("a batch in read mode cannot write")
	}
	if err := d.bind(p, s); err != nil {
		return r, err
	}
	if d.Describe {
		text := sqlite3.Xsqlite3_expanded_sql(d.tls, p.handle)
		r.SQL = libc.GoString(text)
		sqlite3.Xsqlite3_free(d.tls, text)
	}
	defer sqlite3.Xsqlite3_reset(d.tls, p.handle)
	d.Reshaped = d.Reshaped || p.reshapes
	changes := sqlite3.Xsqlite3_total_changes(d.tls, d.db)
	code := sqlite3.Xsqlite3_step(d.tls, p.handle)
	d.readColumns(p) // Only now, since the first step may compile the statement again.
	for ; code == sqlite3.SQLITE_ROW; code = sqlite3.Xsqlite3_step(d.tls, p.handle) {
		r.Rows = append(r.Rows, d.readRow(p))
		if d.bytes > MaxBytes {
			return r, invalid("the result is over %d MiB", MaxBytes>>20)
		}
	}
	if sqlite3.Xsqlite3_total_changes(d.tls, d.db) != changes {
		r.RowsAffected = int64(sqlite3.Xsqlite3_changes(d.tls, d.db))
	}
	r.Columns, r.Types, r.LastRowid = p.columns, p.types, sqlite3.Xsqlite3_last_insert_rowid(d.tls, d.db)
	return r, d.check(code)
}

func (d *DB) bind(p *prepared, s Statement) error {
	if s.Named == nil && len(s.Args) != len(p.parameters) {
		return invalid("the statement takes %d arguments, and has %d", len(p.parameters), len(s.Args))
	}
	for i, name := range p.parameters {
		value, given := s.Named[name]
		if s.Named == nil {
			value, given = s.Args[i], true
		} else if !given && name != "" {
			value, given = s.Named[name[1:]]
		}
		if !given {
			return invalid("there is no argument for parameter %d, %q", i+1, name)
		}
		if err := d.check(native.Bind(d.tls, p.handle, int32(i+1), value)); err != nil {
			return err
		}
	}
	return nil
}

func (d *DB) readColumns(p *prepared) {
	compilations := sqlite3.Xsqlite3_stmt_status(d.tls, p.handle, sqlite3.SQLITE_STMTSTATUS_REPREPARE, 0)
	if compilations == p.compilations {
		return
	}
	p.compilations, p.columns, p.types = compilations, nil, nil
	for i := range sqlite3.Xsqlite3_column_count(d.tls, p.handle) {
		p.columns = append(p.columns, libc.GoString(sqlite3.Xsqlite3_column_name(d.tls, p.handle, i)))
		p.types = append(p.types, libc.GoString(sqlite3.Xsqlite3_column_decltype(d.tls, p.handle, i)))
	}
}

func (d *DB) readRow(p *prepared) []driver.Value {
	const valueBytes = 32 // About what holding a value costs, beside its text.
	row := make([]driver.Value, len(p.columns))
	for i := range int32(len(row)) {
		native.Read(d.tls, sqlite3.Xsqlite3_column_value(d.tls, p.handle, i), &row[i])
		d.bytes += valueBytes
		switch value := row[i].(type) {
		case string:
			d.bytes += len(value)
		case []byte:
			d.bytes += len(value)
		}
	}
	return row
}
