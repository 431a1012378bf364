package bridge

import (
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine/shrink"
)

// Lease is the lease that Execute and Result present: the one that a poll last gave for the job, with these changes.
type Lease struct {
	Job                       string
	Worker, Instance, SHA256  string // Replace the true ones.
	Attempt, Epoch, Transport int    // Are added to the true ones.
}

func (l *Lease) Syntax(s *scenarios.Syntax) {
	s.Takes("a job ID", &l.Job)
	s.Text("worker", &l.Worker)
	s.Text("instance", &l.Instance)
	s.Number("attempt", &l.Attempt, -maxNumber, maxNumber)
	s.Number("epoch", &l.Epoch, -maxNumber, maxNumber)
	s.Number("transport", &l.Transport, -maxNumber, maxNumber)
	s.Text("sha256", &l.SHA256)
}

func (l *Lease) DependsOn() (*shrink.Kind, string) { return jobNames, l.Job }

func (l *Lease) fence(p *world.Process) protocol.Fence {
	f, known := p.World.Fence(l.Job)
	if !known && len(p.Step.Expect) == 0 {
		p.World.DoesNotApply("there is no job %q", l.Job)
	}
	f.Worker, f.Instance, f.PayloadSHA256 = or(l.Worker, f.Worker), or(l.Instance, f.Instance), or(l.SHA256, f.PayloadSHA256)
	f.Attempt, f.Epoch, f.Transport = f.Attempt+int64(l.Attempt), f.Epoch+int64(l.Epoch), f.Transport+int64(l.Transport)
	return f
}

// neverAdded is the ID of a job that no run has.
const neverAdded = "never-added"

// presentation is a lease that the generator is about to present, and the actor that does so.
type presentation struct {
	Lease
	actor string
}

// anyLease is mostly a current lease, and else an old or altered one. It returns nil if there is none.
func (g *generator) anyLease() *presentation {
	jobs := g.w.State().Jobs
	job := find(g, jobs, isLeased)
	if g.oneIn(g.careless) {
		job = find(g, jobs, func(job *protocol.Job) bool { return job.Attempt != 0 || g.oneIn(4) })
	}
	if job == nil {
		return nil
	}
	p := &presentation{Lease{Job: job.ID}, g.asPoller()}
	if g.oneIn(g.careless) {
		p.Lease = pick(g, g.wrongLeases(job)...)
	}
	return p
}

// wrongLeases returns the job's lease with each part altered in turn.
func (g *generator) wrongLeases(job *protocol.Job) []Lease {
	id, off := job.ID, pick(g, -1, 1)
	return []Lease{
		{Job: id, Worker: pick(g, "w1", "w2", "W1", None)},
		{Job: id, Instance: pick(g, "i1", "i2", "I1")},
		{Job: id, Instance: None},
		{Job: id, Attempt: pick(g, off, off, -int(job.Attempt))},
		{Job: id, Epoch: pick(g, off, off, -int(g.w.State().Epoch))},
		{Job: id, Transport: off},
		{Job: id, SHA256: pick(g, "0", None)},
		{Job: neverAdded},
	}
}

// present takes a step that presents the lease. One for a job that does not exist must say that it expects a refusal.
func (g *generator) present(p *presentation, a action) {
	step := scenarios.Step{Actor: p.actor, Action: a}
	if p.Job == neverAdded {
		step.Expect = []string{string(protocol.Refused)}
	}
	g.schedule.Propose(step)
}

// tryFences presents one lease in each wrong way, and reports each wrong result. All are refused, so the lease lasts for the next.
func (g *generator) tryFences() {
	if g.oneIn(2) {
		g.setUp("setup", &Enqueue{Job{ID: g.newID(), Command: plainestCommand}})
		g.setUp("setup", &Poll{Worker: "w3", Instance: "i1"})
	}
	job := find(g, g.w.State().Jobs, isLeased)
	if job == nil {
		return
	}
	held, executes := Lease{Job: job.ID}, g.oneIn(3)
	hasInstance := job.Instance != ""
	for _, lease := range g.wrongLeases(job) {
		switch p := (&presentation{lease, g.asPoller()}); {
		case lease.Instance == None && !hasInstance: // That would be the true lease.
		case executes:
			g.present(p, &Execute{lease})
		default:
			g.present(p, &Result{Lease: lease})
		}
	}
	g.do(g.asPoller(), g.invalidResult(held))
	if !g.has(protocol.HasRemoteSQL) { // A refusal rolls back, which few other calls do.
		g.w.Apply(scenarios.Step{Actor: "setup", Action: &Execute{Lease{Job: held.Job, Attempt: 1}}, Fault: scenarios.Fault{Kind: scenarios.RollbackError, At: 1}})
	}
}
