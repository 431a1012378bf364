package bridge

import (
	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
)

var authorityOperations = []operation{
	{action: &Health{}, needs: protocol.HasHealth, role: "client", calls: 1, outcomes: onlyOK, moves: []move{
		{strict: (*generator).health, given: (*generator).healthAfterSilence, weights: weights{leases: 2, heartbeats: 1, authority: 16, replicas: 10}},
	}},
	{action: &SetWriter{}, needs: protocol.HasWriters, role: "operator", calls: 1, outcomes: okRefusedInvalid, moves: []move{
		operateMove,
		{strict: (*generator).askAroundChange, needs: protocol.HasClient, weights: weights{inputs: 2, authority: 7, agents: 1}},
	}},
	{action: &Qualify{}, needs: protocol.HasAuthority, role: "operator", calls: 1, outcomes: []protocol.Outcome{protocol.OK, protocol.Invalid}},
	{action: &RaiseTransport{}, needs: protocol.HasAuthority, role: "operator", calls: 1, outcomes: onlyOK},
}

var operateMove = move{strict: (*generator).operate, given: (*generator).handOver, needs: protocol.HasWriters,
	weights: weights{leases: 2, inputs: 1, authority: 10, agents: 1, replicas: 4}}

// Health reads the health report.
type Health struct{}

func (*Health) Verb() string             { return "health" }
func (*Health) Syntax(*scenarios.Syntax) {}

func (*Health) perform(p *world.Process) (protocol.Reply, error) {
	return p.Call(&protocol.ReadHealth{})
}

func (g *generator) health() { g.do(g.asClient(), &Health{}) }

// healthAfterSilence often leaves a job waiting first, for longer than an executor may be silent. Or it has one
// run, and perhaps deposes the writer that has just shown itself alive.
func (g *generator) healthAfterSilence() {
	switch g.IntN(4) {
	case 0:
		g.addUrgently(Command{"status"})
		g.w.Apply(scenarios.JumpBy(g.w.Offer.AliveSeconds + properties.HealthSlack + 1))
	case 1, 2:
		if g.has(protocol.HasTick) {
			g.setUp("setup", &Run{Command{"status"}})
		}
		if g.has(protocol.HasWriters) && g.oneIn(2) {
			g.setUp("setup", toHostBridge)
			defer g.setUp("setup", toValNative)
		}
	}
	g.health()
}

// SetWriter hands authority to a writer.
type SetWriter struct {
	Writer    string
	AcceptLag bool
}

// toHostBridge lets every command run.
var toHostBridge = &SetWriter{Writer: string(protocol.HostBridge), AcceptLag: true}

var toValNative = &SetWriter{Writer: string(protocol.ValNative), AcceptLag: true}

// handOver mostly gives authority back, since little happens while the subject is not the writer.
func (g *generator) handOver() {
	if g.w.State().Writer == protocol.ValNative && g.oneIn(2) {
		g.do("operator", toHostBridge)
	} else {
		g.do("operator", toValNative)
	}
}

func (*SetWriter) Verb() string { return "set-writer" }

func (w *SetWriter) Syntax(s *scenarios.Syntax) {
	s.Takes("a writer", &w.Writer)
	s.Flag("accept-lag", &w.AcceptLag)
}

func (w *SetWriter) perform(p *world.Process) (protocol.Reply, error) {
	return p.Call(&protocol.SetWriter{Writer: protocol.Writer(w.Writer), AcceptLag: w.AcceptLag})
}

// Qualify lets val_native run one more command.
type Qualify struct{ Command, Evidence string }

func (*Qualify) Verb() string { return "qualify" }

func (q *Qualify) Syntax(s *scenarios.Syntax) {
	s.Takes("a command", &q.Command)
	s.Text("evidence", &q.Evidence)
}

func (q *Qualify) perform(p *world.Process) (protocol.Reply, error) {
	return p.Call(&protocol.Qualify{Command: model.CommandNamed(q.Command), Evidence: or(q.Evidence, "verified")})
}

// RaiseTransport raises the transport generation.
type RaiseTransport struct{}

func (*RaiseTransport) Verb() string             { return "raise-transport" }
func (*RaiseTransport) Syntax(*scenarios.Syntax) {}

func (*RaiseTransport) perform(p *world.Process) (protocol.Reply, error) {
	return p.Call(&protocol.RaiseTransport{})
}

func (g *generator) operate() {
	switch g.IntN(5) {
	case 0:
		g.do("operator", &RaiseTransport{})
	case 1:
		command := pick(g, pick(g, g.fillers...), protocol.Command(g.IntN(int(protocol.LastCommand)+1)))
		g.do("operator", &Qualify{command.String(), g.orOdd(rarely(g, g.careless, None))})
	default:
		w := &SetWriter{string(pick(g, protocol.ValNative, protocol.HostBridge)), g.oneIn(2)}
		if g.oneIn(30) {
			w.Writer = "nobody"
		}
		g.do("operator", w)
	}
}

// askAroundChange has one process ask for the same thing before and after the operator
// changes what may run. Whatever it remembers of the first answer is then out of date.
func (g *generator) askAroundChange() {
	mutator := func() protocol.Command {
		return protocol.CmdCheckpoint + protocol.Command(g.IntN(int(protocol.LastCommand-protocol.CmdRecoverStale)))
	}
	command := mutator()
	args := g.command(command)
	actor, ask := g.asRunner(), pick[action](g, &Run{args}, &Run{args}, &Submit{Command: args}, &ReadText{"/brain/artifacts/a.txt"})
	g.do(actor, ask)
	change := action(toValNative)
	if g.w.State().Writer == protocol.ValNative {
		change = pick[action](g, toHostBridge, &Qualify{Command: command.String()}, &Qualify{Command: mutator().String()})
	}
	g.do("operator", change)
	g.do(actor, ask)
}
