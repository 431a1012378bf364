package server

import (
	"cmp"
	"context"
	"time"

	"bridgecheck/model/protocol"
)

// queue is the bridge as every worker reaches it, built-in or remote. It tells
// waiting clients of each job that ends here, without a read of the database.
type queue struct{ *Server }

func (q queue) Poll(_ context.Context, poll protocol.Poll) (protocol.Polled, error) {
	polled, err := q.bridge.Poll(poll)
	if err == nil {
		q.metrics.polls.WithLabelValues(string(polled.Outcome)).Inc()
		if polled.Outcome == protocol.Rejected {
			q.waiters.notify(polled.JobID)
		}
	}
	return polled, err
}

func (q queue) Execute(_ context.Context, fence protocol.Fence) (protocol.Receipt, error) {
	started := time.Now()
	receipt, err := q.bridge.Execute(fence)
	if err == nil {
		q.metrics.executions.WithLabelValues(cmp.Or(string(receipt.Code), "OK")).Observe(time.Since(started).Seconds())
	}
	return receipt, err
}

func (q queue) Finish(_ context.Context, finish protocol.Finish) error {
	err := q.bridge.Finish(finish)
	if err == nil {
		q.metrics.results.WithLabelValues(string(finish.State)).Inc()
		q.waiters.notify(finish.JobID)
	}
	return err
}
