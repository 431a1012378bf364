package session

import (
	"context"
	"errors"
	"time"

	"bridgecheck/impl/client"
	"bridgecheck/impl/pause"
	"bridgecheck/model/protocol"
)

// replyGrace is how long after the end of --wait a request may still be answered. To cut off
// an insert at once would turn "pending" into "unknown", and --wait 0 could store no job.
const replyGrace = time.Second

var errWaited = errors.New("--wait is over")

// Deadline is the end of a command's waiting for jobs.
type Deadline struct{ at time.Time }

// WaitFor starts a command's wait. All else that the command does in the returned context ends soon after it.
func WaitFor(ctx context.Context, wait time.Duration) (context.Context, Deadline) {
	ctx, cancel := context.WithCancelCause(ctx)
	time.AfterFunc(wait+replyGrace, func() { cancel(errWaited) })
	return ctx, Deadline{time.Now().Add(wait)}
}

// Client returns a client that waits no longer.
func (d Deadline) Client(transport client.Transport) *client.Client {
	return &client.Client{Transport: until{transport, d}, Sleep: d.sleep}
}

func (d Deadline) left(wait time.Duration) time.Duration {
	return max(0, min(wait, time.Until(d.at)))
}

func (d Deadline) sleep(ctx context.Context, wait time.Duration) error {
	if time.Until(d.at) <= 0 {
		return errWaited
	}
	return pause.Sleep(ctx, d.left(wait))
}

type until struct {
	client.Transport
	Deadline
}

func (u until) Submit(ctx context.Context, job protocol.Enqueue, wait time.Duration) (protocol.JobView, error) {
	return u.Transport.Submit(ctx, job, u.left(wait))
}

func (u until) Job(ctx context.Context, id string, wait time.Duration) (protocol.JobView, error) {
	return u.Transport.Job(ctx, id, u.left(wait))
}
