package client

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"bridgecheck/impl/pause"
	"bridgecheck/model/protocol"
)

// Evidence is the hash of something that supports a result. The Brain keeps the hash, not the content.
type Evidence struct {
	Name   string
	SHA256 [sha256.Size]byte
}

// Hash reads content to its end, and returns it as evidence.
func Hash(name string, content io.Reader) (Evidence, error) {
	hash := sha256.New()
	if _, err := io.Copy(hash, content); err != nil {
		return Evidence{}, fmt.Errorf("hash %s: %w", name, err)
	}
	return Evidence{name, [sha256.Size]byte(hash.Sum(nil))}, nil
}

// String is the form that the Brain stores: "sha256:HEX NAME".
func (e Evidence) String() string {
	if e.Name == "" {
		return fmt.Sprintf("sha256:%x", e.SHA256)
	}
	return fmt.Sprintf("sha256:%x %s", e.SHA256, e.Name)
}

const (
	// Of the commits that expect one generation, one wins. The window must grow
	// until it holds the whole fleet's attempts one after another.
	firstStaleWindow   = 40 * time.Millisecond
	longestStaleWindow = 4 * time.Second

	// A renewal that is too short to move the expiry is the cheapest read of the generation.
	readingSeconds = 1
)

// DefaultVerifyBudget is the default of [Agent.VerifyBudget].
const DefaultVerifyBudget = 64

// Finish commits Task, verifies, and claims the next task (C5). It returns the
// commit's receipt whenever the task was committed, even if a later step
// failed, and otherwise a zero receipt.
//
// A stale commit is retried for as long as the lease lasts. If the lease is
// lost, Finish submits recover-stale, sets Task to nil, and returns the refusal.
// If the commit is left pending, the next Finish waits for that job first.
//
// Verifying costs time in proportion to the history, so a fleet that did it
// after each commit would do little else. Finish always checks the receipt, and
// runs verify-chain and verify-claim-graph with probability VerifyBudget/generation:
// always while the history is short, and at a constant average cost later.
func (a *Agent) Finish(ctx context.Context, result string, evidence ...Evidence) (protocol.Receipt, error) {
	if a.Task == nil {
		return protocol.Receipt{}, ErrNoTask
	}
	resumed := a.Commit != "" // The receipt may then be old, and so may its count of expired leases.
	receipt, err := a.commit(ctx, result, evidence)
	if err != nil {
		task, missed := a.Task.ID, a.Missed
		return a.unlessCommitted(ctx, task, missed, a.recoverIfLost(ctx, err))
	}
	task, done := a.Task.ID, receipt.Result
	a.hold(protocol.Result{})
	if done.Task != task || !done.Changed || done.Generation < 1 {
		return receipt, fmt.Errorf("the receipt of job %s does not record a commit of task %q", receipt.JobID, task)
	}
	a.Done = task
	if a.AlwaysVerify || a.client.random(done.Generation) < cmp.Or(a.VerifyBudget, DefaultVerifyBudget) {
		err = a.client.verify(ctx)
	}
	if err == nil {
		err = a.askForWork(ctx, resumed || done.ExpiredLeases > 0)
	}
	if err != nil {
		return receipt, fmt.Errorf("task %q is committed, but then: %w", task, err)
	}
	return receipt, nil
}

