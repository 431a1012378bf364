package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"bridgecheck/impl/client"
	"bridgecheck/impl/session"
	"bridgecheck/model/protocol"
)

// agentReport is what an agent's commands write.
type agentReport struct {
	verdict
	Agent     string            `json:"agent"`
	Committed *protocol.Receipt `json:"committed,omitempty"`
	Task      *client.Task      `json:"task"`
	Waiting   []protocol.Wait   `json:"waiting,omitempty"`
	Cut       bool              `json:"cut,omitempty"` // Whether Waiting leaves tasks out.
	Status    *protocol.Status  `json:"status,omitempty"`
	Fabric    *protocol.Fabric  `json:"fabric,omitempty"`
}

// sessions is the flag of the folder that carries agents from one process to the next.
type sessions struct {
	Sessions string `env:"BRIDGE_SESSIONS" default:".bridge-agents" placeholder:"DIR" help:"Where agents are remembered between commands (default ${default})."`
}

// report says how a command has left the agent.
func report(g *globals, agent *client.Agent, committed *protocol.Receipt, err error) error {
	if g.JSON {
		return show(g, agentReport{judge(err), agent.Agent, committed, agent.Task, agent.Waiting, agent.MoreWaiting, agent.Status, agent.Fabric}, err)
	}
	if committed != nil {
		fmt.Fprintf(g.stdout, "committed %s at generation %d\n", plain(committed.Result.Task), committed.Result.Generation)
	}
	switch {
	case err != nil:
		return err
	case agent.Task == nil:
		_, err := fmt.Fprint(g.stdout, noTask(agent))
		return err
	}
	return show(g, struct {
		Agent string       `json:"agent"`
		Task  *client.Task `json:"task"`
	}{agent.Agent, agent.Task}, nil)
}

type joinCmd struct {
	waiting
	sessions
	Workstream   string   `required:"" placeholder:"ID" help:"The workstream to take tasks from."`
	Agent        string   `env:"BRIDGE_AGENT" placeholder:"ID" help:"The agent's ID. The default is a new one."`
	Role         string   `default:"worker" help:"The agent's role."`
	Capability   []string `placeholder:"NAME" help:"Capabilities that the agent really has."`
	Provider     string   `default:"manual_chat" help:"What runs the agent, for its heartbeat."`
	LeaseSeconds int      `default:"1800" help:"How long each claim and renewal lasts."`
}

func (joinCmd) Help() string {
	return "Joining again under the same ID resumes the task that it holds.\n\n" +
		example("bridge join --workstream site --agent writer-1 --capability go,markdown")
}

func (c joinCmd) Run(g *globals) error {
	if c.LeaseSeconds < 1 {
		return usageError{errors.New("--lease-seconds must be at least 1")}
	}
	bridge, err := c.client(g)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.Sessions, 0o700); err != nil {
		return err
	}
	for i, name := range c.Capability {
		c.Capability[i] = strings.TrimSpace(name) // As in "go, markdown".
	}
	agent, err := session.In(c.Sessions).Join(g.ctx, bridge, client.Identity{
		Agent: c.Agent, Workstream: c.Workstream, Role: c.Role,
		Capabilities: c.Capability, Provider: c.Provider, LeaseSeconds: c.LeaseSeconds,
	})
	if agent == nil {
		return err
	}
	return report(g, agent.Agent, nil, err)
}

// joined is the flags of each command of an agent that has joined.
type joined struct {
	waiting
	sessions
	Agent string `env:"BRIDGE_AGENT" placeholder:"ID" help:"The agent. It may be left out if only one has a session."`
}

func (j joined) resume(g *globals) (*session.Agent, error) {
	return session.In(j.Sessions).Resume(j.Agent, func() (*client.Client, error) { return j.checkedClient(g) })
}

type claimCmd struct{ joined }

func (claimCmd) Help() string { return example("bridge claim --agent writer-1") }

func (c claimCmd) Run(g *globals) error {
	agent, err := c.resume(g)
	if err != nil {
		return err
	}
	return report(g, agent.Agent, nil, agent.Claim(g.ctx))
}

type renewCmd struct{ joined }

func (renewCmd) Help() string {
	return "It refreshes the heartbeat too.\n\n" + example("bridge renew --agent writer-1")
}

func (c renewCmd) Run(g *globals) error {
	agent, err := c.resume(g)
	if err != nil {
		return err
	}
	return report(g, agent.Agent, nil, agent.Renew(g.ctx))
}

type finishCmd struct {
	joined
	Task     string   `arg:"" help:"The task in hand."`
	Result   string   `required:"" placeholder:"TEXT" help:"What was achieved."`
	Evidence []string `sep:"none" placeholder:"FILE" help:"A file whose SHA-256 goes into the commit. Repeat for more."`
	Verify   bool     `help:"Verify the whole history afterwards, however long it is."`
}

func (finishCmd) Help() string {
	return "If it exits as pending or is killed, run it again.\n\n" +
		example(`bridge finish docs --result "The docs build" --evidence build.log`)
}

func (c finishCmd) Run(g *globals) error {
	evidence := make([]client.Evidence, len(c.Evidence))
	for i, path := range c.Evidence {
		var err error
		if evidence[i], err = hashFile(path); err != nil {
			return err
		}
	}
	agent, err := c.resume(g)
	if err != nil {
		return err
	}
	agent.AlwaysVerify = c.Verify
	committed, err := agent.Finish(g.ctx, c.Task, c.Result, evidence...)
	return report(g, agent.Agent, committed, err)
}

func hashFile(path string) (client.Evidence, error) {
	file, err := os.Open(path)
	if err != nil {
		return client.Evidence{}, fmt.Errorf("evidence: %w", err)
	}
	defer file.Close()
	return client.Hash(filepath.Base(path), file)
}

type leaveCmd struct{ joined }

func (leaveCmd) Help() string {
	return "A task in hand stays leased until it expires.\n\n" + example("bridge leave --agent writer-1")
}

func (c leaveCmd) Run(g *globals) error {
	agent, err := c.resume(g)
	if err != nil {
		return err
	}
	if err := agent.Leave(g.ctx); err != nil {
		return err
	}
	return show(g, agentReport{verdict: judge(nil), Agent: agent.Session.Agent, Task: agent.Task}, nil)
}
