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

// The transactions of an undisturbed finish after which it has read the generation, has stored its commit, and has seen that end.
const generationRead, commitStored, commitSeen = 5, 6, 10

// A hindrance takes the step of a finish, and puts something in the way of its commit. It may leave the agent paused.
type hindrance func(g *generator, finish scenarios.Step)

var hindrances = []hindrance{
	func(g *generator, finish scenarios.Step) { // A producer's new task must not make the commit stale, but a rival's claim does.
		g.pauseAbout(generationRead, finish)
		pick(g, g.addAndClaim, g.addAndClaim, g.addTask)()
	},
	func(g *generator, finish scenarios.Step) {
		g.pauseAbout(commitStored, finish)
		g.dropJob(pick(g, drops...))
	},
	func(g *generator, finish scenarios.Step) {
		g.pauseAbout(commitStored, finish)
		g.blockExecutor(finish.Actor)
	},
	func(g *generator, finish scenarios.Step) { // The task's lease ends, and perhaps another agent frees the task.
		g.pauseAbout(pick(g, 1, generationRead), finish)
		if g.w.Apply(scenarios.JumpBy(protocol.DefaultTaskLeaseSeconds)); g.oneIn(2) {
			g.setUpBrain("recover-stale")
		}
	},
	func(g *generator, finish scenarios.Step) {
		finish.Fault = scenarios.Fault{Kind: scenarios.CrashAfter, At: generationRead + g.IntN(commitSeen-generationRead)}
		if g.w.Apply(finish); !g.oneIn(3) { // What the agent learnt before it died is then out of date.
			g.addAndClaim()
			g.w.Apply(scenarios.JumpBy(1))
		}
	},
}

func (g *generator) pauseAbout(transactions int, step scenarios.Step) {
	step.Pause = scenarios.Pause{Set: true, After: transactions + rarely(g, 6, -1, 1, 2)}
	g.w.Apply(step)
}

func (g *generator) hinderFinish() { g.finishDespite(g.agentActor(), pick(g, hindrances...), g.do) }

// finishDespite has an agent go on, by steps that take takes, until it hears the outcome of its commit.
// If the actor is no working agent, it moves that way instead.
func (g *generator) finishDespite(actor string, hinder hindrance, take func(string, scenarios.Action)) {
	if !g.holdsTask(actor) || g.w.IsPaused(actor) {
		g.useClient()
		return
	}
	hinder(g, scenarios.Step{Actor: actor, Action: &Finish{}})
	g.resumeIfPaused(actor)
	for tries := 0; tries < 3 && g.holdsTask(actor) && g.w.LastReply(actor).Receipt == nil; tries++ {
		take(actor, &Finish{})
	}
}

func (g *generator) holdsTask(actor string) bool {
	agent := g.w.Agent(actor)
	return agent != nil && agent.Task != nil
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
