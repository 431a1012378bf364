package bridge

import (
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
)

var replicaOperations = []operation{
	{action: &Replicate{}, needs: protocol.HasReplicas, role: "operator", calls: 1, outcomes: okOrRefused, moves: []move{
		{strict: (*generator).replicate, weights: weights{authority: 1, replicas: 24}},
	}},
	{action: &Restore{}, needs: protocol.HasReplicas, role: "operator", outcomes: onlyOK, moves: []move{
		{strict: (*generator).restoreUnderClient, needs: protocol.HasClient, weights: weights{replicas: 4}},
	}},
}

// Replicate copies the store, and verifies the copy.
type Replicate struct {
	Name   string
	Damage protocol.Damage
}

var damages = texts(protocol.DamagedEvent, protocol.DamagedRow, protocol.Foreign, protocol.Forked)

func (*Replicate) Verb() string { return "replicate" }

func (r *Replicate) Syntax(s *scenarios.Syntax) {
	s.Takes("a replica's name", &r.Name)
	s.Text("damage", (*string)(&r.Damage), damages...)
}

func (r *Replicate) perform(p *world.Process) (protocol.Reply, error) {
	if r.Damage == "" {
		p.World.KeepReplica()
	}
	// The copy is made inside the operation, so it passes no network, where it could grow old.
	replica := protocol.Replica{Name: r.Name, Generation: int64(len(p.State().Events))}
	return p.Do(&protocol.VerifyReplica{Replica: replica, Damage: r.Damage})
}

func (g *generator) replicate() {
	r := &Replicate{Name: g.orOdd(pick(g, "r1", "r1", "r2"))}
	if g.w.HasReplica() && g.oneIn(4) {
		for range pick(g, 1, 2) { // The same copy may be restored again.
			g.do("restorer", &Restore{})
		}
		return
	}
	r.Damage = rarely(g, 2, protocol.DamagedEvent, protocol.DamagedRow, protocol.Foreign, protocol.Forked, protocol.Forked)
	if g.oneIn(2) && !g.w.IsPaused("operator") {
		g.overtake(r)
		return
	}
	g.do("operator", r)
}

// overtake moves the store on between a copy and its verification, so that the two differ in length or in their last event.
func (g *generator) overtake(r *Replicate) {
	g.w.Apply(scenarios.Step{Actor: "operator", Action: r, Pause: scenarios.Pause{Set: true}})
	g.addTask()
	if !g.oneIn(3) { // A newer copy overtakes it too.
		g.setUp("setup", &Replicate{Name: pick(g, r.Name, r.Name, "r2")})
		g.look()
	}
	g.schedule.Resume("operator")
}

// Restore makes the latest sound copy the store. The servers stop for it, so
// each operation under way fails, but clients and workers live on.
type Restore struct{}

func (*Restore) Verb() string               { return "restore" }
func (*Restore) Syntax(s *scenarios.Syntax) { s.Alone = true }

func (*Restore) perform(p *world.Process) (protocol.Reply, error) {
	if !p.World.HasReplica() {
		return p.DoesNotApply("there is no replica to restore")
	}
	above := p.State().Transport
	p.World.ReturnToReplica()
	return p.Do(&protocol.Restore{Above: above})
}

// restoreUnderClient restores a copy that was made while a client was waiting for its job.
func (g *generator) restoreUnderClient() {
	if g.waitingClient(4) != "" {
		g.setUp("restorer", &Replicate{Name: "r1"})
		g.do("restorer", &Restore{})
	}
}
