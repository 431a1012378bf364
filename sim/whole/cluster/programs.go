package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"time"

	"bridgecheck/impl"
	"bridgecheck/impl/executor"
	"bridgecheck/impl/server"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
	"bridgecheck/properties/service"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/whole"
)

// This file holds the processes that open the database, and the remote worker.

const clientToken, workerToken = "client", "worker"

func ms(n int) time.Duration { return time.Duration(n) * time.Millisecond }

// set changes a limit, unless the step leaves it at its default.
func set[T comparable](limit *T, value T) { *limit = cmp.Or(value, *limit) }

func limitsOf(a *whole.Serve) (store.Limits, server.Limits) {
	db, web := store.DefaultLimits(), server.DefaultLimits()
	set(&db.Batch, a.Batch)
	set(&db.Readers, a.Readers)
	set(&db.Busy, ms(a.BusyMs))
	set(&db.Alone, store.Turn{Length: ms(a.TurnMs), Pause: ms(a.TurnMs) / 4})
	set(&web.RoundJobs, a.RoundJobs)
	set(&web.RoundTime, ms(a.RoundMs))
	set(&web.SortBatch, a.SortBatch)
	set(&web.FollowBatch, int64(a.FollowBatch))
	set(&web.MaxAside, a.MaxAside)
	set(&web.ClientRequests, a.Requests)
	set(&web.Connections, a.Connections)
	set(&web.IdleConnection, ms(a.ConnectionMs))
	set(&web.ReadHeader, ms(a.ConnectionMs))
	set(&web.Watch, ms(a.WatchMs))
	set(&web.IdlePoll, ms(a.IdlePollMs))
	set(&web.WorkerGrace, ms(a.GraceMs))
	set(&web.RequestGrace, ms(a.GraceMs))
	return db, web
}

// connect opens the store. The connections play the wait for a lock themselves, since SQLite would sleep inside a statement.
func (p *process) connect(limits store.Limits) (*store.File, error) {
	p.busy, limits.Busy = limits.Busy, 0
	return store.Connect(p.dial, limits)
}

func (s *simulation) startServer(name string, a *whole.Serve) {
	judged := service.Process{IsServer: true, Tight: a.Requests+a.Connections+a.ConnectionMs > 0}
	if !a.NoExecutor {
		judged.Writer = protocol.ValNative
	}
	s.start(name, a.Seed, judged, func(ctx context.Context, p *process) string {
		set(&p.sync, ms(a.SyncMs))
		storeLimits, limits := limitsOf(a)
		listener := s.network.Listen(p.Process, func() {
			s.noteDelays()
			s.history.StoppedListening(&p.judged, time.Now())
		})
		db, err := p.connect(storeLimits)
		if err != nil {
			return outcome(err)
		}
		p.AtCrash(func() { _ = executorLock{p}.Close() })
		running, err := server.StartOn(
			server.Host{Listener: listener, DB: db, ExecutorLock: executorLock{p}, Instance: p.judged.Instance},
			server.Config{Token: clientToken, WorkerToken: workerToken, NoExecutor: a.NoExecutor, Limits: limits, Log: p.logger(), Journal: p.journal})
		if err != nil {
			return outcome(err)
		}
		s.history.Started(&p.judged, time.Now())
		return outcome(running.Run(ctx))
	}).serve = a
}

type executorLock struct{ *process }

func (l executorLock) TryLock() (bool, error) {
	if l.s.lockHolder == nil && l.Gate() == nil && l.s.lockHolder == nil { // Another may have taken it during a stall.
		l.s.lockHolder = l.process
		l.s.note(l.Name, "takes the executor lock", "")
	}
	return l.s.lockHolder == l.process, nil
}

func (l executorLock) Close() error {
	if l.s.lockHolder == l.process {
		l.s.lockHolder = nil
	}
	return nil
}

func (s *simulation) startWorker(name string, a *whole.Work) {
	const defaultID, defaultInterval = "host-worker", 500 * time.Millisecond
	s.start(name, 0, service.Process{Writer: protocol.HostBridge}, func(ctx context.Context, p *process) string {
		worker := executor.Executor{
			Queue: p.link(a.Via, workerToken), Log: p.logger(), MaxAside: a.MaxAside,
			Worker: protocol.Poll{Worker: cmp.Or(a.ID, defaultID), Writer: protocol.HostBridge, Instance: p.judged.Instance},
		}
		s.history.Started(&p.judged, time.Now())
		worker.Run(ctx, nil, cmp.Or(ms(a.IntervalMs), defaultInterval))
		return outcome(nil)
	})
}

// operate starts a command that changes the database file itself.
func (s *simulation) operate(name string, change func(*process, *store.File, *impl.Bridge) error) {
	s.start(name, 0, service.Process{}, func(_ context.Context, p *process) string {
		db, err := p.connect(store.DefaultLimits())
		if err != nil {
			return outcome(err)
		}
		bridge := impl.New(db, time.Now)
		bridge.Journal = p.journal
		return outcome(errors.Join(change(p, db, bridge), db.Close()))
	})
}

func enqueueOf(job whole.Job) protocol.Enqueue {
	payload, _ := json.Marshal(struct { // Strings always encode.
		Args    []string `json:"args"`
		Timeout int      `json:"timeout"`
	}{job.Args, 60})
	return protocol.Enqueue{ID: job.ID, Priority: protocol.Priority(job.Priority), Op: protocol.OpBrain, Payload: string(payload)}
}

func (p *process) insert(db *store.File, job whole.Job) error {
	return db.Write(func(tx *store.Tx) error {
		op := &protocol.Insert{Enqueue: enqueueOf(job), State: protocol.Ready, CreatedAt: now().String()}
		sql, values, _ := world.PlainSQL(op)
		args := make([]any, len(values))
		for i, value := range values {
			args[i] = value
		}
		tx.Exec(sql, args...)
		p.journal(op, protocol.Reply{}, tx.Err())
		return nil
	})
}

func outcome(err error) string {
	if err == nil {
		return string(protocol.OK)
	}
	return world.FailureText(err)
}

// logger puts the warnings and errors of a process into the trace.
func (p *process) logger() *slog.Logger { return slog.New(traceLog{slog.DiscardHandler, p}) }

type traceLog struct {
	slog.Handler
	p *process
}

func (l traceLog) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && !l.p.Crashed()
}

func (l traceLog) Handle(_ context.Context, record slog.Record) error {
	line, _, _ := strings.Cut(record.Message, "\n")
	if l.p.s.note(l.p.Name, "logs", line); strings.HasPrefix(line, "http: panic") { // The HTTP server recovers, and only logs it.
		l.p.s.run.Fail(engine.NoCrash, "%s: %s", l.p.Name, line)
	}
	return nil
}
