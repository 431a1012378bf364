// Package store is the bridge's SQLite: connections, transactions and the schema.
package store

import "bridgecheck/impl/sqlite"

// DB runs transactions. An error from the function, or from any statement in
// it, rolls the transaction back and is returned. A Write whose work was rolled
// back through no fault of its own may be run again.
type DB interface {
	Write(func(*Tx) error) error
	Read(func(*Tx) error) error
}

// beginWrite takes the write lock at once. Upgrading a read transaction would
// fail without waiting, and T3 reads the clock under the lock.
const beginWrite = "BEGIN IMMEDIATE"

// Conn is a DB on one connection, for one goroutine at a time.
type Conn struct{ tx Tx }

// On returns a DB on a connection that Migrate has prepared. The caller still owns the connection.
func On(conn sqlite.Connection) *Conn { return &Conn{Tx{conn: conn}} }

// Write runs do under the write lock.
func (c *Conn) Write(do func(*Tx) error) error { return c.transact(beginWrite, do) }

// Read runs do on a snapshot, which its first statement takes.
func (c *Conn) Read(do func(*Tx) error) error { return c.transact("BEGIN", do) }

func (c *Conn) transact(begin string, do func(*Tx) error) error {
	committed := false
	defer func() { // Deferred, so that a panic does not keep the lock.
		if !committed {
			c.rollback()
		}
	}()
	if err := c.exec(begin); err != nil {
		return err
	}
	if err := c.run(do); err != nil {
		return err
	}
	err := c.exec("COMMIT")
	committed = err == nil
	return err
}

// Within returns a DB whose transactions are all part of tx. None is durable before tx is, and an error in one fails them all.
func Within(tx *Tx) DB { return within{tx} }

type within struct{ tx *Tx }

func (w within) Read(do func(*Tx) error) error { return w.Write(do) }

func (w within) Write(do func(*Tx) error) error {
	w.tx.Fail(do(w.tx))
	return w.tx.err
}

// run prefers a statement's error to what do concluded from the missing rows.
func (c *Conn) run(do func(*Tx) error) error {
	c.tx.err = nil
	if err := do(&c.tx); c.tx.err == nil {
		return err
	}
	return c.tx.err
}

func (c *Conn) exec(query string, args ...any) error {
	c.tx.err = nil
	c.tx.Exec(query, args...)
	return c.tx.err
}

// rollback fails when SQLite has already rolled back, which is as good. If it failed otherwise, the connection
// would keep the write lock while it is idle, so it is tried once more. After that, the next BEGIN fails, and leads here again.
func (c *Conn) rollback() {
	if c.exec("ROLLBACK") != nil {
		_ = c.exec("ROLLBACK")
	}
}
