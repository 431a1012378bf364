package goroutines

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"bridgecheck/sim/engine"
)

// die is called on the goroutine that has panicked or exited. A process that has crashed
// cannot die as well: it only gets errors that a real one would never have seen.
func (p *Process) die(cause any, exited bool) {
	if p.crashed {
		return
	}
	message := fmt.Sprint("panic: ", cause)
	if exited {
		message = fmt.Sprint("exit status ", cause)
	}
	place := placeOfDeath()
	message += fmt.Sprintf(" (at %s:%d)", place.File, place.Line)
	switch {
	case engine.InHarness(place.Function):
		p.run.Fail(engine.NotJudged, "fault of the harness: %s", message)
	case p.run.Died != nil:
		p.run.Died(p, message)
	default:
		p.run.Fail(engine.NoCrash, "%s died: %s", p.Name, message)
	}
	p.Crash()
}

// placeOfDeath returns the innermost call outside the standard library, or else the outermost.
func placeOfDeath() runtime.Frame {
	const ownCalls = 3 // Callers, this function and die.
	calls := make([]uintptr, 64)
	frames := runtime.CallersFrames(calls[:runtime.Callers(ownCalls, calls)])
	for {
		frame, more := frames.Next()
		// The build has trimmed each path to start with its module's, or else with a folder of the standard library.
		if root, _, _ := strings.Cut(frame.File, "/"); !more || !slices.Contains(dyingPackages, root) {
			return frame
		}
	}
}

// dyingPackages panic or exit on behalf of their callers.
var dyingPackages = []string{"runtime", "internal", "os", "log", "sync", "time", "reflect", "database"}
