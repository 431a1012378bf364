package bridge

import (
	"slices"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine/shrink"
)

var tickOperations = []operation{
	{action: &Tick{}, needs: protocol.HasTick, role: "worker", calls: 1, outcomes: onlyOK, moves: []move{
		tickMove,
		{given: (*generator).race, weights: weights{ordering: 6, leases: 12, inputs: 1, tasks: 30, heartbeats: 3, authority: 14}},
	}},
	{action: &Own{}, needs: protocol.HasOwn, role: "client", calls: 1, outcomes: okRefusedInvalid, moves: []move{
		{given: (*generator).own, weights: weights{ordering: 1, leases: 2, inputs: 1, tasks: 2, heartbeats: 1, authority: 2}},
	}},
}

var tickMove = move{given: (*generator).tick, needs: protocol.HasTick,
	weights: weights{ordering: 20, leases: 20, inputs: 10, tasks: 3, heartbeats: 1, authority: 10}}

// Tick calls the subject's own entry point, which leases a job, executes it and finishes it.
type Tick struct{ Worker string }

func (*Tick) Verb() string                 { return "tick" }
func (a *Tick) Syntax(s *scenarios.Syntax) { s.Takes("a worker ID", &a.Worker) }

func (a *Tick) perform(p *world.Process) (protocol.Reply, error) {
	return p.Call(&protocol.Tick{Poll: protocol.Poll{Worker: a.Worker, Writer: protocol.ValNative}})
}

func (a *Tick) Defines(kind *shrink.Kind) string { return (&Poll{Worker: a.Worker}).Defines(kind) }

// plainWorkers are the worker IDs of a subject that is held only to the given rules. It may run fewer.
var plainWorkers = []string{"w1", "w2", "w3"}

func (g *generator) offeredWorkers() []string {
	if n := g.w.Offer.Workers; n > 0 && n < len(plainWorkers) {
		return plainWorkers[:n]
	}
	return plainWorkers
}

// tick often stops halfway, since only then is there a lease for the other steps to meet.
func (g *generator) tick() {
	step := scenarios.Step{Actor: g.asPoller(), Action: &Tick{pick(g, g.workers...)}}
	if g.schedule.Pauses > 0 && g.oneIn(2) {
		step.Pause = scenarios.Pause{Set: true, After: g.anyRequest()}
	}
	g.schedule.Propose(step)
}

// anyRequest counts the requests of a tick up to some place in it. Most often that is just before a write, where what it has read matters.
func (g *generator) anyRequest() int {
	if writes := g.w.Offer.TickWrites; len(writes) > 0 && !g.oneIn(3) {
		return pick(g, writes...)
	}
	return 1 + g.IntN(max(1, g.w.Offer.TickRequests))
}

// serve has a worker ask for a job, in whichever way the subject has.
func (g *generator) serve() { g.makeOne(pollMove, tickMove) }

// race stops a tick in the middle of a job, lets something happen that bears on that job, and lets the tick go on.
// Or else it strikes the tick with a fault. Left to chance, few ticks have both a job that matters and a rival.
func (g *generator) race() {
	const racer = "setup" // Its process has started already, so it makes as many requests as in the rehearsal.
	command := g.nextSoundCommand()
	var task *protocol.Task
	if held := find(g, g.w.State().Tasks, taskIsLeased); held != nil && g.oneIn(4) {
		command = rightfulCommit(held)
	} else if at := slices.Index(command, "--task"); at > 0 && g.oneIn(2) {
		task = protocol.Find(g.w.State().Tasks, command[at+1])
	}
	lastSecond := task != nil && task.ExpiresAt > g.w.Time()+1
	if lastSecond {
		g.w.Apply(scenarios.JumpBy(int(task.ExpiresAt-g.w.Time()) - 1))
	}
	g.addUrgently(command)
	if command[0] == protocol.CmdRegisterAgent.String() { // Its claim must wait only if the two were READY together.
		g.addUrgently(g.rivalOf(command))
	}
	step := scenarios.Step{Actor: racer, Action: &Tick{plainWorkers[0]}}
	if g.oneIn(5) {
		step.Fault = scenarios.Fault{At: g.anyRequest() + 1, Kind: pick(g, scenarios.Retry, scenarios.CommitError, scenarios.CrashAfter)}
	} else {
		step.Pause = scenarios.Pause{Set: true, After: g.anyRequest()}
	}
	g.w.Apply(step)
	if lastSecond {
		g.w.Apply(scenarios.JumpBy(2))
	}
	for n := 1 + g.IntN(2); n > 0 && g.w.IsPaused(racer) && (!lastSecond || g.oneIn(3)); n-- {
		g.upset(command)
	}
	g.resumeIfPaused(racer)
	if g.w.State().Writer != protocol.ValNative && !g.oneIn(4) {
		g.setUp("setup", toValNative)
	}
}

