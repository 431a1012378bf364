package bridge

import (
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
)

// This file holds what a client may do to the queue's table by plain SQL (Q1).

var plainSQLOperations = []operation{
	{action: &Insert{}, role: "sql", calls: 1, outcomes: okOrRefused, moves: []move{
		{strict: (*generator).insertOdd, given: (*generator).insertAgain, weights: weights{ordering: 1, leases: 1, inputs: 10}},
		{strict: (*generator).leaseByHand, given: (*generator).duplicateLease, weights: weights{ordering: 2, leases: 4, inputs: 1, authority: 3}},
	}},
	{action: &Update{}, role: "sql", calls: 1, outcomes: okRefusedMissing, moves: []move{
		{strict: (*generator).edit, weights: weights{ordering: 4, leases: 3, inputs: 6}},
		{strict: (*generator).editFixed, weights: weights{ordering: 1, leases: 1, inputs: 1}},
	}},
	{action: &Delete{}, role: "sql", calls: 1, outcomes: []protocol.Outcome{protocol.Refused, protocol.Missing}},
}

// Insert adds a job in any state. A time is a signed number of seconds from now, or else literal text.
type Insert struct {
	Job
	State, Owner               string
	Expires, Created, Spelling string
	Clause                     protocol.Clause
}

var insertClauses = texts(protocol.OrReplace, protocol.OrIgnore, protocol.Upsert, protocol.ReplaceRowid)

func (*Insert) Verb() string { return "insert" }

func (i *Insert) Syntax(s *scenarios.Syntax) {
	i.Job.Syntax(s)
	s.Text("state", &i.State)
	s.Text("owner", &i.Owner)
	s.Text("expires", &i.Expires)
	s.Text("created", &i.Created)
	s.Text("spelling", &i.Spelling, spellings...)
	s.Text("clause", (*string)(&i.Clause), insertClauses...)
}

func (i *Insert) perform(p *world.Process) (protocol.Reply, error) {
	return p.Call(&protocol.Insert{
		Enqueue: i.row(p.State()), State: or(i.State, protocol.Ready), Owner: protocol.Text(i.Owner), Clause: i.Clause,
		ExpiresAt: protocol.Text(spellTime(p.Time(), i.Expires, i.Spelling)), CreatedAt: spellTime(p.Time(), or(i.Created, "+0"), i.Spelling),
	})
}

func (i *Insert) Simpler() (simpler []scenarios.Action) {
	if i.State+i.Owner+i.Expires+i.Created+i.Spelling+string(i.Clause) == "" {
		simpler = append(simpler, &Enqueue{i.Job})
	}
	for _, job := range i.simpler() {
		changed := *i
		changed.Job = job
		simpler = append(simpler, &changed)
	}
	return simpler
}

// insertOdd tries a row that the table may have to refuse (Q2, Q4).
func (g *generator) insertOdd() {
	job := g.draftJob(Command{pick(g, "status", "commit")})
	if job.client == "" || g.oneIn(2) {
		job.client, job.Clause = "", protocol.Clause(rarely(g, 2, insertClauses...))
	}
	switch n := g.IntN(10); {
	case n == 0:
		job.ID = ""
	case n == 1:
		job.Priority = "high"
	case n < 6 || job.client != "":
		job.ID = g.anyJob()
	case n < 8:
		job.Created = pick(g, append(oddTimes, None)...)
	case n == 8:
		job.Expires = pick(g, oddTimes...)
	default:
		job.State = pick(g, "COMPLETE", "FAILED", "ready", "DONE", None)
	}
	g.add(job)
}

// insertAgain tries an ID that is used.
func (g *generator) insertAgain() {
	if used := find(g, g.w.State().Jobs, nil); used != nil {
		job := g.draftSoundJob(protocol.CmdVerifyChain, "")
		job.ID = used.ID
		g.add(job)
	}
}

// leaseByHand inserts a LEASED row, most often for a worker that already has one.
func (g *generator) leaseByHand() {
	job := g.draftJob(Command{pick(g, g.fillers...).String()})
	if job.Command[0] == "register-agent" {
		job.Command = append(job.Command, "a")
	}
	job.client, job.State, job.Owner = "", string(protocol.Leased), pick(g, g.workers...)
	if leased := find(g, g.w.State().Jobs, isLeased); leased != nil && g.oneIn(2) {
		job.Owner = string(leased.Owner)
	}
	job.Expires, job.Spelling = pick(g, "+180", "+180", "+60", "+1", "+0", "-1", ""), rarely(g, 2, spellings...)
	g.add(job)
}

