package store

import (
	"errors"
	"sync"

	"bridgecheck/impl/sqlite"
)

const maxReaders = 16

// pool lends read-only connections. They are all opened at the start, since the
// database's name may later be another file's, and even reading that could damage both.
type pool struct {
	slots chan struct{}

	mu   sync.Mutex
	idle []*sqlite.Conn
}

func (p *pool) fill(path string) error {
	for range cap(p.slots) {
		conn, err := connectReader(path)
		if err != nil {
			return err
		}
		p.idle = append(p.idle, conn)
	}
	return nil
}

func (p *pool) with(use func(*sqlite.Conn) error) error {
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
func (p *pool) take() (conn *sqlite.Conn) {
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
