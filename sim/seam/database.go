package seam

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"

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
	statements map[string]realStatement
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
	return &database{conn: conn.(realConn), statements: map[string]realStatement{}}, store.Migrate(conn)
}

func (d *database) close() {
	d.forgetStatements()
	_ = d.conn.Close() // Nothing of an in-memory database outlives it.
}

func (d *database) forgetStatements() {
	for _, statement := range d.statements {
		_ = statement.Close() // It could only repeat the statement's last error.
	}
	clear(d.statements)
}

func (d *database) prepare(sql string) (realStatement, error) {
	if statement, ok := d.statements[sql]; ok {
		return statement, nil
	}
	statement, err := d.conn.Prepare(sql)
	if err != nil {
		return nil, err
	}
	d.statements[sql] = statement.(realStatement)
	return d.statements[sql], nil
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
	values := make([]driver.Value, len(rows.Columns()))
	r := make(row, len(values))
	for {
		if err := rows.Next(values); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for i, value := range values {
			r[i].set(value)
		}
		visit(r)
	}
}
