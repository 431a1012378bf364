package server

import (
	"cmp"
	"context"
	"time"

	"bridgecheck/impl"
	"bridgecheck/model/protocol"
)

// queue is the bridge as every worker reaches it, built-in or remote. It counts what happens, and tells waiting clients of each job that ends here.
type queue struct {
	*Server
	via     *impl.Bridge
	effects *[]func()         // In a round, what must wait until its transaction is durable. Otherwise nil.
	receipt *protocol.Receipt // In a round, that of the last job that ran. Otherwise nil.
}

func (s *Server) queue() queue { return queue{Server: s, via: s.bridge} }

func (q queue) whenDurable(effect func()) {
	if q.effects == nil {
		effect()
	} else {
		*q.effects = append(*q.effects, effect)
	}
}

// ended tells those who wait for a job. A round reads it for them, since its pages are at hand there.
func (q queue) ended(id string) {
	var job *protocol.JobView
	if q.effects != nil && q.waiters.has(id) {
		if view, err := q.via.JobWith(id, *q.receipt); err == nil {
			job = &view
		}
	}
	q.whenDurable(func() { q.waiters.notify(id, job) })
}

func (q queue) Poll(_ context.Context, poll protocol.Poll) (protocol.Polled, error) {
	polled, err := q.via.Poll(poll)
	if err == nil {
		q.whenDurable(q.metrics.polls.WithLabelValues(string(polled.Outcome)).Inc)
		if polled.Outcome == protocol.Rejected && polled.JobID != "" {
			q.ended(polled.JobID)
		}
	}
	return polled, err
}

func (q queue) Execute(_ context.Context, fence protocol.Fence) (protocol.Receipt, error) {
	started := time.Now()
	receipt, err := q.via.Execute(fence)
	if err == nil {
		if q.receipt != nil {
			*q.receipt = receipt
		}
		code, elapsed := cmp.Or(string(receipt.Code), "OK"), time.Since(started)
		q.whenDurable(func() { q.metrics.executions.WithLabelValues(code).Observe(elapsed.Seconds()) })
	}
	return receipt, err
}

func (q queue) Finish(_ context.Context, finish protocol.Finish) error {
	err := q.via.Finish(finish)
	if err == nil {
		q.whenDurable(q.metrics.results.WithLabelValues(string(finish.State)).Inc)
		q.ended(finish.JobID)
	}
	return err
}
