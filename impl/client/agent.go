package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"bridgecheck/model/protocol"
)

// Identity is who joins. Only Workstream is required.
type Identity struct {
	Agent        string   `json:"agent"` // The default is a new, unique ID.
	Workstream   string   `json:"workstream"`
	Role         string   `json:"role"`          // The default is "worker".
	Capabilities []string `json:"capabilities"`  // Only those that the agent really has.
	Provider     string   `json:"provider"`      // Of the heartbeat. The default is "manual_chat".
	LeaseSeconds int      `json:"lease_seconds"` // Of each claim and renewal. The default is 1800.
}

// Task is a task that an agent holds.
type Task struct {
	ID              string        `json:"id"`
	Success         string        `json:"success"`
	Context         string        `json:"context,omitempty"`
	Checkpoint      string        `json:"checkpoint,omitempty"`
	LeaseGeneration int64         `json:"lease_generation"`
	LeaseExpiresAt  protocol.Time `json:"lease_expires_at"`
}

// Session is all that an agent must remember. Save it as JSON to [Client.Resume] in a later process.
type Session struct {
	Identity
	Instance string   `json:"instance_id"`
	Task     *Task    `json:"task"`                         // Nil when it holds none.
	Commit   string   `json:"commit_job,omitempty"`         // A commit of Task whose outcome it has not seen.
	Missed   []string `json:"missed_commit_jobs,omitempty"` // Commits of Task that were not stored when it looked, and may yet arrive.
	Done     string   `json:"done,omitempty"`               // The task that it committed last.
}

// Agent is a registered agent, which holds one task at most. It is not safe for concurrent use.
type Agent struct {
	Session
	Status *protocol.Status // As Join found it.
	Fabric *protocol.Fabric // As Join found it, or nil if that read failed.

	// Waiting says what the best tasks wait for, if the latest claim found none ready.
	// MoreWaiting says that the workstream has unfinished tasks besides those.
	Waiting     []protocol.Wait
	MoreWaiting bool

	// AlwaysVerify makes Finish verify the whole history after every commit.
	AlwaysVerify bool
	// VerifyBudget is otherwise how many events a commit costs in verification, on average.
	VerifyBudget int64
	// Save, if set, is called just before each commit is inserted. From the session that it
	// stores, a later process learns the commit's fate, even if this one is killed.
	Save func(Session) error
	// StaleCommits counts the commits that were refused as stale.
	StaleCommits int

	client *Client
}

// Join checks the bridge, registers an agent, starts its heartbeat and claims
// a task, if one is ready (C1). If only the heartbeat or the claim fails, it
// returns the agent along with the error.
func (c *Client) Join(ctx context.Context, who Identity) (*Agent, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	health, err := c.Health(ctx)
	if err != nil {
		return nil, err
	}
	if health.ExecutorState != protocol.Healthy {
		return nil, fmt.Errorf("%w: %s is %s", ErrUnhealthy, health.Authority.Writer, health.ExecutorState)
	}
	if who.Agent == "" {
		who.Agent = "chat-" + c.newID()
	}
	who.Role, who.Provider = cmp.Or(who.Role, "worker"), cmp.Or(who.Provider, "manual_chat")
	who.LeaseSeconds = cmp.Or(who.LeaseSeconds, protocol.DefaultTaskLeaseSeconds)
	a := c.Resume(Session{Identity: who, Instance: c.newID()})

	capabilities, err := json.Marshal(who.Capabilities)
	if err != nil {
		return nil, notText(err)
	}
	register := []string{"register-agent", who.Agent, "--workstream", who.Workstream,
		"--role", who.Role, "--type", "CHAT", "--capabilities", string(capabilities)}
	for _, args := range [][]string{register, a.claimArgs()} {
		if _, err := c.prepare(ctx, args); err != nil {
			return nil, err
		}
	}
	status, err := c.Submit(ctx, "status")
	if err != nil {
		return nil, fmt.Errorf("status: %w", err)
	}
	a.Status = status.Result.Status
	if err := c.verify(ctx); err != nil {
		return nil, err
	}
	if _, err := c.Submit(ctx, register...); err != nil {
		return nil, fmt.Errorf("register-agent: %w", err)
	}
	if err := c.retry(ctx, func() error { return a.beat(ctx, protocol.Running) }); err != nil {
		return a, fmt.Errorf("start the heartbeat: %w", err)
	}
	if err := ctx.Err(); err != nil {
		return a, err
	}
	// The fabric state is advice (H3), so the agent does without it sooner than read it twice.
	if fabric, err := c.Transport.Fabric(ctx); err == nil {
		a.Fabric = &fabric
	}
	return a, a.askForWork(ctx, a.Status == nil || a.Status.Expired > 0)
}

// Resume carries on a session that Join began. It makes no call.
func (c *Client) Resume(session Session) *Agent { return &Agent{Session: session, client: c} }

// Claim sets Task to the best ready task. If there is none, it sets Task to nil and fills Waiting.
// An agent that already holds a task keeps it, with a renewed lease.
//
// It submits recover-stale first, so that the task of an agent that has died is among those that it may get.
func (a *Agent) Claim(ctx context.Context) error { return a.askForWork(ctx, true) }

