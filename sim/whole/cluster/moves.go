package cluster

import (
	"fmt"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/whole"
)

// moves are what a run is made of. Every run has the first. Those after the blank line each
// build a kind of situation that single steps would seldom meet, and leave its details to chance.
var moves = []move{
	{4, (*generator).addJobs},
	{4, (*generator).submit},
	{6, (*generator).runAgent},
	{2, (*generator).awaitJob},
	{4, (*generator).letTimePass},
	{4, (*generator).disturb},
	{3, (*generator).restart},
	{3, (*generator).troubleNetwork},
	{1, (*generator).operate},

	{3, (*generator).failUnderCrowd},
	{3, (*generator).crashWithLease},
	{2, (*generator).failMidJob},
	{4, (*generator).stopWithWork},
	{2, (*generator).waitInVain},
	{2, (*generator).failUnderWaiter},
	{2, (*generator).outlastKeepAlive},
	{2, (*generator).workBesideVerification},
	{3, (*generator).interruptFinish},
}

func (g *generator) enqueue(via string, args []string) {
	g.do(g.client(), &whole.Enqueue{Via: via, Job: g.newJob(args)})
}

func (g *generator) addJobs() {
	plainSQL := g.oneIn(4)
	for range 1 + g.IntN(4) {
		if plainSQL {
			g.do(g.client(), &whole.Insert{Job: g.newJob(g.args())})
		} else {
			g.enqueue(g.via(), g.args())
		}
	}
}

func (g *generator) submit() {
	a := &whole.Submit{Waiting: g.waiting(), Timeout: rarely(g, 4, 1, 2), Args: g.args()}
	if g.oneIn(3) {
		g.disturbed(g.client(), a, 3)
	} else {
		g.do(g.client(), a)
	}
}

func (g *generator) runAgent() {
	name := pick(g, "a1", "a1", "a2")
	if g.s.holding[name] == "" || g.oneIn(3) {
		g.enqueue(g.via(), g.newTask())
	}
	if a := g.agentCommand(name); g.oneIn(4) {
		g.disturbed(name, a, 8)
	} else {
		g.do(name, a)
	}
	if !g.oneIn(3) {
		g.untilGone(name)
	}
}

func (g *generator) awaitJob() {
	id := g.recentJob()
	if jobs := g.s.state().Jobs; len(jobs) > 0 && g.oneIn(2) {
		id = pick(g, jobs...).ID
	}
	g.do(g.client(), &whole.Wait{Job: id, Via: g.via(), Seconds: rarely(g, 3, 1, 60)})
	if g.oneIn(2) {
		g.jump(3)
	}
}

func (g *generator) letTimePass() {
	switch {
	case g.oneIn(12):
		g.jump(pick(g, 31, 61, 61, 181))
	case g.oneIn(2):
		g.jump(pick(g, 1, 3, 5))
	default:
		g.pass(pick(g, 3, 10, 50, 300))
	}
}

func (g *generator) disturb() {
	switch name := g.victim(); {
	case g.oneIn(3):
		g.resume(name)
	case g.oneIn(4):
		g.do(pick(g, g.servers...), &whole.FailNext{Skip: g.IntN(3)})
	default:
		g.disturbed(name, &whole.Continue{OneGoroutine: g.oneIn(4)}, 3)
	}
}

func (g *generator) restart() {
	g.do(g.victim(), pick[scenarios.Action](g, &whole.Stop{}, &whole.Crash{}))
	g.pass(pick(g, 1, 50, 600))
	g.revive()
}

// revive starts most of the servers and workers that have ended. Some meet a fault at once.
func (g *generator) revive() {
	for _, name := range g.lasting() {
		switch {
		case g.s.alive(name) != nil || g.oneIn(5):
		case g.oneIn(3):
			g.disturbed(name, g.program(name), 1)
		default:
			g.do(name, g.program(name))
		}
	}
}

