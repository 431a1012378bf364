package sqldriver

import (
	"context"
	"database/sql/driver"
	"errors"

	"bridgecheck/sim/goroutines"
)

// This file is what database/sql calls. Every statement, BEGIN and COMMIT too, goes through run.

type conn struct {
	database *Database
	process  *goroutines.Process
	state    *processState
	real     *realConn // Nil once it is closed, or its process has crashed.
	begin    string

	running bool  // Whether a statement is inside SQLite, where it may wait for a lock.
	changes int64 // The connection's count of written rows when its last transaction ended.
	wrote   bool  // Whether the open transaction has changed a watched table.
}

// release gives the real connection back, unless a statement is still running on it. That does so when it ends.
func (c *conn) release() {
	if c.real != nil && !c.running {
		c.real.giveBack()
		c.real = nil
	}
}

func (c *conn) Close() error {
	c.release()
	return nil
}

func (c *conn) ExecContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Result, error) {
	s := Statement{SQL: text, Args: args}
	c.run(ctx, &s)
	return s.result, s.Err
}

func (c *conn) QueryContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Rows, error) {
	s := Statement{SQL: text, Args: args, isQuery: true}
	if c.run(ctx, &s); s.Err != nil {
		return nil, s.Err
	}
	return s.rows, nil
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	text := c.begin
	if options.ReadOnly {
		text = "BEGIN"
	}
	if _, err := c.ExecContext(ctx, text, nil); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *conn) Commit() error {
	_, err := c.ExecContext(context.Background(), "COMMIT", nil)
	if err != nil && c.real != nil && c.real.handle.InTransaction() { // As the real driver does, since database/sql will not.
		_ = c.Rollback() // The first error says more.
	}
	return err
}

func (c *conn) Rollback() error {
	_, err := c.ExecContext(context.Background(), "ROLLBACK", nil)
	return err
}

// Prepare only checks the text. The connection keeps its compiled statements, whoever asks.
func (c *conn) Prepare(text string) (driver.Stmt, error) {
	if c.real == nil {
		return nil, c.process.Gate()
	}
	_, err := c.real.prepare(text)
	return stmt{c, text}, err
}

type stmt struct {
	conn *conn
	text string
}

func (stmt) Close() error  { return nil }
func (stmt) NumInput() int { return -1 }

func (s stmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.conn.ExecContext(ctx, s.text, args)
}

func (s stmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.QueryContext(ctx, s.text, args)
}

// The interfaces demand these, and database/sql calls only their forms with a context.

func (*conn) Begin() (driver.Tx, error)                 { return nil, errors.ErrUnsupported }
func (stmt) Exec([]driver.Value) (driver.Result, error) { return nil, errors.ErrUnsupported }
func (stmt) Query([]driver.Value) (driver.Rows, error)  { return nil, errors.ErrUnsupported }
