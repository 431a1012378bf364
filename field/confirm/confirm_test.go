// Package confirm shows each finding without the simulator: on stock Go, in real time and on a real file.
// A test passes as long as its library still behaves as the finding says.
package confirm

import (
	"database/sql"
	"path/filepath"
	"testing"
	"time"

	_ "modernc.org/sqlite"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newFile returns a function that opens a pool on one new database, as each process would.
func newFile(t *testing.T) (open func() *sql.DB) {
	path := filepath.Join(t.TempDir(), "queue.db")
	return func() *sql.DB {
		db, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(60000)&_pragma=journal_mode(WAL)")
		must(t, err)
		t.Cleanup(func() { _ = db.Close() })
		return db
	}
}

// call is a running handler. It returns what it is sent.
type call chan<- error

// handlers hands each call of a handler to the test.
type handlers chan call

func (h handlers) work() error {
	result := make(chan error)
	h <- result
	return <-result
}

const patience = 2 * time.Minute

func (h handlers) next(t *testing.T) call {
	t.Helper()
	select {
	case c := <-h:
		return c
	case <-time.After(patience):
		t.Fatal("no handler was called")
		return nil
	}
}

// awaitOne waits until the query gives 1.
func awaitOne(t *testing.T, db *sql.DB, query string) {
	t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		var n int
		if must(t, db.QueryRow(query).Scan(&n)); n == 1 {
			return
		}
	}
	t.Fatalf("this never became true: %s", query)
}