func (g *generator) troubleNetwork() {
	g.submit()
	a := &whole.Trouble{Kind: pick(g, whole.Delay, whole.Drop, whole.Cut), Process: g.victim()}
	if a.Kind == whole.Delay {
		a.More = rarely(g, 2, 2, 4, 35)
	}
	g.do("network", a)
}

func (g *generator) operate() {
	if g.oneIn(2) {
		g.do("operator", &whole.RaiseTransport{})
	} else {
		g.do("operator", &whole.SetWriter{Writer: string(pick(g, protocol.ValNative, protocol.HostBridge))})
	}
}

// failUnderCrowd has writes gather behind one that holds the lock, some with the same ID, and then fails a part of their batch.
func (g *generator) failUnderCrowd() {
	server := pick(g, g.servers...)
	g.stall(server, true, 2)
	for range 2 + g.IntN(4) {
		switch g.IntN(5) {
		case 0, 2:
			g.do(g.client(), &whole.Enqueue{Via: viaOf(server), Job: whole.Job{ID: g.recentJob(), Args: g.args()}})
		case 1:
			g.do(g.client(), &whole.Submit{Waiting: whole.Waiting{Via: viaOf(server)}, Args: g.args()})
		default:
			g.enqueue(viaOf(server), g.args())
		}
	}
	switch g.IntN(5) {
	case 0:
		g.disturbed(server, &whole.Continue{}, 3)
	case 1, 2:
		g.do(server, &whole.FailNext{DiskFull: true, Skip: g.IntN(pick(g, 8, 8, 30))})
	default:
		g.do(server, &whole.FailNext{Skip: rarely(g, 3, 1)})
	}
	g.pass(50)
}

// failUnderWaiter fails a commit while a request waits for a job that an earlier transaction has stored.
func (g *generator) failUnderWaiter() {
	job := g.newJob(g.args())
	g.do(g.client(), &whole.Insert{Job: job})
	g.pass(5)
	g.do(g.client(), &whole.Wait{Job: job.ID, Via: viaOf(g.leader())})
	g.do(g.leader(), &whole.FailNext{Skip: rarely(g, 3, 1), DiskFull: g.oneIn(4)})
	g.pass(100)
}

// holdLease has an executor stall at some point of a job, with more behind it, and returns its name.
func (g *generator) holdLease(oneGoroutine bool) string {
	name := g.executor()
	g.enqueue(g.via(), pick(g, g.verification(), g.verification(), g.args()))
	g.stall(name, oneGoroutine, 12)
	for range g.IntN(3) {
		g.enqueue(g.via(), g.args())
	}
	g.untilStalled(name)
	if g.oneIn(2) {
		g.awaitJob()
	}
	return name
}

// reachLease adds a few jobs, and goes on to some moment just after one of them is leased. It disturbs nothing.
func (g *generator) reachLease() {
	for range 1 + g.IntN(3) {
		g.enqueue(g.via(), pick(g, g.verification(), g.args()))
	}
	g.do("time", &whole.Pass{Ms: 2500, UntilLease: true})
	if g.oneIn(2) {
		g.pass(1 + g.IntN(6))
	}
}

// crashWithLease kills an executor in the middle of its work. Its successor often meets a fault as it takes over.
func (g *generator) crashWithLease() {
	name := g.executor()
	if g.oneIn(3) {
		g.holdLease(g.oneIn(2))
		g.do(name, &whole.Crash{})
	} else {
		g.fault(name, &whole.Continue{}, scenarios.CrashAfter, 1+g.IntN(7))
		for range 1 + g.IntN(3) {
			g.enqueue(g.via(), g.verification())
		}
		g.untilGone(name)
	}
	for _, server := range g.servers {
		if g.oneIn(2) {
			continue
		}
		if g.s.alive(server) == nil {
			g.fault(server, g.program(server), scenarios.FailStatement, 2+g.IntN(5))
		} else {
			g.fault(server, &whole.Continue{}, scenarios.FailStatement, 1+g.IntN(5))
		}
	}
	g.revive()
	g.jump(pick(g, 1, 5, 5))
}

