package bridge

import (
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine/shrink"
)

var pollOperations = []operation{{action: &Poll{}, needs: protocol.HasPoll, role: "worker", calls: 1, moves: []move{pollMove}, outcomes: []protocol.Outcome{
	protocol.NotWriter, protocol.Conflict, protocol.Busy, protocol.Empty, protocol.Rejected, protocol.Granted, protocol.Invalid,
}}}

var pollMove = move{strict: (*generator).poll, given: (*generator).pollPlainly, needs: protocol.HasPoll,
	weights: weights{ordering: 20, leases: 20, inputs: 6, tasks: 3, heartbeats: 1, authority: 14, agents: 1, replicas: 5}}

// Poll asks for a lease. The default writer is the current one.
type Poll struct{ Worker, Writer, Instance string }

func (*Poll) Verb() string { return "poll" }

func (a *Poll) Syntax(s *scenarios.Syntax) {
	s.Takes("a worker ID", &a.Worker)
	s.Text("writer", &a.Writer)
	s.Text("instance", &a.Instance)
}

func (a *Poll) op(s *protocol.State) protocol.Poll {
	return protocol.Poll{Worker: a.Worker, Writer: or(a.Writer, s.Writer), Instance: or(a.Instance, "")}
}

func (a *Poll) perform(p *world.Process) (protocol.Reply, error) { return p.Call(new(a.op(p.State()))) }

func (a *Poll) Defines(kind *shrink.Kind) string {
	if kind == workerNames {
		return a.Worker
	}
	return ""
}

func (g *generator) poll() { g.do(g.asPoller(), new(g.anyPoll())) }

// pollPlainly always polls as val_native, since no other writer need be in the subject.
func (g *generator) pollPlainly() {
	poll := &Poll{Worker: pick(g, g.workers...)}
	if g.has(protocol.HasWriters) {
		poll.Writer = string(protocol.ValNative)
	}
	g.do(g.asPoller(), poll)
}

func (g *generator) anyPoll() Poll {
	a := Poll{Worker: pick(g, g.workers...)}
	if g.instances {
		a.Instance = g.orOdd(pick(g, "", "i1", "i2"))
	}
	if g.oneIn(3*g.careless) || g.theme == authority && g.oneIn(3) {
		a.Writer = string(pick(g, protocol.ValNative, protocol.HostBridge))
	}
	if g.oneIn(20 * g.oddNames) {
		*pick(g, &a.Worker, &a.Instance) = g.longName("w", protocol.MaxNameBytes)
	}
	if g.oneIn(200) {
		a = pick(g, Poll{"", a.Writer, a.Instance}, Poll{a.Worker, None, a.Instance})
	}
	return a
}
