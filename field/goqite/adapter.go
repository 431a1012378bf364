// Package goqite is the job runner of maragu.dev/goqite.
package goqite

import (
	"context"
	"database/sql"
	"time"

	"maragu.dev/goqite"
	"maragu.dev/goqite/jobs"
)

const Lease = 30 * time.Second

// The body is gob, and ends with the one-letter key and a zero. A message is received five times at most.
const Rows = `SELECT CAST(substr(body, -2, 1) AS TEXT),
	CASE WHEN timeout > strftime('%Y-%m-%dT%H:%M:%fZ') THEN 'held' WHEN received >= 5 THEN 'dead' ELSE 'ready' END FROM goqite`

// Setup creates the table as goqite's README gives it. The library has no function for that.
func Setup(db *sql.DB) error {
	_, err := db.Exec(`
		CREATE TABLE goqite (
			id TEXT PRIMARY KEY DEFAULT ('m_' || lower(hex(randomblob(16)))),
			created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
			updated TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
			queue TEXT NOT NULL,
			body BLOB NOT NULL,
			timeout TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
			received INTEGER NOT NULL DEFAULT 0,
			priority INTEGER NOT NULL DEFAULT 0
		) STRICT;
		CREATE TRIGGER goqite_updated AFTER UPDATE ON goqite BEGIN
			UPDATE goqite SET updated = strftime('%Y-%m-%dT%H:%M:%fZ') WHERE id = old.id;
		END;
		CREATE INDEX goqite_order ON goqite (queue, priority DESC, created)`)
	return err
}

func Start(ctx context.Context, db *sql.DB, work func(key string) error) (enqueue func(key string) error, err error) {
	db.SetMaxOpenConns(1)
	queue := goqite.New(goqite.NewOpts{DB: db, Name: "jobs", Timeout: Lease, MaxReceive: 5})
	runner := jobs.NewRunner(jobs.NewRunnerOpts{Queue: queue, Limit: 3, Extend: Lease, PollInterval: 10 * time.Second})
	runner.Register("job", func(_ context.Context, key []byte) error { return work(string(key)) })
	go runner.Start(ctx)
	return func(key string) error {
		_, err := jobs.Create(ctx, queue, "job", goqite.Message{Body: []byte(key)})
		return err
	}, nil
}
