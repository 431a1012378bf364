package bridge

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"

	"bridgecheck/impl/client"
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine/shrink"
)

// This file holds the calls of the real client library.

var clientOperations = []operation{
	{action: &Submit{}, needs: protocol.HasClient, role: "client", calls: 6, moves: []move{
		{strict: (*Generator).stallUnderClient, weights: weights{agents: 2}},
		{strict: (*Generator).addTaskUnderFinish, weights: weights{agents: 6}},
		{strict: (*Generator).cutFinishShort, weights: weights{agents: 4}},
		{strict: (*Generator).abandonTask, weights: weights{agents: 3}},
		{strict: (*Generator).useClient, weights: weights{inputs: 1, agents: 24}},
	}},
	{action: &Join{}, needs: protocol.HasClient, calls: 28},
	{action: &Renew{}, needs: protocol.HasClient, calls: 6},
	{action: &Finish{}, needs: protocol.HasClient, calls: 28},
	{action: &Leave{}, needs: protocol.HasClient, calls: 1},
}

// Submit submits a command, and waits for it.
type Submit struct {
	Timeout int
	Command
}

func (*Submit) Verb() string { return "submit" }

func (a *Submit) Syntax(s *scenarios.Syntax) {
	s.Number("timeout", &a.Timeout, -maxNumber, maxNumber)
	a.syntax(s)
}

func (a *Submit) perform(p *world.Process) (protocol.Reply, error) {
	return p.RunClient(func(ctx context.Context, s *world.Session) (err error) {
		s.Client.Timeout = a.Timeout
		s.Receipt, err = s.Client.Submit(ctx, a.filled(p.State())...)
		return err
	})
}

func (a *Submit) Simpler() []scenarios.Action {
	simpler := []scenarios.Action{&Run{a.Command}}
	for _, command := range a.simpler(false) {
		simpler = append(simpler, &Submit{a.Timeout, command})
	}
	return simpler
}

// Join makes the actor an agent, which claims a task.
type Join struct{ Agent, Workstream string }

func (*Join) Verb() string { return "join" }

func (j *Join) Syntax(s *scenarios.Syntax) {
	s.Takes("an agent ID", &j.Agent)
	s.Text("workstream", &j.Workstream)
}

func (j *Join) perform(p *world.Process) (protocol.Reply, error) {
	const capability = "chat"
	return p.RunClient(func(ctx context.Context, s *world.Session) (err error) {
		s.Capabilities, s.Claims = protocol.SetOf(capability), true
		s.Agent, err = s.Client.Join(ctx, client.Identity{Agent: j.Agent, Workstream: or(j.Workstream, "w"), Capabilities: []string{capability}})
		return err
	})
}

// Renew renews the agent's task lease, or claims a task if it has none.
type Renew struct{}

func (*Renew) Verb() string             { return "renew" }
func (*Renew) Syntax(*scenarios.Syntax) {}

func (*Renew) perform(p *world.Process) (protocol.Reply, error) {
	return p.RunAgent(func(ctx context.Context, s *world.Session) error {
		s.Claims = true
		if err := s.Agent.Renew(ctx); !errors.Is(err, client.ErrNoTask) {
			return err
		}
		return s.Agent.Claim(ctx)
	})
}

// Finish commits the agent's task, verifies, and claims another.
type Finish struct{}

func (*Finish) Verb() string             { return "finish" }
func (*Finish) Syntax(*scenarios.Syntax) {}

func (*Finish) perform(p *world.Process) (protocol.Reply, error) {
	return p.RunAgent(func(ctx context.Context, s *world.Session) (err error) {
		s.Claims = true
		s.Receipt, err = s.Agent.Finish(ctx, "done", client.Evidence{Name: "log", SHA256: sha256.Sum256([]byte("log"))})
		return err
	})
}

// Leave ends the agent's heartbeat.
type Leave struct{}

func (*Leave) Verb() string             { return "leave" }
func (*Leave) Syntax(*scenarios.Syntax) {}

func (*Leave) perform(p *world.Process) (protocol.Reply, error) {
	return p.RunAgent(func(ctx context.Context, s *world.Session) error { return s.Agent.Leave(ctx) })
}

// waitingClient has a client submit a command, and pause within its first few transactions. It returns its name, unless none was free.
func (g *Generator) waitingClient(transactions int) string {
	actor := g.schedule.Idle("x", "y")
	if g.w.IsPaused(actor) {
		return ""
	}
	g.w.Apply(scenarios.Step{Actor: actor, Action: &Submit{Command: g.nextCommand()}, Pause: scenarios.Pause{Set: true, After: 1 + g.IntN(transactions)}})
	return actor
}

// stallUnderClient has another worker lease the job for which a client waits, and die before or after executing it.
func (g *Generator) stallUnderClient() {
	if actor := g.waitingClient(2); actor != "" {
		crash := scenarios.Fault{Kind: scenarios.CrashAfter, At: 1 + g.IntN(2)}
		g.w.Apply(scenarios.Step{Actor: "staller", Action: &Work{Poll: Poll{Worker: "staller"}}, Fault: crash})
		g.schedule.Resume(actor)
	}
}

// blockExecutor keeps the executor that serves a waiting client busy for longer than the client will wait.
func (g *Generator) blockExecutor(client string) {
	job := Job{ID: g.newID(), Command: Command{"status"}}
	g.do("sql", &Insert{Job: job, State: string(protocol.Leased), Owner: client, Expires: pick(g, "+300", "+700", "+1000")})
}

