package world

import (
	"slices"
	"time"

	"bridgecheck/scenarios"
)

// This file holds the checks that come after the last step.

// FailAtEnding fails a run that none of its steps broke.
func (w *World) FailAtEnding(invariant, message string) {
	if w.Failure == nil {
		w.Fail(invariant, "%s", message)
		w.Failure.AtEnding = true
	}
}

// CheckDrained judges the state after the faults have stopped, and a fair worker has had its turns at so many open jobs.
func (w *World) CheckDrained(open int) {
	if w.Failure != nil {
		return
	}
	for _, v := range w.Checker.CheckDrained(w.State(), open) {
		w.FailAtEnding(v.Property, v.Message)
	}
	if broken := w.Own.AfterDrain(time.Unix(w.Now, 0)); broken != nil {
		w.FailAtEnding(broken.Name, broken.Message)
	}
}

// CheckTables reads every table afresh, and compares the whole state with the model's.
func (w *World) CheckTables() {
	if w.Failure != nil {
		return
	}
	w.countCodes(w.State())
	w.must(w.subject.Reread())
	w.CompareRows(w.State(), "at", "the end")
}

// HasSameReplies plays other steps, and reports whether every reply that is no heartbeat's is that of the run
// that has just ended. It skips the model and the checks of each transaction, and leaves the first run's outcome.
func (w *World) HasSameReplies(steps []scenarios.Step) bool {
	first, mode, replies := w.Outcome, w.Mode, string(w.replies)
	first.Steps = slices.Clone(first.Steps)
	w.Mode, w.repliesOnly = mode.Aside(), true
	w.Uncounted(func() { w.Start(steps) })
	same := replies == string(w.replies)
	w.Run.Reset()
	w.Outcome, w.Mode, w.repliesOnly = first, mode, false
	return same
}
