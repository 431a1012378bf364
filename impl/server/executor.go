package server

import (
	"context"
	"fmt"
	"time"

	"bridgecheck/impl/executor"
	"bridgecheck/model/protocol"
)

// WorkerID is the built-in executor's. Of the servers on one file, only the
// holder of the executor lock polls, so jobs run one at a time and in order.
const WorkerID = "bridge-executor"

const (
	idlePoll     = 10 * time.Second // Each poll is an fsync. This keeps health fresh, and sweeps expired leases.
	standbyRetry = 100 * time.Millisecond
)

// startExecutor returns once this server has polled, or has found that another runs the executor.
func (s *Server) startExecutor() error {
	lock := s.site.ExecutorLock()
	leading, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("executor lock: %w", err)
	}
	queue := &successor{queue: queue{s}, polled: make(chan struct{}, 1)}
	run := executor.Executor{Queue: queue, Log: s.log, Worker: protocol.Poll{
		Worker: WorkerID, Writer: protocol.ValNative, Instance: executor.NewInstance(),
	}}
	s.background(func(ctx context.Context) {
		defer lock.Close()
		if !leading {
			s.log.Info("another server runs the executor; standing by")
			if _, err := lock.TryLockContext(ctx, standbyRetry); err != nil {
				if ctx.Err() == nil {
					s.failed <- fmt.Errorf("executor lock: %w", err)
				}
				return
			}
		}
		s.log.Info("running the executor", "worker", WorkerID, "instance", run.Worker.Instance)
		run.Run(ctx, s.wake, idlePoll)
	})
	if leading {
		<-queue.polled
	}
	return nil
}

// successor is the queue of an executor that has just taken the lock. If it
// finds itself busy, the lease is that of a predecessor, which the lock proves
// dead. Waiting for it to expire would stall the queue for three minutes, so it
// is voided (L3), and its receipt tells the client whether the job took effect.
type successor struct {
	queue
	settled bool
	polled  chan struct{}
}

func (q *successor) Poll(ctx context.Context, poll protocol.Poll) (protocol.Polled, error) {
	defer signal(q.polled)
	polled, err := q.queue.Poll(ctx, poll)
	if err == nil && !q.settled && polled.Outcome == protocol.Busy {
		q.log.Warn("the last executor died holding a lease; raising the transport generation to void it")
		if err = q.bridge.RaiseTransport(); err == nil {
			polled, err = q.queue.Poll(ctx, poll)
		}
	}
	q.settled = q.settled || err == nil
	return polled, err
}

func (q *successor) Execute(ctx context.Context, fence protocol.Fence) (protocol.Receipt, error) {
	receipt, err := q.queue.Execute(ctx, fence)
	return receipt, final(err)
}

func (q *successor) Finish(ctx context.Context, finish protocol.Finish) error {
	return final(q.queue.Finish(ctx, finish))
}

// final makes the executor give up a job whose database is displaced. It would retry for as long as a lease lasts, and keep its lock.
func final(err error) error {
	if displaced(err) {
		return &protocol.Refusal{Outcome: protocol.Refused, Reason: err.Error()}
	}
	return err
}

// signal leaves a signal in a channel of capacity one, unless one is there.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
