package server

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"bridgecheck/impl"
	"bridgecheck/impl/dispatch"
	"bridgecheck/impl/executor"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// rounds lets the built-in executor's steps share a sync. A round polls, executes and reports job after job, as any
// worker would, but all in one transaction. That is the transaction of the clients' inserts, which it follows as a
// store.Trailer, so a job that finds the queue empty is stored, run and finished by one sync.
// A verification must not hold the write lock, so a round only leases it, and sets it aside.
//
// The executor's own loop polls through them, and so sets off a round when no client does. It gets a job only at its
// start, and after a round has failed. That job has a transaction for each step, with the loop's retries and its timeout.
type rounds struct {
	*Server
	executor *executor.Executor // Nil if the server has none, and then rounds never open.

	mu      sync.Mutex // Held from Run to Done, and so never while waiting for a write.
	current round
	open    bool             // Whether rounds may run.
	closed  bool             // For good.
	outcome protocol.Outcome // Of the last poll of the last round.
	inHand  protocol.Fence   // What the loop's latest poll has won.
}

// round is what a round leaves to do once it is durable.
type round struct {
	outcome protocol.Outcome // Of its last poll.
	effects []func()
}

// poll is a poll of the executor's loop.
func (r *rounds) poll(ctx context.Context, worker protocol.Poll) (protocol.Polled, error) {
	r.mu.Lock()
	open := r.open
	r.inHand = protocol.Fence{} // This poll may win a job, which a round would pass if the last one's report opened them meanwhile.
	r.mu.Unlock()
	if open {
		err := r.db.WriteThen(func(*store.Tx) error { return nil }, r)
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.outcome == protocol.Busy && worker.Worker != WorkerID { // The round has tried the later IDs already.
			return protocol.Polled{Outcome: protocol.Empty}, err
		}
		return protocol.Polled{Outcome: r.outcome}, err
	}
	polled, err := r.queue().Poll(ctx, worker)
	r.mu.Lock()
	defer r.mu.Unlock()
	if polled.Outcome == protocol.Granted {
		r.open, r.inHand = false, polled.Lease.Fence
	} else if err == nil && polled.Outcome != protocol.Busy {
		r.open = !r.closed
	}
	return polled, err
}

// reported opens the rounds once the loop's own job has ended.
func (r *rounds) reported(fence protocol.Fence) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if fence == r.inHand {
		r.open = !r.closed
	}
}

// close waits for the round under way. No other follows.
func (r *rounds) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open, r.closed = false, true
}

// Run implements store.Trailer.
func (r *rounds) Run(tx *store.Tx) error {
	r.mu.Lock()
	if !r.open {
		return nil
	}
	ctx, began, series := context.Background(), time.Now(), r.executor.Series()
	q := queue{r.Server, r.bridge.Within(tx), &r.current.effects, new(protocol.Receipt)}
	within := executor.Executor{Queue: q}
	for jobs := 0; jobs < r.limits.RoundJobs && (jobs == 0 || time.Since(began) < r.limits.RoundTime); jobs++ {
		polled, verification, err := series.Poll(func(worker protocol.Poll) (protocol.Polled, error) { return q.Poll(ctx, worker) })
		if errors.Is(err, impl.ErrSorting) {
			break
		}
		switch {
		case verification:
			q.whenDurable(func() { r.executor.SetAside(polled.Lease) })
		case polled.Outcome == protocol.Granted:
			if err := within.Attempt(ctx, polled.Lease); err != nil {
				return err
			}
		case polled.Outcome != protocol.Rejected:
			r.current.outcome = polled.Outcome
			return err
		}
	}
	return nil
}

// Done implements store.Trailer.
func (r *rounds) Done(err error) {
	defer r.mu.Unlock()
	done := r.current
	if err != nil {
		r.log.Debug("a round failed; the next job will run by itself", "error", err)
		done, r.open = round{}, false
	}
	for _, effect := range done.effects {
		effect()
	}
	if done.outcome == "" { // It did not run, failed, or stopped at a limit.
		signal(r.wake)
	}
	r.current, r.outcome = round{}, cmp.Or(done.outcome, protocol.Empty)
}

// enqueue stores a job, and lets a round follow it.
func (r *rounds) enqueue(ctx context.Context, job protocol.Enqueue) error {
	dispatch.Args(job.Payload) // It remembers, so the payload need not be read under the write lock.
	return r.bridge.On(trailed{r.db, ctx, r}).Enqueue(job)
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
