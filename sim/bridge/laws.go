package bridge

import (
	"fmt"
	"slices"
	"strconv"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/properties/laws"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/engine"
)

// CheckLaws checks the laws on cases that follow from the seed.
func (s *Simulation) CheckLaws(seed uint64, mode engine.Mode, record *reports.Run) (broken []engine.Outcome) {
	s.Reset() // No actor of the last run may stay paused on the subject.
	// With the model or the invariants on, they would speak first, and no law would be put to the test.
	unjudged := New(s.subject, properties.Selection{Strict: true, Only: []string{properties.Expectations}})
	defer unjudged.World.Close()
	unjudged.Mode = mode
	holds := func(moves []laws.Move) bool {
		unjudged.Start(lawSteps(moves))
		return unjudged.Failure == nil
	}
	for _, law := range laws.All {
		if len(s.only) > 0 && !slices.Contains(s.only, law.ID) {
			continue
		}
		result := law.Check(seed, holds)
		record.Properties = append(record.Properties, reports.Property{
			ID: law.ID, Rules: reports.RuleIDs(law.Rules), Promise: law.Promise, Premise: law.Premise, Exercised: result.Exercised,
		})
		if result.Err != nil {
			record.Problems = append(record.Problems, fmt.Sprintf("fault of the harness: %s: %v", law.ID, result.Err))
		}
		if result.Shrunk == nil {
			continue
		}
		if unjudged.Mode.Trace = true; holds(result.Shrunk) {
			record.Problems = append(record.Problems, fmt.Sprintf("fault of the harness: the failure of %s does not happen again", law.ID))
		} else if unjudged.Failure.Invariant == engine.NotJudged {
			record.Problems = append(record.Problems, unjudged.Failure.Message)
		} else {
			outcome := unjudged.Outcome
			outcome.Steps, outcome.Failure.Invariant = slices.Clone(outcome.Steps), law.ID
			broken = append(broken, outcome)
		}
		unjudged.Mode = mode
	}
	var counts reports.Run
	unjudged.Record(&counts)
	record.Steps += counts.Steps
	return broken
}

// lawSteps writes moves as steps that expect the law's answers. What is played is thus what is saved.
func lawSteps(moves []laws.Move) (steps []scenarios.Step) {
	now := 0
	for _, move := range moves {
		if move.At != now {
			steps, now = append(steps, scenarios.JumpBy(move.At-now)), move.At
		}
		step := scenarios.Step{Expect: []string{string(move.Outcome)}}
		switch op := move.Op.(type) {
		case *protocol.Enqueue:
			job := Job{ID: op.ID, Payload: op.Payload}
			if op.Priority != 0 {
				job.Priority = strconv.FormatFloat(float64(op.Priority), 'g', 12, 64)
			}
			if op.Op != protocol.OpBrain {
				job.Op = op.Op
			}
			step.Action = &Enqueue{job}
		case *protocol.ReadJob:
			step.Action, step.Expect = &Read{op.ID}, []string{string(protocol.Failed), string(move.Code)}
		case *protocol.SetWriter:
			step.Action = &SetWriter{string(op.Writer), op.AcceptLag}
		case *protocol.Poll:
			step.Action = &Poll{Worker: op.Worker}
			if move.JobID != "" {
				step.Expect = append(step.Expect, move.JobID)
			}
		case *protocol.Execute:
			step.Action = &Execute{Lease{Job: op.JobID}}
		case *protocol.Finish:
			step.Action = &Result{Lease: Lease{Job: op.JobID}}
		default:
			panic("a law cannot use " + op.Verb())
		}
		step.Actor = operationOf(step.Action).role
		steps = append(steps, step)
	}
	return steps
}
