package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"time"

	"bridgecheck/impl/client"
	"bridgecheck/impl/executor"
	"bridgecheck/impl/server"
	"bridgecheck/model/protocol"
)

type logging struct {
	LogLevel slog.Level `default:"info" placeholder:"LEVEL" help:"debug, info, warn or error. With --json the log is JSON."`
}

func (l logging) logger(g *globals) *slog.Logger {
	options := &slog.HandlerOptions{Level: l.LogLevel}
	if g.JSON {
		return slog.New(slog.NewJSONHandler(g.stderr, options))
	}
	return slog.New(slog.NewTextHandler(g.stderr, options))
}

type serveCmd struct {
	logging
	Listen     string `env:"BRIDGE_LISTEN" default:"127.0.0.1:7340" placeholder:"HOST:PORT" help:"Where to listen (default ${default}). Port 0 picks a free one."`
	NoExecutor bool   `help:"Do not run the val_native executor."`
}

func (serveCmd) Help() string {
	return "Without $BRIDGE_TOKEN, the client token is kept in a file beside the database. " +
		"Without $BRIDGE_WORKER_TOKEN, the worker routes are shut.\n\n" + example("bridge serve --db team.db --listen 127.0.0.1:8000")
}

// heapFloor is memory that is never touched, but that the collector counts as live. A server keeps so little that it would
// otherwise collect every hundred jobs. A higher GOGC would do that too, but would multiply the peak of large payloads.
const heapFloor = 8 << 20

func (c serveCmd) Run(g *globals) error {
	defer runtime.KeepAlive(make([]byte, heapFloor))
	return server.Serve(g.ctx, server.Config{
		DB: g.DB, Listen: c.Listen, NoExecutor: c.NoExecutor, Log: c.logger(g),
		Token: secret("BRIDGE_TOKEN"), WorkerToken: secret("BRIDGE_WORKER_TOKEN"),
	})
}

type workerCmd struct {
	address
	logging
	ID       string        `default:"host-worker" help:"The worker ID. Processes that share one run one job at a time between them, apart from verifications."`
	Brain    string        `placeholder:"DIR" help:"The folder that read_text sees as /brain."`
	Interval time.Duration `default:"500ms" help:"The longest pause between polls."`
}

func (workerCmd) Help() string {
	return "It gets jobs only while the writer is host_bridge.\n\n" +
		example("BRIDGE_WORKER_TOKEN=... bridge worker --url https://bridge.example.com --brain /srv/brain")
}

func (c workerCmd) Run(g *globals) error {
	token := secret("BRIDGE_WORKER_TOKEN")
	if token == "" || c.ID == "" || c.Interval <= 0 {
		return usageError{errors.New("a worker needs BRIDGE_WORKER_TOKEN, an --id, and an --interval above zero")}
	}
	url, _, err := c.find(g)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(g.ctx)
	defer stop(nil)
	worker := executor.Executor{
		Queue:  stopWhenDenied{client.NewHTTP(url, token), stop},
		Worker: protocol.Poll{Worker: c.ID, Writer: protocol.HostBridge, Instance: executor.NewInstance()},
		Log:    c.logger(g),
	}
	if c.Brain != "" {
		root, err := os.OpenRoot(c.Brain)
		if err != nil {
			return fmt.Errorf("--brain: %w", err)
		}
		defer root.Close()
		worker.Files = root.FS()
	}
	worker.Log.Info("working", "worker", c.ID, "instance", worker.Worker.Instance)
	worker.Run(ctx, nil, c.Interval)
	if err := context.Cause(ctx); errors.Is(err, client.ErrDenied) {
		return err
	}
	return nil
}

// stopWhenDenied ends a worker whose token is wrong, since no retry would help.
type stopWhenDenied struct {
	*client.HTTP
	stop context.CancelCauseFunc
}

func (q stopWhenDenied) Poll(ctx context.Context, poll protocol.Poll) (protocol.Polled, error) {
	polled, err := q.HTTP.Poll(ctx, poll)
	if errors.Is(err, client.ErrDenied) {
		q.stop(err)
	}
	return polled, err
}