// askForWork is Claim for a caller that may just have learnt that no task lease has expired, and so can save a job.
func (a *Agent) askForWork(ctx context.Context, mayHaveExpired bool) error {
	if mayHaveExpired { // C4
		if err := a.recoverStale(ctx); err != nil {
			return err
		}
	}
	err := a.claim(ctx)
	if codeOf(err) == protocol.CodeAgentHoldsTask {
		// Only the bridge's clock can say whether that lease is still active.
		if _, err = a.renew(ctx, a.LeaseSeconds); leaseLost(err) {
			a.hold(protocol.Result{})
			if err = a.recoverStale(ctx); err == nil {
				err = a.claim(ctx)
			}
		}
	}
	return a.refreshAfter(ctx, err)
}

func (a *Agent) claimArgs() []string {
	return []string{"claim", "--agent", a.Agent, "--mode", "INTERACTIVE", "--lease-seconds", strconv.Itoa(a.LeaseSeconds)}
}

func (a *Agent) claim(ctx context.Context) error {
	receipt, err := a.client.Submit(ctx, a.claimArgs()...)
	a.Waiting, a.MoreWaiting = receipt.Result.Waiting, receipt.Result.Cut
	if err == nil || codeOf(err) == protocol.CodeAgentHoldsTask {
		a.hold(receipt.Result)
	}
	if err != nil {
		return fmt.Errorf("claim: %w", err)
	}
	return nil
}

// hold takes the task that a result describes, or none. A commit in flight belongs to one lease.
func (a *Agent) hold(r protocol.Result) {
	if a.Task == nil || a.Task.ID != r.Task || a.Task.LeaseGeneration != r.LeaseGeneration {
		a.Commit = ""
		a.Missed = nil
	}
	a.Task = nil
	if r.Task != "" {
		a.Task = &Task{r.Task, r.Success, r.Context, r.Checkpoint, r.LeaseGeneration, r.LeaseExpiresAt}
	}
}

// Renew extends the lease of Task to LeaseSeconds from now. If the lease is
// lost, it submits recover-stale (C4), sets Task to nil, and returns the refusal.
func (a *Agent) Renew(ctx context.Context) error {
	if a.Task == nil {
		return ErrNoTask
	}
	_, err := a.renew(ctx, a.LeaseSeconds)
	return a.refreshAfter(ctx, a.recoverIfLost(ctx, err))
}

// renew returns the generation of the task's workstream.
func (a *Agent) renew(ctx context.Context, seconds int) (int64, error) {
	receipt, err := a.client.Submit(ctx, a.leaseArgs("renew-lease", "--seconds", strconv.Itoa(seconds))...)
	if err != nil {
		return 0, fmt.Errorf("renew-lease: %w", err)
	}
	renewed := *a.Task // A copy, since a session that was saved earlier may point to the same task.
	renewed.LeaseExpiresAt = receipt.Result.LeaseExpiresAt
	a.Task = &renewed
	return receipt.Result.WorkstreamGeneration, nil
}

func (a *Agent) leaseArgs(command string, more ...string) []string {
	return slices.Concat([]string{command, "--agent", a.Agent, "--task", a.Task.ID,
		"--lease-generation", strconv.FormatInt(a.Task.LeaseGeneration, 10)}, more)
}

func leaseLost(err error) bool {
	code := codeOf(err)
	return code == protocol.CodeTaskLeaseLost || code == protocol.CodeTaskLeaseExpired
}

// recoverIfLost returns err, after dealing with a lost lease if that is what it reports.
func (a *Agent) recoverIfLost(ctx context.Context, err error) error {
	if leaseLost(err) {
		a.hold(protocol.Result{})
		if failed := a.recoverStale(ctx); failed != nil {
			return errors.Join(err, failed)
		}
	}
	return err
}

func (a *Agent) recoverStale(ctx context.Context) error {
	if _, err := a.client.Submit(ctx, "recover-stale"); err != nil {
		return fmt.Errorf("recover-stale: %w", err)
	}
	return nil
}

// Leave ends the heartbeat, for good (C5). A task in hand stays leased until it expires.
func (a *Agent) Leave(ctx context.Context) error {
	if err := a.client.retry(ctx, func() error { return a.beat(ctx, protocol.Ended) }); err != nil {
		return fmt.Errorf("end the heartbeat: %w", err)
	}
	return nil
}

// refreshAfter refreshes the heartbeat if the activity succeeded, and returns
// the activity's error. A heartbeat has no authority (H3), so a missed one fails nothing.
func (a *Agent) refreshAfter(ctx context.Context, activity error) error {
	if activity == nil && ctx.Err() == nil {
		_ = a.beat(ctx, protocol.Running)
	}
	return activity
}

func (a *Agent) beat(ctx context.Context, state protocol.InstanceState) error {
	return a.client.Transport.Beat(ctx, protocol.Beat{
		Instance: a.Instance, Provider: a.Provider, Agent: a.Agent, Workstream: a.Workstream,
		Capabilities: protocol.SetOf(a.Capabilities...).String(), State: state, Metadata: "{}",
	})
}