func (a *Agent) commit(ctx context.Context, result string, evidence []Evidence) (protocol.Receipt, error) {
	hashes := make([]string, len(evidence))
	for i, e := range evidence {
		hashes[i] = e.String()
	}
	list, err := json.Marshal(hashes)
	if err != nil {
		return protocol.Receipt{}, notText(err)
	}
	if a.Commit != "" {
		if receipt, err := a.awaitCommit(ctx); !errors.As(err, new(*RefusedError)) {
			return receipt, err
		}
	}
	var generation int64
	for stale := 0; ; stale++ {
		// The first refusal is retried at once, with the generation that it gave. A second means a
		// crowd: the agent steps back, and then asks again, since that generation has grown old.
		if stale > 1 {
			if err := a.client.backOff(ctx, pause.Doubling(firstStaleWindow, longestStaleWindow, stale-2)); err != nil {
				failure := protocol.Failure{Code: protocol.CodeStaleWrite, Message: "the workstream kept changing"}
				return protocol.Receipt{}, fmt.Errorf("commit: %w (not retried: %w)", &RefusedError{Failure: failure}, err)
			}
		}
		if stale != 1 {
			if generation, err = a.renew(ctx, readingSeconds); err != nil {
				return protocol.Receipt{}, fmt.Errorf("%s: %w", notCommitted(stale), err)
			}
		}
		receipt, err := a.client.submit(ctx, a.leaseArgs("commit", "--expected-workstream-generation",
			strconv.FormatInt(generation, 10), "--result", result, "--evidence", string(list)), a.noteCommit)
		a.Commit = unsettledJob(err)
		if err == nil {
			return receipt, nil
		}
		if codeOf(err) != protocol.CodeStaleWrite {
			return receipt, fmt.Errorf("commit: %w", err)
		}
		a.StaleCommits++
		generation = receipt.Result.WorkstreamGeneration
	}
}

// notCommitted keeps an error in reading the generation from hiding that the commit is what failed.
func notCommitted(stale int) string {
	if stale == 0 {
		return "not committed, since the workstream's generation could not be read"
	}
	return fmt.Sprintf("not committed: changes to other tasks of the workstream made %d commits stale, and then its generation could not be read", stale)
}

// goesAhead reports whether a command is a commit, or the read of the generation that comes before one.
// Other renewals wait their turn, since agents that renewed in a loop would otherwise keep all other jobs waiting.
func goesAhead(command protocol.Command, args []string) bool {
	return command == protocol.CmdCommit ||
		command == protocol.CmdRenewLease && slices.Equal(args[max(0, len(args)-2):], []string{"--seconds", strconv.Itoa(readingSeconds)})
}

func (a *Agent) noteCommit(id string) error {
	a.Commit = id
	if a.Save == nil {
		return nil
	}
	return a.Save(a.Session)
}

// awaitCommit settles the commit that an earlier Finish left open, since C4 allows no second one beside it.
func (a *Agent) awaitCommit(ctx context.Context) (receipt protocol.Receipt, err error) {
	view, err := a.client.Wait(ctx, a.Commit)
	if errors.As(err, new(*UnknownError)) {
		a.Missed = append(slices.Clip(a.Missed), a.Commit)
	}
	if err == nil {
		receipt, err = Settle(view)
	}
	if !errors.As(err, new(*PendingError)) {
		a.Commit = ""
	}
	return receipt, err
}

// unlessCommitted returns err, unless that is a refusal and one of the missed commits has arrived after all.
func (a *Agent) unlessCommitted(ctx context.Context, task string, missed []string, err error) (protocol.Receipt, error) {
	for i := 0; i < len(missed) && errors.As(err, new(*RefusedError)); i++ {
		view, failed := a.client.Wait(ctx, missed[i])
		if errors.As(failed, new(*PendingError)) {
			return protocol.Receipt{}, &UnknownError{missed[i], errors.Unwrap(failed)}
		}
		if receipt, refused := Settle(view); failed == nil && refused == nil {
			a.hold(protocol.Result{})
			a.Done = task
			return receipt, fmt.Errorf("task %q is committed, by an earlier request that arrived late; claim the next", task)
		}
	}
	return protocol.Receipt{}, err
}

// unsettledJob returns the job that err leaves open, if any.
func unsettledJob(err error) string {
	if pending, ok := errors.AsType[*PendingError](err); ok {
		return pending.JobID
	}
	if unknown, ok := errors.AsType[*UnknownError](err); ok {
		return unknown.JobID
	}
	return ""
}

func (c *Client) verify(ctx context.Context) error {
	for _, command := range []string{"verify-chain", "verify-claim-graph"} {
		if _, err := c.Submit(ctx, command); err != nil {
			return fmt.Errorf("%s: %w", command, err)
		}
	}
	return nil
}
