package engine

import (
	"bytes"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"time"
)

// What a worker writes before it gives up on a step.
const (
	hangMessage        = "a step did not end"
	slowQueriesMessage = hangMessage + " in time, because the queries of your own invariants take too long"
)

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
			stack, message := make([]byte, 4<<20), hangMessage
			if stack = stack[:runtime.Stack(stack, true)]; bytes.Contains(stack, []byte("\nbridgecheck/sim/sqlinvariants.")) {
				message = slowQueriesMessage
			}
			fmt.Fprintf(os.Stderr, "%s\n%s", message, stack[:min(len(stack), 1<<16)])
			os.Exit(2)
		}
	}
}
