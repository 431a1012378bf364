package generate

import (
	"strconv"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
)

// This file holds the moves of clients that add, change and read jobs.

// newID returns an ID whose order has nothing to do with the order of insertion.
func (g *Generator) newID() string {
	g.jobs++
	if g.oneIn(20 * g.oddNames) {
		return g.longName(strconv.Itoa(g.jobs), protocol.MaxJobIDBytes)
	}
	if g.oneIn(g.oddNames) {
		if id := oddName(g, g.w.State().Jobs); !g.exists(id) {
			return id
		}
	}
	return pick(g, "a", "b", "k", "z", "Z", "é") + strconv.Itoa(g.jobs)
}

func (g *Generator) exists(id string) bool { return protocol.Find(g.w.State().Jobs, id) != nil }

// anyJob returns the ID of a job, an open one more often than not.
func (g *Generator) anyJob() string {
	jobs := g.w.State().Jobs
	job := find(g, jobs, func(job *protocol.Job) bool { return !model.Terminal(job.State) })
	if job == nil || g.oneIn(3) {
		job = find(g, jobs, nil)
	}
	if job == nil || g.oneIn(30) {
		return "nobody"
	}
	return job.ID
}

// newJob returns a step that adds a job, through the API or by plain SQL.
func (g *Generator) newJob(args []string) scenarios.Step {
	step := scenarios.Step{Actor: g.asClient(), Verb: scenarios.Enqueue, Name: g.newID(), Args: args}
	step.Priority = pick(g, g.priorities...)
	step.Timeout = rarely(g, 4, 1, 2, protocol.MaxTimeoutSeconds)
	if g.oneIn(g.plain) {
		step.Actor, step.Verb = "sql", scenarios.Insert
		step.Created = rarely(g, 3, "-1", "-1", "+1", "-2", "-86400")
		step.Spelling = rarely(g, 2, scenarios.Spellings...)
	}
	return step
}

// enqueue adds a job that matters for where it stands in the queue, more than for what it does.
func (g *Generator) enqueue() {
	command := pick(g, g.fillers...)
	args := []string{command.String()}
	switch agent := pick(g, "a", "a", "b", "A"); command {
	case protocol.CmdRegisterAgent:
		args = append(args, agent)
	case protocol.CmdClaim:
		args = append(args, g.claimant(agent)...)
	}
	step := g.newJob(args)
	if g.oneIn(4 * g.careless) {
		// A job that looks like one with special rights, but is not valid.
		switch g.IntN(3) {
		case 0:
			step.Op = pick(g, protocol.OpReadText, "Brain", scenarios.None)
		case 1:
			step.Timeout = pick(g, -1, protocol.MaxTimeoutSeconds+1)
		default:
			step.Args = append(step.Args, "--force")
		}
	}
	g.do(step)
}

// claimant spells a claim's agent in each way that S4 tells apart.
func (g *Generator) claimant(agent string) []string {
	if !g.oneIn(3) {
		return pick(g, []string{"--agent", agent}, []string{"--agent=" + agent})
	}
	return pick(g, []string{"--mode", "X", "--agent", agent}, []string{"--agent", agent, "--agent", "b"}, []string{"--agent=b", "--agent", agent},
		[]string{"--agent", agent + "a"}, []string{"--agents=" + agent}, []string{agent}, []string{"--agent"}, []string{"--agent="})
}

func (g *Generator) enqueuePair() {
	agent := pick(g, "a", "b")
	pair := [2]scenarios.Step{g.newJob([]string{"register-agent", agent}), g.newJob(append([]string{"claim"}, g.claimant(agent)...))}
	first := g.IntN(2)
	g.do(pair[first])
	g.do(pair[1-first])
}

func (g *Generator) enqueueCommand() { g.do(g.newJob(g.nextCommand())) }

// oddTimes are close to what T1 allows.
var oddTimes = []string{
	"now", "12:30", "2026", "2027-01-01", "2027-01-01 12:00", "2027-02-30 12:00:00", "2027-01-01 24:00:00", "2027-01-01 12:00:60",
	"2027-01-01t12:00:00", "2027-01-01 12:00:00z", "2027-01-01 12:00:00.", "2027-01-01 12:00:00+15:00", "2027-01-01 12:00:00+0100",
	"2027-01-01 12:00:00 ", "1798804800", "2027-01-01 12:00:00.9999", "2027-01-02T02:00:00+14:00", "2027-01-01 12:00:00-00:00",
}

// insertOdd tries a row that the table may have to refuse (Q2, Q4).
func (g *Generator) insertOdd() {
	step := g.newJob([]string{pick(g, "status", "commit")})
	sql := step.Verb == scenarios.Insert || g.oneIn(2)
	if sql {
		step.Actor, step.Verb = "sql", scenarios.Insert
		step.Clause = rarely(g, 2, protocol.OrReplace, protocol.OrIgnore, protocol.Upsert, protocol.ReplaceRowid)
	}
	switch n := g.IntN(10); {
	case n == 0:
		step.Name = ""
	case n == 1:
		step.Priority = "high"
	case n < 6 || !sql:
		step.Name = g.anyJob()
	case n < 8:
		step.Created = pick(g, append(oddTimes, scenarios.None)...)
	case n == 8:
		step.Expires = pick(g, oddTimes...)
	default:
		step.State = pick(g, "COMPLETE", "FAILED", "ready", "DONE", scenarios.None)
	}
	g.do(step)
}

// leaseByHand inserts a LEASED row, most often for a worker that already has one.
func (g *Generator) leaseByHand() {
	step := g.newJob([]string{pick(g, g.fillers...).String()})
	if step.Args[0] == "register-agent" {
		step.Args = append(step.Args, "a")
	}
	step.Actor, step.Verb, step.State, step.Owner = "sql", scenarios.Insert, string(protocol.Leased), pick(g, g.workers...)
	if job := find(g, g.w.State().Jobs, isLeased); job != nil && g.oneIn(2) {
		step.Owner = string(job.Owner)
	}
	step.Expires = pick(g, "+180", "+180", "+60", "+1", "+0", "-1", "")
	step.Spelling = rarely(g, 2, scenarios.Spellings...)
	g.do(step)
}

func (g *Generator) edit() {
	step := scenarios.Step{Actor: "sql", Verb: scenarios.Update, Name: g.anyJob()}
	switch n := g.IntN(16); {
	case n < 3:
		step.Column, step.Value = protocol.ColumnPriority, pick(g, "5", "-5", "1.5", "1e18", "high")
	case n < 8:
		step.Column, step.Value = protocol.ColumnState, pick(g, "READY", "LEASED", "COMPLETE", "FAILED", "FAILED", "done", "")
	case n < 9:
		step.Column, step.Value = protocol.ColumnOwner, pick(g, "w1", "w2", "")
	case n < 11:
		step.Column, step.Value = protocol.ColumnExpiresAt, pick(g, "+0", "+1", "+400", "", pick(g, oddTimes...))
		step.Spelling = rarely(g, 2, scenarios.Spellings...)
	case n < 12:
		step.Column, step.Value = protocol.ColumnResult, "{}"
	case n < 15:
		step.Column = pick(g, protocol.ColumnID, protocol.ColumnRowid, protocol.ColumnOp, protocol.ColumnPayload, protocol.ColumnCreatedAt)
	default:
		step.Verb = scenarios.Delete
	}
	g.do(step)
}

func (g *Generator) read() {
	g.do(scenarios.Step{Actor: g.asClient(), Verb: scenarios.Read, Name: g.anyJob()})
}
