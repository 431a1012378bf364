package impl_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"

	"bridgecheck/impl"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
	"bridgecheck/sim/sqlite"
)

const noon = "2027-01-02 12:00:00"

// fixture is a bridge with a clock that stands still, and plain SQL beside it.
type fixture struct {
	testing.TB
	*impl.Bridge
	db   store.DB
	conn *sqlite.Conn // Nil for a file.
	now  time.Time
	jobs int
}

func on(tb testing.TB, db store.DB) *fixture {
	f := &fixture{TB: tb, db: db, now: time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)}
	f.Bridge = impl.New(db, func() time.Time { return f.now })
	return f
}

var stores atomic.Uint64

func memoryConn(tb testing.TB) *sqlite.Conn {
	machine := sqlite.NewMachine(sqlite.NoFiles)
	machine.Seed(stores.Add(1)) // Each gets an identity of its own.
	tb.Cleanup(machine.Close)
	conn, err := machine.Open(sqlite.Memory)
	must(tb, err)
	tb.Cleanup(func() { conn.Close() })
	must(tb, store.Migrate(conn))
	return conn
}

func inMemory(tb testing.TB) *fixture { return onConn(tb, memoryConn(tb)) }

// fromImage starts from a copy of a database that storyImage returned.
func fromImage(tb testing.TB, image string) *fixture {
	conn := memoryConn(tb)
	tls, db := conn.Handle()
	memory, size := lib.Xsqlite3_malloc64(tls, uint64(len(image))), int64(len(image))
	copy(libc.GoBytes(memory, len(image)), image)
	must(tb, conn.Check(lib.Xsqlite3_deserialize(tls, db, 0, memory, size, size, lib.SQLITE_DESERIALIZE_FREEONCLOSE|lib.SQLITE_DESERIALIZE_RESIZEABLE)))
	return onConn(tb, conn)
}

func onConn(tb testing.TB, conn *sqlite.Conn) *fixture {
	f := on(tb, store.On(conn))
	f.conn = conn
	return f
}

func openFile(tb testing.TB, path string) *store.File {
	db, err := store.Open(path)
	must(tb, err)
	tb.Cleanup(func() { must(tb, db.Close()) })
	return db
}

func onFile(tb testing.TB) (*fixture, string) {
	path := filepath.Join(tb.TempDir(), "bridge.db")
	return on(tb, openFile(tb, path)), path
}

func must(tb testing.TB, err error) {
	if err != nil {
		tb.Helper()
		tb.Fatal(err)
	}
}

func (f *fixture) trySQL(query string, args ...any) error {
	return f.db.Write(func(tx *store.Tx) error {
		tx.Exec(query, args...)
		return nil
	})
}

func (f *fixture) sql(query string, args ...any) {
	f.Helper()
	must(f, f.trySQL(query, args...))
}

// dump returns the rows of a query, a line each.
func (f *fixture) dump(query string, args ...any) string {
	var lines []string
	must(f, f.db.Read(func(tx *store.Tx) error {
		for row := range tx.Rows(query, args...) {
			lines = append(lines, strings.Trim(fmt.Sprint(row), "[]"))
		}
		return nil
	}))
	return strings.Join(lines, "\n")
}

// payload splits a command line at its spaces.
func payload(line string) string {
	args, _ := json.Marshal(strings.Fields(line))
	return `{"args":` + string(args) + `,"timeout":60}`
}

// insertMany adds n jobs by plain SQL. The arguments are SQL expressions, in which i counts from 1.
func (f *fixture) insertMany(n int, prefix, priority, payload, state string) {
	f.sql(fmt.Sprintf(`WITH RECURSIVE numbers(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM numbers WHERE i < %d)
		INSERT INTO brain_bridge_jobs (id, priority, op, payload_json, state, created_at, updated_at)
		SELECT printf('%s%%07d', i), %s, 'brain', %s, '%s', ?1, ?1 FROM numbers`, n, prefix, priority, payload, state), f.now.Format(time.DateTime))
}

func quoted(line string) string { return "'" + payload(line) + "'" }

func (f *fixture) enqueue(id string, priority protocol.Priority, line string) {
	must(f, f.Enqueue(protocol.Enqueue{ID: id, Priority: priority, Op: protocol.OpBrain, Payload: payload(line)}))
}

func (f *fixture) poll(worker string) protocol.Polled {
	polled, err := f.Poll(protocol.Poll{Worker: worker, Writer: protocol.ValNative})
	must(f, err)
	return polled
}

func (f *fixture) finish(polled protocol.Polled) {
	must(f, f.Finish(protocol.Finish{Fence: polled.Lease.Fence, State: protocol.Complete, Result: "{}"}))
}

// try takes one command through the queue.
func (f *fixture) try(line string) protocol.Receipt {
	f.jobs++
	f.enqueue(fmt.Sprint("job", f.jobs), 0, line)
	polled := f.poll("w")
	receipt, err := f.Execute(polled.Lease.Fence)
	must(f, err)
	f.finish(polled)
	return receipt
}

func (f *fixture) run(lines ...string) (result protocol.Result) {
	for _, line := range lines {
		receipt := f.try(line)
		if receipt.Code != "" {
			f.Helper()
			f.Fatalf("%s: %s: %s", line, receipt.Code, receipt.Message)
		}
		result = receipt.Result
	}
	return result
}
