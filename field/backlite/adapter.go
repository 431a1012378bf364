// Package backlite is github.com/mikestefanello/backlite.
package backlite

import (
	"context"
	"database/sql"
	"time"

	"github.com/mikestefanello/backlite"
)

const Lease = 30 * time.Second

// A task that has used up its attempts moves to the table of completed tasks. One that has succeeded is deleted.
const Rows = `
	SELECT CAST(task AS TEXT) ->> 'Key', CASE WHEN claimed_at >= (unixepoch('subsec') - 30) * 1000 THEN 'held' ELSE 'ready' END FROM backlite_tasks
	UNION ALL
	SELECT DISTINCT CAST(task AS TEXT) ->> 'Key', 'dead' FROM backlite_tasks_completed`

type task struct{ Key string }

func (task) Config() backlite.QueueConfig {
	return backlite.QueueConfig{
		Name: "jobs", MaxAttempts: 5, Backoff: time.Second,
		Retention: &backlite.Retention{OnlyFailed: true, Data: &backlite.RetainData{}},
	}
}

func newClient(db *sql.DB) (*backlite.Client, error) {
	return backlite.NewClient(backlite.ClientConfig{DB: db, NumWorkers: 3, ReleaseAfter: Lease})
}

func Setup(db *sql.DB) error {
	client, err := newClient(db)
	if err != nil {
		return err
	}
	return client.Install()
}

func Start(ctx context.Context, db *sql.DB, work func(key string) error) (enqueue func(key string) error, err error) {
	client, err := newClient(db)
	if err != nil {
		return nil, err
	}
	client.Register(backlite.NewQueue(func(_ context.Context, t task) error { return work(t.Key) }))
	client.Start(ctx)
	return func(key string) error {
		_, err := client.Add(task{key}).Ctx(ctx).Save()
		return err
	}, nil
}
