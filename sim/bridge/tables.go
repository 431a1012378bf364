package bridge

import (
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
)

// This file opens a run with one whole table of cases. Drawn one at a time, a case can go untried for a thousand seeds.

// tryTable deals one of the tables. A run that is dealt nil has none, and mixes such cases with other steps and with faults.
func (g *generator) tryTable(tables ...func()) {
	if table := deal(g, tables...); table != nil && g.has(protocol.HasClient) {
		g.length = min(g.length, 4)
		table()
	}
}

// dispatch adds a job and has the real executor take it.
func (g *generator) dispatch(job Job) {
	job.ID = g.newID()
	g.setUp("setup", &Enqueue{job})
	g.setUp("setup", &Work{Poll: Poll{Worker: "w1"}})
}

func (g *generator) tryPayloads() {
	for _, payload := range oddPayloads {
		g.dispatch(Job{Payload: payload})
	}
}

func (g *generator) tryCommands() {
	for _, command := range oddCommands {
		g.dispatch(Job{Command: strings.Split(command, " ")})
	}
}

func (g *generator) tryPaths() {
	g.setUp("operator", toHostBridge)
	for _, path := range oddPaths {
		g.dispatch(Job{Op: protocol.OpReadText, Payload: `{"path":` + path + `}`})
	}
}

// tryRows tries what the tables may have to refuse of plain SQL.
func (g *generator) tryRows() {
	for _, time := range oddTimes {
		insert := &Insert{Job: Job{ID: g.newID(), Command: plainestCommand}, State: string(protocol.Complete)}
		beat := &SQLBeat{Beat: Beat{Instance: "i1"}, Expires: time}
		*pick(g, &insert.Created, &insert.Created, &insert.Expires) = time
		g.setUp("sql", pick[action](g, insert, insert, insert, beat))
	}
	for range 8 {
		g.insertOdd()
		g.edit()
	}
}

// tryDelays holds an executor up between each two of its transactions, until each side of the job's time and of its lease.
func (g *generator) tryDelays() {
	for _, after := range []int{1, 2} {
		for _, delay := range []int{shortTimeout, shortTimeout + 1, protocol.QueueLeaseSeconds - 1, protocol.QueueLeaseSeconds} {
			g.holdUp("verify-chain", shortTimeout, after, delay) // No other command takes as many transactions.
		}
	}
}

const shortTimeout = 2

// tryDrops drops a client's job in each way, and then loses the answer to an insert.
func (g *generator) tryDrops() {
	g.setUp("x", &Submit{Command: plainestCommand}) // The client then knows the bridge's health, and its next call is the insert.
	for _, end := range drops {
		g.w.Apply(scenarios.Step{Actor: "x", Action: &Submit{Command: plainestCommand}, Pause: scenarios.Pause{Set: true, After: 1}})
		if g.dropJob(end); g.w.IsPaused("x") {
			g.setUp("x", &scenarios.Resume{})
		}
	}
	g.submitInDoubt("x", plainestCommand, 1)
}

// tryChanges makes each kind of request around a change of what may run.
func (g *generator) tryChanges() {
	for range 4 {
		g.askAroundChange()
	}
}

// tryCopies verifies copies of different ages, and a damaged one, while the store moves on.
func (g *generator) tryCopies() {
	g.setUp("setup", &Replicate{Name: "r1"})
	g.overtake(&Replicate{Name: "r2", Damage: deal(g, "", protocol.Forked, protocol.Forked, protocol.DamagedEvent)})
	g.look()
	g.length = min(g.length, 2)
}
