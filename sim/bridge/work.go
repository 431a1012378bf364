package bridge

import (
	"slices"
	"time"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
)

const workCalls = 3

var workOperations = []operation{{action: &Work{}, needs: protocol.HasClient, role: "worker", calls: workCalls, moves: []move{
	{strict: (*generator).work, weights: weights{ordering: 4, leases: 5, inputs: 8, tasks: 3, facts: 1, authority: 3, agents: 8}},
}}}

// Work is one turn of the real executor, which polls, executes and reports.
type Work struct {
	Poll
	Skew int // The seconds by which the executor's clock is ahead of the store's.
}

func (*Work) Verb() string { return "work" }

func (w *Work) Syntax(s *scenarios.Syntax) {
	w.Poll.Syntax(s)
	s.Number("skew", &w.Skew, -maxNumber, maxNumber)
}

func (w *Work) perform(p *world.Process) (reply protocol.Reply, err error) {
	reply.Outcome, err = p.RunExecutor(w.op(p.State()), time.Duration(w.Skew)*time.Second)
	return reply, err
}

func (w *Work) Simpler() []scenarios.Action { return []scenarios.Action{&w.Poll} }

func (g *generator) work() {
	actor := g.asPoller()
	g.do(actor, &Work{g.anyPoll(), g.skews[actor]})
}

// foldIntoWork makes one turn of work of a result, its executes and the poll before it.
func foldIntoWork(steps []scenarios.Step, at int) []scenarios.Step {
	result, is := steps[at].Action.(*Result)
	if !is {
		return nil
	}
	folded := slices.Delete(slices.Clone(steps), at, at+1)
	for i, step := range slices.Backward(steps[:at]) {
		switch a := step.Action.(type) {
		case *Poll:
			folded[i].Action = &Work{Poll: *a}
			return folded
		case *Execute:
			if a.Job == result.Job {
				folded = slices.Delete(folded, i, i+1)
			}
		}
	}
	return nil
}
