// Package server serves a bridge over HTTP, and runs its built-in executor.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"bridgecheck/impl"
	"bridgecheck/impl/site"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// Config is what a server needs.
type Config struct {
	DB          string // The SQLite file, which is created or migrated.
	Listen      string // HOST:PORT. Port 0 picks a free one.
	Token       string // For client routes. If empty, it is kept in a file beside DB.
	WorkerToken string // For worker routes. If empty, they are shut.
	NoExecutor  bool
	Log         *slog.Logger // Optional.
}

const (
	maxConnections = 2048
	// A payload at its limit may grow sixfold as a JSON string. One past it must get in too, and fail by D2.
	maxBodyBytes   = 8 * protocol.MaxPayloadBytes
	maxHeaderBytes = 4 * protocol.MaxJobIDBytes // So that any job can be read back, with each byte of its ID escaped.

	workerGrace  = 5 * time.Second // For remote workers to report, at a stop.
	requestGrace = 10 * time.Second
)

// Server is a running server.
type Server struct {
	URL   string // Where this machine reaches it.
	Token string // The client token.

	log     *slog.Logger
	site    site.Site
	db      *store.File
	bridge  *impl.Bridge
	metrics *metrics
	waiters waiters
	remote  remoteLeases
	wake    chan struct{} // Holds one signal: there may be work for the executor.
	closing chan struct{} // Closed when waits should end.
	failed  chan error    // Receives what ended the listener, or the executor.
	stops   []func()      // Run by Stop, last first.

	serving context.Context // It ends for good if the database's files are displaced, and its cause says how.
	halt    context.CancelCauseFunc
}

// Start opens the database and begins to serve. By the time it returns, the executor has polled.
func Start(config Config) (_ *Server, err error) {
	s := &Server{
		log:  cmp.Or(config.Log, slog.New(slog.DiscardHandler)),
		site: site.Of(config.DB), Token: config.Token,
		wake: make(chan struct{}, 1), closing: make(chan struct{}), failed: make(chan error, 2),
	}
	s.serving, s.halt = context.WithCancelCause(context.Background())
	defer func() {
		if err != nil {
			s.Stop()
		}
	}()
	listener, err := net.Listen("tcp", config.Listen)
	if err != nil {
		return nil, err
	}
	s.onStop(func() { _ = listener.Close() })
	address := *listener.Addr().(*net.TCPAddr)
	s.URL = localURL(address)
	if err := s.open(config.DB); err != nil {
		return nil, err
	}
	if s.Token == "" {
		if s.Token, err = s.site.EnsureToken(); err != nil {
			return nil, fmt.Errorf("client token: %w", err)
		}
		s.log.Info("the client token is in a file", "file", s.site.TokenFile())
	}
	if s.Token == config.WorkerToken {
		return nil, errors.New("the client token and the worker token must differ")
	}
	s.metrics = newMetrics(s)
	s.background(s.watch)

	web := &http.Server{
		Handler:           s.routes(config.WorkerToken),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      protocol.QueueLeaseSeconds * time.Second,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	// Routes outlast the executors, so that the last results reach those who wait for them.
	s.onStop(func() { s.shutDown(web) })
	s.onStop(s.drainWorkers)
	if !config.NoExecutor {
		if err := s.startExecutor(); err != nil {
			return nil, err
		}
	}
	go func() { s.failed <- web.Serve(netutil.LimitListener(listener, maxConnections)) }()

	withdraw, err := s.site.Announce(s.URL)
	if err != nil {
		return nil, err
	}
	s.onStop(withdraw)
	if !address.IP.IsLoopback() {
		s.log.Warn("listening beyond loopback without TLS: tokens cross the network in the clear")
	}
	s.log.Info("listening", "address", address.String(), "url", s.URL, "db", config.DB,
		"executor", !config.NoExecutor, "worker_routes", config.WorkerToken != "")
	return s, nil
}

// Serve runs a server until ctx is done, and then stops it gracefully.
func Serve(ctx context.Context, config Config) error {
	s, err := Start(config)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case err = <-s.failed:
	}
	s.log.Info("stopping")
	s.Stop()
	s.log.Info("stopped")
	return errors.Join(err, context.Cause(s.serving))
}

// Stop grants no more leases, lets the jobs in hand finish, answers every
// waiting request, and closes the database. It must not run twice at once.
func (s *Server) Stop() {
	s.remote.close()
	for len(s.stops) > 0 {
		last := len(s.stops) - 1
		s.stops[last]()
		s.stops = s.stops[:last]
	}
}

func (s *Server) onStop(stop func()) { s.stops = append(s.stops, stop) }

// background runs loop until the server halts, or until its turn comes in Stop, which waits for it.
func (s *Server) background(loop func(context.Context)) {
	ctx, cancel := context.WithCancel(s.serving)
	var running sync.WaitGroup
	running.Go(func() { loop(ctx) })
	s.onStop(func() { cancel(); running.Wait() })
}

func (s *Server) open(path string) error {
	if err := store.CheckPath(path); err != nil { // Before a lock file is left beside it.
		return err
	}
	lock, err := s.site.Use()
	if err != nil {
		return fmt.Errorf("database %s: %w", path, err)
	}
	s.onStop(func() { _ = lock.Close() })
	if s.db, err = store.Open(path); err != nil {
		return err
	}
	s.onStop(func() {
		_, err := s.db.DataVersion()
		s.haltIfDisplaced(err)
		s.closeDatabase()
	})
	s.bridge = impl.New(s.db, time.Now)
	return nil
}

func (s *Server) closeDatabase() {
	if err := s.db.Close(); err != nil {
		s.log.Error("closing the database failed", "error", err)
	}
}

func (s *Server) shutDown(web *http.Server) {
	close(s.closing)
	ctx, cancel := context.WithTimeout(context.Background(), requestGrace)
	defer cancel()
	if web.Shutdown(ctx) != nil {
		s.log.Warn("cutting off requests that are still running")
		_ = web.Close()
	}
}

func localURL(address net.TCPAddr) string {
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}