// addTaskUnderFinish has a producer add a task when an agent has read the generation, but not yet sent its commit.
// Now and then a rival claims a task too, which does make the commit stale.
func (g *Generator) addTaskUnderFinish() {
	if actor := g.workingAgent(); actor != "" {
		g.w.Apply(scenarios.Step{Actor: actor, Action: &Finish{}, Pause: scenarios.Pause{Set: true, After: 4 + g.IntN(3)}})
		if g.oneIn(3) {
			g.addAndClaim()
		} else {
			g.setUp("producer", &Run{g.command(protocol.CmdEnsureTask)})
		}
		g.schedule.Resume(actor)
	}
}

// cutFinishShort has an agent die or give up waiting at about the time of its commit, and then call again.
func (g *Generator) cutFinishShort() {
	actor := g.workingAgent()
	if actor == "" {
		return
	}
	if at := 5 + g.IntN(4); g.oneIn(3) {
		g.w.Apply(scenarios.Step{Actor: actor, Action: &Finish{}, Fault: scenarios.Fault{Kind: scenarios.CrashAfter, At: at}})
	} else {
		g.w.Apply(scenarios.Step{Actor: actor, Action: &Finish{}, Pause: scenarios.Pause{Set: true, After: at}})
		g.blockExecutor(actor)
		g.schedule.Resume(actor)
	}
	for range 1 + g.IntN(3) {
		g.do(actor, &Finish{})
	}
}

// workingAgent returns an actor that holds a task and is not paused. If the one that it draws is not, it moves that way instead.
func (g *Generator) workingAgent() string {
	actor := g.schedule.Idle("x", "y")
	if agent := g.w.Agent(actor); agent == nil || agent.Task == nil || g.w.IsPaused(actor) {
		g.useClient()
		return ""
	}
	return actor
}

// addAndClaim adds a task, and has an agent that never commits take one for a second.
func (g *Generator) addAndClaim() {
	for _, args := range [][]string{
		{"register-agent", "gone", "--workstream", "w", "--role", "r", "--type", "CHAT", "--capabilities", `["go","sql"]`},
		g.command(protocol.CmdEnsureTask),
		{"claim", "--agent", "gone", "--lease-seconds", "1"},
	} {
		g.setUp("producer", &Run{args})
	}
}

// abandonTask lets an agent's lease expire. Then another agent goes on with its work.
func (g *Generator) abandonTask() {
	g.addAndClaim()
	g.schedule.Propose(scenarios.JumpBy(1))
	g.useClient()
}

func (g *Generator) useClient() {
	actor := g.schedule.Idle("x", "y")
	switch agent := g.w.Agent(actor); {
	case g.oneIn(4) || g.theme != agents:
		a := &Submit{Command: g.nextCommand(), Timeout: rarely(g, 3, 1, 1, protocol.MaxTimeoutSeconds+1)}
		if g.oneIn(3) {
			a.Command = g.misspell(g.command(protocol.Command(1 + g.IntN(int(protocol.LastCommand)))))
		}
		g.do(actor, a)
	case agent == nil:
		if !g.oneIn(g.careless) {
			g.poll() // Or else there may be no healthy executor.
		}
		g.do(actor, &Join{Agent: actor})
	case agent.Task != nil:
		g.do(actor, pick[action](g, &Finish{}, &Finish{}, &Finish{}, &Finish{}, &Renew{}, &Leave{}))
	default:
		g.do(g.asRunner(), &Run{g.command(protocol.CmdEnsureTask)})
		g.do(actor, &Renew{}) // With no task in hand, it claims one.
	}
}

// unfoldAgents returns runs in which the calls of an agent have become the Brain commands that they stand for.
// Most failures need only those. Which task a finish commits is known only when it runs, so each is tried.
func unfoldAgents(steps []scenarios.Step) (unfolded [][]scenarios.Step) {
	at := slices.IndexFunc(steps, scenarios.Is[*Join])
	if at < 0 {
		return nil
	}
	for _, step := range steps {
		if definer, is := step.Action.(shrink.Definer); is && definer.Defines(taskNames) != "" {
			unfolded = append(unfolded, asCommands(steps, steps[at], definer.Defines(taskNames)))
		}
	}
	return append(unfolded, asCommands(steps, steps[at], ""))
}

func asCommands(steps []scenarios.Step, joining scenarios.Step, task string) (plain []scenarios.Step) {
	join := joining.Action.(*Join)
	claim := Command{"claim", "--agent", join.Agent}
	for _, step := range steps {
		var commands []Command
		switch step.Action.(type) {
		case *Join:
			commands = []Command{{"register-agent", join.Agent, "--workstream", or(join.Workstream, "w"), "--role", "worker", "--type", "CHAT", "--capabilities", `["chat"]`}, claim}
		case *Finish:
			commands = []Command{{"commit", "--agent", join.Agent, "--task", task, "--lease-generation", leasePlaceholder,
				"--expected-workstream-generation", generationPlaceholder, "--result", "done"}, claim}
		case *Renew:
			commands = []Command{{"recover-stale"}, claim}
		}
		if step.Actor != joining.Actor {
			plain = append(plain, step)
			continue
		}
		for _, command := range commands {
			plain = append(plain, scenarios.Step{Actor: step.Actor, Action: &Run{command}})
		}
	}
	return plain
}
