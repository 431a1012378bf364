package actors

import (
	"fmt"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
)

// This file keeps the frames of a run that is traced.

// Frame returns the frame of the latest step, or nil if there is none to write to.
func (r *Run) Frame() *reports.Frame {
	if !r.Mode.Trace || len(r.Frames) == 0 {
		return nil
	}
	return &r.Frames[len(r.Frames)-1]
}

func (r *Run) openFrame(step *scenarios.Step) {
	if !r.Mode.Trace {
		return
	}
	frame := reports.Frame{Actor: step.Actor, Action: scenarios.Text(step.Action), At: reports.Unix(r.Now)}
	if !r.Ending {
		r.numbered++
		frame.Step = r.numbered
	}
	r.Frames = append(r.Frames, frame)
}

func (r *Run) closeFrame() {
	frame := r.Frame()
	if frame == nil {
		return
	}
	if frame.Actor == scenarios.Clock {
		frame.At = reports.Unix(r.Now)
	} else if !frame.Paused {
		frame.Reply = r.Reply
	}
	r.workload.Draw(frame)
}

// Tracing reports whether Show has any effect.
func (a *Actor) Tracing() bool { return a.run.Frame() != nil }

// Show adds a line of detail to the step's frame.
func (a *Actor) Show(line string) {
	if frame := a.run.Frame(); frame != nil {
		frame.Detail = append(frame.Detail, line)
	}
}

// ShowCall is Show for a call and its reply, which is left out if it is the step's only one and says no more than the step does.
func (a *Actor) ShowCall(line string) {
	a.callsShown++
	a.Show(line)
}

// Summarize replaces the detail of a step that ran from its start to its end with no pause, fault or failure.
func (a *Actor) Summarize(lines ...string) {
	if frame := a.run.Frame(); frame != nil && !a.resumed && !a.struck && !a.Halted() {
		frame.Detail, a.callsShown = lines, 0
	}
}

func (a *Actor) showTurn() {
	frame := a.run.Frame()
	if frame == nil {
		return
	}
	if a.struck {
		frame.Fault = a.fault.String()
	}
	frame.Paused = a.paused
	switch {
	case a.paused && !a.stopped:
		frame.Reply = "waits for a late reply"
	case a.paused && a.transactions == 0:
		frame.Reply = "paused before the lock"
	case a.paused:
		frame.Reply = fmt.Sprintf("paused between transactions, after %d", a.transactions)
	case a.callsShown == 1 && !a.struck && a.run.Reply != "" && !scenarios.Is[*scenarios.Deliver](a.Step):
		frame.Detail = frame.Detail[:len(frame.Detail)-1]
	}
}
