package bridge

import (
	"strings"

	"bridgecheck/model/protocol"
)

// This file opens a run with one whole table of odd inputs. Drawn one at a time, an entry can go untried for a thousand seeds.

// tryTable leaves some runs without a table. They mix odd inputs with other steps and with faults.
func (g *generator) tryTable() {
	table := deal(g, g.tryPayloads, g.tryCommands, g.tryPaths, g.tryRows, g.tryLimits, g.tryLargestPayload, nil, nil)
	if table != nil && g.has(protocol.HasClient) {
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
