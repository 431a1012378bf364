package cluster

import (
	"slices"
	"time"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/properties/service"
	"bridgecheck/sim/bridge/abstract"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/lockstep"
)

// This file turns the transactions of every process into one sequence of operations, and has that judged.

// transaction is the operations that a connection has run since it took the write lock.
type transaction struct {
	entries []*entry
	saved   int // How many it had at its latest savepoint.
}

type entry struct {
	op    protocol.Op
	reply *protocol.Reply // Nil for a poll that only prepared for another.
	at    protocol.Time
	after protocol.State
}

// isRefusal reports whether the entry is an answer that needs no write to commit.
func (e *entry) isRefusal() bool { return e.reply != nil && e.reply.Outcome == protocol.Refused }

// journal is an impl.Journal. No time has passed since the operation began, so the harness can read the clock for itself.
func (p *process) journal(op protocol.Op, told protocol.Reply, failure error) {
	if p.Crashed() {
		return
	}
	c, mirror := p.writer, p.s.database.mirror
	p.s.must(mirror.Settle(c.real, failure != nil))
	if failure == nil && told.Outcome == "" && op.Verb() == "poll" {
		c.add(op, nil)
	} else if reply, err := lockstep.Answer(told, failure); err == nil {
		c.add(op, &reply)
	}
	if failure == nil && !c.real.InTransaction() { // Each of its statements has committed by itself.
		c.committed(true)
	}
	_ = p.pass(statementTime) // If the process crashes meanwhile, its next statement says so.
}

func (c *conn) add(op protocol.Op, reply *protocol.Reply) {
	e := &entry{op: op, reply: reply, at: now()}
	e.after.CopyFrom(c.s.database.mirror.State())
	c.entries = append(c.entries, e)
}

func (c *conn) rolledBackToSavepoint() {
	c.s.must(c.s.database.mirror.Settle(c.real, true))
	kept := slices.DeleteFunc(c.entries[c.saved:], func(e *entry) bool { return !e.isRefusal() })
	c.entries = c.entries[:c.saved+len(kept)]
}

// rolledBack keeps the refusals that came before any write, since those rest on nothing but committed rows.
func (c *conn) rolledBack() {
	c.s.must(c.s.database.mirror.Settle(c.real, true))
	if first := slices.IndexFunc(c.entries, func(e *entry) bool { return !e.isRefusal() }); first >= 0 {
		c.entries = c.entries[:first]
		c.s.count(undoneWrite)
		c.s.note(c.Name, "rolls back", "")
	}
	c.committed(true)
}

// committed judges the transaction that has just ended. Unless heard, the process is told that it failed.
func (c *conn) committed(heard bool) {
	s, entries := c.s, c.entries
	c.transaction = transaction{}
	if s.must(s.database.mirror.Settle(c.real, false)); s.run.Over() {
		return
	}
	if len(entries) > 1 {
		s.count(sharedCommit)
	}
	var writes []service.Write
	for _, e := range entries {
		if s.judgeEntry(c.Name, e); e.reply != nil {
			writes = append(writes, service.Write{Op: e.op, Reply: *e.reply})
		}
	}
	s.judge.CompareRows(s.database.mirror.State(), "after", "the commit")
	abstract.Visit(s.run.Visit, s.state(), now())
	s.brokenOwn(s.own.AfterCommit(time.Now()))
	s.noteDelays()
	s.history.Committed(&c.judged, writes, s.database.mirror.State(), heard, time.Now())
}

func (s *simulation) judgeEntry(actor string, e *entry) {
	if s.run.Over() {
		return
	}
	s.operations++
	if e.reply != nil && !isIdle(e) {
		// The frame is drawn from the state that the operation left, which the judge has yet to adopt.
		s.drawn = &e.after
		s.note(actor, world.CallText(e.op), world.ReplyText(e.reply, e.at))
		s.drawn = s.state()
	} else {
		s.run.Hash(actor, "polls")
	}
	if s.judge.CheckStep(properties.Step{After: &e.after, Now: e.at, Op: e.op, Reply: e.reply}, nil); e.reply != nil {
		s.judgeReport(e)
	}
	if s.judge.Compare(&e.after, e.at, e.op, e.reply) {
		s.exercised(properties.Agreement)
	}
}

// isIdle reports whether an entry is a poll that got no job, and ended none.
func isIdle(e *entry) bool {
	return e.op.Verb() == "poll" && e.reply.JobID == "" &&
		!slices.ContainsFunc(e.after.Jobs, func(job protocol.Job) bool { return job.Code == protocol.CodeLeaseExpired && job.UpdatedAt == e.at })
}

// judgeReport follows each lease, and shows the invariants its calls as an executor's session once its report is accepted.
func (s *simulation) judgeReport(e *entry) {
	call := properties.Call{Op: e.op, Reply: e.reply, At: e.at}
	switch op := e.op.(type) {
	case *protocol.Poll:
		if e.reply.Outcome == protocol.Granted {
			s.granted[e.reply.Lease.Attempt] = []properties.Call{call, {Op: &protocol.Execute{}}}
		}
	case *protocol.Execute:
		if calls := s.granted[op.Attempt]; calls != nil && e.reply.Receipt != nil {
			calls[1] = call
		}
	case *protocol.Finish:
		calls := s.granted[op.Attempt]
		if calls == nil || e.isRefusal() {
			return
		}
		// The executor times a job by its own clock, at some moment between the poll and the report. So a timeout
		// is wrong only if the whole lease was too short for one, and it is never wrong to report the receipt.
		if calls[1].At = calls[0].At; op.Failure.Code == protocol.CodeTimeout {
			calls[1].At = e.at + 1
		}
		s.judge.Report(s.judge.Checker.CheckSession(&properties.Session{Kind: properties.Working, Calls: append(calls, call)}, s.state()))
	}
}
