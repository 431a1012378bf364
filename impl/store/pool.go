package store

import (
	"errors"
	"sync"

	"bridgecheck/impl/sqlite"
)

// pool lends read-only connections. They are all opened at the start, since the
// database's name may later be another file's, and even reading that could damage both.
type pool struct {
	slots chan struct{}

	mu   sync.Mutex
	idle []Connection
}

func (p *pool) fill(connect func() (Connection, error)) error {
	for range cap(p.slots) {
		conn, err := connect()
		if err != nil {
			return err
		}
		p.idle = append(p.idle, conn)
	}
	return nil
}

func (p *pool) with(use func(Connection) error) error {
	p.slots <- struct{}{}
	defer func() { <-p.slots }()
	conn := p.take()
	if conn == nil {
		return sqlite.ErrClosed
	}
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.idle = append(p.idle, conn)
	}()
	return use(conn)
}

// take prefers the connection that was used last, whose cache is warm. It returns nil once the pool is closed.
func (p *pool) take() (conn Connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		conn, p.idle = p.idle[last], p.idle[:last]
	}
	return conn
}

// close waits for the connections that are lent.
func (p *pool) close() (err error) {
	for range cap(p.slots) {
		p.slots <- struct{}{}
		defer func() { <-p.slots }()
	}
	for conn := p.take(); conn != nil; conn = p.take() {
		err = errors.Join(err, conn.Close())
	}
	return err
}
