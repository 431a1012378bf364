package world

import (
	"slices"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
)

// trouble is a scenarios.FaultKind, or one of the constants below.
type trouble string

// What a run can suffer beside the faults of a step.
const (
	pausing      trouble = "pause"
	clockForward trouble = "clock forward"
	clockBack    trouble = "clock back"
	otherZone    trouble = "non-UTC zone"
)

// Tally counts what happened, over any number of runs.
type Tally struct {
	Operations int64
	troubles   map[trouble]int64
	answers    map[answer]int64
	codes      map[protocol.Code]int64
}

type answer struct {
	verb    string
	outcome protocol.Outcome
}

func count[K comparable](counts *map[K]int64, key K) {
	if *counts == nil {
		*counts = map[K]int64{}
	}
	(*counts)[key]++
}

func (t *Tally) strike(kind trouble) { count(&t.troubles, kind) }

func (t *Tally) jumped(seconds int) {
	if seconds < 0 {
		t.strike(clockBack)
	} else {
		t.strike(clockForward)
	}
}

// countCodes counts each job's code once, from its receipt or its row.
func (t *Tally) countCodes(s *protocol.State) {
	for i := range s.Receipts {
		count(&t.codes, s.Receipts[i].Code)
	}
	for i := range s.Jobs {
		if job := &s.Jobs[i]; job.Code != "" {
			if receipt := protocol.Find(s.Receipts, job.ID); receipt == nil || receipt.Code != job.Code {
				count(&t.codes, job.Code)
			}
		}
	}
}

// possible lists the outcomes of each operation, so that a report can show the unreached ones.
var possible = []struct {
	verb     scenarios.Verb
	outcomes []protocol.Outcome
}{
	{scenarios.Poll, []protocol.Outcome{
		protocol.NotWriter, protocol.Conflict, protocol.Busy, protocol.Empty, protocol.Rejected, protocol.Granted, protocol.Invalid,
	}},
	{scenarios.Enqueue, anyOutcome},
	{scenarios.Execute, okOrRefused},
	{scenarios.Result, anyOutcome},
	{scenarios.Read, []protocol.Outcome{protocol.OK, protocol.Missing}},
	{scenarios.Insert, okOrRefused},
	{scenarios.Update, ofAnyRow},
	{scenarios.Delete, []protocol.Outcome{protocol.Refused, protocol.Missing}},
	{scenarios.Beat, anyOutcome},
	{scenarios.SQLBeat, ofAnyRow},
	{scenarios.Health, onlyOK},
	{scenarios.Fabric, onlyOK},
	{scenarios.SetWriter, anyOutcome},
	{scenarios.Qualify, []protocol.Outcome{protocol.OK, protocol.Invalid}},
	{scenarios.RaiseTransport, onlyOK},
	{scenarios.Replicate, okOrRefused},
	{scenarios.Restore, onlyOK},
}

var (
	onlyOK      = []protocol.Outcome{protocol.OK}
	okOrRefused = []protocol.Outcome{protocol.OK, protocol.Refused}
	anyOutcome  = []protocol.Outcome{protocol.OK, protocol.Refused, protocol.Invalid}
	ofAnyRow    = []protocol.Outcome{protocol.OK, protocol.Refused, protocol.Missing}
)

// Record moves the counts into a run record.
func (w *World) Record(run *reports.Run) {
	t := w.Tally
	run.Steps += t.Operations
	troubles := []trouble{pausing, clockForward, clockBack, otherZone}
	for _, kind := range scenarios.FaultKinds {
		troubles = append(troubles, trouble(kind))
	}
	for _, kind := range troubles {
		run.Faults = append(run.Faults, reports.Count{Name: string(kind), Count: t.troubles[kind]})
	}
	for _, op := range possible {
		for _, outcome := range op.outcomes {
			run.Outcomes = append(run.Outcomes, reports.Count{
				Name: string(op.verb) + " " + string(outcome), Count: t.answers[answer{string(op.verb), outcome}],
			})
		}
	}
	for _, code := range protocol.Codes {
		run.Codes = append(run.Codes, reports.Count{Name: string(code), Count: t.codes[code]})
	}
	for i, p := range properties.Table {
		p = w.Scope.Describe(p)
		if w.Checker.Checks(p.ID) {
			run.Properties = append(run.Properties, reports.Property{
				ID: p.ID, Rules: slices.Clone(p.Rules), Promise: p.Promise, Premise: p.Premise, Exercised: w.Checker.Exercised[i],
			})
		}
	}
	if w.remote() {
		w.recordRemote(run, t.troubles[trouble(scenarios.Retry)])
	}
	w.Tally = Tally{}
	clear(w.Checker.Exercised)
}
