package bridge

import (
	"cmp"
	"fmt"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
)

var enqueueOperations = []operation{{action: &Enqueue{}, role: "client", calls: 1, outcomes: okRefusedInvalid, moves: []move{
	enqueueMove,
	{strict: (*generator).enqueuePair, given: (*generator).enqueueSoundPair, weights: weights{ordering: 8, leases: 1}},
	{strict: (*generator).enqueueOdd, given: (*generator).enqueueUnsound, weights: weights{ordering: 3, leases: 1, inputs: 36, authority: 2}},
	{strict: (*generator).enqueueCommand, needs: protocol.HasBrain,
		weights: weights{leases: 3, inputs: 2, tasks: 6, facts: 2, heartbeats: 1, authority: 1, agents: 2}},
}}}

var enqueueMove = move{strict: (*generator).enqueue, given: (*generator).enqueueSound,
	weights: weights{ordering: 24, leases: 16, inputs: 2, tasks: 2, heartbeats: 1, authority: 8, agents: 1, replicas: 5}}

// Enqueue adds a job through the API.
type Enqueue struct{ Job }

func (*Enqueue) Verb() string { return "enqueue" }

func (e *Enqueue) perform(p *world.Process) (protocol.Reply, error) {
	return p.Call(new(e.row(p.State())))
}

func (e *Enqueue) Simpler() (simpler []scenarios.Action) {
	for _, job := range e.simpler() {
		simpler = append(simpler, &Enqueue{job})
	}
	return simpler
}

// enqueue adds a job that matters for where it stands in the queue, more than for what it does.
func (g *generator) enqueue() {
	command := pick(g, g.fillers...)
	args := Command{command.String()}
	switch agent := pick(g, "a", "a", "b", "A"); command {
	case protocol.CmdRegisterAgent:
		args = append(args, agent)
	case protocol.CmdClaim:
		args = append(args, g.claimant(agent)...)
	}
	job := g.draftJob(args)
	if g.oneIn(g.careless) {
		// A job that looks like one with special rights, but is not valid.
		switch g.IntN(3) {
		case 0:
			job.Op = pick(g, protocol.OpReadText, "Brain", None)
		case 1:
			job.Timeout = pick(g, -1, protocol.MaxTimeoutSeconds+1)
		default:
			job.Command = append(job.Command, "--force")
		}
	}
	g.add(job)
}

func (g *generator) enqueueSound() {
	command := pick(g, g.fillers...)
	if !protocol.FirstQualified.Has(command) {
		command = protocol.CmdRenewLease
	}
	g.add(g.draftSoundJob(command, pick(g, "a", "a", "b", "ab")))
}

// claimant spells a claim's agent in each way that the pairing of a claim with its registration (S4) tells apart.
func (g *generator) claimant(agent string) []string {
	if g.oneIn(2) {
		return pick(g, []string{"--agent", agent}, []string{"--agent=" + agent})
	}
	return pick(g, []string{"--mode", "X", "--agent", agent}, []string{"--agent", agent, "--agent", "b"}, []string{"--agent=b", "--agent", agent},
		[]string{"--agent", agent + "a"}, []string{"--agents=" + agent}, []string{agent}, []string{"--agent"}, []string{"--agent="})
}

func (g *generator) enqueuePair() {
	agent := pick(g, "a", "b")
	g.addInEitherOrder(g.draftJob(Command{"register-agent", cmp.Or(rarely(g, 4, strings.ToUpper(agent)), agent)}), g.draftJob(append(Command{"claim"}, g.claimant(agent)...)))
	if g.oneIn(3) { // Two workers race for the two.
		g.do(g.asPoller(), &Poll{Worker: "w4"})
		g.do(g.asPoller(), &Poll{Worker: "w5"})
	}
}

func (g *generator) enqueueSoundPair() {
	agent := pick(g, "a", "b")
	g.addInEitherOrder(g.draftSoundJob(protocol.CmdRegisterAgent, agent), g.draftSoundJob(protocol.CmdClaim, agent))
}

