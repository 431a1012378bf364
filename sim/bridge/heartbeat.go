package bridge

import (
	"cmp"
	"slices"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
)

var heartbeatOperations = []operation{
	{action: &Beat{}, needs: protocol.HasHeartbeats, role: "client", calls: 1, outcomes: okRefusedInvalid, moves: []move{
		{strict: (*generator).beat, given: (*generator).beatPlainly, weights: weights{leases: 2, tasks: 4, heartbeats: 24, authority: 1}},
	}},
	{action: &SQLBeat{}, needs: protocol.HasHeartbeats | protocol.HasBrain, role: "sql", calls: 1, outcomes: okRefusedMissing},
	{action: &Fabric{}, needs: protocol.HasFabric, role: "client", calls: 1, outcomes: onlyOK, moves: []move{
		{strict: (*generator).fabric, given: (*generator).fabric, weights: weights{tasks: 1, facts: 1, heartbeats: 12}},
	}},
}

// Beat starts, refreshes or ends a heartbeat through the API.
type Beat struct {
	Instance, Agent, State, Workstream string
	Metadata                           int // Its length in bytes.
}

func (*Beat) Verb() string { return "beat" }

func (b *Beat) Syntax(s *scenarios.Syntax) {
	s.Takes("an instance ID", &b.Instance)
	s.Text("agent", &b.Agent)
	s.Text("state", &b.State)
	s.Text("workstream", &b.Workstream)
	s.Number("metadata", &b.Metadata, 0, protocol.MaxPayloadBytes)
}

func (b *Beat) op() protocol.Beat {
	op := protocol.Beat{
		Instance: b.Instance, Provider: "manual_chat", Agent: or(b.Agent, "a"), Workstream: or(b.Workstream, "w"),
		Capabilities: "[]", State: or(b.State, protocol.Running), Metadata: "{}",
	}
	if b.Workstream != "" { // So that every column that a refresh writes can change.
		op.Provider, op.Capabilities = "chatgpt_scheduled", `["go"]`
	}
	if b.Metadata > 2 {
		// Two-byte letters, so that a limit counted in characters shows.
		op.Metadata = `"` + strings.Repeat("é", (b.Metadata-2)/2) + strings.Repeat("e", b.Metadata%2) + `"`
	}
	return op
}

func (b *Beat) perform(p *world.Process) (protocol.Reply, error) { return p.Call(new(b.op())) }

// SQLBeat writes a heartbeat by plain SQL.
type SQLBeat struct {
	Beat
	Expires, Spelling string
	Clause            protocol.Clause
}

var beatClauses = texts(protocol.OrReplace, protocol.Upsert, protocol.Update, protocol.Delete, protocol.Rename)

func (*SQLBeat) Verb() string { return "sql-beat" }

func (b *SQLBeat) Syntax(s *scenarios.Syntax) {
	b.Beat.Syntax(s)
	s.Text("expires", &b.Expires)
	s.Text("spelling", &b.Spelling, spellings...)
	s.Text("clause", (*string)(&b.Clause), beatClauses...)
}

func (b *SQLBeat) perform(p *world.Process) (protocol.Reply, error) {
	return p.Call(&protocol.WriteBeat{Beat: b.op(), ExpiresAt: spellTime(p.Time(), or(b.Expires, "+300"), b.Spelling), Clause: cmp.Or(b.Clause, protocol.Upsert)})
}

