// Package executor is the worker's side of the queue: it leases one job at a
// time, runs it, and reports the result (L6).
package executor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"time"

	"bridgecheck/impl/dispatch"
	"bridgecheck/impl/pause"
	"bridgecheck/impl/wire"
	"bridgecheck/model/protocol"
)

// Queue is the bridge as a worker sees it. A *protocol.Refusal means that
// nothing changed; after any other error the call may have taken effect.
type Queue interface {
	Poll(context.Context, protocol.Poll) (protocol.Polled, error)
	Execute(context.Context, protocol.Fence) (protocol.Receipt, error)
	Finish(context.Context, protocol.Finish) error
}

// Executor is one worker process. Only Queue and Worker are required.
type Executor struct {
	Queue  Queue
	Worker protocol.Poll
	Now    func() time.Time
	Sleep  func(context.Context, time.Duration) error
	Files  fs.FS        // What read_text sees as /brain. Use os.Root's FS, so that no link leads out.
	Log    *slog.Logger // Used by Run.

	// MaxAside is how many verifications Run may have under way, and still take other jobs.
	MaxAside int

	aside aside
}

const (
	firstRetry   = 50 * time.Millisecond
	longestRetry = 2 * time.Second
	stepAttempts = 6
)

// patience is how hard a worker tries to get one lease through.
type patience struct {
	attempts  int
	interrupt bool // Whether a wall-clock deadline cancels a call that outlives the job's timeout.
}

// Step polls once and, if that leased a job, runs and reports it. It starts no
// goroutine and reads no clock but Now. An error with the outcome Granted means
// that the job got no result from this worker: it was fenced, or will expire.
func (e *Executor) Step(ctx context.Context) (protocol.Outcome, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	polled, err := e.Queue.Poll(ctx, e.Worker)
	if err != nil {
		return "", fmt.Errorf("poll: %w", err)
	}
	if polled.Outcome != protocol.Granted {
		return polled.Outcome, nil
	}
	return protocol.Granted, e.work(ctx, polled.Lease, patience{attempts: stepAttempts})
}

// Attempt runs and reports a leased job, and repeats no call.
func (e *Executor) Attempt(ctx context.Context, lease protocol.Lease) error {
	return e.work(ctx, lease, patience{attempts: 1})
}

func (e *Executor) work(ctx context.Context, lease protocol.Lease, p patience) error {
	finish, err := e.result(ctx, lease, p)
	if err != nil {
		return err
	}
	return e.report(ctx, finish, p)
}

// result runs a job, and returns what there is to report.
func (e *Executor) result(ctx context.Context, lease protocol.Lease, p patience) (protocol.Finish, error) {
	if lease.Op == protocol.OpReadText {
		return e.read(lease), nil
	}
	finish, err := e.execute(ctx, lease, p)
	if err != nil {
		return finish, fmt.Errorf("execute job %q: %w", lease.JobID, err)
	}
	return finish, nil
}

func (e *Executor) report(ctx context.Context, finish protocol.Finish, p patience) error {
	sent := 0
	err := e.retry(ctx, p.attempts, func() error {
		sent++
		return e.Queue.Finish(ctx, finish)
	})
	// A repeat is refused when the report whose reply was lost got in.
	if err == nil || sent > 1 && refused(err) {
		return nil
	}
	return fmt.Errorf("report job %q: %w", finish.JobID, err)
}

// execute runs a Brain job. Repeating the call is safe: it gets the stored receipt (L5).
func (e *Executor) execute(ctx context.Context, lease protocol.Lease, p patience) (protocol.Finish, error) {
	_, seconds, ok := dispatch.Args(lease.Payload)
	if !ok {
		return failed(lease, protocol.CodeInvalidPayload, "the leased payload is not a Brain command"), nil
	}
	timeout, started, call := time.Duration(seconds)*time.Second, e.now(), ctx
	if p.interrupt {
		var cancel context.CancelFunc
		call, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	var receipt protocol.Receipt
	var late bool
	err := e.retry(ctx, p.attempts, func() (err error) {
		receipt, err = e.Queue.Execute(call, lease.Fence)
		interrupted := call.Err() != nil && ctx.Err() == nil
		late = e.now().Sub(started) > timeout || interrupted
		if late && !refused(err) {
			return nil // Whatever the answer, it is reported as a timeout.
		}
		return err
	})
	switch {
	case err != nil:
		return protocol.Finish{}, err
	case late:
		return failed(lease, protocol.CodeTimeout,
			fmt.Sprintf("no answer within %d s; the job's receipt says whether it took effect", seconds)), nil
	case receipt.Code != "":
		return failed(lease, receipt.Code, receipt.Message), nil
	}
	return complete(lease, receipt), nil
}

// retry repeats call until it is answered, by success or by a refusal.
func (e *Executor) retry(ctx context.Context, attempts int, call func() error) error {
	for attempt := 0; ; attempt++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := call()
		if err == nil || refused(err) || attempt+1 == attempts {
			return err
		}
		sleep := e.Sleep
		if sleep == nil {
			sleep = pause.Sleep
		}
		if err := sleep(ctx, pause.Doubling(firstRetry, longestRetry, attempt)); err != nil {
			return err
		}
	}
}

func (e *Executor) now() time.Time {
	if e.Now == nil {
		return time.Now()
	}
	return e.Now()
}

func refused(err error) bool {
	_, ok := errors.AsType[*protocol.Refusal](err)
	return ok
}

func complete[T protocol.Receipt | fileText](lease protocol.Lease, result T) protocol.Finish {
	text, _ := wire.Marshal(result) // Both types always encode.
	return protocol.Finish{Fence: lease.Fence, State: protocol.Complete, Result: protocol.Text(text)}
}

func failed(lease protocol.Lease, code protocol.Code, message string) protocol.Finish {
	return protocol.Finish{Fence: lease.Fence, State: protocol.Failed, Failure: protocol.Failure{Code: code, Message: message}}
}
