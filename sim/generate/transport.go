package generate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode/utf8"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/scenarios"
	"bridgecheck/sim/world"
)

// This file makes the runs of a system that is only a transport.

type transportMove struct {
	make    func(*Generator)
	weights []int // One is drawn for the run.
}

// givenMoves try nothing on which the source is silent.
var givenMoves = []transportMove{
	{(*Generator).enqueueSound, []int{8, 16, 24}},
	{(*Generator).enqueueSoundPair, []int{0, 2, 6}},
	{(*Generator).enqueueUnsound, []int{0, 0, 2, 10}},
	{(*Generator).enqueueAgain, []int{0, 1}},
	{(*Generator).duplicateLease, []int{0, 0, 6}},
	{(*Generator).pollPlainly, []int{12, 24}},
	{(*Generator).reportPlainly, []int{4, 12, 20}},
	{(*Generator).jumpForward, []int{2, 6, 12}},
}

var strictMoves = []transportMove{
	{(*Generator).enqueue, []int{8, 16, 24}},
	{(*Generator).enqueuePair, []int{0, 2, 6}},
	{(*Generator).enqueueOdd, []int{0, 0, 2, 16}},
	{(*Generator).insertOdd, []int{0, 0, 1, 8}},
	{(*Generator).leaseByHand, []int{0, 0, 4}},
	{(*Generator).edit, []int{0, 0, 6}},
	{(*Generator).poll, []int{12, 24}},
	{(*Generator).result, []int{4, 12, 20}},
	{(*Generator).jump, []int{2, 6, 12}},
}

func runTransport(w *world.World, source rand.Source) {
	g := &Generator{Rand: rand.New(source), w: w}
	g.drawSwarm()
	g.drawSchedule()
	g.pauses = pick(g, 0, 3, 6, 12) // Never 1: a resume that always paused again would be ambushed without end.
	g.oddNames = 0                  // Another language may spell such text afresh.
	g.theme, g.length = pick(g, ordering, leasing), pick(g, 12, 25, 50)
	g.faultKinds = append(slices.Clone(g.faultKinds), scenarios.Retry, scenarios.Retry)
	moves := strictMoves
	if w.Scope == properties.Given {
		// Val Town cannot read an integer beyond 2^53, and a schema may insist on integers.
		g.priorities = pick(g, []string{""}, []string{"", "1"}, []string{"", "1", "2", "10"},
			[]string{"999999999", "1000000000", "1000000001", "2000000000", "9000000000000000"})
		g.workers, moves = []string{"w1", "w2", "w3"}[:len(g.workers)], givenMoves
	}
	var bag []func(*Generator)
	for _, move := range moves {
		for range pick(g, move.weights...) {
			bag = append(bag, move.make)
		}
	}
	for i := 0; i < g.length && w.Failure == nil; i++ {
		pick(g, bag...)(g)
	}
	w.Drain()
	w.End()
}

// ambushTransport is one move of an ambush: the paused step's twin, or what ends a lease.
func (g *Generator) ambushTransport(victim scenarios.Step) {
	rival := scenarios.Step{Actor: "rival", Verb: scenarios.Poll, Name: pick(g, g.workers...)}
	if n := g.IntN(3); n == 0 && (victim.Verb == scenarios.Poll || victim.Verb == scenarios.Result) {
		rival.Verb, rival.Name, rival.Options = victim.Verb, victim.Name, victim.Options
	} else if n == 1 {
		g.do(scenarios.Step{Actor: scenarios.Clock, Verb: scenarios.Jump, Seconds: protocol.QueueLeaseSeconds + 1})
	}
	g.do(rival)
}

// troubleTransport is trouble for operations that may be several requests.
func (g *Generator) troubleTransport(step *scenarios.Step) {
	// JSON cannot carry invalid UTF-8, and a job is added by plain SQL, which has no answer but "refused".
	if !utf8.ValidString(step.Payload) {
		step.Payload = "{bad"
	}
	if step.Verb == scenarios.Enqueue && (step.Name == "" || step.Priority == "high") {
		step.Verb = scenarios.Insert
	}
	requests := 1
	if step.Verb == scenarios.Poll || step.Verb == scenarios.Result || step.Verb == scenarios.Resume {
		requests = pick(g, 1, 2, 2, 3, 4, 8)
	}
	if g.oneIn(g.pauses) {
		step.Pause = scenarios.Pause{Set: true}
	} else if requests > 1 && g.pauses > 0 && (step.Verb != scenarios.Resume || g.oneIn(2)) {
		step.Pause = scenarios.Pause{Set: true, After: 1 + g.IntN(requests-1)}
	}
	if g.oneIn(g.faults) {
		step.Fault = scenarios.Fault{Kind: pick(g, g.faultKinds...), At: 1 + g.IntN(requests)}
	}
}

// soundCommands are whole, since the source does not say how far "valid" looks into the flags.
var soundCommands = map[protocol.Command]string{
	protocol.CmdRegisterAgent: "AGENT --workstream w --role r --type CHAT --capabilities []",
	protocol.CmdClaim:         "--agent AGENT --mode INTERACTIVE --lease-seconds 1800",
	protocol.CmdEnsureTask:    "t --workstream w --success x --value 1",
	protocol.CmdRenewLease:    "--agent AGENT --task t --lease-generation 1 --seconds 60",
	protocol.CmdCommit:        "--agent AGENT --task t --lease-generation 1 --expected-workstream-generation 1 --result x",
}

