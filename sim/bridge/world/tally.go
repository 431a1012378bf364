package world

import (
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/reports"
	"bridgecheck/sim/engine/actors"
)

// tally counts what happened, over any number of runs.
type tally struct {
	operations  int64
	comparisons int64 // With the model.
	answers     map[Answer]int64
	codes       map[protocol.Code]int64
}

func newTally() tally { return tally{answers: map[Answer]int64{}, codes: map[protocol.Code]int64{}} }

// Answer is an operation's verb with one of its outcomes.
type Answer struct {
	Verb    string
	Outcome protocol.Outcome
}

// countCodes counts each job's code once, from its receipt or its row.
func (t *tally) countCodes(s *protocol.State) {
	for i := range s.Receipts {
		t.codes[s.Receipts[i].Code]++
	}
	for i := range s.Jobs {
		if job := &s.Jobs[i]; job.Code != "" {
			if receipt := protocol.Find(s.Receipts, job.ID); receipt == nil || receipt.Code != job.Code {
				t.codes[job.Code]++
			}
		}
	}
}

// Uncounted runs do without adding to any count, as a repeat of a run must.
func (w *World) Uncounted(do func()) {
	tally, counts := w.tally, w.Counts
	w.tally, w.Counts = newTally(), actors.NewCounts()
	w.Checker.Uncounted(do)
	w.tally, w.Counts = tally, counts
}

// MoveCounts moves the counts into a record. It lists the possible answers even if no run gave them.
func (w *World) MoveCounts(run *reports.Run, possible []Answer) {
	run.Steps += w.operations
	disturbances := []actors.Disturbance{actors.Pause, actors.ClockForward}
	if w.Strict {
		disturbances = append(disturbances, actors.ClockBack)
	}
	if !w.Offer.Has(protocol.HasRemoteSQL) {
		disturbances = append(disturbances, actors.OtherZone)
	}
	for _, kind := range w.FaultKinds() {
		disturbances = append(disturbances, actors.Disturbance(kind))
	}
	for _, kind := range disturbances {
		run.Faults = append(run.Faults, reports.Count{Name: string(kind), Count: w.Struck[kind]})
	}
	// Another program need not have every outcome and code of ours, so only those that it gave are listed.
	add := func(counts *[]reports.Count, name string, count int64) {
		if count > 0 || w.Offer.Has(protocol.HasClient) {
			*counts = append(*counts, reports.Count{Name: name, Count: count})
		}
	}
	for _, answer := range possible {
		add(&run.Outcomes, answer.Verb+" "+string(answer.Outcome), w.answers[answer])
	}
	for _, code := range protocol.Codes {
		// Only tampering with the Brain's tables gives these two, and no run does that.
		if tampered := code == protocol.CodeChainBroken || code == protocol.CodeClaimGraphBroken; !tampered || w.codes[code] > 0 {
			add(&run.Codes, string(code), w.codes[code])
		}
	}
	w.Checker.AddExercised(properties.NoCrash, w.operations)
	w.Checker.AddExercised(properties.Agreement, w.comparisons)
	w.Checker.AddExercised(properties.Expectations, w.Expectations)
	w.MoveProperties(run)
	w.Own.Record(run)
	w.tally, w.Counts = newTally(), actors.NewCounts()
}
