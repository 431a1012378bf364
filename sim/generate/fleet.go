package generate

import (
	"cmp"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
)

// This file holds the moves of instances, operators and real agents.

func (g *Generator) beat() {
	step := scenarios.Step{Actor: g.as("h1", "h2"), Verb: scenarios.Beat, Name: pick(g, "i1", "i1", "i1", "i2", "i2", "i3", "w1", "I1")}
	step.Agent = pick(g, "", "", "", "b", "b", "z", "A")
	if !g.oneIn(g.careless) {
		if row := protocol.Find(g.w.State().Heartbeats, step.Name); row != nil {
			step.Agent = row.Agent
		}
	}
	// A heartbeat that bore on a lease (H3) would be found by its holder's name.
	if task := find(g, g.w.State().Tasks, taskIsLeased); task != nil && g.oneIn(2) {
		step.Name, step.Agent = "of-"+task.Holder, task.Holder
	} else if job := find(g, g.w.State().Jobs, isLeased); job != nil && g.oneIn(2) {
		step.Name = cmp.Or(job.Instance, string(job.Owner))
	}
	if g.oneIn(4 * g.oddNames) {
		*pick(g, &step.Name, &step.Agent) = g.longName("i", protocol.MaxNameBytes)
	}
	step.State = rarely(g, 4, string(protocol.Ended))
	step.Workstream = rarely(g, 4, "v")
	step.Metadata = rarely(g, 6, 10, protocol.MaxMetadataBytes, protocol.MaxMetadataBytes+1)
	if g.oneIn(max(g.plain, 2)) {
		step.Verb = scenarios.SQLBeat
		step.Clause = pick(g, "", "", protocol.OrReplace, protocol.OrReplace, protocol.Update, protocol.Update, protocol.Delete, protocol.Rename)
		step.Expires = rarely(g, 2, "+0", "+1", "-1", "+600", pick(g, oddTimes...))
		step.Spelling = rarely(g, 2, scenarios.Spellings...)
	}
	if g.oneIn(5 * g.careless) {
		switch g.IntN(3) {
		case 0:
			step.Name = ""
		case 1:
			step.Agent = scenarios.None
		default:
			step.State = "ended"
		}
	}
	g.do(step)
}

func (g *Generator) fabric() { g.do(scenarios.Step{Actor: g.asClient(), Verb: scenarios.Fabric}) }
func (g *Generator) health() { g.do(scenarios.Step{Actor: g.asClient(), Verb: scenarios.Health}) }

func (g *Generator) operate() {
	step := scenarios.Step{Actor: "operator"}
	switch g.IntN(5) {
	case 0:
		step.Verb = scenarios.RaiseTransport
	case 1:
		step.Verb, step.Name = scenarios.Qualify, pick(g, pick(g, g.fillers...), protocol.Command(g.IntN(int(protocol.LastCommand)+1))).String()
		step.Evidence = rarely(g, g.careless, scenarios.None)
		if command := model.CommandNamed(step.Name); command != 0 && !protocol.FirstQualified.Has(command) {
			// Chance seldom runs the one command that has just been let in (D5).
			g.do(step)
			step = scenarios.Step{Actor: g.as("r1", "r2"), Verb: scenarios.Run, Args: g.command(command)}
		}
	default:
		step.Verb, step.Name = scenarios.SetWriter, string(pick(g, protocol.ValNative, protocol.HostBridge))
		step.AcceptLag = g.oneIn(2)
		if g.oneIn(30) {
			step.Name = "nobody"
		}
	}
	g.do(step)
}

func (g *Generator) replicate() {
	step := scenarios.Step{Actor: "operator", Verb: scenarios.Replicate, Name: pick(g, "r1", "r2")}
	if g.w.Restorable() && g.oneIn(3) {
		step = scenarios.Step{Actor: "restorer", Verb: scenarios.Restore}
	} else {
		step.Damage = rarely(g, 4, protocol.DamagedEvent, protocol.DamagedRow, protocol.Foreign, protocol.Forked, protocol.Forked)
		if g.oneIn(3) && !g.w.Actor(step.Actor).Paused {
			// The store moves on between the copy and its verification, so the two differ in length or in their last event.
			step.Pause.Set = true
			g.w.Apply(&step)
			g.run()
			return
		}
	}
	g.do(step)
}

// waitingClient has a free client submit a command, and pause within its first few transactions.
func (g *Generator) waitingClient(transactions int) (client string, ok bool) {
	client = g.as("x", "y")
	if g.w.Actor(client).Paused {
		return "", false
	}
	g.w.Apply(&scenarios.Step{Actor: client, Verb: scenarios.Submit, Args: g.nextCommand(), Pause: scenarios.Pause{Set: true, After: 1 + g.IntN(transactions)}})
	return client, true
}

// restoreUnderClient restores a copy that was made while a client was waiting for its job.
func (g *Generator) restoreUnderClient() {
	if _, ok := g.waitingClient(4); !ok {
		return
	}
	g.w.Apply(&scenarios.Step{Actor: "restorer", Verb: scenarios.Replicate, Name: "r1"})
	g.do(scenarios.Step{Actor: "restorer", Verb: scenarios.Restore})
}

// stallUnderClient has another worker lease the job for which a client waits, and die before or after executing it.
func (g *Generator) stallUnderClient() {
	client, ok := g.waitingClient(2)
	if !ok {
		return
	}
	g.w.Apply(&scenarios.Step{Actor: "staller", Verb: scenarios.Work, Name: "staller", Fault: scenarios.Fault{Kind: scenarios.CrashAfter, At: 1 + g.IntN(2)}})
	g.take(scenarios.Step{Actor: client, Verb: scenarios.Resume})
}

func (g *Generator) useClient() {
	step := scenarios.Step{Actor: g.as("x", "y")}
	switch actor := g.w.Actor(step.Actor); {
	case g.oneIn(4) || g.theme != agents:
		step.Verb, step.Args, step.Timeout = scenarios.Submit, g.nextCommand(), rarely(g, 3, 1, 1, protocol.MaxTimeoutSeconds+1)
		if g.oneIn(3) {
			step.Args = g.misspell(g.command(protocol.Command(1 + g.IntN(int(protocol.LastCommand)))))
		}
	case !actor.Joined:
		if !g.oneIn(g.careless) {
			g.poll() // Or else there may be no healthy executor.
		}
		step.Verb, step.Name = scenarios.Join, step.Actor
	case actor.HasTask:
		step.Verb = pick(g, scenarios.Finish, scenarios.Finish, scenarios.Finish, scenarios.Finish, scenarios.Renew, scenarios.Leave)
	default:
		g.do(scenarios.Step{Actor: g.as("r1", "r2"), Verb: scenarios.Run, Args: g.command(protocol.CmdEnsureTask)})
		step.Verb = scenarios.Renew // With no task in hand, it claims one.
	}
	g.do(step)
}