// soundJob has an ID that sorts the same under any collation, though not in the order of insertion.
func (g *Generator) soundJob(command protocol.Command, agent string) scenarios.Step {
	g.jobs++
	return scenarios.Step{
		Actor: g.asClient(), Verb: scenarios.Enqueue, Name: fmt.Sprintf("%s%03d", pick(g, "a", "k", "z"), g.jobs),
		Args:    strings.Fields(command.String() + " " + strings.ReplaceAll(soundCommands[command], "AGENT", agent)),
		Options: scenarios.Options{Priority: pick(g, g.priorities...), Timeout: rarely(g, 4, 1, protocol.MaxTimeoutSeconds)},
	}
}

func (g *Generator) enqueueSound() {
	command := pick(g, g.fillers...)
	if !protocol.FirstQualified.Has(command) {
		command = protocol.CmdRenewLease
	}
	g.do(g.soundJob(command, pick(g, "a", "a", "b", "ab")))
}

func (g *Generator) enqueueSoundPair() {
	agent, first := pick(g, "a", "b"), g.IntN(2)
	pair := [2]protocol.Command{protocol.CmdRegisterAgent, protocol.CmdClaim}
	g.do(g.soundJob(pair[first], agent))
	g.do(g.soundJob(pair[1-first], agent))
}

// enqueueUnsound adds a job that the source, in so many words, refuses.
func (g *Generator) enqueueUnsound() {
	step := g.soundJob(pick(g, protocol.CmdStatus, protocol.CmdCommit, protocol.CmdRecoverStale), "a")
	switch g.IntN(7) {
	case 0:
		step.Op = protocol.OpReadText
	case 1:
		step.Timeout = pick(g, -1, protocol.MaxTimeoutSeconds+1)
	case 2:
		step.Args = []string{(protocol.CmdCheckpoint + protocol.Command(g.IntN(int(protocol.LastCommand-protocol.CmdRecoverStale)))).String()}
	case 3, 4:
		step.Args = strings.Fields(pick(g, "boot", "boot-agent", "recover-leases", "frobnicate", "status now", "verify-chain now",
			"verify-claim-graph now", "recover-stale now", "renew-lease --agent a --task t --lease-generation 1 --lease-seconds 60"))
	default:
		step.Args, step.Timeout, step.Payload = nil, 0, pick(g, `{bad`, `null`, `[]`, `{}`, `{"args":["status"]}`, `{"timeout":60}`,
			`{"args":[],"timeout":60}`, `{"args":"status","timeout":60}`, `{"args":["claim","--agent",1],"timeout":60}`,
			`{"args":["status"],"timeout":0}`, `{"args":["status"],"timeout":60.5}`, `{"args":["status"],"timeout":60,"extra":1}`)
	}
	g.do(step)
}

func (g *Generator) enqueueAgain() {
	if job := find(g, g.w.State().Jobs, nil); job != nil {
		step := g.soundJob(protocol.CmdVerifyChain, "")
		step.Name = job.ID
		g.do(step)
	}
}

// duplicateLease hands one worker's lease to another that has one. Both rows are then as the system itself writes them.
func (g *Generator) duplicateLease() {
	jobs := g.w.State().Jobs
	kept := find(g, jobs, isLeased)
	moved := find(g, jobs, func(job *protocol.Job) bool { return isLeased(job) && job.Owner != kept.Owner })
	if moved == nil {
		g.pollPlainly()
		return
	}
	g.w.Apply(&scenarios.Step{Actor: "sql", Verb: scenarios.Update, Name: moved.ID,
		Options: scenarios.Options{Column: protocol.ColumnOwner, Value: string(kept.Owner)}})
}

func (g *Generator) pollPlainly() {
	g.do(scenarios.Step{Actor: g.asPoller(), Verb: scenarios.Poll, Name: pick(g, g.workers...)})
}

// reportPlainly presents a lease that a poll gave: mostly a current one, else an old one, or as another worker.
func (g *Generator) reportPlainly() {
	old := g.oneIn(g.careless)
	job := find(g, g.w.State().Jobs, func(job *protocol.Job) bool { return (old || isLeased(job)) && g.w.Lease(job.ID) != nil })
	if job == nil {
		g.pollPlainly()
		return
	}
	g.do(scenarios.Step{Actor: g.asPoller(), Verb: scenarios.Result, Name: job.ID, Options: scenarios.Options{
		Worker: rarely(g, g.careless, "w1", "w2", "w3"), Code: rarely(g, 5, "WORKER_GAVE_UP"),
		Body: fmt.Sprintf(`{"answer":"%06x"}`, g.IntN(1<<24)), // Each differs, so that a constant or another job's cannot pass for it.
	}})
}

func (g *Generator) jumpForward() {
	seconds := pick(g, 1, 1, 1, 2, 30, 181)
	if job := find(g, g.w.State().Jobs, isLeased); job != nil && g.theme == leasing && !g.oneIn(4) {
		seconds = int(job.ExpiresAt-g.w.Now()) + pick(g, -1, 0, 1, 1)
	}
	g.do(scenarios.Step{Actor: scenarios.Clock, Verb: scenarios.Jump, Seconds: max(1, min(seconds, scenarios.LongestJump))})
}
