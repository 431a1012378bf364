// Package client is the Go client of the bridge.
//
// A [Client] submits Brain commands and waits for their receipts. An [Agent],
// made by [Client.Join], claims and finishes tasks. Lost requests and replies
// are retried in such a way that a command takes effect at most once. When a
// command does not succeed, the error is a [*RefusedError], a [*PendingError]
// or an [*UnknownError]; any other error means that nothing was submitted.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/google/uuid"

	"bridgecheck/impl/pause"
	"bridgecheck/model/protocol"
)

// Transport is the bridge as a client sees it. A *protocol.Refusal means that
// nothing changed; after any other error the call may have taken effect.
type Transport interface {
	// Health returns the report, also when it says that the bridge is down.
	Health(context.Context) (protocol.Health, error)
	// Submit stores a job, and then waits for it as Job does. A nil error means that
	// the job is stored. If the wait then failed, the job that it returns is zero.
	Submit(ctx context.Context, job protocol.Enqueue, wait time.Duration) (protocol.JobView, error)
	// Job returns as soon as the job is terminal, or else after about wait.
	Job(ctx context.Context, id string, wait time.Duration) (protocol.JobView, error)
	Beat(context.Context, protocol.Beat) error
	Fabric(context.Context) (protocol.Fabric, error)
}

// Client talks to one bridge. Only Transport is required. It is safe for
// concurrent use, and its fields must not change after the first call.
type Client struct {
	Transport Transport
	Priority  protocol.Priority // Of its jobs. Commits, and the read of the generation before one, go in one higher.
	Timeout   int               // Seconds that a command may run, 1 to 120. The default is 60.
	Attempts  int               // Tries of a call that gets no reply. The default, 12, spans about 20 s.
	LongPoll  time.Duration     // How long one request waits for a job. The default is 30 s.

	// A simulation sets these three, and the client is then deterministic.
	NewID func() string // Must never repeat.
	Sleep func(context.Context, time.Duration) error
	Rand  *rand.Rand

	mu     sync.Mutex       // Guards Rand and health.
	health *protocol.Health // The latest report.
}

const (
	defaultTimeout  = 60
	defaultAttempts = 12
	defaultLongPoll = 30 * time.Second
	firstRetry      = 50 * time.Millisecond
	longestRetry    = 4 * time.Second
)

// New returns a client of the server at url.
func New(url, token string) *Client { return &Client{Transport: NewHTTP(url, token)} }

// Health makes one health check, and remembers the writer and the qualified commands.
func (c *Client) Health(ctx context.Context) (protocol.Health, error) {
	health, err := c.Transport.Health(ctx)
	if err != nil {
		return health, fmt.Errorf("health check: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.health = &health
	return health, nil
}

// retry repeats a call that is safe to repeat, until it is answered.
func (c *Client) retry(ctx context.Context, call func() error) error {
	for attempt := 0; ; attempt++ {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		err := call()
		if answered(err) || attempt+1 >= cmp.Or(c.Attempts, defaultAttempts) {
			return err
		}
		if stop := c.backOff(ctx, pause.Doubling(firstRetry, longestRetry, attempt)); stop != nil {
			if errors.Is(err, stop) {
				return err
			}
			return fmt.Errorf("%w (after: %w)", stop, err)
		}
	}
}

// backOff sleeps for between a quarter of window and all of it.
func (c *Client) backOff(ctx context.Context, window time.Duration) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	d := window - time.Duration(c.random(int64(window)*3/4))
	if c.Sleep == nil {
		return pause.Sleep(ctx, d)
	}
	return c.Sleep(ctx, d)
}

// random returns a number in [0, n).
func (c *Client) random(n int64) int64 {
	if c.Rand == nil {
		return rand.Int64N(n)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.Rand.Int64N(n)
}

func (c *Client) newID() string {
	if c.NewID != nil {
		return c.NewID()
	}
	// Jobs of one second rank by ID (S2), so IDs that grow with time keep the queue first in, first out.
	return uuid.Must(uuid.NewV7()).String()
}
