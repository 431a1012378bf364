package bridge

import (
	"bridgecheck/impl/client"
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
)

var limitOperations = []operation{{action: &SetLimits{}, needs: protocol.HasClient, role: "operator"}}

// SetLimits configures every process from here on. With small batches, a short run reaches the code that a large store does.
type SetLimits struct{ world.Limits }

func (*SetLimits) Verb() string { return "limits" }

func (l *SetLimits) Syntax(s *scenarios.Syntax) {
	s.Alone = true
	s.Number("sort-batch", &l.SortBatch, 0, maxNumber)
	s.Number("follow-batch", &l.FollowBatch, 0, maxNumber)
	s.Number("verify-budget", &l.VerifyBudget, 0, maxNumber)
}

func (l *SetLimits) perform(p *world.Process) (reply protocol.Reply, err error) {
	p.World.Limits, reply.Outcome = l.Limits, protocol.OK
	return reply, nil
}

// drawLimits gives most runs small limits, and the others those of production.
func (g *generator) drawLimits() {
	if !g.has(protocol.HasClient) {
		return
	}
	limits := world.Limits{VerifyBudget: client.DefaultVerifyBudget}
	if !g.oneIn(4) {
		limits = world.Limits{SortBatch: pick(g, 1, 2, 3, 8), FollowBatch: pick(g, 1, 2, 8), VerifyBudget: pick(g, 0, 1, 4)}
	}
	g.setUp("operator", &SetLimits{limits})
}
