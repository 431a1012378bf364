package bridge

import (
	"fmt"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
)

var resultOperations = []operation{{action: &Result{}, needs: protocol.HasPoll, role: "worker", calls: 1, outcomes: okRefusedInvalid, moves: []move{
	resultMove,
	{strict: (*generator).tryFences, needs: protocol.HasBrain, weights: weights{leases: 4, authority: 1, replicas: 1}},
}}}

var resultMove = move{strict: (*generator).report, given: (*generator).reportPlainly, needs: protocol.HasPoll,
	weights: weights{ordering: 10, leases: 14, inputs: 4, tasks: 3, facts: 1, heartbeats: 1, authority: 4, agents: 1, replicas: 2}}

// Result ends a leased job. By default it reports the job's receipt, as an executor must (L6).
type Result struct {
	Lease
	State, Code, Body string
}

func (*Result) Verb() string { return "result" }

func (r *Result) Syntax(s *scenarios.Syntax) {
	r.Lease.Syntax(s)
	s.Text("state", &r.State)
	s.Text("code", &r.Code)
	s.Text("body", &r.Body)
}

func (r *Result) perform(p *world.Process) (protocol.Reply, error) {
	var code protocol.Code
	if receipt := protocol.Find(p.State().Receipts, r.Job); receipt != nil && p.World.Offer.Has(protocol.HasBrain) {
		code = receipt.Code
	}
	state := protocol.Complete
	if code = or(r.Code, code); code != "" || r.Code != "" {
		state = protocol.Failed
	}
	op := &protocol.Finish{Fence: r.fence(p), State: or(r.State, state)}
	if op.State == protocol.Failed {
		op.Failure = protocol.Failure{Code: code, Message: or(r.Body, "as reported")}
	} else {
		op.Result = or(r.Body, protocol.Text("{}"))
	}
	return p.Call(op)
}

func (g *generator) report() {
	p := g.anyLease()
	if p == nil {
		g.poll()
		return
	}
	r := Result{Lease: p.Lease}
	switch {
	case p.Job == neverAdded:
	case g.oneIn(5):
		r.Code, r.Body = g.orOdd("WORKER_GAVE_UP"), pick(g, "", "too slow", g.orOdd("too slow"), g.oddText())
	case g.oneIn(4 * g.oddNames):
		r.Code = g.longName("C", protocol.MaxNameBytes)
	case g.oneIn(8):
		r.Body = `{"n": 1}`
	case g.oneIn(2 * g.oddNames):
		r.Body = pick(g, `null`, `1.0`, `"é"`, `"\u0000\u2028"`, `{"b":1e999,"a":"<\u0041>"}`, `"`+strings.Repeat("x", 5000)+`"`)
	case g.oneIn(4 * g.careless):
		r = *g.invalidResult(Lease{Job: p.Job})
	}
	g.present(p, &r)
}

func (g *generator) invalidResult(l Lease) *Result {
	return pick(g, &Result{Lease: l, State: "READY"}, &Result{Lease: l, State: "LEASED"}, &Result{Lease: l, State: "COMPLETE", Body: "{bad"}, &Result{Lease: l, Code: None})
}

// timeOut takes a job, if none is leased, and reports that it timed out, whether or not it has run.
func (g *generator) timeOut() {
	if find(g, g.w.State().Jobs, isLeased) == nil {
		g.poll()
	}
	if job := find(g, g.w.State().Jobs, isLeased); job != nil {
		g.do(g.asPoller(), &Result{Lease: Lease{Job: job.ID}, Code: string(protocol.CodeTimeout)})
	}
}

// reportPlainly presents a lease that a poll gave: mostly a current one, else an old one, or as another worker.
func (g *generator) reportPlainly() {
	old := g.oneIn(g.careless)
	job := find(g, g.w.State().Jobs, func(job *protocol.Job) bool { return (old || isLeased(job)) && g.w.WasLeased(job.ID) })
	if job == nil {
		g.pollPlainly()
		return
	}
	lease := Lease{Job: job.ID, Worker: rarely(g, g.careless, "w1", "w2", "w3")}
	body := fmt.Sprintf(`{"answer":"%06x"}`, g.IntN(1<<24)) // Each differs, so that a constant or another job's cannot pass for it.
	g.do(g.asPoller(), &Result{Lease: lease, Code: rarely(g, 5, "WORKER_GAVE_UP"), Body: body})
}