// duplicateLease hands one worker's lease to another that has one. Both rows are then as the subject itself writes them.
func (g *generator) duplicateLease() {
	jobs := g.w.State().Jobs
	kept := find(g, jobs, isLeased)
	if moved := find(g, jobs, func(job *protocol.Job) bool { return isLeased(job) && job.Owner != kept.Owner }); moved != nil {
		g.setUp("sql", &Update{ID: moved.ID, Column: protocol.ColumnOwner, Value: string(kept.Owner)})
	} else if g.has(protocol.HasTick|protocol.HasParallelLeases) && g.oneIn(2) {
		g.abandonTwoLeases()
	} else {
		g.serve()
	}
}

// abandonTwoLeases ends two ticks as soon as each has a job, makes both leases one worker's, and has that worker ask for more.
func (g *generator) abandonTwoLeases() {
	for _, worker := range plainWorkers[:2] {
		g.abandonLease(worker, Command{"status"})
	}
	if both := g.leasedJobs(); len(both) > 1 {
		g.setUp("setup", &Update{ID: both[1].ID, Column: protocol.ColumnOwner, Value: string(both[0].Owner)})
		g.addUrgently(Command{"status"})
		g.setUp("setup", &Tick{string(both[0].Owner)})
	}
}

// Update sets one column of a job.
type Update struct {
	ID              string
	Column          protocol.Column
	Value, Spelling string
}

var (
	fixedColumns = texts(protocol.ColumnID, protocol.ColumnRowid, protocol.ColumnOp, protocol.ColumnPayload, protocol.ColumnCreatedAt)
	allColumns   = append(texts(protocol.ColumnPriority, protocol.ColumnState, protocol.ColumnOwner, protocol.ColumnExpiresAt, protocol.ColumnResult), fixedColumns...)
)

func (*Update) Verb() string { return "update" }

func (u *Update) Syntax(s *scenarios.Syntax) {
	s.Takes("a job ID", &u.ID)
	s.Text("column", (*string)(&u.Column), allColumns...).Required = true
	s.Text("value", &u.Value)
	s.Text("spelling", &u.Spelling, spellings...)
}

func (u *Update) perform(p *world.Process) (protocol.Reply, error) {
	value := u.Value
	if u.Column == protocol.ColumnExpiresAt {
		value = spellTime(p.Time(), value, u.Spelling)
	}
	return p.Call(&protocol.Edit{ID: u.ID, Column: u.Column, Value: protocol.Text(value)})
}

func (g *generator) edit() {
	u := &Update{ID: g.anyJob()}
	switch n := g.IntN(12); {
	case n < 3:
		u.Column, u.Value = protocol.ColumnPriority, pick(g, "5", "-5", "1.5", "1e18", "high")
	case n < 8:
		u.Column, u.Value = protocol.ColumnState, pick(g, "READY", "LEASED", "COMPLETE", "FAILED", "FAILED", "done", "")
	case n < 9:
		u.Column, u.Value = protocol.ColumnOwner, pick(g, "w1", "w2", "")
	case n < 11:
		u.Column, u.Value = protocol.ColumnExpiresAt, pick(g, "+0", "+1", "+400", "", pick(g, oddTimes...))
		u.Spelling = rarely(g, 2, spellings...)
	default:
		u.Column, u.Value = protocol.ColumnResult, "{}"
	}
	g.do("sql", u)
}

// editFixed tries each change that the table must refuse of any job (Q4).
func (g *generator) editFixed() {
	id := g.anyJob()
	for _, column := range fixedColumns {
		g.do("sql", &Update{ID: id, Column: protocol.Column(column)})
	}
	g.do("sql", &Delete{id})
}

// Delete tries to delete a job.
type Delete struct{ ID string }

func (*Delete) Verb() string                 { return "delete" }
func (d *Delete) Syntax(s *scenarios.Syntax) { s.Takes("a job ID", &d.ID) }

func (d *Delete) perform(p *world.Process) (protocol.Reply, error) {
	return p.Call(&protocol.DeleteJob{ID: d.ID})
}