func (g *generator) addInEitherOrder(pair ...*draft) {
	first := g.IntN(2)
	g.add(pair[first])
	g.add(pair[1-first])
}

func (g *generator) enqueueCommand() { g.add(g.draftJob(g.nextCommand())) }

// The kinds of odd job.
const (
	oddPayload = iota
	oddTypo
	oddCommand
	oddPath
	oddKinds
)

// enqueueOdd adds a job that lies on one side or the other of a rule of dispatch.
func (g *generator) enqueueOdd() {
	job, kind := g.draftJob(nil), g.oddKind
	if g.oneIn(4) {
		kind = g.IntN(oddKinds)
	}
	switch {
	case kind == oddPayload || kind == oddTypo && g.oneIn(2):
		job.Payload = pick(g, oddPayloads...)
	case kind == oddTypo:
		job.Payload = g.typo(pick(g, `{"args":["status"],"timeout":10}`, `{"timeout":1,"args":["claim","--agent=a"]}`))
	case g.oneIn(8):
		job.Command, job.Op = Command{pick(g, "status", "boot")}, pick(g, protocol.OpReadText, "shell", "BRAIN", None)
	case kind == oddPath:
		job.Op, job.Payload = protocol.OpReadText, `{"path":`+pick(g, oddPaths...)+`}`
	case g.oneIn(4):
		job.Command = Command{protocol.Command(1 + g.IntN(int(protocol.LastCommand))).String()}
	default:
		job.Command = strings.Split(pick(g, oddCommands...), " ")
	}
	if job.Command == nil {
		job.Timeout = 0
	}
	g.add(job)
	if job.Op == protocol.OpReadText && g.has(protocol.HasClient) {
		g.work() // The ending would judge the job too, but only the real executor reads files.
	}
}

// enqueueUnsound adds a job that the given rules, in so many words, refuse.
func (g *generator) enqueueUnsound() {
	job := g.draftSoundJob(pick(g, protocol.CmdStatus, protocol.CmdCommit, protocol.CmdRecoverStale), "a")
	staleRenewal := "renew-lease --agent a --task t --lease-generation 1 --lease-seconds 60"
	if g.w.Offer.Unspelled.Has(protocol.CmdRenewLease) {
		staleRenewal = "renew-lease --lease-seconds 60"
	}
	switch g.IntN(7) {
	case 0:
		job.Op = protocol.OpReadText
	case 1:
		job.Timeout = pick(g, -1, protocol.MaxTimeoutSeconds+1)
	case 2:
		job.Command = Command{(protocol.CmdCheckpoint + protocol.Command(g.IntN(int(protocol.LastCommand-protocol.CmdRecoverStale)))).String()}
	case 3, 4:
		job.Command = strings.Fields(pick(g, "boot", "boot-agent", "recover-leases", "frobnicate", "status now", "verify-chain now",
			"verify-claim-graph now", "recover-stale now", staleRenewal))
	default:
		job.Command, job.Timeout, job.Payload = nil, 0, pick(g, `{bad`, `null`, `[]`, `{}`, `{"args":["status"]}`, `{"timeout":60}`,
			`{"args":[],"timeout":60}`, `{"args":"status","timeout":60}`, `{"args":["claim","--agent",1],"timeout":60}`,
			`{"args":["status"],"timeout":0}`, `{"args":["status"],"timeout":60.5}`, `{"args":["status"],"timeout":60,"extra":1}`)
	}
	g.add(job)
}

// draftSoundJob gives it an ID that sorts the same under any collation, though not in the order of insertion.
func (g *generator) draftSoundJob(command protocol.Command, agent string) *draft {
	g.jobs++
	return &draft{client: g.asClient(), Insert: Insert{Job: Job{
		ID:       fmt.Sprintf("%s%03d", pick(g, "a", "k", "z"), g.jobs),
		Command:  g.soundCommand(command, agent),
		Priority: pick(g, g.priorities...), Timeout: rarely(g, 4, 1, protocol.MaxTimeoutSeconds),
	}}}
}
