package seam

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"

	"modernc.org/libc"
	"modernc.org/sqlite"

	"bridgecheck/impl/store"
)

// database is one in-memory SQLite that all actors share. They stop only
// between transactions, so one real connection serves them all.
//
// A run lies inside one outer transaction, and each transaction of an actor is
// a savepoint. So a new run costs a rollback, not a new schema and new statements.
type database struct {
	conn       realConn
	handle     uintptr // Its sqlite3*.
	tls        *libc.TLS
	statements map[string]realStatement // Nil once closed.
	direct     bool                     // Whether they skip the driver where they can.
}

type realConn interface {
	driver.Conn
	RegisterPreUpdateHook(sqlite.PreUpdateHookFn)
	Serialize() ([]byte, error)
}

type realStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

const inMemory = ":memory:"

func openStore(name string) (*database, error) {
	conn, err := (&sqlite.Driver{}).Open(name)
	if err != nil {
		return nil, err
	}
	if err := store.Migrate(conn); err != nil {
		return nil, err
	}
	return wrap(conn)
}

func wrap(conn driver.Conn) (*database, error) {
	handle, err := handleOf(conn, "db")
	if err != nil {
		return nil, err
	}
	return &database{conn: conn.(realConn), handle: handle, tls: libc.NewTLS(), statements: map[string]realStatement{}}, nil
}

func (d *database) close() {
	d.unwrap()
	_ = d.conn.Close() // Nothing of an in-memory database outlives it.
}

// unwrap frees all but the connection.
func (d *database) unwrap() {
	for _, statement := range d.statements {
		_ = statement.Close() // It could only repeat the statement's last error.
	}
	d.statements = nil
	d.tls.Close()
}

func (d *database) prepare(sql string) (realStatement, error) {
	if statement, ok := d.statements[sql]; ok {
		return statement, nil
	}
	if d.statements == nil {
		return nil, driver.ErrBadConn
	}
	prepared, err := d.conn.Prepare(sql)
	if err != nil {
		return nil, err
	}
	statement := prepared.(realStatement)
	if d.direct {
		if statement, err = d.shorten(statement); err != nil {
			return nil, err
		}
	}
	d.statements[sql] = statement
	return statement, nil
}

// exec runs statements of the harness's own, which pass no gate.
func (d *database) exec(sqls ...string) error {
	for _, sql := range sqls {
		statement, err := d.prepare(sql)
		if err == nil {
			_, err = statement.ExecContext(context.Background(), nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// each runs a query of the harness's own. A row is good until the next.
func (d *database) each(sql string, visit func(row)) error {
	statement, err := d.prepare(sql)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(context.Background(), nil)
	if err != nil {
		return err
	}
	defer rows.Close()
	r := make(row, len(rows.Columns()))
	for {
		if err := rows.Next(r); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		visit(r)
	}
}
