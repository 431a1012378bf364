package engine

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"time"
)

// hangMessage starts what a worker writes before it gives up on a step.
const hangMessage = "a step did not end"

// watchdog ends the process when a step takes too long.
type watchdog struct{ steps, patience atomic.Int64 }

// wait says how long each step may take from now on. Zero is for ever.
func (d *watchdog) wait(patience time.Duration) {
	d.steps.Add(1)
	d.patience.Store(int64(patience))
}

func (d *watchdog) watch() {
	// It counts its own ticks and not the clock's, so that a machine that was suspended is no hang.
	const tick = 25 * time.Millisecond
	var seen int64
	var stalled time.Duration
	for {
		time.Sleep(tick)
		steps, patience := d.steps.Load(), time.Duration(d.patience.Load())
		if steps != seen || patience == 0 {
			seen, stalled = steps, 0
			continue
		}
		stalled += tick
		if stalled > patience {
			stack := make([]byte, 1<<16)
			fmt.Fprintf(os.Stderr, "%s\n%s", hangMessage, stack[:runtime.Stack(stack, true)])
			os.Exit(2)
		}
	}
}

// PlaceIn returns the innermost place of a stack trace that lies in the folder, as words to end a message with.
func PlaceIn(folder, stack string) string {
	for line := range strings.Lines(stack) {
		if _, file, found := strings.Cut(line, "/"+folder+"/"); found && line[0] == '\t' {
			return fmt.Sprintf(" (at %s/%s)", folder, strings.Fields(file)[0])
		}
	}
	return ""
}
