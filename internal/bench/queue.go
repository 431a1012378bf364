package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"maragu.dev/goqite"
	"modernc.org/sqlite"

	"bridgecheck/impl"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

const (
	statusPayload = `{"args":["status"],"timeout":60}`
	queueRound    = time.Second
)

// queue is a durable queue on a new file. Its job enqueues, leases and finishes, each in a synced transaction.
type queue struct {
	job   func(n int64, worker string) error
	close func() error
}

func openBridge(path string) (queue, error) {
	db, err := store.Open(path)
	if err != nil {
		return queue{}, err
	}
	bridge := impl.New(db, time.Now)
	return queue{close: db.Close, job: func(n int64, worker string) error {
		// Scattered, as clients' IDs and goqite's are.
		id := fmt.Sprintf("job-%016x", uint64(n)*0x9e3779b97f4a7c15)
		if err := bridge.Enqueue(protocol.Enqueue{ID: id, Op: protocol.OpBrain, Payload: statusPayload}); err != nil {
			return err
		}
		polled, err := bridge.Poll(protocol.Poll{Worker: worker, Writer: protocol.ValNative})
		if err != nil {
			return err
		}
		return bridge.Finish(protocol.Finish{Fence: polled.Lease.Fence, State: protocol.Complete, Result: "{}"})
	}}, nil
}

// goqitePragmas makes goqite as durable as the bridge.
func goqitePragmas(pageBytes int) string {
	return fmt.Sprintf("PRAGMA page_size = %d; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA temp_store = MEMORY;", pageBytes)
}

func (m *match) goqiteSchema() (string, error) {
	module, err := m.run(program{path: "go"}, "-C", filepath.Join(m.root, benchModule), "list", "-m", "-f", "{{.Dir}}", "maragu.dev/goqite")
	if err != nil {
		return "", err
	}
	schema, err := os.ReadFile(filepath.Join(strings.TrimSpace(module.stdout), "schema_sqlite.sql"))
	return string(schema), err
}

// openGoqite follows goqite's README, which has one connection.
func openGoqite(schema string, pageBytes int) func(path string) (queue, error) {
	return func(path string) (queue, error) {
		db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path}).String())
		if err != nil {
			return queue{}, err
		}
		db.SetMaxOpenConns(1)
		if _, err := db.Exec(goqitePragmas(pageBytes) + schema); err != nil {
			return queue{}, errors.Join(err, db.Close())
		}
		// A context that can be cancelled would cost it a goroutine a statement.
		ctx, q := context.Background(), goqite.New(goqite.NewOpts{DB: db, Name: "jobs", Timeout: protocol.QueueLeaseSeconds * time.Second})
		return queue{close: db.Close, job: func(int64, string) error {
			if err := q.Send(ctx, goqite.Message{Body: []byte(statusPayload)}); err != nil {
				return err
			}
			message, err := q.Receive(ctx)
			for err == nil && message == nil { // The clock went back.
				message, err = q.Receive(ctx)
			}
			if err != nil {
				return err
			}
			return q.Delete(ctx, message.ID)
		}}, nil
	}
}

// openBare does the least that a job can: three synced transactions that each change one page.
func openBare(path string) (queue, error) {
	db, err := store.Open(path)
	if err != nil {
		return queue{}, err
	}
	write := func() error {
		return db.Write(func(tx *store.Tx) error {
			tx.Exec(`UPDATE bridge_counters SET attempts = attempts + 1`)
			return nil
		})
	}
	return queue{close: db.Close, job: func(int64, string) error { return errors.Join(write(), write(), write()) }}, nil
}

func (m *match) jobsPerSecond(clients int, open func(path string) (queue, error)) side {
	return func() (_ float64, err error) {
		dir, err := os.MkdirTemp(m.scratch, "queue-")
		if err != nil {
			return 0, err
		}
		defer os.RemoveAll(dir)
		q, err := open(filepath.Join(dir, "queue.db"))
		if err != nil {
			return 0, err
		}
		var jobs atomic.Int64
		var group errgroup.Group
		began := time.Now()
		for client := range clients {
			group.Go(func() (err error) {
				for err == nil && time.Since(began) < queueRound {
					err = q.job(jobs.Add(1), strconv.Itoa(client))
				}
				return err
			})
		}
		err = group.Wait()
		rate := float64(jobs.Load()) / time.Since(began).Seconds()
		return rate, errors.Join(err, q.close(), m.ctx.Err())
	}
}

func (m *match) queueVsGoqite(clients int) (figure, error) {
	_, _ = sqlite.Fdatasync(true) // As store.Open asks for, and for the whole process: both sides get it, or neither.
	schema, err := m.goqiteSchema()
	if err != nil {
		return figure{}, err
	}
	// A disk is less steady than a processor.
	r, err := alternate(2*m.Rounds, m.jobsPerSecond(clients, openBridge),
		m.jobsPerSecond(clients, openGoqite(schema, 4096)), m.jobsPerSecond(clients, openGoqite(schema, 1024)), m.jobsPerSecond(clients, openBare))
	if err != nil {
		return figure{}, err
	}
	return rates(r[0], max(r[1], r[2]), "jobs/s",
		fmt.Sprintf("goqite: %.0f jobs/s with SQLite's usual pages, %.0f with our small ones", r[1], r[2]),
		fmt.Sprintf("three one-page transactions a job, and nothing else: %.0f jobs/s", r[3])), nil
}

// pollFlat runs impl's BenchmarkPoll. A round is short, so that the jobs that it adds leave the small table small.
func (m *match) pollFlat() (figure, error) {
	seconds, err := m.benchmarks("./impl", "^BenchmarkPoll$", "-test.benchtime=100x", fmt.Sprint("-test.count=", 3*m.Rounds))
	if err != nil {
		return figure{}, err
	}
	worst := figure{Ratio: math.Inf(1)}
	var notes []string
	for _, name := range slices.Sorted(maps.Keys(seconds)) {
		if shape, large := strings.CutSuffix(name, "/1000000/poll"); large {
			f := rates(1/seconds[name], 1/seconds[shape+"/1000/poll"], "polls/s")
			notes = append(notes, fmt.Sprintf("%-26s %.0f polls/s among a million rows, %.0f among a thousand", shape, f.Ours, f.Peer))
			if f.Ratio < worst.Ratio {
				worst = f
			}
		}
	}
	worst.Notes = notes
	if notes == nil {
		return figure{}, errors.New("BenchmarkPoll has no case of a million rows")
	}
	return worst, nil
}
