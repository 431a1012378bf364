// Package workflows is the activity queue of github.com/cschleiden/go-workflows. A job is a workflow with one activity.
// The library opens the database itself.
package workflows

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"time"

	"github.com/cschleiden/go-workflows/backend"
	"github.com/cschleiden/go-workflows/backend/sqlite"
	"github.com/cschleiden/go-workflows/client"
	"github.com/cschleiden/go-workflows/worker"
	"github.com/cschleiden/go-workflows/workflow"
)

const Lease = 30 * time.Second

const Rows = `SELECT i.id, CASE
	WHEN i.completed_at IS NOT NULL THEN 'done'
	WHEN EXISTS (SELECT 1 FROM activities a WHERE a.instance_id = i.id AND a.locked_until > datetime('now', 'subsec')) THEN 'held'
	ELSE 'ready' END FROM instances i`

// open turns the library's panics into the error with which a real process would exit.
func open(migrate bool) (_ backend.Backend, err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("opening the backend: %v", failure)
		}
	}()
	return sqlite.NewSqliteBackend("workflows.db", sqlite.WithApplyMigrations(migrate), sqlite.WithBackendOptions(
		backend.WithLogger(slog.New(slog.DiscardHandler)), backend.WithActivityLockTimeout(Lease), backend.WithWorkflowLockTimeout(Lease),
	)), nil
}

func Setup(*sql.DB) error {
	b, err := open(true)
	if err != nil {
		return err
	}
	return b.Close()
}

type activities struct{ work func(key string) error }

func (a *activities) Work(_ context.Context, key string) error { return a.work(key) }

func job(ctx workflow.Context, key string) error {
	retries := workflow.RetryOptions{MaxAttempts: 100, FirstRetryInterval: time.Second, BackoffCoefficient: 1}
	_, err := workflow.ExecuteActivity[any](ctx, workflow.ActivityOptions{RetryOptions: retries}, (&activities{}).Work, key).Get(ctx)
	return err
}

func Start(ctx context.Context, _ *sql.DB, work func(key string) error) (enqueue func(key string) error, err error) {
	b, err := open(false)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = b.Close() })
	options := worker.DefaultOptions
	options.WorkflowPollers, options.WorkflowPollingInterval = 1, 5*time.Second
	options.ActivityPollers, options.ActivityPollingInterval = 1, 5*time.Second
	w := worker.New(b, &options)
	if err := w.RegisterWorkflow(job); err != nil {
		return nil, err
	}
	if err := w.RegisterActivity(&activities{work}); err != nil {
		return nil, err
	}
	if err := w.Start(ctx); err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = w.WaitForCompletion() })
	return func(key string) error {
		_, err := client.New(b).CreateWorkflowInstance(ctx, client.WorkflowInstanceOptions{InstanceID: key}, job, key)
		return err
	}, nil
}
