package bridge

import (
	"bridgecheck/model/protocol"
	"bridgecheck/sim/bridge/world"
)

var executeOperations = []operation{{action: &Execute{}, needs: protocol.HasBrain, role: "worker", calls: 1, outcomes: okOrRefused, moves: []move{
	{strict: (*generator).execute, weights: weights{ordering: 3, leases: 14, inputs: 2, tasks: 2, facts: 1, heartbeats: 1, authority: 4, agents: 1, replicas: 1}},
	{strict: (*generator).runSlowly, weights: weights{leases: 3, tasks: 6, facts: 3}},
}}}

// Execute runs a leased job against the Brain.
type Execute struct{ Lease }

func (*Execute) Verb() string { return "execute" }

func (e *Execute) perform(p *world.Process) (protocol.Reply, error) {
	return p.Call(&protocol.Execute{Fence: e.fence(p)})
}

func (g *generator) execute() {
	if p := g.anyLease(); p != nil {
		g.present(p, &Execute{p.Lease})
	} else {
		g.poll()
	}
}

// runSlowly takes a command through the queue call by call, and executes it again after another command has overtaken it.
func (g *generator) runSlowly() {
	const slow = "slow"
	if g.w.IsPaused(slow) {
		g.schedule.Resume(slow)
		return
	}
	lease := Lease{Job: g.newID()}
	g.setUp(slow, &Enqueue{Job{ID: lease.Job, Priority: "1e9", Command: g.nextCommand()}})
	g.setUp(slow, &Poll{Worker: slow})
	if g.w.LastReply(slow).JobID != lease.Job {
		return
	}
	g.do(slow, &Execute{lease})
	g.run()
	g.do(slow, &Execute{lease})
	g.do(slow, &Result{Lease: lease})
}
