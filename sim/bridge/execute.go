package bridge

import (
	"bridgecheck/model/protocol"
	"bridgecheck/sim/bridge/world"
)

var executeOperations = []operation{{action: &Execute{}, needs: protocol.HasBrain, role: "worker", calls: 1, outcomes: okOrRefused, moves: []move{{
	strict:  (*generator).execute,
	weights: weights{ordering: 3, leases: 14, inputs: 2, tasks: 4, facts: 1, heartbeats: 1, authority: 4, agents: 1, replicas: 1},
}}}}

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
