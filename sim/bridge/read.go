package bridge

import (
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
)

var readOperations = []operation{{
	action: &Read{}, role: "client", calls: 1, outcomes: []protocol.Outcome{protocol.OK, protocol.Missing},
	moves: []move{{strict: (*generator).read, needs: protocol.HasClient, weights: weights{leases: 2, inputs: 2, tasks: 1, authority: 1}}},
}}

// Read reads a job and its receipt through the API, or with the public SELECT.
type Read struct{ ID string }

func (*Read) Verb() string                 { return "read" }
func (r *Read) Syntax(s *scenarios.Syntax) { s.Takes("a job ID", &r.ID) }

func (r *Read) perform(p *world.Process) (protocol.Reply, error) {
	return p.Call(&protocol.ReadJob{ID: r.ID})
}

func (g *generator) read() { g.do(g.asClient(), &Read{g.anyJob()}) }