// failMidJob has the store or the network fail an executor between a lease and its report.
func (g *generator) failMidJob() {
	if g.reachLease(); g.oneIn(2) {
		g.do(g.leader(), &whole.FailNext{Skip: g.IntN(4)})
	} else {
		g.disturbed(g.executor(), &whole.Continue{}, 3)
	}
	g.jump(pick(g, 1, 5))
}

// stopWithWork stops an executor or its server, either while that stalls, or at some moment of calm work.
func (g *generator) stopWithWork() {
	name := pick(g, g.executor(), pick(g, g.servers...))
	if g.oneIn(3) {
		held := g.holdLease(true)
		g.do(name, &whole.Stop{})
		g.pass(pick(g, 2, 50))
		g.resume(held)
	} else {
		g.jump(5) // Whatever went wrong before is then no excuse.
		g.reachLease()
		g.do(name, &whole.Stop{})
	}
	g.untilGone(name)
	g.revive()
}

// waitInVain leaves the writer with no worker, so that requests go on waiting: until their time is up, or through a stop.
func (g *generator) waitInVain() {
	writer := g.s.state().Writer
	g.do("operator", &whole.SetWriter{Writer: string(protocol.HostBridge)})
	for _, name := range g.workers {
		g.do(name, &whole.Stop{})
	}
	g.pass(200)
	g.enqueue(g.via(), g.args())
	g.pass(200)
	g.do(g.client(), &whole.Wait{Job: fmt.Sprint("j", g.jobs), Via: g.via(), Seconds: rarely(g, 2, 60)})
	g.pass(200)
	for range 1 + g.IntN(4) { // Enough to reach a small limit on connections or requests.
		g.submit()
	}
	if g.pass(200); g.oneIn(2) {
		g.do(pick(g, g.servers...), &whole.Stop{})
	}
	g.jump(pick(g, 11, 11, 31, 61))
	g.do("operator", &whole.SetWriter{Writer: string(writer)})
	g.revive()
}

// outlastKeepAlive has one goroutine of an executor stall while the others poll, now and then after its lease has been voided.
func (g *generator) outlastKeepAlive() {
	name := g.holdLease(true)
	if g.oneIn(3) {
		g.do("operator", &whole.RaiseTransport{})
	}
	g.enqueue(g.via(), g.args())
	g.jump(pick(g, 2, 16, 31, 31))
	g.resume(name)
}

// workBesideVerification holds up one goroutine of an executor that has a verification and further jobs, while others ask for work.
func (g *generator) workBesideVerification() {
	if len(g.workers) > 0 && g.oneIn(2) {
		g.do("w3", &whole.Work{IntervalMs: 100})
	}
	name := g.executor()
	g.do(g.client(), &whole.Enqueue{Job: whole.Job{ID: g.newJob(nil).ID, Priority: 3, Args: g.verification()}})
	for range 2 + g.IntN(2) {
		g.enqueue(g.via(), g.args())
	}
	g.do("time", &whole.Pass{Ms: 2500, UntilLease: true})
	g.stall(name, true, 12)
	g.jump(3)
	g.resume(name)
}

// interruptFinish has an agent's finish meet a fault, a signal or an executor that is late, and then runs the next command.
func (g *generator) interruptFinish() {
	const name = "a1"
	for tries := 0; g.s.holding[name] == "" && tries < 2; tries++ {
		g.enqueue(g.via(), g.newTask())
		g.enqueue(g.via(), g.newTask())
		g.do(name, g.agentCommand(name))
		g.untilGone(name)
	}
	if a := g.agentCommand(name); g.oneIn(3) {
		g.do(name, a)
		g.pass(1 + g.IntN(15))
		g.do(name, pick[scenarios.Action](g, &whole.Stop{}, &whole.Crash{}))
	} else {
		g.disturbed(name, a, 5)
	}
	g.untilGone(name)
	g.do(name, g.agentCommand(name))
}
