package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"bridgecheck/impl/dispatch"
	"bridgecheck/impl/pause"
	"bridgecheck/impl/syntax"
	"bridgecheck/impl/wire"
	"bridgecheck/model/protocol"
)

const jobsPerCommand = 5 // How often a command is submitted, if the queue keeps dropping it.

// Submit runs one Brain command, such as "status", and waits for that exact job.
// When the Brain refuses, it returns the receipt along with the *RefusedError.
//
// A job whose lease ended before it ran is submitted again under a new ID (C4).
func (c *Client) Submit(ctx context.Context, args ...string) (protocol.Receipt, error) {
	return c.submit(ctx, args, func(string) error { return nil })
}

// submit tells note the ID of each job before it inserts that job.
func (c *Client) submit(ctx context.Context, args []string, note func(id string) error) (protocol.Receipt, error) {
	job, err := c.prepare(ctx, args)
	if err != nil {
		return protocol.Receipt{}, err
	}
	for attempt := 1; ; attempt++ {
		job.ID = c.newID()
		if err := note(job.ID); err != nil {
			return protocol.Receipt{}, err
		}
		view, err := c.run(ctx, job)
		if err != nil {
			return protocol.Receipt{}, err
		}
		receipt, err := Settle(view)
		if !outcomeUnknown(codeOf(err)) || attempt == jobsPerCommand {
			return receipt, err
		}
		if stop := c.backOff(ctx, pause.Doubling(firstRetry, longestRetry, attempt)); stop != nil {
			return receipt, fmt.Errorf("%w (not retried: %w)", err, stop)
		}
	}
}

// ReadText returns /brain/JOIN_PROTOCOL.md or a file below /brain/artifacts/.
// It needs the writer host_bridge (D6).
func (c *Client) ReadText(ctx context.Context, path string) (string, error) {
	payload, err := json.Marshal(struct {
		Path string `json:"path"`
	}{path})
	if err != nil {
		return "", notText(err)
	}
	job := protocol.Enqueue{Priority: c.Priority, Op: protocol.OpReadText, Payload: string(payload)}
	if err := c.admit(ctx, job, true); err != nil {
		return "", err
	}
	job.ID = c.newID()
	view, err := c.run(ctx, job)
	if err != nil {
		return "", err
	}
	if _, err := Settle(view); err != nil {
		return "", err
	}
	var file struct {
		Text string `json:"text"`
	}
	if err := json.Unmarshal([]byte(view.Result), &file); err != nil {
		return "", fmt.Errorf("the result of job %s: %w", view.ID, err)
	}
	return file.Text, nil
}

// prepare builds the job of a command, and refuses it if the bridge would (C3).
func (c *Client) prepare(ctx context.Context, args []string) (protocol.Enqueue, error) {
	payload, err := json.Marshal(struct {
		Args    []string `json:"args"`
		Timeout int      `json:"timeout"`
	}{args, cmp.Or(c.Timeout, defaultTimeout)})
	if err != nil {
		return protocol.Enqueue{}, notText(err)
	}
	job := protocol.Enqueue{Priority: c.Priority, Op: protocol.OpBrain, Payload: string(payload)}
	var command protocol.Command
	if len(args) > 0 {
		command = dispatch.CommandNamed(args[0])
	}
	if goesAhead(command, args) {
		// A commit goes stale while it waits. Ahead of the line, only the round trip counts, not the queue's length.
		job.Priority++
	}
	// The first nine commands run under any writer, so for them an old report is as good as a new one.
	if err := c.admit(ctx, job, command != 0 && !protocol.FirstQualified.Has(command)); err != nil {
		return job, err
	}
	if failure := syntax.Check(args); failure.Code != "" {
		return job, &RefusedError{Failure: failure}
	}
	return job, nil
}

// notText refuses a command that cannot be written as JSON, because it is not UTF-8.
func notText(err error) error {
	return &RefusedError{Failure: protocol.Failure{Code: protocol.CodeInvalidPayload, Message: err.Error()}}
}

