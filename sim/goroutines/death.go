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
	if message += placeOfDeath(); p.run.Died != nil {
		p.run.Died(p, message)
	} else {
		p.run.Fail(engine.NoCrash, "%s died: %s", p.Name, message)
	}
	p.Crash()
}

// placeOfDeath returns the innermost call outside the standard library, as words to end a message with.
func placeOfDeath() string {
	const ownCalls = 3 // Callers, this function and die.
	calls := make([]uintptr, 64)
	frames := runtime.CallersFrames(calls[:runtime.Callers(ownCalls, calls)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		// The build has trimmed each path to start with its module's, or else with a folder of the standard library.
		if root, _, _ := strings.Cut(frame.File, "/"); !slices.Contains(dyingPackages, root) {
			return fmt.Sprintf(" (at %s:%d)", frame.File, frame.Line)
		}
	}
	return ""
}

// dyingPackages panic or exit on behalf of their callers.
var dyingPackages = []string{"runtime", "internal", "os", "log", "sync", "time", "reflect", "database"}
