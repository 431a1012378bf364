package bridge

import (
	"context"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
)

// This file holds the real client library's Submit and ReadText, and the moves that choose among its calls. An agent's calls are in agent.go.

var clientOperations = []operation{
	{action: &Submit{}, needs: protocol.HasClient, role: "client", calls: 6, moves: []move{
		{strict: (*generator).hinderSubmit, weights: weights{leases: 3, authority: 3, agents: 4}},
		{strict: (*generator).hinderFinish, weights: weights{agents: 12}},
		{strict: (*generator).abandonTask, weights: weights{agents: 3}},
		{strict: (*generator).useClient, weights: weights{inputs: 1, agents: 16}},
	}},
	{action: &ReadText{}, needs: protocol.HasClient, role: "client", calls: 6, moves: []move{
		{strict: (*generator).readText, weights: weights{inputs: 1}},
	}},
	{action: &Join{}, needs: protocol.HasClient, calls: 28},
	{action: &Renew{}, needs: protocol.HasClient, calls: 6},
	{action: &Finish{}, needs: protocol.HasClient, calls: 28},
	{action: &Leave{}, needs: protocol.HasClient, calls: 1},
}

// Submit submits a command, and waits for it.
type Submit struct {
	Timeout     int
	DeniedAfter int // If not zero, the server accepts the client's token for only so many calls.
	Command
}

func (*Submit) Verb() string { return "submit" }

func (a *Submit) Syntax(s *scenarios.Syntax) {
	s.Number("timeout", &a.Timeout, -maxNumber, maxNumber)
	s.Number("denied-after", &a.DeniedAfter, 0, maxNumber)
	a.syntax(s)
}

func (a *Submit) perform(p *world.Process) (protocol.Reply, error) {
	return p.RunClient(func(ctx context.Context, s *world.Session) (err error) {
		s.Client.Timeout, s.DeniedAfter = a.Timeout, a.DeniedAfter
		s.Receipt, err = s.Client.Submit(ctx, a.filled(p.State())...)
		return err
	})
}

func (a *Submit) Simpler() []scenarios.Action {
	simpler := []scenarios.Action{&Run{a.Command}}
	for _, command := range a.simpler(false) {
		simpler = append(simpler, &Submit{a.Timeout, a.DeniedAfter, command})
	}
	return simpler
}

// ReadText asks the host worker for a file, and waits for it.
type ReadText struct{ Path string }

func (*ReadText) Verb() string                 { return "read-text" }
func (a *ReadText) Syntax(s *scenarios.Syntax) { s.Takes("a path", &a.Path) }

func (a *ReadText) perform(p *world.Process) (protocol.Reply, error) {
	return p.RunClient(func(ctx context.Context, s *world.Session) (err error) {
		s.Text, err = s.Client.ReadText(ctx, a.Path)
		return err
	})
}

func (g *generator) readText() {
	g.setUp("setup", toHostBridge)
	g.do(g.asRunner(), &ReadText{"/brain/" + pick(g, "JOIN_PROTOCOL.md", "artifacts/a.txt", "artifacts/dir/b", "artifacts/none", "other")})
}

// waitingClient has a client submit a command, and pause within its first few transactions. It returns its name, unless none was free.
func (g *generator) waitingClient(transactions int) string {
	actor := g.schedule.Idle("x", "y")
	if g.w.IsPaused(actor) {
		return ""
	}
	g.w.Apply(scenarios.Step{Actor: actor, Action: &Submit{Command: g.nextCommand()}, Pause: scenarios.Pause{Set: true, After: 1 + g.IntN(transactions)}})
	return actor
}

// submitInDoubt leaves a client in doubt whether the job of its nth call is stored.
// A server that has been restarted with another token then never settles that doubt.
func (g *generator) submitInDoubt(actor string, command Command, n int) {
	doubt := scenarios.Fault{Kind: pick(g, scenarios.LoseReply, scenarios.CommitError), At: n}
	g.w.Apply(scenarios.Step{Actor: actor, Action: &Submit{Command: command, DeniedAfter: pick(g, 0, n)}, Fault: doubt})
}

