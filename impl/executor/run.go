package executor

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"time"

	"bridgecheck/impl/pause"
	"bridgecheck/model/protocol"
)

const (
	// keepAlive is the longest that Run goes without a poll. Two in a row may fail before health notices (A3).
	keepAlive = protocol.HealthyPollSeconds * time.Second / 4

	firstIdle = 2 * time.Millisecond
)

// persistent is the patience of Run, which keeps trying to report for as long as the lease could be active.
func persistent() patience {
	attempts := 1
	for waited := time.Duration(0); waited < protocol.QueueLeaseSeconds*time.Second; attempts++ {
		waited += pause.Doubling(firstRetry, longestRetry, attempts-1)
	}
	return patience{attempts: attempts, interrupt: true}
}

// NewInstance returns an instance ID that no other process has had, even one with this process's ID (L3).
func NewInstance() string { return fmt.Sprintf("%d-%.12s", os.Getpid(), rand.Text()) }

// Run works until ctx is done, and then finishes the jobs that it holds, so that it
// strands no lease. It runs one job at a time, apart from verifications, which it sets aside.
//
// With nothing to do, it polls when wake fires, and at least every idle. A
// worker that nothing can wake passes a nil channel: its pauses then grow from
// a moment up to idle, since one job is usually followed by the next.
func (e *Executor) Run(ctx context.Context, wake <-chan struct{}, idle time.Duration) {
	idle = min(idle, keepAlive)
	r := runner{Executor: e, log: e.logger()}
	r.aside.ended, r.aside.inHand = make(chan struct{}, 1), make(chan struct{}, 1)
	defer r.aside.running.Wait()
	quiet := 0 // Polls in a row that found no job.
	for ctx.Err() == nil {
		select {
		case <-wake: // This poll will see whatever caused it.
		default:
		}
		if r.takeJob(ctx) {
			quiet = 0
			continue
		}
		wait := idle
		if wake == nil {
			wait = pause.Doubling(firstIdle, idle, quiet)
		}
		if r.failures > 0 {
			wait = pause.Doubling(firstRetry, longestRetry, r.failures)
		}
		quiet++
		select {
		case <-ctx.Done():
		case <-wake:
		case <-r.aside.ended:
		case <-time.After(wait):
		}
	}
}

// runner is what Run remembers between polls, in order to pace them and to log.
type runner struct {
	*Executor
	log      *slog.Logger
	failures int // Polls that failed in a row.
	holding  bool
	last     protocol.Outcome // Of the latest poll that was answered.
}

// takeJob polls, deals with the job that it gets, and reports whether there was one.
func (r *runner) takeJob(ctx context.Context) bool {
	r.aside.inHand <- struct{}{}
	defer func() { <-r.aside.inHand }()
	polled, verification, _ := r.Series().Poll(func(worker protocol.Poll) (protocol.Polled, error) { return r.poll(ctx, worker), nil })
	found := polled.Outcome == protocol.Granted || polled.Outcome == protocol.Rejected
	for polled.Outcome == protocol.Granted && !verification {
		polled = r.hold(ctx, polled.Lease)
		verification = isVerification(polled)
	}
	if verification {
		r.SetAside(polled.Lease)
	}
	return found
}

func (e *Executor) logger() *slog.Logger { return cmp.Or(e.Log, slog.New(slog.DiscardHandler)) }

func (e *Executor) warnIfLost(err error) {
	if err != nil {
		e.logger().Warn("the job got no result from this worker", "error", err)
	}
}

// poll logs changes of condition, not each poll. A failed poll has no outcome.
func (r *runner) poll(ctx context.Context, worker protocol.Poll) protocol.Polled {
	// A poll that is cancelled half-way may hold a lease that nobody hears of.
	polled, err := r.Queue.Poll(context.WithoutCancel(ctx), worker)
	if err != nil {
		if r.failures++; r.failures == 1 {
			r.log.Error("poll failed; retrying", "error", err)
		}
		return protocol.Polled{}
	}
	if r.failures > 0 {
		r.log.Info("polling again", "failed_polls", r.failures)
		if polled.Outcome == protocol.Busy && !r.holding {
			// No poll gives a lease twice (L2), and only an operator can tell this from a lease of another process.
			r.log.Warn("a poll whose reply was lost may hold a lease; this worker gets no job until it expires, or until bridge raise-transport")
		}
	}
	if polled.Outcome != r.last {
		switch polled.Outcome {
		case protocol.NotWriter:
			r.log.Info("standing by: another writer has authority", "writer", r.Worker.Writer)
		case protocol.Conflict:
			r.log.Error("this worker holds several leases and gets no job until they end", "worker", worker.Worker)
		}
	}
	r.failures, r.last = 0, polled.Outcome
	return polled
}

// hold works on a lease and keeps polling meanwhile (A3). If the lease ends
// just before such a poll, the poll may win the next one, which hold returns.
func (r *runner) hold(ctx context.Context, lease protocol.Lease) (next protocol.Polled) {
	r.holding = true
	defer func() { r.holding = false }()
	done := make(chan error, 1)
	go func() {
		done <- r.work(context.WithoutCancel(ctx), lease, persistent())
	}()
	worker := r.Worker
	worker.Worker = lease.Worker
	tick := time.NewTicker(keepAlive)
	defer tick.Stop()
	for {
		select {
		case err := <-done:
			r.warnIfLost(err)
			return next
		case <-tick.C:
			if polled := r.poll(ctx, worker); polled.Outcome == protocol.Granted {
				next = polled
			}
		}
	}
}
