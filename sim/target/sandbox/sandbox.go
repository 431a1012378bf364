// Package sandbox is the database of another program, on the simulated SQLite. It behaves as a
// hosted one does: it takes statements and atomic batches, has limits, and can reach no file.
package sandbox

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"bridgecheck/sim/sqlite"
)

// MaxBytes bounds the database, and the results of one transaction.
const MaxBytes = 32 << 20

// The limits hold for one transaction, and are far above what a queue of a hundred jobs needs.
var rules = sqlite.Rules{Authorize: authorize, Steps: 20_000_000, ResultBytes: MaxBytes, ValueBytes: 4 << 20}

type (
	// Statement is SQL with its arguments.
	Statement = sqlite.Statement
	// Result is what a statement gave.
	Result = sqlite.Result
)

// DB is one database. It is not safe for concurrent use.
type DB struct {
	Now      int64   // What 'now' means, in Unix seconds.
	Describe bool    // Whether a Result has its SQL.
	Written  []int64 // The rowids that were written in the watched table, perhaps to be rolled back. The caller clears it.
	// WroteOther says whether another table was written, perhaps to be rolled back. The caller clears it.
	WroteOther bool
	Reshaped   bool // Whether a table may have been dropped or altered. The caller clears it.

	machine  *sqlite.Machine
	conn     *sqlite.Buffer
	guest    *sqlite.Guest
	baseline []byte
}

// Open returns an empty database that reports the writes to one table.
func Open(watched string) (_ *DB, err error) {
	d := &DB{machine: sqlite.NewMachine(sqlite.NoFiles)}
	d.machine.Now = func() time.Time { return time.Unix(d.Now, 0) }
	if d.conn, err = d.machine.OpenBuffer(MaxBytes); err == nil {
		// Small pages make each transaction's journal small. libSQL enforces foreign keys.
		err = errors.Join(d.conn.Exec("PRAGMA page_size = 1024; PRAGMA foreign_keys = ON"), d.conn.Confine())
	}
	if err != nil {
		d.Close()
		return nil, fmt.Errorf("cannot open a database: %w", err)
	}
	d.guest = d.conn.NewGuest(rules)
	d.conn.Observe(func(w *sqlite.Write) {
		if strings.EqualFold(w.Table, watched) {
			d.Written = append(d.Written, w.NewRowid)
			if w.OldRowid != w.NewRowid {
				d.Written = append(d.Written, w.OldRowid)
			}
		} else {
			d.WroteOther = true
		}
	})
	return d, nil
}

// Close frees the database.
func (d *DB) Close() {
	if d.conn != nil {
		_ = d.conn.Close() // Nothing of an in-memory database outlives it.
	}
	d.machine.Close()
}

// Keep makes the present contents what Reset returns to.
func (d *DB) Keep() (err error) {
	d.baseline, err = d.conn.Image()
	return err
}

// Reset returns to what Keep saved.
func (d *DB) Reset() error {
	d.machine.Seed(1)
	d.Written = d.Written[:0]
	return d.conn.Load(d.baseline)
}

// Transact runs the statements atomically. After an error, which is an *Error,
// the results are those of the statements before it, and have been undone.
func (d *DB) Transact(statements []Statement, readOnly bool) (results []Result, err error) {
	d.guest.Describe = d.Describe
	d.guest.Begin()
	batch := len(statements) > 1
	if batch {
		err = d.conn.Exec("BEGIN")
	}
	results = make([]Result, 0, len(statements))
	for i := 0; i < len(statements) && err == nil; i++ {
		var result Result
		if result, err = d.guest.Run(statements[i], readOnly); err == nil {
			results = append(results, result)
		}
		d.Reshaped = d.Reshaped || result.Reshapes
	}
	if batch && err == nil {
		err = d.conn.Exec("COMMIT")
	}
	err = asLibSQL(err)
	if d.conn.InTransaction() {
		err = errors.Join(err, asLibSQL(d.conn.Exec("ROLLBACK")))
	}
	return results, err
}

// Query runs one statement.
func (d *DB) Query(sql string, args ...sqlite.Value) (Result, error) {
	results, err := d.Transact([]Statement{{SQL: sql, Args: args}}, false)
	if err != nil {
		return Result{}, err
	}
	return results[0], nil
}

// Inspect is [sqlite.Conn.Inspect].
func (d *DB) Inspect(query sqlite.Query) (sqlite.Rows, error) { return d.conn.Inspect(query) }
