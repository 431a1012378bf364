package executor_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"bridgecheck/impl/executor"
	"bridgecheck/model/protocol"
)

// workers is a queue that gives each worker ID one lease at a time. A job is named by its command.
type workers struct {
	mu    sync.Mutex
	ready []string
	busy  map[string]bool
	takes map[string]time.Duration
	ended []string
}

func (q *workers) Poll(_ context.Context, poll protocol.Poll) (protocol.Polled, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.busy[poll.Worker]:
		return protocol.Polled{Outcome: protocol.Busy}, nil
	case len(q.ready) == 0:
		return protocol.Polled{Outcome: protocol.Empty}, nil
	}
	command := q.ready[0]
	q.ready, q.busy[poll.Worker] = q.ready[1:], true
	return protocol.Polled{Outcome: protocol.Granted, Lease: protocol.Lease{
		Fence: protocol.Fence{JobID: command, Worker: poll.Worker}, Op: protocol.OpBrain, Payload: `{"args":["` + command + `"],"timeout":120}`,
	}}, nil
}

func (q *workers) Execute(_ context.Context, fence protocol.Fence) (protocol.Receipt, error) {
	time.Sleep(q.takes[fence.JobID])
	return protocol.Receipt{}, nil
}

func (q *workers) Finish(_ context.Context, finish protocol.Finish) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.busy[finish.Worker], q.ended = false, append(q.ended, finish.JobID+" "+finish.Worker)
	return nil
}

func TestRunSetsVerificationsAsideAndNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := &workers{
			ready: []string{"verify-chain", "verify-claim-graph", "status", "claim"},
			busy:  map[string]bool{"w+1": true}, // Another process has left a lease there.
			takes: map[string]time.Duration{"verify-chain": time.Second, "verify-claim-graph": 100 * time.Second, "status": 40 * time.Second},
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		(&executor.Executor{Queue: queue, Worker: protocol.Poll{Worker: "w"}}).Run(ctx, nil, time.Second)
		// The first ID stays taken while a job runs under a later one, and Run outlasts its context for the long verification.
		if want := []string{"status w+3", "verify-chain w", "claim w", "verify-claim-graph w+2"}; !slices.Equal(queue.ended, want) {
			t.Errorf("the jobs ended as %q, not %q", queue.ended, want)
		}
	})
}