// admit applies section D under the latest health report, or under a fresh one.
func (c *Client) admit(ctx context.Context, job protocol.Enqueue, fresh bool) error {
	c.mu.Lock()
	health := c.health
	c.mu.Unlock()
	if health == nil || fresh {
		health = new(protocol.Health)
		if err := c.retry(ctx, func() (err error) { *health, err = c.Health(ctx); return err }); err != nil {
			return err
		}
	}
	if failure := dispatch.Check(job.Op, job.Payload, health.Authority.Writer, health.Qualified); failure.Code != "" {
		return &RefusedError{Failure: failure}
	}
	return nil
}

// run inserts the job, and waits until it is terminal.
func (c *Client) run(ctx context.Context, job protocol.Enqueue) (protocol.JobView, error) {
	lost := false
	var view protocol.JobView
	err := c.retry(ctx, func() (err error) {
		view, err = c.Transport.Submit(ctx, job, c.longPoll())
		lost = lost || !answered(err)
		return err
	})
	// A used ID means that another copy of this request got in first. The payload will confirm it.
	if err != nil && outcomeOf(err) != protocol.Refused {
		if lost {
			return protocol.JobView{}, &UnknownError{job.ID, fmt.Errorf("its insert was not acknowledged: %w", err)}
		}
		return protocol.JobView{}, fmt.Errorf("enqueue: %w", err)
	}
	if err != nil || !wire.Terminal(view.State) {
		view, err = c.Wait(ctx, job.ID)
	}
	if err == nil && (view.Op != job.Op || view.Payload != job.Payload) {
		return protocol.JobView{}, fmt.Errorf("enqueue: the ID %q belongs to another job", job.ID)
	}
	return view, err
}

func (c *Client) longPoll() time.Duration { return cmp.Or(c.LongPoll, defaultLongPoll) }

// Wait returns a job that was submitted earlier, once it is terminal. Pass it to [Settle].
func (c *Client) Wait(ctx context.Context, id string) (protocol.JobView, error) {
	for round := 0; ; round++ {
		var view protocol.JobView
		err := c.retry(ctx, func() (err error) { view, err = c.Transport.Job(ctx, id, c.longPoll()); return err })
		switch {
		case outcomeOf(err) == protocol.Missing:
			return view, &UnknownError{id, errors.New("the bridge has no such job: it was never inserted, or the store was restored from a replica")}
		case err == nil && wire.Terminal(view.State):
			return view, nil
		case err == nil:
			// A server that is stopping answers without waiting.
			err = c.backOff(ctx, pause.Doubling(firstRetry, time.Second, round))
		}
		if err != nil {
			return view, &PendingError{id, err}
		}
	}
}

// Settle says what became of a job. The receipt decides, not the state: a job
// that FAILED with an unknown outcome took effect if it has a successful
// receipt, and can no longer take effect if it has none (L5).
func Settle(job protocol.JobView) (protocol.Receipt, error) {
	failure := failureOf(job.Error)
	switch {
	case !wire.Terminal(job.State):
		return protocol.Receipt{}, &PendingError{job.ID, fmt.Errorf("it is %s", job.State)}
	case job.Receipt != nil && job.Receipt.Code == "":
		return *job.Receipt, nil
	case failure.Code == protocol.CodeRestored:
		return protocol.Receipt{}, &UnknownError{job.ID, fmt.Errorf("%s: %s", failure.Code, failure.Message)}
	case job.Receipt != nil:
		return *job.Receipt, &RefusedError{job.ID, protocol.Failure{Code: job.Receipt.Code, Message: job.Receipt.Message}}
	case job.State == protocol.Complete && job.Op == protocol.OpReadText:
		return protocol.Receipt{JobID: job.ID}, nil // It never reaches the Brain.
	case job.State == protocol.Complete:
		failure.Message = "the job was marked COMPLETE, but the Brain never ran it"
	case outcomeUnknown(failure.Code):
		failure.Message = "the job has no receipt, so it took no effect"
	}
	return protocol.Receipt{}, &RefusedError{job.ID, failure}
}
