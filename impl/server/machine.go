package server

import (
	"fmt"
	"net"

	"bridgecheck/impl/executor"
	"bridgecheck/impl/site"
	"bridgecheck/impl/store"
)

// Start opens the database and begins to serve, on this machine's files and network.
// By the time it returns, the executor has polled, unless another process keeps the write lock.
func Start(config Config) (_ *Server, err error) {
	s, site := newServer(config), site.Of(config.DB)
	defer func() {
		if err != nil {
			s.Stop()
		}
	}()
	listener, err := net.Listen("tcp", config.Listen)
	if err != nil {
		return nil, err
	}
	s.useListener(listener)
	if err := s.open(site, config.DB); err != nil {
		return nil, err
	}
	if s.Token == "" {
		if s.Token, err = site.EnsureToken(); err != nil {
			return nil, fmt.Errorf("client token: %w", err)
		}
		s.log.Info("the client token is in a file", "file", site.TokenFile())
	}
	if err := s.start(Host{listener, s.db, site.ExecutorLock(), executor.NewInstance()}, config); err != nil {
		return nil, err
	}
	withdraw, err := site.Announce(s.URL)
	if err != nil {
		return nil, err
	}
	s.onStop(withdraw)
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		s.log.Warn("listening beyond loopback without TLS: tokens cross the network in the clear")
	}
	s.log.Info("listening", "address", listener.Addr().String(), "url", s.URL, "db", config.DB,
		"executor", !config.NoExecutor, "worker_routes", config.WorkerToken != "")
	return s, nil
}

func (s *Server) open(site site.Site, path string) error {
	if err := store.CheckPath(path); err != nil { // Before a lock file is left beside it.
		return err
	}
	lock, err := site.Use()
	if err != nil {
		return fmt.Errorf("database %s: %w", path, err)
	}
	s.onStop(func() { _ = lock.Close() })
	db, err := store.Open(path)
	if err == nil {
		s.useDatabase(db)
	}
	return err
}

func localURL(address net.Addr) string {
	if tcp, ok := address.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		address = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: tcp.Port}
	}
	return "http://" + address.String()
}
