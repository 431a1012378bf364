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
		p.Lease = g.wrongLease(job)
	}
	return p
}

// wrongLease returns the job's lease with one part altered.
func (g *generator) wrongLease(job *protocol.Job) Lease {
	l := Lease{Job: job.ID}
	switch off := pick(g, -1, 1); g.IntN(8) {
	case 0:
		l.Worker = pick(g, "w1", "w2", "W1", None)
	case 1, 2:
		l.Instance = pick(g, "i1", "i2", "I1")
		if job.Instance != "" && g.oneIn(2) {
			l.Instance = None
		}
	case 3:
		l.Attempt = pick(g, off, off, -int(job.Attempt))
	case 4:
		l.Epoch = pick(g, off, off, -int(g.w.State().Epoch))
	case 5:
		l.Transport = off
	case 6:
		l.SHA256 = pick(g, "0", None)
	default:
		l.Job = neverAdded
	}
	return l
}

// present takes a step that presents the lease. One for a job that does not exist must say that it expects a refusal.
func (g *generator) present(p *presentation, a action) {
	step := scenarios.Step{Actor: p.actor, Action: a}
	if p.Job == neverAdded {
		step.Expect = []string{string(protocol.Refused)}
	}
	g.schedule.Propose(step)
}

// tryFences presents one lease in several wrong ways. Each is refused, so the lease lasts for the next.
func (g *generator) tryFences() {
	job := find(g, g.w.State().Jobs, isLeased)
	if job == nil {
		g.poll()
		return
	}
	leased := *job
	for range 4 {
		actor, executes := g.asPoller(), g.oneIn(2)
		if p := (&presentation{g.wrongLease(&leased), actor}); executes {
			g.present(p, &Execute{p.Lease})
		} else {
			g.present(p, &Result{Lease: p.Lease})
		}
	}
}
