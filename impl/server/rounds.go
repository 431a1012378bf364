package server

import (
	"context"
	"errors"
	"sync"
	"time"

	"bridgecheck/impl"
	"bridgecheck/impl/executor"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// rounds lets the built-in executor's steps share a sync. A round polls, executes and reports job after job, as any
// worker would, but all in one transaction. That is the transaction of the clients' inserts, which it follows as a
// store.Trailer, so a job that finds the queue empty is stored, run and finished by one sync.
//
// Rounds stand behind the executor's polls. What a round cannot do falls to the executor's own loop, which takes
// a transaction for each step: a verification, which must not hold the write lock, and the first job of a round that failed.
type rounds struct {
	*Server

	working sync.Mutex // Held from Run to Done.
	current round

	mu     sync.Mutex
	worker *protocol.Poll  // Under which a round polls. It is nil while rounds must wait for the executor's loop.
	latest protocol.Polled // The last poll of the last round. If that is a lease, the loop has yet to take it.
	closed bool
}

// round is what a round leaves to do once it is durable.
type round struct {
	ran        bool
	last       protocol.Polled
	unfinished bool // Whether it stopped at a limit.
	effects    []func()
}

// poll is a poll of the executor's loop. It returns a job only if a round cannot deal with it.
func (r *rounds) poll(worker protocol.Poll) (protocol.Polled, error) {
	if polled, answered := r.resume(worker); answered {
		return polled, nil
	}
	err := r.db.WriteThen(func(*store.Tx) error { return nil }, r)
	polled, failed := r.outcome()
	switch {
	case polled.Outcome == protocol.Granted:
		return polled, nil
	case failed && err == nil:
		return r.queue().Poll(context.Background(), worker)
	}
	return polled, err
}

// resume lets rounds poll as worker, unless one has left a lease for the loop, or they are closed.
func (r *rounds) resume(worker protocol.Poll) (polled protocol.Polled, answered bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest.Outcome == protocol.Granted || r.closed {
		return r.take(), true
	}
	r.worker = &worker
	return protocol.Polled{}, false
}

func (r *rounds) outcome() (polled protocol.Polled, failed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.take(), r.worker == nil && !r.closed
}

func (r *rounds) take() (polled protocol.Polled) {
	polled, r.latest = r.latest, protocol.Polled{Outcome: protocol.Empty}
	return polled
}

// close waits for the round under way. No other follows.
func (r *rounds) close() {
	r.working.Lock()
	defer r.working.Unlock()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed, r.worker = true, nil
}

func (r *rounds) polling() *protocol.Poll {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.worker
}

// Run implements store.Trailer.
func (r *rounds) Run(tx *store.Tx) error {
	r.working.Lock()
	worker := r.polling()
	if r.current.ran = worker != nil; worker == nil {
		return nil
	}
	ctx, began := context.Background(), time.Now()
	q := queue{r.Server, r.bridge.Within(tx), &r.current.effects}
	run := executor.Executor{Queue: q}
	for jobs := 0; jobs < r.limits.RoundJobs && (jobs == 0 || time.Since(began) < r.limits.RoundTime); jobs++ {
		polled, err := q.Poll(ctx, *worker)
		if errors.Is(err, impl.ErrSorting) {
			break
		}
		if polled.Outcome == protocol.Granted && !executor.IsVerification(polled.Lease) {
			if err := run.Attempt(ctx, polled.Lease); err != nil {
				return err
			}
		} else if polled.Outcome != protocol.Rejected {
			r.current.last = polled
			return err
		}
	}
	r.current.last, r.current.unfinished = protocol.Polled{Outcome: protocol.Empty}, true
	return nil
}

// Done implements store.Trailer.
func (r *rounds) Done(err error) {
	defer r.working.Unlock()
	done := r.current
	r.current = round{}
	if !done.ran {
		return
	}
	r.mu.Lock()
	if err == nil {
		r.latest = done.last
	}
	if err != nil || done.last.Outcome == protocol.Granted {
		r.worker = nil
	}
	r.mu.Unlock()
	if err != nil {
		r.log.Debug("a round failed; its first job will run by itself", "error", err)
		return
	}
	for _, effect := range done.effects {
		effect()
	}
	if done.unfinished || done.last.Outcome == protocol.Granted {
		signal(r.wake)
	}
}

// enqueue stores a job, and lets a round follow it.
func (r *rounds) enqueue(ctx context.Context, job protocol.Enqueue) error {
	err := r.bridge.On(trailed{r.db, ctx, r}).Enqueue(job)
	if r.polling() == nil {
		signal(r.wake)
	}
	return err
}

// trailed is the database as a request to enqueue writes to it.
type trailed struct {
	*store.File
	request context.Context
	then    store.Trailer
}

// Write drops the work of a client that gave up while it waited for the lock. That client
// may have looked for its job since, found none, and submitted the command again.
func (t trailed) Write(do func(*store.Tx) error) error {
	return t.WriteThen(func(tx *store.Tx) error {
		if t.request.Err() != nil {
			return errAbandoned
		}
		return do(tx)
	}, t.then)
}
