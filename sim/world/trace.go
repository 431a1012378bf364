package world

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
)

// This file keeps the record of a run: its digests and, when Tracing, its frames.

func (w *World) frame() *reports.Frame { return &w.Frames[len(w.Frames)-1] }

func (w *World) openFrame(step *scenarios.Step) {
	if !w.Tracing {
		return
	}
	frame := reports.Frame{Actor: step.Actor, Action: string(step.AppendAction(nil)), At: w.now}
	if !w.draining {
		for _, earlier := range slices.Backward(w.Frames) {
			if earlier.Step > 0 {
				frame.Step = earlier.Step
				break
			}
		}
		frame.Step++
	}
	w.Frames = append(w.Frames, frame)
}

func (w *World) closeFrame() {
	if !w.Tracing {
		return
	}
	frame := w.frame()
	frame.State = snapshot(w.State())
	if frame.Actor == scenarios.Clock {
		frame.At = w.now
	} else if !frame.Paused {
		frame.Reply = w.Reply
	}
	w.blameLastFrame()
}

func (w *World) blameLastFrame() {
	if len(w.Frames) == 0 || w.Failure == nil {
		return
	}
	w.frame().Broken = w.Failure.Message
	if w.compare && !w.twin && !SameState(&w.expected, w.State()) {
		w.frame().ModelState = new(snapshot(&w.expected))
	}
}

func snapshot(s *protocol.State) reports.Snapshot {
	jobs := slices.Clone(s.Jobs)
	for i := range jobs {
		// A broken table may hold a priority that is no number. JSON cannot, and the record must still be written.
		if math.IsNaN(float64(jobs[i].Priority)) {
			jobs[i].Priority = 0
		}
	}
	return reports.Snapshot{Control: s.Control, Jobs: jobs, Tasks: slices.Clone(s.Tasks), Heartbeats: slices.Clone(s.Heartbeats)}
}

func (w *World) noteTurn(a *actor) {
	if !w.Tracing {
		return
	}
	frame := w.frame()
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
	}
	// One call says no more than the step does.
	if n := len(frame.Detail); a.noted && (n == 1 || w.remote()) && a.task.Verb != scenarios.Deliver && a.calls <= 1 && !a.paused && !a.struck && w.Reply != "" {
		frame.Detail = frame.Detail[:n-1]
	}
	// Nor do the four calls of a run that met no other job and no trouble.
	if frame.Action != string(scenarios.Resume) && a.task.Verb == scenarios.Run && a.calls == 4 && len(frame.Detail) == 4 && !a.paused && !a.struck && w.Failure == nil {
		frame.Detail = nil
	}
}

func (w *World) noteCall(a *actor, op protocol.Op, reply *protocol.Reply, err error) {
	text := words(w.text[:0]).call(op)
	text = append(text, " ->"...)
	if err != nil {
		text = text.failure(err)
	} else {
		text = text.reply(reply, a.at)
		count(&w.Tally.answers, answer{op.Verb(), reply.Outcome})
	}
	if w.Tracing && len(w.Frames) > 0 {
		// A target may say no by an error, which the reply alone would hide.
		a.noted = !w.remote() || err == nil || a.faulted || a.dead || errors.Is(err, errLost)
		if a.noted {
			a.Note(string(text))
		} else {
			cause, _, _ := strings.Cut(err.Error(), "\n")
			a.Note("error: " + cause)
		}
	}
	text = append(text, '\n')
	w.text = text
	w.history.Write(w.text)
	switch op.(type) {
	case *protocol.Beat, *protocol.WriteBeat, *protocol.ReadFabric:
	default:
		w.outcomes = append(w.outcomes, text...)
	}
}

func (w *World) noteModel(reply *protocol.Reply) {
	if w.Tracing {
		w.frame().Model = string(words(nil).reply(reply, w.now))
	}
}
