package sqldriver

import (
	"cmp"
	"context"
	"database/sql/driver"
	"time"

	"bridgecheck/scenarios"
	"bridgecheck/sim/goroutines"
)

// Statement is one that a process has run. It is good only during the call of the observer.
type Statement struct {
	SQL  string
	Hash uint32 // Of SQL.
	Args []driver.NamedValue

	Returned, Changed int // Rows.
	Err               error
	Fault             scenarios.FaultKind // The one that struck it, if any.

	// Progress says that it returned or changed a row of a watched table, or was the COMMIT of such a change.
	Progress bool
	// Committed says that other connections now see changes, and Watched that some are to a watched table.
	Committed, Watched bool

	isQuery bool
	result  driver.Result
	rows    *rows
}

// Faults are the kinds that can strike a statement. A failure counts statements that are progress, and the others count watched commits.
var Faults = []scenarios.FaultKind{scenarios.FailStatement, scenarios.CrashBefore, scenarios.CrashAfter, scenarios.CommitError}

// statementTime is the least that a statement takes.
const statementTime = 50 * time.Microsecond

func (c *conn) run(ctx context.Context, s *Statement) {
	p := c.process
	p.Spend(statementTime)
	if s.Err = cmp.Or(p.Gate(), ctx.Err()); s.Err != nil {
		return
	}
	c.running = true
	c.execute(s)
	c.running, c.database.disk.Failing = false, false
	if p.Crashed() { // While it waited for a lock.
		c.release()
		s.Err = goroutines.ErrCrashed
		return
	}
	c.settle(s)
	if c.database.Observer != nil {
		c.database.Observer(p, s)
	}
	if s.Fault == scenarios.CrashBefore || s.Fault == scenarios.CrashAfter {
		p.Crash()
	} else if s.Progress {
		p.Progress()
		// Its caller must not act on the result before a stall that is due.
		s.Err = cmp.Or(p.Gate(), s.Err)
	}
}

// execute runs the statement, unless a fault keeps it from having any effect.
func (c *conn) execute(s *Statement) {
	p := c.process
	real, err := c.real.prepare(s.SQL)
	if err != nil {
		s.Err = err
		return
	}
	s.Hash = real.hash
	switch {
	case real.kind == rollback:
		c.changes = -1
	case c.state.failing > 0:
		c.state.failing--
		s.Err, s.Fault = c.database.ioError, scenarios.FailStatement
		return
	case real.kind == commit && c.wrote:
		s.Progress = true
		if c.strike(s, true) {
			return
		}
	case real.kind == watched && (p.Armed(scenarios.FailStatement) || p.Armed(scenarios.CrashBefore)):
		c.try(s, real)
		return
	}
	c.step(s, real)
}

// strike reports whether a fault strikes a statement that is progress, before its effect can be seen.
func (c *conn) strike(s *Statement, commits bool) bool {
	switch {
	case c.process.Strikes(scenarios.FailStatement):
		s.Fault, s.Err = scenarios.FailStatement, c.database.ioError
	case commits && c.process.Strikes(scenarios.CrashBefore):
		s.Fault, s.Err = scenarios.CrashBefore, goroutines.ErrCrashed
	}
	return s.Fault != ""
}

// try runs a statement inside a savepoint. Only its result tells whether it is a chance for a fault, which must then undo it.
func (c *conn) try(s *Statement, real *realStmt) {
	alone := !c.real.handle.InTransaction()
	if s.Err = c.real.exec("SAVEPOINT bridgecheck"); s.Err != nil {
		return
	}
	c.step(s, real)
	var err error
	if s.Progress && c.strike(s, alone && s.Changed > 0) {
		err = c.real.exec("ROLLBACK TO bridgecheck")
		s.Returned, s.Changed = 0, 0
	}
	if err == nil && c.real.handle.InTransaction() { // Some errors end the whole transaction.
		err = c.real.exec("RELEASE bridgecheck")
	}
	if s.Err = cmp.Or(s.Err, err); alone && (err != nil || s.Fault != "") {
		c.changes = -1
		_ = c.real.rollBack() // There is an error already.
	}
}

func (c *conn) step(s *Statement, real *realStmt) {
	before := c.real.handle.Changes()
	if !s.isQuery {
		s.result, s.Err = real.ExecContext(context.Background(), s.Args)
	} else if s.rows, s.Err = real.query(s.Args); s.Err == nil {
		s.Returned = len(s.rows.values)
	}
	s.Changed = int(c.real.handle.Changes() - before)
	s.Progress = s.Progress || real.kind == watched && s.Err == nil && s.Returned+s.Changed > 0
}

// settle finds out whether the statement has committed anything, and lets the faults that follow a commit strike.
func (c *conn) settle(s *Statement) {
	c.wrote = c.wrote || s.Progress && s.Changed > 0
	if c.real.handle.InTransaction() {
		return
	}
	changes := c.real.handle.Changes()
	s.Committed = c.changes != -1 && changes != c.changes // It is -1 after a rollback.
	s.Watched = s.Committed && c.wrote && s.Err == nil
	c.changes, c.wrote = changes, false
	switch {
	case s.Watched && c.process.Strikes(scenarios.CrashAfter):
		s.Fault, s.Err = scenarios.CrashAfter, goroutines.ErrCrashed
	case s.Watched && c.process.Strikes(scenarios.CommitError):
		s.Fault, s.Err = scenarios.CommitError, c.database.ioError
	}
}
