package cluster

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/engine/schedule"
	"bridgecheck/sim/whole"
)

// generator makes up the steps of one run, each in view of the processes and the rows as they then are.
type generator struct {
	*rand.Rand
	s                *simulation
	servers, workers []string
	smallLimits      int // One limit in this many is drawn. Zero leaves them all at production's defaults.
	jobs, tasks      int // How many have been named.
	named            map[string]string
}

type move struct {
	weight int
	make   func(*generator)
}

func (s *simulation) Generate(seed uint64, mode engine.Mode) engine.Outcome {
	g := &generator{Rand: schedule.Seed(seed), s: s, named: map[string]string{}}
	return s.play(mode, func() {
		g.setUp()
		// Each run has only some of the moves, so that the common ones do not hide what a rare one can do.
		var allowed []func(*generator)
		for i, m := range moves {
			if i == 0 || !g.oneIn(2) {
				allowed = append(allowed, slices.Repeat([]func(*generator){m.make}, m.weight)...)
			}
		}
		for n := 3 + g.IntN(12); n > 0 && !s.run.Over(); n-- {
			pick(g, allowed...)(g)
		}
	})
}

func pick[T any](g *generator, choices ...T) T { return schedule.Pick(g.Rand, choices...) }
func (g *generator) oneIn(n int) bool          { return schedule.OneIn(g.Rand, n) }

// rarely returns one of the choices once in n times, and else the zero value, which is the default.
func rarely[T any](g *generator, n int, choices ...T) (choice T) {
	if g.oneIn(n) {
		return pick(g, choices...)
	}
	return choice
}

func (g *generator) do(actor string, action scenarios.Action) {
	g.s.apply(scenarios.Step{Actor: actor, Action: action})
}

func (g *generator) pass(ms int)      { g.do("time", &whole.Pass{Ms: ms}) }
func (g *generator) jump(seconds int) { g.s.apply(scenarios.JumpBy(seconds)) }

func (g *generator) setUp() {
	g.servers, g.smallLimits = []string{"s1", "s2"}[:pick(g, 1, 1, 2)], pick(g, 0, 2, 5)
	if g.oneIn(3) {
		g.workers = []string{"w1", "w2"}[:pick(g, 1, 1, 2)]
		g.do("operator", &whole.SetWriter{Writer: string(protocol.HostBridge)})
	}
	for _, name := range g.lasting() {
		g.do(name, g.program(name))
	}
	g.pass(60)
}

func (g *generator) lasting() []string { return slices.Concat(g.servers, g.workers) }

// program returns a way to start a server or a worker.
func (g *generator) program(name string) scenarios.Action {
	if slices.Contains(g.workers, name) {
		return &whole.Work{Via: g.via(), ID: rarely(g, 2, name), IntervalMs: rarely(g, 2, 2000, 2000, 100), MaxAside: rarely(g, 3, 1, 2)}
	}
	serve := &whole.Serve{Seed: g.IntN(1000), NoExecutor: name != defaultServer && g.oneIn(5)}
	for _, limit := range serve.Limits() {
		*limit.Value = rarely(g, g.smallLimits, limit.Drawn...)
	}
	return serve
}

// via returns a server to talk to, which is empty for the default.
func (g *generator) via() string { return viaOf(pick(g, g.servers...)) }

func viaOf(server string) string {
	if server == defaultServer {
		return ""
	}
	return server
}

// client returns the name of a command that is not running.
func (g *generator) client() string {
	for n := 1; ; n++ {
		if name := fmt.Sprint("c", n); g.s.alive(name) == nil {
			return name
		}
	}
}

// leader returns the server that runs the executor, or else the first.
func (g *generator) leader() string {
	if holder := g.s.lockHolder; holder != nil {
		return holder.Name
	}
	return defaultServer
}

// executor returns a process that should be running the jobs.
func (g *generator) executor() string {
	if len(g.workers) > 0 && g.s.state().Writer == protocol.HostBridge {
		return pick(g, g.workers...)
	}
	return g.leader()
}

// victim returns any process that is alive, but most often a lasting one.
func (g *generator) victim() string {
	names := g.lasting()
	for _, p := range g.s.processes {
		if !p.Crashed() {
			names = append(names, p.Name)
		}
	}
	return pick(g, names...)
}

func (g *generator) newTask() []string {
	g.tasks++
	return []string{"ensure-task", fmt.Sprint("t", g.tasks), "--workstream", workstream, "--success", "s", "--value", fmt.Sprint(1 + g.IntN(3))}
}

