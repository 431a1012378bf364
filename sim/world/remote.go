package world

import (
	"fmt"
	"slices"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/seam"
)

// This file is what differs when the system is another program, with only a transport.

// NewRemote is New for such a system. Its scope is Strict or Given.
func NewRemote(system seam.System, scope properties.Scope, only ...string) *World {
	w := New(system, only...)
	w.Scope = scope
	w.Checker.Narrow(scope)
	w.compare = w.Checker.Checks(properties.Agreement)
	return w
}

func (w *World) remote() bool { return w.Scope != properties.Whole }

var remoteVerbs = []scenarios.Verb{
	scenarios.Enqueue, scenarios.Insert, scenarios.Update, scenarios.Delete, scenarios.Poll, scenarios.Result,
	scenarios.Resume, scenarios.Deliver,
}

// Lease returns the lease that a poll of this run gave for the job, or nil.
func (w *World) Lease(job string) *protocol.Fence {
	if i := slices.IndexFunc(w.leases, func(f protocol.Fence) bool { return f.JobID == job }); i >= 0 {
		return &w.leases[i]
	}
	return nil
}

func (a *actor) beginCourse() {
	a.w.Checker.Begin(&a.course, a.w.State(), a.w.now)
	if op, ok := a.op.(*protocol.Finish); ok {
		a.course.Genuine = slices.Contains(a.w.leases, op.Fence)
	}
}

func (a *actor) checkGiven(step properties.Step) []properties.Violation {
	a.course.Troubled = a.course.Troubled || a.faulted
	return a.w.Checker.CheckGiven(step, &a.course)
}

// mayFail reports whether an error is one way for the operation to say no.
func (a *actor) mayFail() bool {
	w := a.w
	if w.Scope != properties.Given {
		return false
	}
	a.judge(nil)
	return w.Checker.MayFail(properties.Step{Before: &w.judged, After: w.State(), Now: w.now, Op: a.op}, &a.course)
}

// unanswered ends a transaction whose answer the program never saw. What the
// program does next is judged as a further operation, as the model would see it.
func (a *actor) unanswered() {
	a.course.Troubled = true
	a.judge(nil)
	a.compare(nil)
	a.changed = false
}

func (a *actor) Retries() bool {
	if !a.strikes(scenarios.Retry, a.commits) {
		return false
	}
	a.faulted = true
	a.unanswered()
	return true
}

func (a *actor) Sleep(seconds int) {
	a.judge(nil)
	a.w.now += protocol.Time(seconds)
	if a.w.Tracing {
		a.Note(fmt.Sprintf("(sleeps for %d s)", seconds))
	}
}

func (a *actor) Time() protocol.Time { return a.w.now }
func (a *actor) Halted() bool        { return a.halted() }
func (a *actor) Said(line []byte)    { a.w.history.Write(line) }
func (a *actor) Broke(err error)     { a.w.fail(properties.NoCrash, "%v", err) }
func (a *actor) Tracing() bool       { return a.w.Tracing && len(a.w.Frames) > 0 }
func (a *actor) Note(text string)    { a.w.frame().Detail = append(a.w.frame().Detail, text) }

// recordRemote drops the counts that such a system cannot reach, or need not.
func (w *World) recordRemote(run *reports.Run, retries int64) {
	unreached := func(c reports.Count) bool { return c.Count == 0 }
	run.Faults = append(run.Faults, reports.Count{Name: string(scenarios.Retry), Count: retries})
	run.Faults = slices.DeleteFunc(run.Faults, func(c reports.Count) bool {
		return c.Name == string(otherZone) || c.Name == string(clockBack) && w.Scope == properties.Given
	})
	run.Outcomes, run.Codes = slices.DeleteFunc(run.Outcomes, unreached), slices.DeleteFunc(run.Codes, unreached)
}
