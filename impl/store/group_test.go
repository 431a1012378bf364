package store

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"bridgecheck/impl/sqlite"
)

func add(name string) func(*Tx) error {
	return execute(`INSERT INTO bridge_replicas VALUES (?, 0)`, name)
}

const added = `SELECT group_concat(name, '') FROM bridge_replicas`

// inOneBatch makes the writes arrive, in order, while the first holds the lock. A panic is returned as an error.
func inOneBatch(f *File, writes ...func(*Tx) error) []error {
	errs, full := make([]error, len(writes)), make(chan struct{})
	var group sync.WaitGroup
	for i, do := range writes {
		group.Go(func() {
			defer func() {
				if cause := recover(); cause != nil {
					errs[i] = fmt.Errorf("panic: %v", cause)
				}
			}()
			errs[i] = f.Write(func(tx *Tx) error {
				<-full
				return do(tx)
			})
		})
		for arrived := false; !arrived; runtime.Gosched() {
			f.writer.queueMu.Lock()
			arrived = f.writer.led && len(f.writer.queue) == i
			f.writer.queueMu.Unlock()
		}
	}
	close(full)
	group.Wait()
	return errs
}

// onCommit lets a test count commits, or fail them.
func onCommit(f *File, hook func() error) { f.writer.conn.tx.conn = hooked{f.conn, hook} }

type hooked struct {
	sqlite.Connection
	beforeCommit func() error
}

func (h hooked) Prepare(sql string) (sqlite.Statement, error) {
	if sql == "COMMIT" {
		if err := h.beforeCommit(); err != nil {
			return nil, err
		}
	}
	return h.Connection.Prepare(sql)
}

func TestOneFailureLeavesItsNeighboursAlone(t *testing.T) {
	for reason, fail := range map[string]func(*Tx) error{
		"no":       func(*Tx) error { return errors.New("no") },
		"nowhere":  execute(`DELETE FROM nowhere`),
		"panic: x": func(*Tx) error { panic("x") },
		"UNIQUE":   execute(`INSERT OR ROLLBACK INTO bridge_replicas VALUES ('x', 0)`), // It takes the transaction down, as a full disk can.
	} {
		for position := range 3 {
			f, commits := openFile(t, tempPath(t)), 0
			onCommit(f, func() error { commits++; return nil })
			writes := []func(*Tx) error{add("0"), add("1"), add("2")}
			writes[position] = func(tx *Tx) error { return errors.Join(add("x")(tx), fail(tx)) }
			for i, err := range inOneBatch(f, writes...) {
				if i != position && err != nil || i == position && !strings.Contains(fmt.Sprint(err), reason) {
					t.Errorf("%s at %d: write %d gave %v", reason, position, i, err)
				}
			}
			if got, want := text(t, f.Read, added), strings.Replace("012", fmt.Sprint(position), "", 1); got != want || commits != 1 {
				t.Errorf("%s at %d: stored %q in %d commits, want %q in one", reason, position, got, commits, want)
			}
		}
	}
}

func TestNothingIsAcknowledgedWithoutTheCommit(t *testing.T) {
	f := openFile(t, tempPath(t))
	onCommit(f, func() error { return errors.New("no commit") })
	refusal := errors.New("a refusal that rests on a neighbour's row")
	for i, err := range inOneBatch(f, add("a"), func(*Tx) error { return refusal }, add("c")) {
		if err == nil || errors.Is(err, refusal) {
			t.Errorf("write %d gave %v", i, err)
		}
	}
	onCommit(f, func() error { return nil })
	must(t, f.Write(add("d")))
	if got := text(t, f.Read, added); got != "d" {
		t.Errorf("stored %q", got)
	}
}

func TestEveryAcknowledgedWriteIsVisible(t *testing.T) {
	f := openFile(t, tempPath(t))
	var group sync.WaitGroup
	for client := range 2 * DefaultLimits().Batch {
		group.Go(func() {
			for i := range 5 {
				name := fmt.Sprint(client, "-", i)
				err := errors.Join(f.Write(add(name)), f.Read(func(tx *Tx) error {
					if tx.Row(`SELECT 1 FROM bridge_replicas WHERE name = ?`, name) == nil {
						return errors.New(name + " is not there")
					}
					return nil
				}))
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
}

// awaitLock writes as SQLite's busy handler would, but in simulated time. It gives up after the timeout that the docs advise.
func awaitLock(conn *Conn, do func(*Tx) error) error {
	sleeps := []time.Duration{1, 2, 5, 10, 15, 20, 25, 25, 25, 50, 50, 100}
	for try, began := 0, time.Now(); ; try++ {
		if err := conn.Write(do); err == nil || time.Since(began) >= 5*time.Second {
			return err
		}
		time.Sleep(sleeps[min(try, len(sleeps)-1)] * time.Millisecond)
	}
}

// No simulated time passes between two batches, so the lock is free only when the Group pauses. With batches
// of 20 or 95 ms, the short pauses keep step with a waiter's tries, which can then miss every one of them.
func TestABusyGroupLetsAPlainWriterIn(t *testing.T) {
	for _, batch := range []time.Duration{7 * time.Millisecond, 20 * time.Millisecond, 95 * time.Millisecond, 400 * time.Millisecond} {
		path := tempPath(t)
		synctest.Test(t, func(t *testing.T) {
			f, plain := openFile(t, path), On(rawConn(t, path))
			var stop atomic.Bool
			var group sync.WaitGroup
			defer group.Wait()
			defer stop.Store(true)
			group.Go(func() {
				for !stop.Load() {
					if err := f.Write(func(*Tx) error { time.Sleep(batch); return nil }); err != nil {
						t.Error(err)
					}
				}
			})
			time.Sleep(time.Millisecond / 2) // From here on, the two never wake at the same instant.
			for i := range 5 {
				if err := awaitLock(plain, add(fmt.Sprint(i))); err != nil {
					t.Fatalf("write %d, beside batches of %v: %v", i, batch, err)
				}
				time.Sleep(time.Duration(110+7*i) * time.Millisecond) // The Group takes the lock back.
			}
		})
	}
}

// lateWrite is a trailer that has one more write arrive when its batch is all but over.
type lateWrite struct{ arrive func() }

func (lateWrite) Run(*Tx) error { return nil }
func (l lateWrite) Done(error)  { l.arrive() }

func TestAWriteThatArrivesAsABatchEndsIsLed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // A write that is left waiting is then a deadlock.
		f, late := openFile(t, tempPath(t)), make(chan error)
		defer f.Close()
		err := f.WriteThen(add("a"), lateWrite{func() {
			go func() { late <- f.Write(add("b")) }()
			synctest.Wait()
		}})
		if err = errors.Join(err, <-late); err != nil || text(t, f.Read, added) != "ab" {
			t.Errorf("the writes left %q: %v", text(t, f.Read, added), err)
		}
	})
}
