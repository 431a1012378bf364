package lockstep

import (
	"errors"
	"strings"

	base "bridgecheck/impl/sqlite"
	"bridgecheck/sim/bridge/world"
)

// gated is one actor's connection. It stands before the shared one, and asks the gate about every statement.
type gated struct {
	store      *Store
	gate       world.LocalGate
	statements base.Statements
	open       bool // Whether its savepoint exists.
	deferred   bool // Whether it has said BEGIN, which takes no lock until a statement follows.
	undone     bool // Whether some writes of its transaction may have been undone.
}

func (c *gated) Prepare(sql string) (base.Statement, error) { return c.statements.Get(sql, c.compile) }

func (c *gated) compile(sql string) (base.Statement, error) {
	switch text := strings.ToUpper(strings.Join(strings.Fields(sql), " ")); text {
	case "BEGIN IMMEDIATE", "BEGIN EXCLUSIVE":
		return control(func() error {
			if err := c.begin(sql); err != nil {
				return err
			}
			return c.shown(sql, c.gate.Began())
		}), nil
	case "BEGIN", "BEGIN DEFERRED":
		return control(func() error { c.deferred = true; return nil }), nil
	case "COMMIT", "END":
		return control(c.commit), nil
	case "ROLLBACK":
		return control(func() error {
			if c.open {
				if err := c.shown(sql, c.gate.Rollback()); err != nil {
					return err
				}
			}
			return c.rollback()
		}), nil
	default:
		shared, err := c.store.conn.Prepare(sql)
		return &statement{gated: c, sql: sql, shared: shared, undoes: strings.Contains(text, "ROLLBACK")}, err
	}
}

// admit asks the gate whether a statement may run.
func (c *gated) admit(sql string) error { return c.shown(sql, c.gate.Statement(sql)) }

func (c *gated) shown(sql string, err error) error {
	if err != nil {
		c.gate.ShowFailure(sql, err)
	}
	return err
}

func (c *gated) begin(sql string) error {
	if c.open {
		return errors.New("cannot start a transaction within a transaction")
	}
	if err := c.gate.Begin(); err != nil {
		return err
	}
	if sql != "" {
		if err := c.admit(sql); err != nil {
			return err
		}
	}
	c.store.holder = c.gate
	err := c.store.conn.Exec("SAVEPOINT actor")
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
	if err := c.admit("COMMIT"); err != nil {
		return err
	}
	return c.release()
}

func (c *gated) release() error {
	if err := c.gate.Commit(); err != nil {
		return errors.Join(err, c.rollback())
	}
	if err := c.end("RELEASE actor"); err != nil {
		return err
	}
	return c.shown("COMMIT", c.gate.Committed())
}

func (c *gated) rollback() error {
	c.deferred = false
	if !c.open {
		return nil
	}
	c.undone = true
	return c.end("ROLLBACK TO actor; RELEASE actor")
}

func (c *gated) end(sql string) error {
	undone := c.undone
	c.open, c.deferred, c.undone = false, false, false
	return errors.Join(c.store.conn.Exec(sql), c.store.settled(undone))
}

// control is BEGIN, COMMIT or ROLLBACK.
type control func() error

func (control) Start([]base.Value)            {}
func (c control) Next() ([]base.Value, error) { return nil, c() }
func (control) Stop() error                   { return nil }

// statement is any other.
type statement struct {
	*gated
	sql    string
	shared base.Statement
	undoes bool // Whether it may roll back to a savepoint of the actor's own.

	lone    bool  // Whether this run is a transaction by itself.
	refused error // Why the gate did not admit this run.
	failed  bool
}

func (s *statement) Start(args []base.Value) {
	s.lone, s.failed = false, false
	if s.refused = s.enter(); s.refused == nil {
		s.shared.Start(args)
	}
}

func (s *statement) enter() error {
	if !s.open {
		if err := s.begin(""); err != nil {
			return err
		}
		s.lone = !s.deferred
	}
	s.undone = s.undone || s.undoes
	return s.admit(s.sql)
}

func (s *statement) Next() (row []base.Value, err error) {
	if err = s.refused; err == nil {
		row, err = s.shared.Next()
	}
	s.failed = err != nil
	return row, err
}

func (s *statement) Stop() (err error) {
	if s.refused == nil {
		err = s.shared.Stop()
	}
	switch failed := s.failed || err != nil; {
	case s.lone && failed:
		return errors.Join(err, s.rollback())
	case s.lone:
		return s.release()
	case failed:
		s.undone = s.open // SQLite has undone what the statement wrote.
	}
	return err
}
