// Package adapter lets `bridgecheck check --go DIR` run a job queue. It imports nothing of bridgecheck's.
//
// As it stands, it holds a small queue that passes. Replace that with calls of your own.
// Keep no state in package variables, since all simulated processes and all runs share them.
package adapter

import (
	"context"
	"database/sql"
	"time"
)

// Lease is how long a job is reserved for its worker.
const Lease = 30 * time.Second

// Rows gives each job's key, and its state: ready, held, done or dead (given up on). A job that has lost its row is done.
const Rows = `SELECT key, CASE WHEN done THEN 'done' WHEN until > unixepoch() THEN 'held' ELSE 'ready' END FROM jobs`

// These are optional:
//
//	var Waives = map[string]string{"stale-holder": "the reason why the queue does not promise it"}
//	const LeaseLastsWhileRunning = true // A running handler's lease never ends.
//	const MaxProcesses = 1              // The queue is not meant for several processes at once.
//	const DrainWithin = time.Hour       // Jobs may take so long to end, once the faults have stopped.

// With LeaseLastsWhileRunning, you may have to waive stale-holder, which is then never exercised, and drains.
// If you waive no-crash, a panic or an exit is treated like any other crash.

// Setup creates the tables. Every run starts from the database that it leaves.
func Setup(db *sql.DB) error {
	_, err := db.Exec(`CREATE TABLE jobs (key TEXT PRIMARY KEY, done INTEGER DEFAULT 0, until INTEGER DEFAULT 0, attempt INTEGER DEFAULT 0)`)
	return err
}

// Start runs one process until ctx ends. It calls work for each job that it gets, and returns its way to add a job.
// A key is a short text, such as "a". The connections of db wait five simulated seconds for a lock.
func Start(ctx context.Context, db *sql.DB, work func(key string) error) (enqueue func(key string) error, err error) {
	insert, err := db.PrepareContext(ctx, `INSERT INTO jobs (key) VALUES (?)`)
	if err != nil {
		return nil, err
	}
	go func() {
		for ticks := time.Tick(3 * time.Second); ctx.Err() == nil; <-ticks {
			// Whether there is no job or the database fails, the next tick tries again.
			if key, attempt, err := claim(ctx, db); err == nil {
				go func() { finish(ctx, db, key, attempt, work(key)) }()
			}
		}
	}()
	return func(key string) error {
		_, err := insert.ExecContext(ctx, key)
		return err
	}, nil
}

func claim(ctx context.Context, db *sql.DB) (key string, attempt int, err error) {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return "", 0, err
	}
	defer tx.Rollback() //nolint:errcheck // After a commit, it does nothing.
	err = tx.QueryRow(`SELECT key, attempt + 1 FROM jobs WHERE NOT done AND until <= unixepoch()`).Scan(&key, &attempt)
	if err != nil {
		return "", 0, err
	}
	// If another process has written since the SELECT, SQLite refuses this with SQLITE_BUSY_SNAPSHOT.
	if _, err := tx.Exec(`UPDATE jobs SET until = unixepoch() + ?, attempt = ? WHERE key = ?`, int(Lease.Seconds()), attempt, key); err != nil {
		return "", 0, err
	}
	return key, attempt, tx.Commit()
}

// finish changes the job only if no later attempt has claimed it. If that fails, the lease ends and the job runs again.
func finish(ctx context.Context, db *sql.DB, key string, attempt int, failure error) {
	_, _ = db.ExecContext(ctx, `UPDATE jobs SET done = ?, until = 0 WHERE key = ? AND attempt = ?`, failure == nil, key, attempt)
}
