package server

import (
	"container/list"
	"context"
	"net"
	"net/http"
	"sync"
)

// connections bounds the open connections without making a new one wait, since that one may ask for health. At the
// limit it closes the one that has gone unused for longest. Only a request with a valid token counts as a use that lasts.
type connections struct {
	limit int

	mu     sync.Mutex
	open   map[net.Conn]*list.Element // Its place in unused, or nil while it is in use.
	unused list.List                  // Of net.Conn, the longest unused first.
}

type connectionKey struct{}

func (c *connections) admit(ctx context.Context, conn net.Conn) context.Context {
	var evicted net.Conn
	c.mu.Lock()
	if c.open == nil {
		c.open = map[net.Conn]*list.Element{}
	}
	if oldest := c.unused.Front(); len(c.open) >= c.limit && oldest != nil {
		evicted = c.unused.Remove(oldest).(net.Conn)
		delete(c.open, evicted)
	}
	c.open[conn] = c.unused.PushBack(conn)
	c.mu.Unlock()
	if evicted != nil {
		_ = evicted.Close() // Its client connects again when it has something to ask.
	}
	return context.WithValue(ctx, connectionKey{}, conn)
}

func (c *connections) changed(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.unlist(conn) {
		return
	}
	if state == http.StateClosed {
		delete(c.open, conn)
	} else {
		c.open[conn] = c.unused.PushBack(conn)
	}
}

// keep protects a request's connection until its reply is sent, which changes the connection's state.
func (c *connections) keep(r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unlist(r.Context().Value(connectionKey{}).(net.Conn))
}

// unlist takes a connection out of unused, and reports whether it is still open.
func (c *connections) unlist(conn net.Conn) bool {
	place, open := c.open[conn]
	if place != nil {
		c.unused.Remove(place)
		c.open[conn] = nil
	}
	return open
}
