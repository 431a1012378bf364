package server_test

import (
	"context"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"

	"bridgecheck/impl/client"
	"bridgecheck/impl/server"
	"bridgecheck/impl/sqlite"
	"bridgecheck/impl/store"
)

// hosted is a whole server in simulated time, on a network in memory, with a say in each of its statements.
type hosted struct {
	fixture
	network *pipes

	mu   sync.Mutex
	hook func(sql string, readOnly bool) error
}

func onHost(t *testing.T, limits server.Limits, test func(*testing.T, *hosted)) {
	path := filepath.Join(t.TempDir(), "test.db")
	synctest.Test(t, func(t *testing.T) {
		h := &hosted{network: &pipes{incoming: make(chan net.Conn), closed: make(chan struct{})}}
		db, err := store.Connect(func(readOnly bool) (store.Connection, error) {
			conn, err := sqlite.Open(path)
			return hookedConn{conn, h, readOnly}, err
		}, store.DefaultLimits())
		must(t, err)
		s, err := server.StartOn(server.Host{Listener: h.network, DB: db, ExecutorLock: freeLock{}, Instance: "i"}, server.Config{Token: clientToken, Limits: limits})
		must(t, err)
		defer s.Stop()
		web := &http.Transport{DialContext: h.network.dial}
		defer web.CloseIdleConnections()
		h.fixture = fixture{Server: s, t: t, db: path, client: &client.HTTP{URL: s.URL, Token: clientToken, RoundTripper: web}}
		test(t, h)
	})
}

// before sets what is called before each statement. An error fails the statement.
func (h *hosted) before(hook func(sql string, readOnly bool) error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.hook = hook
}

type hookedConn struct {
	store.Connection
	host     *hosted
	readOnly bool
}

func (c hookedConn) Prepare(sql string) (sqlite.Statement, error) {
	c.host.mu.Lock()
	hook := c.host.hook
	c.host.mu.Unlock()
	if hook != nil {
		if err := hook(sql, c.readOnly); err != nil {
			return nil, err
		}
	}
	return c.Connection.Prepare(sql)
}

type freeLock struct{}

func (freeLock) TryLock() (bool, error) { return true, nil }
func (freeLock) Close() error           { return nil }

// pipes is a listener in memory.
type pipes struct {
	incoming chan net.Conn
	closed   chan struct{}
	closing  sync.Once
}

func (p *pipes) Addr() net.Addr { return &net.UnixAddr{Name: "bridge.test"} }

func (p *pipes) Close() error {
	p.closing.Do(func() { close(p.closed) })
	return nil
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.incoming:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) dial(context.Context, string, string) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case p.incoming <- far:
		return near, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}
