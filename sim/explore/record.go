package explore

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"bridgecheck/model"
	"bridgecheck/properties"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/bridge/layout"
)

// record gathers the searches of a preset into a run record.
type record struct {
	reports.Run
	options  Options
	rows     []reports.Property
	shortest map[string]*counterexample // By the ID of the property.
}

func newRecord(options Options) *record {
	r := &record{options: options, shortest: map[string]*counterexample{}, Run: reports.Run{
		Format: reports.Format, Command: "explore", Subject: options.Name, Rules: layout.Rules(), Exploration: &reports.Exploration{Complete: true},
	}}
	if options.Without != 0 {
		r.Without = waiverNames(options.Without)
		r.Subject += " without " + r.Without
	}
	for _, p := range properties.All(properties.Strict) {
		r.rows = append(r.rows, reports.Property{ID: p.ID, Rules: reports.RuleIDs(p.Rules), Promise: p.Promise, Premise: p.Premise})
	}
	r.rows = append(r.rows, starvation)
	return r
}

func (r *record) problem(format string, args ...any) {
	r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
}

// add records a search that ended with err, and returns its row.
func (r *record) add(s *search, err error) *reports.Configuration {
	row := reports.Configuration{
		Name: s.Name, Bounds: s.describe(), States: int64(s.graph.Len()), Transitions: s.transitions,
		Moves: s.moves, Complete: err == nil && s.moves == 0,
	}
	if s.moves > 0 {
		r.NotChecked = append(r.NotChecked, fmt.Sprintf("runs of more than %d moves in %s, which --complete would search", s.moves, s.Name))
	}
	if err != nil {
		expanded, depth := s.graph.Progress()
		r.problem("the search of %s stopped at %d states, of which it expanded %d and so tried every run of up to %d moves: %v",
			s.Name, row.States, expanded, depth, err)
	}
	for i := range r.rows {
		property, tally := &r.rows[i], s.tallies[r.rows[i].ID]
		tally.exercised = max(tally.exercised, tally.violations) // A move that broke an invariant has put it to the test.
		property.Exercised += tally.exercised
		property.Violations += tally.violations
		if tally.exercised > 0 {
			row.Rules = append(row.Rules, property.Rules...)
			row.Exercised = append(row.Exercised, reports.Count{Name: property.ID, Count: tally.exercised})
		} else if err == nil && r.options.Without == 0 && slices.Contains(s.Covers, property.ID) {
			r.problem("%s never exercised %s, which it is meant to cover", s.Name, property.ID)
		}
		if tally.violations == 0 {
			continue
		}
		row.Violated = append(row.Violated, property.ID)
		if found, err := s.explain(property.ID); err != nil {
			r.problem("%s, %s: %v", s.Name, property.ID, err)
		} else {
			r.keep(property.ID, found)
		}
	}
	slices.Sort(row.Rules)
	row.Rules = slices.Compact(row.Rules)
	r.Steps += s.steps
	r.Configurations = append(r.Configurations, row)
	return &r.Configurations[len(r.Configurations)-1]
}

func (r *record) row(id string) *reports.Property {
	return &r.rows[slices.IndexFunc(r.rows, func(row reports.Property) bool { return row.ID == id })]
}

func (r *record) keep(id string, found *counterexample) {
	if kept := r.shortest[id]; kept == nil || len(found.steps) < len(kept.steps) {
		r.shortest[id] = found
	}
}

func (r *record) addConformance(row *reports.Configuration, failed *counterexample, err error) {
	if failed != nil {
		r.row(failed.Property).Violations++
		row.Violated = append(row.Violated, failed.Property)
		r.keep(failed.Property, failed)
	} else if err != nil {
		r.problem("executing %s on SQLite stopped at %d transitions: %v", row.Name, row.TransitionsOnSQLite, err)
	}
}

func (r *record) finish(w *bridge.Simulation) *reports.Run {
	r.Complete = len(r.Configurations) == len(r.options.Configurations)
	for _, row := range r.Configurations {
		r.States += row.States
		r.Transitions += row.Transitions
		r.TransitionsOnSQLite += row.TransitionsOnSQLite
		r.Complete = r.Complete && row.Complete
		r.Digest.Add(sha256.Sum256(fmt.Append(nil, row)))
	}
	var onSQLite reports.Run
	w.Record(&onSQLite)
	r.Steps += onSQLite.Steps
	for _, row := range onSQLite.Properties {
		r.row(row.ID).Exercised += row.Exercised
	}
	var idle []string
	for _, row := range r.rows {
		if row.Exercised == 0 && row.Violations == 0 {
			idle = append(idle, row.ID)
			continue
		}
		r.Properties = append(r.Properties, row)
		if r.shortest[row.ID] != nil {
			r.save(row, r.shortest[row.ID])
		}
	}
	r.NotChecked = append(r.NotChecked, "invariants that this run did not reach: "+strings.Join(idle, ", "))
	if r.TransitionsOnSQLite < r.Transitions {
		r.NotChecked = append(r.NotChecked, fmt.Sprintf("%s transitions were checked on the model only", humanize.Comma(r.Transitions-r.TransitionsOnSQLite)))
	}
	if r.options.Without != 0 && len(r.Failures) == 0 {
		r.problem("no invariant broke without %s", waiverNames(r.options.Without))
	}
	r.Judge()
	return &r.Run
}

// save writes a counterexample's file, and lists it as a failure.
func (r *record) save(property reports.Property, found *counterexample) {
	scenario := scenarios.Scenario{Rules: property.Rules, Steps: found.steps, Notes: []string{
		property.ID + ": " + property.Promise,
		"Found by bridgecheck explore, in " + r.Subject + ": " + found.Message,
	}}
	if r.options.Without != 0 {
		scenario.Notes = append(scenario.Notes, "A plain replay follows every rule, so it should pass. To see it fail, add "+withoutFlag(r.options.Without)+".")
	}
	if !found.onCode {
		scenario.Notes = append(scenario.Notes, "The model did this:")
		for _, frame := range found.frames {
			scenario.Notes = append(scenario.Notes, strings.TrimSuffix(fmt.Sprintf("%d. %s %s -> %s", frame.Step, frame.Actor, frame.Action, frame.Reply), " -> "))
		}
	}
	failure := found.failure(filepath.Join(r.options.Out, "failures", property.ID+"-explore"+scenarios.Extension), r.options.Without)
	if err := failure.Save([]byte(scenario.String())); err != nil {
		r.problem("saving a counterexample: %v", err)
		failure.File, failure.Replay = "", ""
	}
	r.Failures = append(r.Failures, failure)
}

// failure describes the counterexample, as saved in a file.
func (c *counterexample) failure(file string, without model.Waiver) reports.Failure {
	failure := reports.Failure{
		Property: c.Property, Steps: len(c.steps), Message: c.Message, Trace: &reports.Trace{Title: c.Property, Frames: c.frames},
		File: file, Replay: "bridgecheck replay " + reports.ShellWord(file),
	}
	switch {
	case without != 0:
		failure.FoundIn = modelWithout(without)
		failure.Replay = fmt.Sprintf("bridgecheck replay %s %s", withoutFlag(without), reports.ShellWord(file))
	case !c.onCode:
		failure.FoundIn = "the model"
	}
	return failure
}
