// Package server serves a bridge over HTTP, and runs its built-in executor.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"bridgecheck/impl"
	"bridgecheck/impl/store"
)

// Config is what a server needs.
type Config struct {
	DB          string // The SQLite file, which is created or migrated.
	Listen      string // HOST:PORT. Port 0 picks a free one.
	Token       string // For client routes. If empty, it is kept in a file beside DB.
	WorkerToken string // For worker routes. If empty, they are shut.
	NoExecutor  bool
	Log         *slog.Logger // Optional.
	Limits      Limits       // Optional.
	Journal     impl.Journal // Optional.
}

// Host is all that a server uses of its machine, apart from the clock. The server closes each part when it stops.
type Host struct {
	Listener     net.Listener
	DB           *store.File
	ExecutorLock Lock
	Instance     string // The built-in executor's instance ID, which no other process has had (L3).
}

// Lock is held by one of the servers of a database at most, and is released when that one dies.
type Lock interface {
	TryLock() (bool, error)
	Close() error
}

// Server is a running server.
type Server struct {
	URL   string // Where this machine reaches it.
	Token string // The client token.

	log         *slog.Logger
	limits      Limits
	db          *store.File
	bridge      *impl.Bridge
	rounds      *rounds
	metrics     *metrics
	connections connections
	waiters     waiters
	remote      remoteLeases
	wake        chan struct{} // Holds one signal: there may be work for the executor.
	closing     chan struct{} // Closed when waits should end.
	failed      chan error    // Receives what ended the listener, or the executor.
	stops       []func()      // Run by Stop, last first.

	serving context.Context // It ends for good if the database's files are displaced, and its cause says how.
	halt    context.CancelCauseFunc
}

// StartOn is Start on a host that the caller provides. It touches no file and no
// network of its own, so it needs config.Token, and ignores config.DB and config.Listen.
func StartOn(host Host, config Config) (*Server, error) {
	s := newServer(config)
	s.useListener(host.Listener)
	s.useDatabase(host.DB)
	if err := s.start(host, config); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

func newServer(config Config) *Server {
	s := &Server{
		Token: config.Token, log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)), limits: cmp.Or(config.Limits, DefaultLimits()),
		wake: make(chan struct{}, 1), closing: make(chan struct{}), failed: make(chan error, 2),
	}
	s.serving, s.halt = context.WithCancelCause(context.Background())
	s.rounds, s.connections.limit = &rounds{Server: s}, s.limits.Connections
	return s
}

func (s *Server) useListener(listener net.Listener) {
	s.URL = localURL(listener.Addr())
	s.onStop(func() { _ = listener.Close() })
}

func (s *Server) useDatabase(db *store.File) {
	s.db, s.bridge = db, impl.New(db, time.Now)
	s.bridge.SortBatch, s.bridge.FollowBatch = s.limits.SortBatch, s.limits.FollowBatch
	s.onStop(func() {
		_, err := s.db.DataVersion()
		s.haltIfDisplaced(err)
		s.closeDatabase()
	})
}

func (s *Server) start(host Host, config Config) error {
	if s.Token == config.WorkerToken {
		return errors.New("the client token and the worker token must differ")
	}
	s.bridge.Journal, s.metrics = config.Journal, newMetrics(s)
	s.background(s.watch)

	web := &http.Server{
		Handler:           s.routes(config.WorkerToken),
		ReadHeaderTimeout: s.limits.ReadHeader,
		ReadTimeout:       s.limits.ReadRequest,
		WriteTimeout:      s.limits.WriteReply,
		IdleTimeout:       s.limits.IdleConnection,
		MaxHeaderBytes:    maxHeaderBytes,
		ConnContext:       s.connections.admit,
		ConnState:         s.connections.changed,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	// Routes outlast the executors, so that the last results reach those who wait for them.
	s.onStop(func() { s.shutDown(web) })
	s.onStop(s.drainWorkers)
	if !config.NoExecutor {
		if err := s.startExecutor(host.ExecutorLock, host.Instance); err != nil {
			return err
		}
	}
	go func() { s.failed <- web.Serve(host.Listener) }()
	return nil
}

// Serve runs a server until ctx is done, and then stops it gracefully.
func Serve(ctx context.Context, config Config) error {
	s, err := Start(config)
	if err != nil {
		return err
	}
	return s.Run(ctx)
}

// Run waits until ctx is done or the server fails, and then stops it gracefully.
func (s *Server) Run(ctx context.Context) (err error) {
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

func (s *Server) closeDatabase() {
	if err := s.db.Close(); err != nil {
		s.log.Error("closing the database failed", "error", err)
	}
}

func (s *Server) shutDown(web *http.Server) {
	close(s.closing)
	ctx, cancel := context.WithTimeout(context.Background(), s.limits.RequestGrace)
	defer cancel()
	if web.Shutdown(ctx) != nil {
		s.log.Warn("cutting off requests that are still running")
		_ = web.Close()
	}
}
