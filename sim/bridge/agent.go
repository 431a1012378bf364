package bridge

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"strconv"

	"bridgecheck/impl/client"
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine/shrink"
)

// This file holds the calls that the real client library makes for an agent.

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

// disturbFinish has a producer add a task when an agent has read the generation, but not yet sent its commit.
// Or a rival claims a task too, which does make the commit stale, or the queue drops a job.
func (g *generator) disturbFinish() {
	if actor := g.workingAgent(); actor != "" {
		g.w.Apply(scenarios.Step{Actor: actor, Action: &Finish{}, Pause: scenarios.Pause{Set: true, After: 4 + g.IntN(3)}})
		pick(g, g.addAndClaim, g.addTask, g.dropJob)()
		g.schedule.Resume(actor)
	}
}

// cutFinishShort has an agent die or give up waiting at about the time of its commit, and then call again.
func (g *generator) cutFinishShort() {
	actor := g.workingAgent()
	if actor == "" {
		return
	}
	if at := 5 + g.IntN(4); g.oneIn(2) {
		g.w.Apply(scenarios.Step{Actor: actor, Action: &Finish{}, Fault: scenarios.Fault{Kind: scenarios.CrashAfter, At: at}})
	} else {
		g.w.Apply(scenarios.Step{Actor: actor, Action: &Finish{}, Pause: scenarios.Pause{Set: true, After: at}})
		g.blockExecutor(actor)
		g.schedule.Resume(actor)
	}
	if g.oneIn(2) { // What the agent learnt before it stopped is then out of date.
		g.addAndClaim()
		g.w.Apply(scenarios.JumpBy(1))
	}
	for tries := 0; tries < 3; tries++ {
		if g.do(actor, &Finish{}); g.w.LastReply(actor).Receipt != nil {
			return
		}
	}
}

// workingAgent returns an actor that holds a task and is not paused. If the one that it draws is not, it moves that way instead.
func (g *generator) workingAgent() string {
	actor := g.agentActor()
	if agent := g.w.Agent(actor); agent == nil || agent.Task == nil || g.w.IsPaused(actor) {
		g.useClient()
		return ""
	}
	return actor
}

// addAndClaim adds a task, and has an agent that never commits take one for a second.
func (g *generator) addAndClaim() {
	gone := "gone" + strconv.Itoa(len(g.w.State().Agents))
	g.setUpBrain(plainAgent, gone)
	g.addTask()
	g.setUpBrain("claim --agent %s --lease-seconds 1", gone)
}

// abandonTask lets an agent's lease expire. Then another agent goes on with its work.
func (g *generator) abandonTask() {
	g.addAndClaim()
	g.schedule.Propose(scenarios.JumpBy(1))
	g.useClient()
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
