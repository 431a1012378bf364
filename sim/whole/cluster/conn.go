package cluster

import (
	"errors"
	"strings"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	base "bridgecheck/impl/sqlite"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/sqlite"
)

// conn is a connection of a process. Time passes, and a stall or a crash strikes, only where no statement
// is open: as a transaction begins, after each of its operations, and on either side of its commit.
type conn struct {
	*process
	readOnly bool
	real     *sqlite.Conn // It is nil until it is needed, since most of a server's readers never are.
	transaction
}

var (
	errIO   = &base.Error{Code: sqlite3.SQLITE_IOERR, Message: "injected disk I/O error"}
	errFull = &base.Error{Code: sqlite3.SQLITE_FULL, Message: "injected full disk"}
	// errGone is a refusal, so that the goroutines of a process that has crashed do not go on trying.
	errGone = &protocol.Refusal{Outcome: protocol.Refused, Reason: "the simulated process has crashed"}
)

// statementTime is the least that a transaction takes to begin, and each of its operations to run.
const statementTime = 150 * time.Microsecond

// dial is a store.Dial.
func (p *process) dial(readOnly bool) (store.Connection, error) {
	c := &conn{process: p, readOnly: readOnly}
	if p.AtCrash(c.release); !readOnly {
		p.writer = c
	}
	return c, nil
}

func (c *conn) Close() error {
	c.release()
	return nil
}

func (c *conn) release() {
	if c.real != nil {
		c.s.must(c.rollBack())
		c.s.database.giveBack(c.real, c.readOnly)
		c.real = nil
	}
}

func (c *conn) Prepare(sql string) (_ base.Statement, err error) {
	verb, rest, _ := strings.Cut(sql, " ")
	watches := sql == "PRAGMA data_version"
	switch {
	case c.Crashed():
		return nil, errGone
	case verb == "PRAGMA" && !watches: // The real connection has its settings already.
		return control(func() error { return nil }), nil
	case c.real == nil:
		if c.real, err = c.s.database.take(c.readOnly); err != nil {
			return nil, err
		}
	}
	switch {
	case watches: // An idle server asks so often that every fault would strike here.
	case verb == "BEGIN":
		return control(func() error { return c.begin(sql) }), nil
	case verb == "COMMIT":
		return control(c.commit), nil
	case verb == "ROLLBACK" && rest == "":
		return control(c.rollBack), nil
	case verb == "SAVEPOINT", verb == "RELEASE", verb == "ROLLBACK":
		return control(func() error { return c.savepoint(verb, sql) }), nil
	default:
		err = c.fault()
	}
	if err != nil {
		return nil, err
	}
	return c.real.Prepare(sql)
}

// fault returns the error of the next statement, if one is due.
func (c *conn) fault() error {
	if c.strikes(scenarios.FailStatement) {
		return errIO
	}
	if !c.readOnly && c.real.InTransaction() && c.failsNext(diskFull) {
		return errors.Join(errFull, c.rollBack())
	}
	return nil
}

// begin waits for the write lock as SQLite does, by sleeping and trying again.
func (c *conn) begin(sql string) error {
	began := time.Now()
	for wait := time.Millisecond; ; wait = min(2*wait, 100*time.Millisecond) {
		if c.Gate() != nil {
			return errGone
		}
		err := c.fault()
		if err == nil {
			err = c.real.Exec(sql)
		}
		switch {
		case err == nil:
			return c.pass(statementTime)
		case base.Code(err)&0xff != sqlite3.SQLITE_BUSY:
			return err
		case time.Since(began) >= c.busy:
			c.s.count(lockTimeout)
			c.s.history.Failed(time.Now())
			return err
		case wait == time.Millisecond:
			c.s.count(lockWait)
		}
		time.Sleep(wait)
	}
}

func (c *conn) commit() error {
	if c.readOnly {
		if err := c.pass(statementTime); err != nil {
			return err
		}
		return c.real.Exec("COMMIT")
	}
	if c.pass(c.sync) != nil || c.crashes(scenarios.CrashBefore) {
		return errGone
	}
	if c.failsNext(failedCommit) {
		return errIO
	}
	if err := c.real.Exec("COMMIT"); err != nil {
		return err
	}
	unheard := c.Strikes(scenarios.CommitError)
	if c.committed(!unheard); unheard {
		c.s.struck(c.Process, scenarios.CommitError)
		return errIO
	}
	if c.crashes(scenarios.CrashAfter) {
		return errGone
	}
	return c.pass(time.Microsecond)
}

func (c *conn) rollBack() error {
	if c.real == nil || !c.real.InTransaction() {
		return nil
	}
	err := c.real.Exec("ROLLBACK")
	if !c.readOnly {
		c.rolledBack()
	}
	return err
}

func (c *conn) savepoint(verb, sql string) error {
	if err := c.fault(); err != nil {
		return err
	}
	if err := c.real.Exec(sql); err != nil {
		return err
	}
	switch verb {
	case "SAVEPOINT":
		c.saved = len(c.entries)
	case "ROLLBACK":
		c.rolledBackToSavepoint()
	}
	return nil
}

// control is a statement that the connection carries out itself.
type control func() error

func (control) Start([]base.Value)            {}
func (c control) Next() ([]base.Value, error) { return nil, c() }
func (control) Stop() error                   { return nil }