// hinderSubmit drops the job for which a client waits, or leaves the client in doubt.
func (g *generator) hinderSubmit() {
	if actor := g.schedule.Idle("x", "y"); g.oneIn(3) && !g.w.IsPaused(actor) {
		g.submitInDoubt(actor, g.nextCommand(), pick(g, 1, 1, 2)) // A new client asks for health first.
	} else if actor := g.waitingClient(1); actor != "" {
		g.dropJob(pick(g, drops...))
		g.schedule.Resume(actor)
	}
}

// A drop is a way in which a job can end with an unknown outcome, once its worker has died.
type drop func(g *generator, job string)

var drops = []drop{
	func(*generator, string) {}, // Its lease expires while the client waits.
	func(g *generator, _ string) { g.setUp("setup", &RaiseTransport{}) },
	func(g *generator, job string) {
		g.setUp("staller", &Result{Lease: Lease{Job: job}, Code: string(protocol.CodeTimeout)})
	},
	func(g *generator, job string) {
		g.setUp("staller", &Result{Lease: Lease{Job: job}, Code: sized("C", protocol.MaxNameBytes+1)})
	},
}

// dropJob has a worker lease a job, and die before or after executing it.
func (g *generator) dropJob(end drop) {
	crash := scenarios.Fault{Kind: scenarios.CrashAfter, At: 1 + g.IntN(2)}
	g.w.Apply(scenarios.Step{Actor: "staller", Action: &Work{Poll: Poll{Worker: "staller"}}, Fault: crash})
	if job := find(g, g.w.State().Jobs, func(job *protocol.Job) bool { return isLeased(job) && job.Owner == "staller" }); job != nil {
		end(g, job.ID)
	}
}

// openForAgents adds tasks, and lets an agent join. That often finds no executor at first.
// In most runs the agent then goes straight to its hindrances, and meets no other trouble on the way.
func (g *generator) openForAgents() {
	if g.oneIn(3) {
		g.setUp("x", &Join{Agent: "x"})
	}
	for range pick(g, 1, 2, 2) {
		g.addTask()
	}
	join := &Join{Agent: "x"}
	if deal(g, true, true, true, true, true, false) {
		g.setUp("x", join)
		g.finishDespite("x", deal(g, hindrances...), g.setUp)
		if g.w.Agent("x") != nil && !g.holdsTask("x") {
			g.addTask()
			g.setUp("x", &Renew{})
		}
		g.finishDespite("x", pick(g, hindrances...), g.setUp) // Joining costs as much as a hindrance, so the agent meets two.
		g.length = g.IntN(2)
	} else if g.do("x", join); g.oneIn(2) && g.w.Agent("x") != nil {
		g.rejoin("x")
	}
}

// addTask adds one that an agent can mostly claim.
func (g *generator) addTask() {
	if g.oneIn(g.careless) {
		g.setUp("producer", &Run{g.command(protocol.CmdEnsureTask)})
	} else {
		g.setUpBrain("ensure-task t%d --workstream w --success <x> --value %d", len(g.w.State().Tasks)+1, 1+g.IntN(2))
	}
}

// agentActor returns an actor that is or may become an agent. Joining is dear, so the second is rare.
func (g *generator) agentActor() string { return g.schedule.Idle("x", "x", "x", "y") }

// blockExecutor keeps the executor that serves a waiting client busy for longer than the client will wait.
func (g *generator) blockExecutor(client string) {
	job := Job{ID: g.newID(), Command: Command{"status"}}
	g.setUp("blocker", &Insert{Job: job, State: string(protocol.Leased), Owner: client, Expires: pick(g, "+300", "+700", "+700", "+1000")})
}

// rejoin has an agent leave, and mostly join again.
func (g *generator) rejoin(actor string) {
	if g.do(actor, &Leave{}); !g.oneIn(3) {
		g.do(actor, &Join{Agent: actor})
	}
}

func (g *generator) useClient() {
	actor := g.agentActor()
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
	case g.oneIn(8):
		g.rejoin(actor)
	case agent.Task != nil:
		g.do(actor, pick[action](g, &Finish{}, &Finish{}, &Finish{}, &Renew{}))
	default:
		g.addTask()
		g.do(actor, &Renew{}) // With no task in hand, it claims one.
	}
}
