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
	{strict: (*generator).work, weights: weights{ordering: 4, leases: 5, inputs: 8, tasks: 3, facts: 1, authority: 3, agents: 4}},
	{strict: (*generator).workLate, weights: weights{leases: 7, authority: 1, agents: 1}},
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

// workLate holds an executor up within a job, until about the end of the job's time or of its lease.
func (g *generator) workLate() {
	timeout := pick(g, 1, 60)
	g.holdUp(pick(g, "status", "verify-chain"), timeout, pick(g, 1, 1, 2), pick(g, timeout, timeout, protocol.QueueLeaseSeconds)+g.IntN(2))
}

// holdUp delays an executor after so many transactions, perhaps before it tries a call again.
func (g *generator) holdUp(command string, timeout, after, delay int) {
	const late = "late"
	g.setUp("setup", &Enqueue{Job{ID: g.newID(), Priority: "1e9", Timeout: timeout, Command: Command{command}}})
	g.w.Apply(scenarios.Step{Actor: late, Action: &Work{Poll{Worker: late}, g.skews["p1"]}, Pause: scenarios.Pause{Set: true, After: after}})
	if g.oneIn(2) { // A call fails on the way.
		g.w.Apply(scenarios.JumpBy(1))
		fault := scenarios.Fault{Kind: pick(g, scenarios.LoseReply, scenarios.FailStatement, scenarios.CommitError), At: 1}
		g.w.Apply(scenarios.Step{Actor: late, Action: &scenarios.Resume{}, Pause: scenarios.Pause{Set: true, After: 1}, Fault: fault})
		delay = max(1, delay-1)
	}
	g.w.Apply(scenarios.JumpBy(delay))
	g.w.Apply(scenarios.Step{Actor: late, Action: &scenarios.Resume{}})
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
