package cluster

import (
	"cmp"
	"context"
	"testing/fstest"
	"time"

	"bridgecheck/impl/client"
	"bridgecheck/impl/session"
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/properties/service"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/whole"
)

// This file holds the commands of the command line that talk to a server. Each is a process of its own.

const (
	defaultWait = 200 // That of --wait.
	workstream  = "w"
	capability  = "chat"
)

// request starts a process that makes one request.
func (s *simulation) request(name, via string, send func(context.Context, *link) error) {
	s.start(name, 0, service.Process{}, func(ctx context.Context, p *process) string { return outcome(send(ctx, p.link(via, clientToken))) })
}

// command is one call of the real client, which the invariants judge as a session.
type command struct {
	*process
	client  *client.Client
	session *properties.Session
	receipt protocol.Receipt // What it returned, if anything.
}

func (s *simulation) command(name string, kind properties.SessionKind, flags whole.Waiting, run func(context.Context, *command) error) {
	s.request(name, flags.Via, func(ctx context.Context, l *link) error {
		began, wait := time.Now(), time.Duration(cmp.Or(flags.Seconds, defaultWait))*time.Second
		judged := world.BeginSession(kind, s.state(), now())
		judged.Capabilities, judged.Exits = protocol.SetOf(capability), true
		ctx, deadline := session.WaitFor(ctx, wait)
		c := &command{process: l.process, client: deadline.Client(l), session: &judged}
		c.client.NewID = func() string { return s.newID(name) }
		l.AtCrash(func() { s.submitted[name] = append(s.submitted[name], world.Submitted(l.calls)...) })
		err := run(ctx, c)
		if !l.Crashed() && !s.run.Over() {
			judged.Calls, judged.Succeeded, judged.Cut = l.calls, err == nil, l.signalled || time.Since(began) >= wait
			world.NoteReported(&judged, c.receipt, err)
			s.judge.Report(s.judge.Checker.CheckSession(&judged, s.state()))
		}
		return err
	})
}

// checked makes the health check with which every command but join begins.
func (c *command) checked(ctx context.Context) (*client.Client, error) {
	_, err := c.client.Health(ctx)
	return c.client, err
}

func (s *simulation) submit(name string, a *whole.Submit) {
	s.command(name, properties.Submitting, a.Waiting, func(ctx context.Context, c *command) (err error) {
		if _, err := c.checked(ctx); err != nil {
			c.signalled = true // It never got to submit, as if it had been cut short.
			return err
		}
		c.client.Timeout = a.Timeout
		c.receipt, err = c.client.Submit(ctx, a.Args...)
		return err
	})
}

func (s *simulation) agentCommand(name string, a *whole.Agent) {
	s.command(name, properties.SessionKind(a.Command), a.Waiting, func(ctx context.Context, c *command) error {
		agent, err := c.runAgent(ctx, a)
		if agent != nil && !c.Crashed() {
			s.holding[name], c.session.Holds = taskOf(agent), taskOf(agent)
			s.history.CommandEnded(name, taskOf(agent), a.Command == whole.Leave && err == nil)
		}
		return err
	})
}

func taskOf(agent *session.Agent) string {
	if agent.Task == nil {
		return ""
	}
	return agent.Task.ID
}

func (c *command) runAgent(ctx context.Context, a *whole.Agent) (*session.Agent, error) {
	folder := session.Folder{Path: "agents", Files: files{c.s.sessions, c.process}}
	if a.Command == whole.Join {
		c.s.history.Joining(c.Name)
		delete(c.s.submitted, c.Name)
		return folder.Join(ctx, c.client, client.Identity{Agent: c.Name, Workstream: workstream, Capabilities: []string{capability}, LeaseSeconds: a.LeaseSeconds})
	}
	agent, err := folder.Resume(c.Name, func() (*client.Client, error) { return c.checked(ctx) })
	if err != nil {
		return nil, err
	}
	c.s.history.Resumed(c.Name, taskOf(agent), a.Task)
	if task := agent.Task; task != nil && task.ID == a.Task {
		c.session.Task, c.session.LeaseGeneration, c.session.Earlier = task.ID, task.LeaseGeneration, c.s.submitted[c.Name]
	}
	switch a.Command {
	case whole.Claim:
		return agent, agent.Claim(ctx)
	case whole.Renew:
		return agent, agent.Renew(ctx)
	case whole.Leave:
		return agent, agent.Leave(ctx)
	}
	agent.AlwaysVerify = true
	committed, err := agent.Finish(ctx, a.Task, "done", client.Evidence{Name: "log"})
	if committed != nil {
		c.receipt = *committed
	}
	return agent, err
}

// files is the folder of sessions, as one process sees it.
type files struct {
	fstest.MapFS
	p *process
}

func (f files) WriteFile(path string, data []byte) error {
	err := f.p.pass(statementTime)
	if err == nil {
		f.MapFS[path] = &fstest.MapFile{Data: data}
	}
	return err
}

func (f files) Remove(path string) error {
	err := f.p.pass(statementTime)
	if err == nil {
		delete(f.MapFS, path)
	}
	return err
}
