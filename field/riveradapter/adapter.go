// Package riveradapter is what the adapters for River share. Each of them sets River up in one way.
package riveradapter

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"log/slog"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
)

// Lease is how long the rescuer leaves a running job alone.
const Lease = 20 * time.Second

// Rows gives each job's key and state.
const Rows = `SELECT args ->> 'Key',
	CASE state WHEN 'running' THEN 'held' WHEN 'completed' THEN 'done' WHEN 'discarded' THEN 'dead' WHEN 'cancelled' THEN 'dead' ELSE 'ready' END
	FROM river_job`

// WaivedWithNoTimeout follows from River's documentation, by which a job with no timeout is never rescued.
var WaivedWithNoTimeout = map[string]string{
	"drains":       "a job with no timeout is never rescued, even after a crash",
	"stale-holder": "no worker ever loses a job, so this cannot be exercised",
}

// DrainWithNoTimeout is short, since a job that a crash has left running never ends.
const DrainWithNoTimeout = 2 * Lease

var silent = slog.New(slog.DiscardHandler)

// Setup runs River's migrations.
func Setup(db *sql.DB) error {
	db.SetMaxOpenConns(1)
	migrator, err := rivermigrate.New(riversqlite.New(db), &rivermigrate.Config{Logger: silent})
	if err == nil {
		_, err = migrator.Migrate(context.Background(), rivermigrate.DirectionUp, nil)
	}
	return err
}

// Options are the settings in which the adapters differ.
type Options struct {
	ClientTimeout, WorkerTimeout time.Duration // The first defaults to half the Lease, and the second to the first.
	Retention                    time.Duration // Of a completed job.
}

type args struct{ Key string }

func (args) Kind() string { return "job" }

type worker struct {
	river.WorkerDefaults[args]
	work    func(key string) error
	timeout time.Duration
}

func (w *worker) Work(_ context.Context, job *river.Job[args]) error { return w.work(job.Args.Key) }
func (w *worker) Timeout(*river.Job[args]) time.Duration             { return w.timeout }

// Start runs one client.
func (o Options) Start(ctx context.Context, db *sql.DB, work func(key string) error) (enqueue func(key string) error, err error) {
	db.SetMaxOpenConns(1) // The documentation of River's SQLite driver advises this.
	workers := river.NewWorkers()
	river.AddWorker(workers, &worker{work: work, timeout: o.WorkerTimeout})
	client, err := river.NewClient(riversqlite.New(db), &river.Config{
		ID: rand.Text(), Logger: silent, Workers: workers, Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 3}},
		JobTimeout: cmp.Or(o.ClientTimeout, Lease/2), RescueStuckJobsAfter: Lease, CompletedJobRetentionPeriod: o.Retention,
		PollOnly: true, FetchPollInterval: 5 * time.Second, // River's listener would query the database twenty times a second.
	})
	if err != nil {
		return nil, err
	}
	return func(key string) error {
		_, err := client.Insert(ctx, args{key}, nil)
		return err
	}, client.Start(ctx)
}
