package session

import (
	"context"
	"errors"
	"fmt"

	"bridgecheck/impl/client"
	"bridgecheck/model/protocol"
)

// Agent is a client.Agent whose calls leave its session saved.
type Agent struct {
	*client.Agent
	folder Folder
}

// Join is [client.Client.Join]. The folder must exist.
func (f Folder) Join(ctx context.Context, c *client.Client, who client.Identity) (*Agent, error) {
	joined, err := c.Join(ctx, who)
	if joined == nil {
		return nil, err
	}
	a := &Agent{joined, f}
	return a, a.saveAfter(err)
}

// Resume carries on the session of an agent or, with none named, the only session. It connects only if there is one.
func (f Folder) Resume(agent string, connect func() (*client.Client, error)) (*Agent, error) {
	session, err := f.load(agent)
	if err != nil {
		return nil, err
	}
	c, err := connect()
	if err != nil {
		return nil, err
	}
	a := &Agent{c.Resume(session), f}
	a.Save = f.save
	return a, nil
}

// saveAfter saves the session, which a failed call may have changed too.
func (a *Agent) saveAfter(err error) error {
	if failed := a.folder.save(a.Session); failed != nil {
		return errors.Join(err, fmt.Errorf("save the session: %w", failed))
	}
	return err
}

// Claim is [client.Agent.Claim].
func (a *Agent) Claim(ctx context.Context) error { return a.saveAfter(a.Agent.Claim(ctx)) }

// Renew is [client.Agent.Renew].
func (a *Agent) Renew(ctx context.Context) error { return a.saveAfter(a.Agent.Renew(ctx)) }

// holds returns a refusal unless the task is the one in hand.
func (a *Agent) holds(task string) error {
	switch {
	case a.Task != nil && a.Task.ID == task:
		return nil
	case a.Done == task:
		return &client.RefusedError{Failure: protocol.Failure{Code: protocol.CodeTaskDone,
			Message: fmt.Sprintf("%s has already committed task %q; bridge claim shows or claims its next", a.Session.Agent, task)}}
	}
	return &protocol.Refusal{Outcome: protocol.Refused,
		Reason: fmt.Sprintf("%s does not hold task %q; bridge claim shows or claims its task", a.Session.Agent, task)}
}

// Finish is [client.Agent.Finish], and returns a receipt only if the task was committed.
// Naming the task keeps a repeated command from committing the next task with this one's result.
func (a *Agent) Finish(ctx context.Context, task, result string, evidence ...client.Evidence) (*protocol.Receipt, error) {
	if err := a.holds(task); err != nil {
		return nil, err
	}
	receipt, err := a.Agent.Finish(ctx, result, evidence...)
	if receipt.JobID == "" {
		return nil, a.saveAfter(err)
	}
	if err != nil {
		err = errors.New(err.Error()) // Refused, pending and unknown would be read as the fate of the commit.
	}
	return &receipt, a.saveAfter(err)
}

// Leave is [client.Agent.Leave], and then forgets the session.
func (a *Agent) Leave(ctx context.Context) error {
	if err := a.Agent.Leave(ctx); err != nil {
		return err
	}
	return a.folder.Files.Remove(a.folder.path(a.Session.Agent))
}
