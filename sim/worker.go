package sim

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/seam"
)

// This file is the inside of a worker process.
//
// Runs happen in processes of their own, for two reasons. SQLite's allocator
// has one lock a process, so goroutines do not scale. And code under test that
// hangs or kills its process must not take the report with it.

// workerVariable makes any program that imports this package a worker. So a
// Go test needs no TestMain, and bridgecheck no hidden command.
const workerVariable = "BRIDGECHECK_WORKER"

func init() {
	if os.Getenv(workerVariable) == "" || len(os.Args) > 1 { // A command must not become a worker, and exit 0 unchecked.
		return
	}
	_ = os.Unsetenv(workerVariable) // Or a target that imports this package would become a worker too.
	// This goroutine is locked to its thread, which would make each wait for a target a switch of threads.
	served := make(chan error)
	go func() { served <- serve(os.Stdin, os.Stdout) }()
	if err := <-served; err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	os.Exit(0)
}

// request is one piece of work.
type request struct {
	Subject Subject

	// Either some seeds, ...
	First, Stride uint64
	Count         int
	KeepGoing     bool
	// ... or steps, ...
	Scenario *scenarios.Scenario
	NoDrain  bool
	// ... or the laws.
	Laws bool

	Trace    bool          // Whether to return the trace of a run that passes.
	Once     bool          // Whether a failure is returned as it took effect, with no repeat and no shrinking.
	Journal  bool          // Whether to announce each seed and step before it runs.
	Patience time.Duration // How long one step may take.
}

// response is a result, or else an entry of the journal.
type response struct {
	Done     bool
	Run      reports.Run
	Findings []finding
	Stop     bool // Whether more requests would be of no use.

	Seed uint64
	Step *scenarios.Step
}

// finding is a failure with its steps, which are not yet in a file.
type finding struct {
	reports.Failure
	Script []scenarios.Step
	Line   int
}

// hangMessage starts what a worker writes before it gives up on a step.
const hangMessage = "a step did not end"

func serve(in io.Reader, out io.Writer) error {
	// Ctrl-C reaches every process of the terminal. The parent decides what it means.
	signal.Ignore(os.Interrupt)
	seam.TuneProcess()
	debug.SetMemoryLimit(96 << 20)
	debug.SetMaxStack(64 << 20)
	os.Stdout = os.Stderr // A stray print in the code under test must not garble the responses.

	requests, responses := gob.NewDecoder(in), gob.NewEncoder(out)
	var r *runner
	var dog watchdog
	go dog.watch()
	for {
		var req request
		err := requests.Decode(&req)
		if errors.Is(err, io.EOF) {
			if r != nil && r.target != nil {
				r.target.Close()
			}
			return nil
		}
		if err == nil && r == nil {
			r, err = newRunner(req.Subject)
		}
		if err != nil {
			return err
		}
		r.world.OnStep = func(step *scenarios.Step) {
			dog.steps.Add(1)
			if req.Journal && !r.repeating {
				runtime.Gosched()                                        // If a goroutine of the last step is fatal, that step gets the blame.
				_ = responses.Encode(response{Seed: r.seed, Step: step}) // If the parent has gone, the result will fail too.
			}
		}
		dog.steps.Add(1)
		dog.patience.Store(int64(req.Patience))
		result := r.answer(&req)
		runtime.Gosched() // As above.
		dog.patience.Store(0)
		if err := responses.Encode(result); err != nil {
			return err
		}
	}
}

// watchdog ends the process when a step takes too long.
type watchdog struct{ steps, patience atomic.Int64 }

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