// addUrgently adds a job that goes ahead of most others.
func (g *generator) addUrgently(command Command) {
	job := g.draftSoundJob(protocol.CmdStatus, "").Job
	job.Command, job.Priority, job.Timeout = command, "1000000000", protocol.MaxTimeoutSeconds
	g.setUp("submitter", &Enqueue{job})
}

func (g *generator) leasedJobs() []protocol.Job {
	return slices.DeleteFunc(slices.Clone(g.w.State().Jobs), func(job protocol.Job) bool { return !isLeased(&job) })
}

// abandonLease adds a job, and has the worker's ticks die later and later, until one leaves a lease behind.
func (g *generator) abandonLease(worker string, command Command) {
	g.addUrgently(command)
	for at, before := 1, len(g.leasedJobs()); at <= g.w.Offer.TickRequests && len(g.leasedJobs()) <= before; at++ {
		g.w.Apply(scenarios.Step{Actor: "doomed", Action: &Tick{worker}, Fault: scenarios.Fault{Kind: scenarios.CrashAfter, At: at}})
	}
}

// upset makes what a paused tick has read out of date.
func (g *generator) upset(underWay Command) {
	workers := g.offeredWorkers()
	rival := &Tick{workers[len(workers)-1]}
	if g.oneIn(5) {
		rival.Worker = workers[0]
	}
	switch n := g.IntN(8); {
	case g.has(protocol.HasWriters) && (n == 0 || g.theme == authority && n < 6):
		g.setUp("other", toHostBridge)
		if g.oneIn(3) {
			g.setUp("other", toValNative)
		}
	case n == 1 || n == 2:
		g.w.Apply(scenarios.JumpBy(pick(g, 2, 2, protocol.QueueLeaseSeconds+1)))
	case n == 3:
		g.w.Apply(scenarios.JumpBy(protocol.QueueLeaseSeconds + 1))
		g.setUp("other", rival)
	case g.theme == leases && n < 6: // The same worker gets another job, which must outrank the one that the tick has chosen.
		g.w.Apply(scenarios.JumpBy(1))
		g.abandonLease(workers[0], Command{protocol.CmdRecoverStale.String()})
	default:
		g.addUrgently(pick(g, g.rivalOf(underWay), g.rivalOf(underWay), g.nextSoundCommand()))
		g.setUp("other", rival)
	}
}

// Own calls an operation that the subject has and the protocol does not name.
type Own struct{ Name string }

func (*Own) Verb() string                 { return "own" }
func (a *Own) Syntax(s *scenarios.Syntax) { s.Takes("the name of an operation", &a.Name) }

func (a *Own) perform(p *world.Process) (protocol.Reply, error) {
	if !slices.Contains(p.World.Offer.Own, a.Name) {
		return p.DoesNotApply("this subject has no operation %s of its own, only %v", a.Name, p.World.Offer.Own)
	}
	return p.Call(&protocol.Own{Name: a.Name})
}

func (g *generator) own() { g.do(g.asClient(), &Own{pick(g, g.w.Offer.Own...)}) }
