package sim

import (
	"fmt"
	"slices"
	"strconv"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/properties/laws"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/seam"
	"bridgecheck/sim/world"
)

// runLaws checks the laws, from the seed req.First, on a store of their own.
func (r *runner) runLaws(req *request, result *response) {
	system, err := seam.NewBridge()
	if err != nil {
		result.Run.Problems = append(result.Run.Problems, fmt.Sprint("the laws have no store: ", err))
		return
	}
	defer system.Close()
	r.repeating = true // A journal would run the cases together.
	checkLaws(system, r.world.OnStep, req, result)
	r.repeating = false
}

func checkLaws(system seam.System, onStep func(*scenarios.Step), req *request, result *response) {
	// With the model or the invariants on, they would speak first, and no law would be put to the test.
	w := world.New(system, properties.Expectations)
	defer w.Close()
	w.OnStep = onStep
	play := func(moves []laws.Move) bool {
		w.Play(lawSteps(moves))
		return w.Failure == nil
	}
	for _, law := range laws.All {
		if only := req.Subject.Only; len(only) > 0 && !slices.Contains(only, law.ID) {
			continue
		}
		outcome := law.Check(req.First, play)
		result.Run.Properties = append(result.Run.Properties, reports.Property{
			ID: law.ID, Rules: law.Rules, Promise: law.Promise, Premise: law.Premise, Exercised: outcome.Exercised,
		})
		if outcome.Err != nil {
			result.Run.Problems = append(result.Run.Problems, fmt.Sprintf("fault of the harness: %s: %v", law.ID, outcome.Err))
		}
		if outcome.Shrunk == nil {
			continue
		}
		w.Tracing = true
		held := play(outcome.Shrunk)
		w.Tracing = false
		if held {
			result.Run.Problems = append(result.Run.Problems, fmt.Sprintf("fault of the harness: the failure of %s does not happen again", law.ID))
			continue
		}
		found := (&runner{world: w}).finding(slices.Clone(w.Steps))
		found.Property, found.Seed, found.ShrunkFrom = law.ID, req.First, len(lawSteps(outcome.Original))
		result.Findings = append(result.Findings, found)
	}
	result.Run.Steps += w.Tally.Operations
}

// lawSteps writes moves as steps that expect the law's answers. What is played is thus what is saved.
func lawSteps(moves []laws.Move) (steps []scenarios.Step) {
	now := 0
	for _, move := range moves {
		if move.At != now {
			steps = append(steps, scenarios.Step{Actor: scenarios.Clock, Verb: scenarios.Jump, Seconds: move.At - now})
			now = move.At
		}
		step := scenarios.Step{Actor: "p1", Verb: scenarios.Verb(move.Op.Verb()), Expect: []string{string(move.Outcome)}}
		switch op := move.Op.(type) {
		case *protocol.Enqueue:
			step.Actor, step.Name, step.Payload = "client", op.ID, op.Payload
			if op.Priority != 0 {
				step.Priority = strconv.FormatFloat(float64(op.Priority), 'g', 12, 64)
			}
			if op.Op != protocol.OpBrain {
				step.Op = op.Op
			}
		case *protocol.ReadJob:
			step.Actor, step.Name, step.Expect = "client", op.ID, []string{string(protocol.Failed), string(move.Code)}
		case *protocol.SetWriter:
			step.Actor, step.Name, step.AcceptLag = "operator", string(op.Writer), op.AcceptLag
		case *protocol.Poll:
			step.Name = op.Worker
			if move.JobID != "" {
				step.Expect = append(step.Expect, move.JobID)
			}
		case *protocol.Execute:
			step.Name = op.JobID
		case *protocol.Finish:
			step.Name = op.JobID
		default:
			panic("a law cannot use " + op.Verb())
		}
		steps = append(steps, step)
	}
	return steps
}
