package server

import (
	"context"
	"fmt"
	"time"

	"bridgecheck/impl/executor"
	"bridgecheck/impl/pause"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// WorkerID is the built-in executor's. Of the servers on one file, only the
// holder of the executor lock polls, so jobs run one at a time and in order.
const WorkerID = "bridge-executor"

// startExecutor returns once this server has polled, or has found that another runs the executor.
func (s *Server) startExecutor(lock Lock, instance string) error {
	leading, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("executor lock: %w", err)
	}
	queue := &successor{queue: s.queue(), polled: make(chan struct{}, 1)}
	run := &executor.Executor{Queue: queue, Log: s.log, MaxAside: s.limits.MaxAside, Worker: protocol.Poll{
		Worker: WorkerID, Writer: protocol.ValNative, Instance: instance,
	}}
	s.rounds.executor = run
	s.background(func(ctx context.Context) {
		defer lock.Close()
		if !leading && !s.standBy(ctx, lock) {
			return
		}
		s.log.Info("running the executor", "worker", WorkerID, "instance", instance)
		// The rounds end first, so that Run knows of every verification that it must wait for.
		running, stop := context.WithCancel(context.Background())
		defer stop()
		context.AfterFunc(ctx, func() { s.rounds.close(); stop() })
		run.Run(running, s.wake, s.limits.IdlePoll)
	})
	if leading {
		select {
		case <-queue.polled:
		case <-time.After(s.limits.FirstPoll):
		}
	}
	return nil
}

// standBy reports whether this server got the lock before it had to stop.
func (s *Server) standBy(ctx context.Context, lock Lock) bool {
	s.log.Info("another server runs the executor; standing by")
	for pause.Sleep(ctx, s.limits.StandbyRetry) == nil {
		leading, err := lock.TryLock()
		if err != nil {
			s.failed <- fmt.Errorf("executor lock: %w", err)
			return false
		}
		if leading {
			return true
		}
	}
	return false
}

// successor is the queue of an executor that has just taken the lock. Any lease
// under its IDs is that of a predecessor, which the lock proves dead. Waiting for
// it to expire could stall the queue for three minutes, so it is voided (L3), and
// its receipt tells the client whether the job took effect.
type successor struct {
	queue
	settled bool
	polled  chan struct{}
}

func (q *successor) Poll(ctx context.Context, poll protocol.Poll) (protocol.Polled, error) {
	defer signal(q.polled)
	if !q.settled {
		if err := q.voidPredecessor(); err != nil {
			return protocol.Polled{}, err
		}
		q.settled = true
	}
	return q.rounds.poll(ctx, poll)
}

func (q *successor) voidPredecessor() error {
	found := false
	err := q.db.Read(func(tx *store.Tx) error {
		for row := range tx.Rows(`SELECT lease_owner FROM bridge_leases WHERE expires > ?`, time.Now().Unix()) {
			found = found || executor.InSeries(WorkerID, row.Text(0))
		}
		return nil
	})
	if err != nil || !found {
		return err
	}
	q.log.Warn("the last executor died holding a lease; raising the transport generation to void it")
	return q.bridge.RaiseTransport()
}

func (q *successor) Execute(ctx context.Context, fence protocol.Fence) (protocol.Receipt, error) {
	receipt, err := q.queue.Execute(ctx, fence)
	return receipt, final(err)
}

func (q *successor) Finish(ctx context.Context, finish protocol.Finish) error {
	err := q.queue.Finish(ctx, finish)
	if err == nil {
		q.rounds.reported(finish.Fence)
	}
	return final(err)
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
