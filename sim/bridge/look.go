package bridge

import (
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/abstract"
)

// This file is feedback for the reports, which change nothing and so show a bug only if they are asked for in the right
// state. A run asks for one whenever it reaches an abstract state that it has not yet seen reported.

// look reads the reports that are new now. A run that dwells on them also visits each moment
// at which they would be new, and then puts the clock back.
func (g *generator) look() {
	if !g.w.Strict || !g.has(protocol.HasHealth|protocol.HasFabric) || g.w.Failure != nil {
		return
	}
	s, now := g.w.State(), g.w.Time()
	g.lookAt(now)
	if g.theme != authority && g.theme != heartbeats || !g.oneIn(3) {
		return
	}
	var edges []protocol.Time
	if worker := find(g, s.Workers, nil); worker != nil {
		edges = append(edges, worker.PolledAt, worker.PolledAt+protocol.HealthyPollSeconds)
	}
	if job := find(g, s.Jobs, isLeased); job != nil && job.ExpiresAt != 0 {
		edges = append(edges, job.ExpiresAt)
	}
	if beat := find(g, s.Heartbeats, nil); beat != nil {
		edges = append(edges, beat.ExpiresAt)
	}
	if agent := find(g, s.Agents, nil); agent != nil {
		edges = append(edges, agent.SeenAt, agent.SeenAt+protocol.RecentAgentSeconds)
	}
	if len(edges) == 0 {
		return
	}
	if edge := pick(g, edges...); max(edge-now, now-edge) < 86400 { // One step can go only so far back.
		g.lookAt(edge - 1)
		g.lookAt(edge)
		g.setClock(now)
	}
}

func (g *generator) lookAt(moment protocol.Time) {
	state := abstract.Of(g.w.State(), moment)
	for _, report := range [...]struct {
		key  abstract.Key
		read action
	}{{state.Health, &Health{}}, {state.Fabric, &Fabric{}}} {
		if !g.met[report.key] {
			g.met[report.key] = true
			g.setClock(moment)
			g.setUp("observer", report.read)
		}
	}
}

func (g *generator) setClock(moment protocol.Time) {
	if moment != g.w.Time() {
		g.w.Apply(scenarios.JumpBy(int(moment - g.w.Time())))
	}
}
