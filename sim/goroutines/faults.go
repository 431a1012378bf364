package goroutines

import "bridgecheck/scenarios"

// This file holds the pause and the fault of a process. A step arms them, and they strike later, when the process has come
// so far. What counts as progress, or as a chance for a fault, is up to the code beneath the process.

type disturbances struct {
	pause     *takenStep // Whose pause has yet to strike.
	progress  int
	resumed   chan struct{} // It is there during a stall, and is closed at its end.
	single    bool          // Whether the stall holds only the first goroutine to reach the gate.
	hasCaught bool

	fault   *takenStep // Whose fault has yet to strike.
	chances int
}

// GoroutinePauser is an action whose pause may hold a single goroutine, while the rest of its process carries on.
type GoroutinePauser interface{ PausesOneGoroutine() bool }

// Pause is the name under which Run.Struck counts stalls. Faults are counted under their kinds.
const Pause = "pause"

// arm keeps an earlier fault, unless the step has another.
func (p *Process) arm(step *takenStep) {
	if step.Fault.Kind != "" {
		p.fault, p.chances = step, 0
	}
	if step.Pause.Set {
		p.pause, p.progress = step, 0
		p.stallIfDue()
	}
}

// Progress counts towards the pause. If that is due, the process stalls at its next Gate.
func (p *Process) Progress() {
	p.progress++
	p.stallIfDue()
}

func (p *Process) stallIfDue() {
	if p.pause == nil || p.progress < p.pause.Pause.After {
		return
	}
	pauser, is := p.pause.Action.(GoroutinePauser)
	p.single, p.hasCaught = is && pauser.PausesOneGoroutine(), false
	p.pause.paused, p.pause, p.resumed = true, nil, make(chan struct{})
	p.run.Struck[Pause]++
	if frame := p.run.Note(p.Name, "stalls"); frame != nil {
		frame.Paused, frame.Reply = true, "until it is resumed"
		if p.single {
			frame.Action = "one goroutine stalls"
		}
	}
}

func (p *Process) holds() bool {
	holds := p.resumed != nil && (!p.single || !p.hasCaught)
	p.hasCaught = true
	return holds
}

// Stalled reports whether the process, or one of its goroutines, waits for a resume.
func (p *Process) Stalled() bool { return p.resumed != nil }

// Pausing reports whether the process is stalled, or has a pause that has yet to strike.
func (p *Process) Pausing() bool { return p.Stalled() || p.pause != nil }

func (p *Process) resume() {
	if p.Stalled() {
		close(p.resumed)
	}
	p.pause, p.resumed = nil, nil
}

// Calm ends a stall, and takes away the pause and the fault that have yet to strike.
func (p *Process) Calm() {
	p.resume()
	p.fault = nil
}

// Armed reports whether a fault of this kind has yet to strike.
func (p *Process) Armed(kind scenarios.FaultKind) bool {
	return p.fault != nil && p.fault.Fault.Kind == kind
}

// Strikes counts a chance for a fault of this kind, and reports whether this is the one. The caller then makes it happen.
func (p *Process) Strikes(kind scenarios.FaultKind) bool {
	if !p.Armed(kind) {
		return false
	}
	if p.chances++; p.chances < p.fault.Fault.At {
		return false
	}
	p.fault.faulted, p.fault = true, nil
	p.run.Struck[string(kind)]++
	return true
}