func (g *generator) beat() {
	actor, s := g.schedule.Idle("h1", "h2"), g.w.State()
	b := &SQLBeat{Beat: Beat{Instance: pick(g, "i1", "i1", "i1", "i2", "i2", "i3", "w1", "I1"), Agent: pick(g, "", "", "", "b", "b", "z", "A")}}
	if row := protocol.Find(s.Heartbeats, b.Instance); !g.oneIn(g.careless) && row != nil {
		b.Agent = row.Agent
	}
	// If a heartbeat wrongly bore on a lease, it would be found by its holder's name.
	if task := find(g, s.Tasks, taskIsLeased); task != nil && g.oneIn(2) {
		b.Instance, b.Agent = "of-"+task.Holder, task.Holder
	} else if job := find(g, s.Jobs, isLeased); job != nil && g.oneIn(2) {
		b.Instance = cmp.Or(job.Instance, string(job.Owner))
	}
	if g.oneIn(4 * g.oddNames) {
		*pick(g, &b.Instance, &b.Agent) = g.longName("i", protocol.MaxNameBytes)
	}
	b.State, b.Workstream = rarely(g, 4, string(protocol.Ended)), g.orOdd(rarely(g, 4, "v"))
	b.Metadata = rarely(g, 6, 10, protocol.MaxMetadataBytes, protocol.MaxMetadataBytes+1)
	var a action = &b.Beat
	if g.oneIn(max(g.plain, 2)) {
		a = b
		b.Clause = pick(g, "", "", protocol.OrReplace, protocol.OrReplace, protocol.Update, protocol.Update, protocol.Delete, protocol.Rename)
		b.Expires, b.Spelling = rarely(g, 2, "+0", "+1", "-1", "+600", pick(g, oddTimes...)), rarely(g, 2, spellings...)
	}
	if g.oneIn(5 * g.careless) {
		switch g.IntN(3) {
		case 0:
			b.Instance = ""
		case 1:
			b.Agent = None
		default:
			b.State = "ended"
		}
	}
	if g.do(actor, a); g.oneIn(4) { // A refresh shows only if time has passed.
		g.w.Apply(scenarios.JumpBy(pick(g, 1, -1, 300)))
		g.do(actor, a)
	}
}

// beatPlainly is the beat of a registered agent, most often one that holds a task, for an instance that is only ever its own.
func (g *generator) beatPlainly() {
	s, agent := g.w.State(), "a"
	if task := find(g, s.Tasks, taskIsLeased); task != nil && !g.oneIn(3) {
		agent = task.Holder
	} else if known := find(g, s.Agents, nil); known != nil {
		agent = known.ID
	} else if g.has(protocol.HasTick) && (g.has(protocol.HasTasks) || g.theme != heartbeats) {
		return // No agent is known to be registered.
	}
	beat := &Beat{Instance: agent + pick(g, "-1", "-1", "-2"), Agent: agent, State: rarely(g, 4, string(protocol.Ended))}
	if workstreamOf(agent) != "w" {
		beat.Workstream = workstreamOf(agent)
	}
	g.do(g.schedule.Idle("h1", "h2"), beat)
}

// Fabric reads the fabric state.
type Fabric struct{}

func (*Fabric) Verb() string             { return "fabric" }
func (*Fabric) Syntax(*scenarios.Syntax) {}

func (*Fabric) perform(p *world.Process) (protocol.Reply, error) {
	return p.Call(&protocol.ReadFabric{})
}

func (g *generator) fabric() { g.do(g.asClient(), &Fabric{}) }

// playWithoutHeartbeats checks that heartbeats carry no authority (H3). It plays
// the run that has just ended again without them, and fails if any other reply differs.
func (s *Simulation) playWithoutHeartbeats() {
	isBeat := func(step scenarios.Step) bool { return scenarios.Is[*Beat](step) || scenarios.Is[*SQLBeat](step) }
	// A remote program draws on one stream of random numbers, and may sleep in a beat, so its other replies may rightly differ.
	if s.Failure != nil || s.Offer.Has(protocol.HasRemoteSQL) || !slices.ContainsFunc(s.Steps, isBeat) || !s.Checker.Checks(properties.HeartbeatNoAuthority) {
		return
	}
	steps := slices.DeleteFunc(slices.Clone(s.Steps), isBeat)
	for i, step := range steps {
		if scenarios.Is[*Fabric](step) || scenarios.Is[*scenarios.Resume](step) || scenarios.Is[*scenarios.Deliver](step) {
			steps[i].Expect = nil // These may be about a heartbeat.
		}
	}
	s.Checker.AddExercised(properties.HeartbeatNoAuthority, 1)
	if !s.HasSameReplies(steps) {
		s.FailAtEnding(properties.HeartbeatNoAuthority, "without its heartbeats, this run has other outcomes")
	}
}
