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
	long := sized("", pick(g, 300, 5000, 5000))
	for _, last := range []string{"a", "b"} { // Only their ends tell these two apart.
		g.dispatch(Job{Command: Command{"ensure-task", "twin", "--workstream", "w", "--value", "1", "--success", long + last}})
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

// tryHolders ends a job that holds another back (S3, S4) in each way but its worker's report. The other must then run.
func (g *generator) tryHolders() {
	byHand := func(id string) {
		g.setUp("sql", &Update{ID: id, Column: protocol.ColumnState, Value: string(protocol.Failed)})
	}
	ends := []func(id string){
		byHand, byHand, // The first is never leased.
		func(string) { g.setUp("operator", &RaiseTransport{}) },
		func(string) { g.w.Apply(scenarios.JumpBy(protocol.QueueLeaseSeconds)) },
	}
	for _, pair := range [][2]string{{"register-agent a", "claim --agent a"}, {"commit", "status"}} {
		for i, end := range ends {
			holder := g.newID()
			g.setUp("setup", &Enqueue{Job{ID: holder, Command: strings.Fields(pair[0])}})
			g.setUp("setup", &Enqueue{Job{ID: g.newID(), Priority: "1", Command: strings.Fields(pair[1])}})
			if i > 0 {
				g.setUp("setup", &Poll{Worker: "holder"})
			}
			end(holder)
			g.setUp("setup", &Work{Poll: Poll{Worker: "w1"}})
		}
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
		g.dropJob(end)
		g.resumeIfPaused("x")
	}
	g.submitInDoubt("x", plainestCommand, 1)
}

// tryChanges makes several requests, each around a change of what may run.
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
