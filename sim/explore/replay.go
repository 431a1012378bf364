package explore

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"bridgecheck/model"
	"bridgecheck/properties"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/layout"
	"bridgecheck/sim/explore/graph"
	"bridgecheck/sim/explore/space"
)

// Replay plays saved counterexamples on the model, with rules turned off. The implementation has no such switch.
// It returns an error for a file whose steps are not the moves of any search.
func Replay(files []*scenarios.Scenario, without model.Waiver) (*reports.Run, error) {
	began := time.Now()
	run := &reports.Run{Format: reports.Format, Command: "replay", Subject: modelWithout(without), Rules: layout.Rules()}
	for _, file := range files {
		r := retrace(file.Steps, without)
		if r == nil {
			return nil, fmt.Errorf("%s: these are not steps that explore takes with %s, and only those can be played on the model", file.Name, withoutFlag(without))
		}
		run.Add(r.record(file.Name, without))
	}
	run.WallSeconds = time.Since(began).Seconds()
	run.Judge()
	return run, nil
}

// retracer follows written steps through the states of one configuration.
type retracer struct {
	tracer
	counts []properties.Count
	found  []counterexample // The first for each invariant.

	states []*space.Node // Before each step.
	labels []graph.Label // Of each step, in the search for starvation.
}

// retrace returns nil unless some configuration has a move for every step.
func retrace(steps []scenarios.Step, without model.Waiver) *retracer {
	for _, name := range slices.Sorted(maps.Keys(Presets)) {
		for _, c := range Presets[name].Configurations {
			r := &retracer{tracer: tracer{machine: newMachine(&model.Model{Without: without}), space: space.New(c.Bounds, true), at: initial()}}
			r.counts = r.checker.TakeCounts()
			if !slices.ContainsFunc(steps, func(step scenarios.Step) bool { return r.play(step) != nil }) {
				r.findCycle()
				return r
			}
		}
	}
	return nil
}

func (r *retracer) play(step scenarios.Step) error {
	before, label := r.at, graph.Outside
	err := r.take(func(move space.Move, answer space.Answer) bool {
		counts, made := r.checker.TakeCounts(), r.space.Step(before, move)
		if made.String() != step.String() {
			return false
		}
		for i := range counts {
			r.counts[i].Exercised += counts[i].Exercised
		}
		if waitingCommit(before) != nil {
			label = starving(move, answer.Outcome)
		}
		return true
	})
	if err != nil {
		return err
	}
	r.states, r.labels = append(r.states, before), append(r.labels, label)
	for _, violation := range r.broken {
		r.keep(violation)
	}
	return nil
}

// keep records the steps so far as a counterexample, unless the invariant has one.
func (r *retracer) keep(violation properties.Violation) {
	if !slices.ContainsFunc(r.found, func(c counterexample) bool { return c.Property == violation.Property }) {
		frames := slices.Clone(r.frames)
		frames[len(frames)-1].Broken = violation.Message
		r.found = append(r.found, counterexample{Violation: violation, steps: r.counterexample.steps, frames: frames})
	}
}

// findCycle looks for steps that end in the turns of a cycle in which a commit starves.
func (r *retracer) findCycle() {
	last := r.space.Encode(r.at)
	for length := 1; cycleTurns*length <= len(r.states); length++ {
		prefix, closed := len(r.states)-cycleTurns*length, true
		for turn := range cycleTurns {
			closed = closed && r.space.Encode(r.states[prefix+turn*length]) == last
		}
		if labels := r.labels[prefix:]; closed && slices.Contains(labels, graph.Fair) && !slices.Contains(labels, graph.Outside) {
			r.keep(starved(r.states[prefix], prefix, length))
			return
		}
	}
}

func (r *retracer) record(file string, without model.Waiver) *reports.Run {
	run := &reports.Run{Steps: int64(len(r.frames)), Scenarios: []reports.Scenario{{Name: file, Passed: len(r.found) == 0}}}
	for _, count := range r.counts {
		run.Properties = append(run.Properties, reports.Property{
			ID: count.ID, Rules: reports.RuleIDs(count.Rules), Promise: count.Promise, Premise: count.Premise, Exercised: count.Exercised,
		})
	}
	run.Properties = append(run.Properties, starvation)
	for _, found := range r.found {
		property := &run.Properties[slices.IndexFunc(run.Properties, func(p reports.Property) bool { return p.ID == found.Property })]
		property.Exercised, property.Violations = max(1, property.Exercised), 1
		run.Failures = append(run.Failures, found.failure(file, without))
	}
	if len(r.found) == 0 {
		run.Traces = []reports.Trace{{Title: file, Frames: r.frames}}
	}
	return run
}
