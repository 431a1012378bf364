package seam

import (
	"context"
	"database/sql/driver"
	"errors"
	"strings"
)

// gated is one actor's connection.
type gated struct {
	db       *database
	observer *observer
	gate     Gate
	open     bool // Whether its savepoint exists.
	deferred bool // Whether it has said BEGIN, which takes no lock until a statement follows.
}

var errPreparedOnly = errors.New("the simulated connection runs prepared statements, with a context")

func (*gated) Close() error              { return nil }
func (*gated) Begin() (driver.Tx, error) { return nil, errPreparedOnly }

func (c *gated) Prepare(sql string) (driver.Stmt, error) {
	s := &statement{gated: c, sql: sql}
	switch text := strings.ToUpper(strings.Join(strings.Fields(sql), " ")); text {
	case "BEGIN IMMEDIATE", "BEGIN EXCLUSIVE":
		s.control = func() error { return c.begin(sql) }
	case "BEGIN", "BEGIN DEFERRED":
		s.control = func() error { c.deferred = true; return nil }
	case "COMMIT", "END":
		s.control = c.commit
	case "ROLLBACK":
		s.control = c.rollback
	default:
		s.undoes = strings.Contains(text, "ROLLBACK")
		var err error
		s.real, err = c.db.prepare(sql)
		return s, err
	}
	return s, nil
}

func (c *gated) begin(sql string) error {
	if c.open {
		return errors.New("cannot start a transaction within a transaction")
	}
	if err := c.gate.Begin(); err != nil {
		return err
	}
	if sql != "" {
		if err := c.gate.Statement(sql); err != nil {
			return err
		}
	}
	err := c.db.exec("SAVEPOINT actor")
	c.open = err == nil
	return err
}

func (c *gated) commit() error {
	if !c.open {
		if !c.deferred {
			return errors.New("cannot commit: no transaction is active")
		}
		c.deferred = false
		return nil
	}
	if err := c.gate.Statement("COMMIT"); err != nil {
		return err
	}
	return c.release()
}

func (c *gated) release() error {
	if err := c.gate.Commit(); err != nil {
		return errors.Join(err, c.rollback())
	}
	c.open, c.deferred = false, false
	if err := errors.Join(c.db.exec("RELEASE actor"), c.observer.settle()); err != nil {
		return err
	}
	return c.gate.Committed()
}

func (c *gated) rollback() error {
	c.deferred = false
	if !c.open {
		return nil
	}
	c.open, c.observer.undone = false, true
	return errors.Join(c.db.exec("ROLLBACK TO actor", "RELEASE actor"), c.observer.settle())
}

type statement struct {
	*gated
	sql     string
	control func() error // Set for BEGIN, COMMIT and ROLLBACK, in place of real.
	real    realStatement
	undoes  bool // Whether it may roll back to a savepoint of the actor's own.
}

func (*statement) NumInput() int                              { return -1 }
func (*statement) Exec([]driver.Value) (driver.Result, error) { return nil, errPreparedOnly }
func (*statement) Query([]driver.Value) (driver.Rows, error)  { return nil, errPreparedOnly }

// enter admits the statement, and reports whether it is a transaction by itself.
func (s *statement) enter() (lone bool, err error) {
	if !s.open {
		if err := s.begin(""); err != nil {
			return false, err
		}
		lone = !s.deferred
	}
	if s.undoes {
		s.observer.undone = true
	}
	return lone, s.gate.Statement(s.sql)
}

// leave ends a statement.
func (s *statement) leave(lone bool, err error) error {
	switch {
	case err == nil && lone:
		return s.release()
	case lone:
		return errors.Join(err, s.rollback())
	case err != nil:
		s.observer.undone = true // SQLite has undone what the statement wrote.
	}
	return err
}

func (s *statement) ExecContext(ctx context.Context, args []driver.NamedValue) (result driver.Result, err error) {
	if s.control != nil {
		return driver.ResultNoRows, s.control()
	}
	lone, err := s.enter()
	if err == nil {
		result, err = s.real.ExecContext(ctx, args)
	}
	return result, s.leave(lone, err)
}

func (s *statement) QueryContext(ctx context.Context, args []driver.NamedValue) (rows driver.Rows, err error) {
	if s.control != nil {
		return nil, errPreparedOnly
	}
	lone, err := s.enter()
	if err == nil {
		rows, err = s.real.QueryContext(ctx, args)
	} else if !lone && len(s.sql)%2 == 0 {
		// A query can fail as it starts or as its rows are read. Its text decides, so that a replay does the same.
		return failedRows{err}, nil
	}
	switch {
	case err != nil:
		return nil, s.leave(lone, err)
	case lone:
		return loneRows{rows, s}, nil
	}
	return rows, nil
}

// loneRows is a query that commits when it is closed.
type loneRows struct {
	driver.Rows
	of *statement
}

func (r loneRows) Close() error { return r.of.leave(true, r.Rows.Close()) }

type failedRows struct{ err error }

func (failedRows) Columns() []string           { return nil }
func (failedRows) Close() error                { return nil }
func (r failedRows) Next([]driver.Value) error { return r.err }
