package store

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"bridgecheck/impl/sqlite"
	"bridgecheck/model/protocol"
)

// Group is a DB on one connection that is safe for concurrent use. Writes that
// arrive together share a transaction, and so one fsync.
//
// It has no goroutine. A writer that finds no batch under way leads one, so a
// lone client pays for no hand-over; when done, it passes the lead to the next.
type Group struct {
	queueMu sync.Mutex
	queue   []*write
	led     bool // Whether a writer is leading a batch.

	connMu sync.Mutex
	conn   *Conn // Nil once closed.
	turns  turns

	limits Limits
	// These are asked just before each commit, and just after it. Its outcome stands only if both return nil.
	mayCommit, committed func() error
}

// A Trailer is work that follows the writes of a batch, in their transaction, and so shares their sync.
// No other batch starts between its Run and the end of its Done.
type Trailer interface {
	// Run is called once for a batch, however many of its writes ask for it. If it fails, they commit without it.
	Run(*Tx) error
	// Done follows each Run, before any write of the batch returns. A nil error means that Run's work is durable.
	Done(error)
}

type batch struct {
	writes  []*write
	trailer Trailer
	trailed *write // The trailer's run, once it has had one.
}

type write struct {
	do    func(*Tx) error
	then  Trailer
	err   error
	panic string    // What do panicked with, to be raised again in its own goroutine.
	wake  chan bool // True: lead the next batch. False: finished.
}

// Batch returns a Group on a connection that Migrate has prepared. The caller still owns the connection.
func Batch(conn sqlite.Connection) *Group {
	yes := func() error { return nil }
	return &Group{conn: On(conn), limits: DefaultLimits(), mayCommit: yes, committed: yes}
}

// Write runs do under the write lock, and returns once the outcome is durable.
// A refusal waits too, because it may rest on what a neighbour wrote.
func (g *Group) Write(do func(*Tx) error) error { return g.WriteThen(do, nil) }

// WriteThen is Write, and asks for a trailer to follow it. A Group serves only one Trailer.
func (g *Group) WriteThen(do func(*Tx) error, then Trailer) error {
	w := &write{do: do, then: then, wake: make(chan bool, 1)}
	g.queueMu.Lock()
	follow := g.led
	g.led = true
	if follow {
		g.queue = append(g.queue, w)
	}
	g.queueMu.Unlock()

	if !follow || <-w.wake {
		g.lead(w)
	}
	if w.panic != "" {
		panic(w.panic)
	}
	return w.err
}

// Read runs do between two batches.
func (g *Group) Read(do func(*Tx) error) error {
	g.connMu.Lock()
	defer g.connMu.Unlock()
	if g.conn == nil {
		return sqlite.ErrClosed
	}
	return g.conn.Read(do)
}

// Close waits for the batch under way. Later transactions fail.
func (g *Group) Close() {
	g.connMu.Lock()
	defer g.connMu.Unlock()
	g.conn = nil
}

func (g *Group) lead(first *write) {
	g.connMu.Lock()
	b := batch{writes: []*write{first}}
	for pending := b.writes; len(pending) > 0; {
		pending = g.attempt(pending, &b)
	}
	g.connMu.Unlock()

	if b.trailed != nil {
		b.trailer.Done(b.trailed.err)
	}
	for _, w := range b.writes[1:] {
		w.wake <- false
	}
	if next := g.pop(true); next != nil {
		next.wake <- true
	}
}

// pop takes the longest-waiting write. If there is none, it may give up the lead.
func (g *Group) pop(resign bool) *write {
	g.queueMu.Lock()
	defer g.queueMu.Unlock()
	if len(g.queue) == 0 {
		g.led = !resign
		return nil
	}
	w := g.queue[0]
	g.queue[0], g.queue = nil, g.queue[1:]
	return w
}

// attempt runs writes, and those that join the batch meanwhile, in one
// transaction. If one of them takes the whole transaction down, as a full disk
// can, it returns the others to be run again.
func (g *Group) attempt(writes []*write, b *batch) (again []*write) {
	if g.conn == nil {
		failAll(writes, sqlite.ErrClosed)
		return nil
	}
	g.turns.yield(g.conn, &g.limits)
	if err := g.conn.exec(beginWrite); err != nil {
		g.conn.rollback()
		failAll(writes, err)
		return nil
	}
	defer g.turns.held(time.Now())

	for i := 0; i < len(writes); i++ {
		if !g.isolate(writes[i], i == 0) {
			g.conn.rollback()
			return append(writes[:i:i], writes[i+1:]...)
		}
		b.trailer = cmp.Or(b.trailer, writes[i].then)
		if len(b.writes) < g.limits.Batch {
			if w := g.pop(false); w != nil {
				writes, b.writes = append(writes, w), append(b.writes, w)
			}
		}
	}
	if b.trailer != nil && b.trailed == nil {
		// It gets no savepoint, which would copy each page that it writes, for a failure that is rare.
		if b.trailed = (&write{do: b.trailer.Run}); !b.trailed.run(g.conn) {
			g.conn.rollback()
			return writes
		}
		writes = append(writes, b.trailed)
	}
	err := g.mayCommit()
	if err == nil {
		err = g.conn.exec("COMMIT")
	}
	if err != nil {
		g.conn.rollback()
	} else {
		err = g.committed()
	}
	if err != nil {
		failAll(writes, err)
	}
	return nil
}

// isolate runs one write, undoes it if it fails, and reports whether the
// transaction can go on. The first needs no savepoint: it has no neighbour yet.
func (g *Group) isolate(w *write, first bool) bool {
	if first {
		return w.run(g.conn)
	}
	if w.err = g.conn.exec("SAVEPOINT write"); w.err != nil {
		return false
	}
	if !w.run(g.conn) {
		if err := g.conn.exec("ROLLBACK TO write"); err != nil {
			if errors.As(w.err, new(*protocol.Refusal)) { // It may rest on what a neighbour wrote, which is now lost.
				w.err = err
			}
			return false
		}
	}
	if err := g.conn.exec("RELEASE write"); err != nil {
		w.err = err
		return false
	}
	return true
}

func (w *write) run(conn *Conn) (ok bool) {
	defer func() {
		if cause := recover(); cause != nil {
			w.panic = fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
			w.err = errors.New(w.panic)
		}
	}()
	w.panic = ""
	w.err = conn.run(w.do)
	return w.err == nil
}

func failAll(writes []*write, err error) {
	for _, w := range writes {
		w.err = err
	}
}
