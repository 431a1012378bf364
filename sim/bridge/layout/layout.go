// Package layout tells reports what they need to know of the bridge protocol: its rules, and the tables that a timeline shows.
package layout

import (
	"slices"

	"bridgecheck/model/protocol"
	"bridgecheck/reports"
)

// Rules lists the rules of the protocol, for a record.
func Rules() (rules []reports.Rule) {
	for _, rule := range protocol.Rules {
		rules = append(rules, reports.Rule{ID: string(rule.ID), Title: rule.Title, Origin: string(rule.Origin)})
	}
	return rules
}

// Drawing draws the states of one trace. The zero value is ready.
type Drawing struct {
	jobs       reports.Sheet[protocol.Job]
	tasks      reports.Sheet[protocol.Task]
	heartbeats reports.Sheet[protocol.Heartbeat]
	control    reports.Sheet[protocol.Control]
}

// KeepWhole keeps long cells from being cut.
func (d *Drawing) KeepWhole() { d.jobs.Whole, d.tasks.Whole, d.heartbeats.Whole = true, true, true }

// Draw adds to the frame how the state differs from that of the last call.
func (d *Drawing) Draw(frame *reports.Frame, s *protocol.State) {
	d.jobs.Draw(frame, jobs, s.Jobs)
	d.tasks.Draw(frame, tasks, s.Tasks)
	d.heartbeats.Draw(frame, heartbeats, s.Heartbeats)
	d.control.Draw(frame, control, []protocol.Control{s.Control})
}

// Differences lists the cells in which the subject's state is not the model's.
func Differences(subject, model *protocol.State) []reports.Difference {
	found := slices.Concat(
		jobs.Differences(subject.Jobs, model.Jobs),
		tasks.Differences(subject.Tasks, model.Tasks),
		heartbeats.Differences(subject.Heartbeats, model.Heartbeats),
		control.Differences([]protocol.Control{subject.Control}, []protocol.Control{model.Control}),
	)
	// The model states an error's code, and leaves its wording to the subject.
	return slices.DeleteFunc(found, func(d reports.Difference) bool { return d.Column == errorColumn })
}
