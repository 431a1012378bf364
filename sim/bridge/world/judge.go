package world

import (
	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/reports"
	"bridgecheck/sim/bridge/layout"
)

// Judge holds one operation after another to the invariants and to the model. It does not care how they came to run in that order.
type Judge struct {
	Checker *properties.Checker

	run      Failer
	compares bool // Whether the model runs.
	model    model.Model
	expected protocol.State // The model's state.
	judged   protocol.State // The subject's state, as the invariants last saw it.
}

// Failer is the run that a Judge ends.
type Failer interface {
	Fail(invariant, format string, args ...any)
	// Frame returns the latest frame of the trace, or nil.
	Frame() *reports.Frame
}

// NewJudge returns a judge of a subject that offers so much.
func NewJudge(run Failer, invariants []properties.Invariant, offer protocol.Offer) Judge {
	checker := properties.NewChecker(invariants)
	checker.Offer = offer
	return Judge{Checker: checker, run: run, compares: checker.Checks(properties.Agreement)}
}

// StartFrom begins a run, on a new store whose rows are these.
func (j *Judge) StartFrom(fresh *protocol.State, now protocol.Time) {
	j.Checker.Reset(now)
	j.expected.CopyFrom(new(protocol.NewState()))
	j.judged.CopyFrom(fresh)
}

// Judged returns the subject's state after the latest step that was checked. It is the same pointer on every call.
func (j *Judge) Judged() *protocol.State { return &j.judged }

// CheckStep shows the invariants a step from the judged state, and reports whether it changed that.
// Only the given forms need the operation that the step is a part of.
func (j *Judge) CheckStep(step properties.Step, followed *properties.Operation) (changed bool) {
	if step.Before = &j.judged; followed == nil {
		j.Report(j.Checker.Check(step))
	} else {
		j.Report(followed.Check(step))
	}
	if changed = j.Checker.StateChanged(); changed {
		j.judged.CopyFrom(step.After)
	}
	return changed
}

// Compare steps the model, and reports whether it did. An operation with no reply must have done all or nothing.
func (j *Judge) Compare(after *protocol.State, now protocol.Time, op protocol.Op, reply *protocol.Reply) bool {
	if !j.compares || reply == nil && SameState(&j.expected, after) {
		return false
	}
	expected := j.model.Step(&j.expected, now, op)
	if !j.Checker.Offer.Has(protocol.HasAuthority) {
		j.expected.Workers = j.expected.Workers[:0] // Only health shows them.
	}
	if reply != nil && !SameReply(&expected, reply) {
		if frame := j.run.Frame(); frame != nil {
			frame.Model = ReplyText(&expected, now)
		}
		j.run.Fail(properties.Agreement, "the reply to %s differs: %s", op.Verb(), explain(PlainReply(expected), PlainReply(*reply)))
	}
	j.CompareRows(after, "after", op.Verb())
	return true
}

// CompareRows fails the run unless the rows are the model's. The last two words say when, as in "at", "the end".
func (j *Judge) CompareRows(actual *protocol.State, preposition, event string) {
	if !j.compares {
		return
	}
	if SameState(&j.expected, actual) {
		adoptRows(&j.expected, actual)
		return
	}
	if frame := j.run.Frame(); frame != nil {
		frame.Differences = layout.Differences(actual, &j.expected)
	}
	j.run.Fail(properties.Agreement, "%s %s the rows differ: %s", preposition, event, explain(PlainState(&j.expected), PlainState(actual)))
}

// Report fails the run with the first of the violations.
func (j *Judge) Report(found []properties.Violation) {
	if len(found) > 0 {
		j.run.Fail(found[0].Property, "%s", found[0].Message)
	}
}

// MoveProperties moves the counts of the invariants into a record.
func (j *Judge) MoveProperties(run *reports.Run) {
	for _, count := range j.Checker.TakeCounts() {
		property := PropertyOf(count.Invariant)
		property.Exercised = count.Exercised
		run.Properties = append(run.Properties, property)
	}
}

// PropertyOf returns an invariant's row of a record, with no counts.
func PropertyOf(i properties.Invariant) reports.Property {
	return reports.Property{ID: i.ID, Rules: reports.RuleIDs(i.Rules), Promise: i.Promise, Premise: i.Premise}
}
