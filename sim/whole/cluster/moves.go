package cluster

import (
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
	{3, (*generator).stopWithWork},
	{2, (*generator).outlastKeepAlive},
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
	g.do(g.client(), &whole.Wait{Job: g.recentJob(), Via: g.via(), Seconds: rarely(g, 3, 1, 60)})
}

func (g *generator) letTimePass() {
	switch {
	case g.oneIn(20):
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
		switch g.IntN(4) {
		case 0:
			g.do(g.client(), &whole.Enqueue{Via: viaOf(server), Job: whole.Job{ID: g.recentJob(), Args: g.args()}})
		case 1:
			g.do(g.client(), &whole.Submit{Waiting: whole.Waiting{Via: viaOf(server)}, Args: g.args()})
		default:
			g.enqueue(viaOf(server), g.args())
		}
	}
	switch g.IntN(4) {
	case 0:
		g.disturbed(server, &whole.Continue{}, 3)
	case 1:
		g.do(server, &whole.FailNext{DiskFull: true, Skip: g.IntN(20)})
	default:
		g.do(server, &whole.FailNext{Skip: rarely(g, 3, 1)})
	}
	g.pass(50)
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

func (g *generator) crashWithLease() {
	name := g.holdLease(g.oneIn(2))
	g.do(name, &whole.Crash{})
	if g.oneIn(3) {
		g.disturbed(pick(g, g.servers...), &whole.Continue{}, 1)
	}
	g.revive()
	g.jump(pick(g, 1, 5))
}

// stopWithWork stops an executor or its server, either while that stalls, or at some moment of calm work.
func (g *generator) stopWithWork() {
	name := pick(g, g.executor(), g.leader())
	if g.oneIn(2) {
		held := g.holdLease(true)
		g.do(name, &whole.Stop{})
		g.pass(pick(g, 2, 50))
		g.resume(held)
	} else {
		g.submit()
		g.addJobs()
		for n := 0; n < 8 && !g.s.hasLease() && g.oneIn(2); n++ {
			g.pass(1 + g.IntN(4))
		}
		g.do(name, &whole.Stop{})
	}
	g.untilGone(name)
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

func (s *simulation) hasLease() bool {
	for i := range s.state().Jobs {
		if s.state().Jobs[i].State == protocol.Leased {
			return true
		}
	}
	return false
}
