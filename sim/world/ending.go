package world

import (
	"slices"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/scenarios"
)

// Play resets the world, and runs the steps.
func (w *World) Play(steps []scenarios.Step) {
	w.Reset()
	for i := range steps {
		w.Apply(&steps[i])
	}
}

// Drain stops the faults. Paused actors finish, and then one fair worker must
// end every job: it gets a turn for each job, and one for each lease to expire.
// These are ordinary steps, so they are checked, and become part of Steps.
func (w *World) Drain() {
	w.draining = true
	defer func() { w.draining = false }()
	for _, name := range slices.Collect(w.Paused) {
		w.Apply(&scenarios.Step{Actor: name, Verb: scenarios.Resume})
	}
	open, _ := w.backlog()
	turns, grace := 2*open+1, protocol.Time(0)
	if w.remote() { // Another program may spend a whole poll on a sweep, and may keep a lease through its last second.
		turns, grace = 4*open+1, 1
	}
	for ; turns > 0 && w.Failure == nil; turns-- {
		before, _ := w.backlog()
		if before == 0 {
			break
		}
		w.serveOne()
		if after, expiry := w.backlog(); after == before && expiry+grace > w.now {
			w.Apply(&scenarios.Step{Actor: scenarios.Clock, Verb: scenarios.Jump, Seconds: int(min(expiry+grace-w.now, scenarios.LongestJump))})
		}
	}
	if w.Failure == nil {
		w.report(w.Checker.Drained(w.State(), open)...)
		w.blameLastFrame()
	}
}

// serveOne is one turn of the drain's worker.
func (w *World) serveOne() {
	const name = "drain"
	w.Apply(&scenarios.Step{Actor: name, Verb: scenarios.Poll, Name: name})
	reply := w.actor(name).outcome.reply
	if reply.Outcome != protocol.Granted {
		return
	}
	if !w.remote() {
		w.Apply(&scenarios.Step{Actor: name, Verb: scenarios.Execute, Name: reply.JobID})
	}
	w.Apply(&scenarios.Step{Actor: name, Verb: scenarios.Result, Name: reply.JobID})
}

// backlog counts the open jobs, and finds when the last lease expires.
func (w *World) backlog() (open int, expiry protocol.Time) {
	for i := range w.State().Jobs {
		job := &w.State().Jobs[i]
		if !model.Terminal(job.State) {
			open++
		}
		if job.State == protocol.Leased {
			expiry = max(expiry, job.ExpiresAt)
		}
	}
	return open, expiry
}

// End reads every table afresh, and compares the whole state with the model's.
func (w *World) End() {
	if w.Failure != nil {
		return
	}
	w.Tally.countCodes(w.State())
	w.must(w.system.Reread())
	if w.compare && !SameState(&w.expected, w.State()) {
		w.rowsDiffer("at the end")
	}
	w.blameLastFrame()
}

// WithoutHeartbeats is the other half of H3. It plays the run that has just
// ended again without its heartbeat steps, and fails if any outcome differs.
// Only outcomes count, so that run skips the model and the checks of each transaction.
// It leaves Steps and Frames as the first run did.
func (w *World) WithoutHeartbeats() {
	isBeat := func(s scenarios.Step) bool { return s.Verb == scenarios.Beat || s.Verb == scenarios.SQLBeat }
	if w.Failure != nil || !slices.ContainsFunc(w.Steps, isBeat) || !w.Checker.Checks(properties.HeartbeatNoAuthority) {
		return
	}
	steps, frames, tracing, outcomes := slices.Clone(w.Steps), w.Frames, w.Tracing, string(w.outcomes)
	twin := slices.DeleteFunc(slices.Clone(steps), isBeat)
	for i := range twin {
		if twin[i].Verb == scenarios.Fabric || twin[i].Verb == scenarios.Resume || twin[i].Verb == scenarios.Deliver {
			twin[i].Expect = nil // These may be about a heartbeat.
		}
	}
	w.Tracing, w.twin = false, true
	defer func() { w.twin = false }()
	w.Uncounted(func() { w.Play(twin) })
	same := outcomes == string(w.outcomes)
	w.killPaused()
	w.Steps, w.Frames, w.Tracing, w.Failure = steps, frames, tracing, nil
	w.Checker.Exercised[properties.Index(properties.HeartbeatNoAuthority)]++
	if !same {
		w.fail(properties.HeartbeatNoAuthority, "without its heartbeats, this run has other outcomes")
		w.blameLastFrame()
	}
}

// Uncounted runs do without adding to any count, as a repeat of a run must.
func (w *World) Uncounted(do func()) {
	tally, exercised := w.Tally, slices.Clone(w.Checker.Exercised)
	w.Tally = Tally{}
	do()
	w.Tally, w.Checker.Exercised = tally, exercised
}
