// Package world makes each call of the bridge protocol on a subject and on the
// model in lockstep, and checks the invariants after every transaction.
package world

import (
	"slices"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/layout"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/engine/actors"
	"bridgecheck/sim/sqlinvariants"
)

// Source is the folder of the code in which a crash is looked for.
const Source = "impl"

// World is a run of actors, with the subject that they call and all that judges it.
type World struct {
	*actors.Run
	Judge
	Own    *sqlinvariants.Checker // The user's own invariants.
	Offer  protocol.Offer         // The subject's.
	Strict bool                   // Whether the subject is held to our choices.

	subject Subject
	perform Perform
	judging
	history
	tally

	saved []saved
	depth int // The entries of saved that are in use. The others are memory to reuse.

	drawing layout.Drawing
}

// judging is how a run is judged.
type judging struct {
	errorMayRefuse bool   // Whether an error may be the subject's way to say no.
	repliesOnly    bool   // Whether this run is made only for its replies.
	replies        []byte // Every reply that a heartbeat must not change.
}

// history is what the harness knows of a run, beside the subject's rows.
type history struct {
	Limits   Limits
	leases   []protocol.Fence // As each poll gave them.
	replica  bool             // Whether the latest saved state is a replica that can be restored.
	restores int              // Counts them, over all runs.
	rewinds  int              // Counts the times that the clock was seen to have gone back, over all runs.
	lastRead protocol.Time
}

// saved is what Save keeps beside the database.
type saved struct {
	now      int64
	expected protocol.State
	leases   []protocol.Fence
}

// Perform carries out an action, on its actor's coroutine.
type Perform func(*Process, scenarios.Action) (protocol.Reply, error)

// New returns a world that checks the selected invariants, as far as they apply to the subject.
func New(subject Subject, perform Perform, selection properties.Selection) *World {
	w := &World{Own: &sqlinvariants.Checker{}, Offer: subject.Offer(), Strict: selection.Strict, subject: subject, perform: perform}
	w.Run = actors.NewRun(w, Source)
	w.Judge = NewJudge(w.Run, selection.Invariants(w.Offer.Abilities), w.Offer)
	w.errorMayRefuse, w.tally = !selection.IsStrict(properties.NoCrash), newTally()
	w.Reset()
	return w
}

// Reset starts a new run, on a new store.
func (w *World) Reset() {
	w.Run.Reset()
	w.drawing = layout.Drawing{}
	w.depth, w.replica, w.replies, w.leases = 0, false, w.replies[:0], w.leases[:0]
	w.Limits = Limits{}
	w.Own.Forget()
	w.must(w.subject.Reset())
	w.StartFrom(w.State(), w.Time())
}

// Start resets the world, and takes the steps.
func (w *World) Start(steps []scenarios.Step) {
	w.Reset()
	for _, step := range steps {
		w.Apply(step)
	}
}

// State is the subject's committed state.
func (w *World) State() *protocol.State { return w.subject.State() }

// Time is the simulated time.
func (w *World) Time() protocol.Time { return protocol.Time(w.Now) }

// IsOpen reports whether the job is READY or LEASED.
func (w *World) IsOpen(id string) bool {
	job := protocol.Find(w.State().Jobs, id)
	return job != nil && !model.Terminal(job.State)
}

// WasLeased reports whether a poll of this run gave a lease for the job.
func (w *World) WasLeased(job string) bool {
	return slices.ContainsFunc(w.leases, func(f protocol.Fence) bool { return f.JobID == job })
}

// Fence returns the lease that a poll last gave for the job. If none did, it
// is the best that a forger could make of the row, and unknown if there is none.
func (w *World) Fence(id string) (fence protocol.Fence, known bool) {
	for _, fence := range slices.Backward(w.leases) {
		if fence.JobID == id {
			return fence, true
		}
	}
	if job := protocol.Find(w.State().Jobs, id); job != nil {
		return w.model.Fence(w.State(), job), true
	}
	return protocol.Fence{JobID: id}, false
}

// FaultKinds lists the faults that can strike the subject.
func (w *World) FaultKinds() []scenarios.FaultKind {
	if w.Offer.Has(protocol.HasRemoteSQL) {
		return remoteFaults
	}
	return localFaults
}

// A remote program sends whole transactions, and a local one sends none twice.
var localFaults, remoteFaults = faultsBut(scenarios.Retry), faultsBut(scenarios.BeginError, scenarios.RollbackError)

func faultsBut(kinds ...scenarios.FaultKind) []scenarios.FaultKind {
	return slices.DeleteFunc(slices.Clone(scenarios.FaultKinds), func(kind scenarios.FaultKind) bool { return slices.Contains(kinds, kind) })
}

// Draw adds the changed rows to a frame of the trace.
func (w *World) Draw(frame *reports.Frame) { w.drawing.Draw(frame, w.State()) }

// must reports an error of the harness's own statements. Only the subject can have caused one.
func (w *World) must(err error) {
	if err != nil {
		w.failSubject("the database is unusable: ", err)
	}
}

// failSubject fails the run because the subject cannot go on.
func (w *World) failSubject(context string, err error) {
	if w.Failure == nil {
		w.Fail(engine.NoCrash, "%s%v", context, err)
		w.Failure.Fatality = engine.FatalityOf(err)
	}
}