func (g *generator) verification() []string {
	return []string{pick(g, "verify-chain", "verify-chain", "verify-claim-graph")}
}

func (g *generator) args() []string {
	switch g.IntN(12) {
	case 0, 1, 2:
		return g.verification()
	case 3, 4:
		return g.newTask()
	case 5:
		return []string{"register-agent", "x", "--workstream", workstream, "--role", "r", "--type", "CHAT", "--capabilities", "[]"}
	case 6:
		return []string{"claim", "--agent", "x", "--lease-seconds", "1"}
	case 7:
		return pick(g, []string{"boot"}, []string{"recover-stale"}, []string{"commit", "--agent", "x"})
	}
	return []string{"status"}
}

func (g *generator) newJob(args []string) whole.Job {
	g.jobs++
	return whole.Job{ID: fmt.Sprint("j", g.jobs), Priority: rarely(g, 4, 1, 2), Args: args}
}

func (g *generator) recentJob() string { return fmt.Sprint("j", max(1, g.jobs-g.IntN(2))) }

func (g *generator) waiting() whole.Waiting {
	return whole.Waiting{Via: g.via(), Seconds: rarely(g, 3, 1, 2, 10)}
}

// agentCommand returns what an agent would run next, or now and then something else.
func (g *generator) agentCommand(name string) *whole.Agent {
	a := &whole.Agent{Waiting: g.waiting()}
	switch task, joined := g.s.holding[name]; {
	case !joined || g.oneIn(15):
		a.Command, a.LeaseSeconds = whole.Join, rarely(g, 4, 1, 3)
	case g.oneIn(5):
		a.Command = pick(g, whole.Renew, whole.Renew, whole.Claim, whole.Leave)
	case g.named[name] != "" && g.oneIn(4): // A script that runs its last command again.
		a.Command, a.Task = whole.Finish, g.named[name]
	case task == "":
		a.Command = whole.Claim
	default:
		a.Command, a.Task = whole.Finish, task
	}
	g.named[name] = cmp.Or(a.Task, g.named[name])
	return a
}

// disturbed takes a step with a pause or a fault, which strikes within so many chances.
func (g *generator) disturbed(actor string, action scenarios.Action, within int) {
	step := scenarios.Step{Actor: actor, Action: action}
	kinds := []scenarios.FaultKind{scenarios.CrashBefore, scenarios.CrashAfter, scenarios.LoseRequest, scenarios.LoseReply, scenarios.LoseReply, scenarios.LateRequest}
	if slices.Contains(g.servers, actor) {
		kinds = []scenarios.FaultKind{scenarios.CrashBefore, scenarios.CrashAfter, scenarios.CommitError, scenarios.FailStatement, scenarios.FailStatement}
	}
	if g.oneIn(4) {
		step.Pause = scenarios.Pause{Set: true, After: 1 + g.IntN(2*within)}
	} else if step.Fault = (scenarios.Fault{Kind: pick(g, kinds...), At: 1 + g.IntN(within)}); step.Fault.Kind == scenarios.FailStatement {
		step.Fault.At = 1 + g.IntN(10*within)
	}
	g.s.apply(step)
}

func (g *generator) fault(actor string, action scenarios.Action, kind scenarios.FaultKind, at int) {
	g.s.apply(scenarios.Step{Actor: actor, Action: action, Fault: scenarios.Fault{Kind: kind, At: at}})
}

// stall arms a pause that strikes within so many places.
func (g *generator) stall(actor string, oneGoroutine bool, within int) {
	g.s.apply(scenarios.Step{Actor: actor, Action: &whole.Continue{OneGoroutine: oneGoroutine}, Pause: scenarios.Pause{Set: true, After: 1 + g.IntN(within)}})
}

func (g *generator) resume(actor string) {
	if p := g.s.alive(actor); p != nil && p.Stalled() {
		g.do(actor, &scenarios.Resume{})
	}
}

// until lets up to a few seconds pass, and stops as soon as the condition holds.
func (g *generator) until(condition func() bool) {
	for _, ms := range []int{5, 20, 100, 500, 1000, 1000} {
		if !condition() {
			g.pass(ms)
		}
	}
}

func (g *generator) untilStalled(actor string) {
	g.until(func() bool { p := g.s.alive(actor); return p == nil || p.Stalled() })
}

func (g *generator) untilGone(actor string) { g.until(func() bool { return g.s.alive(actor) == nil }) }
