// Command floor times the implementation alone, on the very operations that some
// seeds make: at the same times, with the same faults, on the same reused store.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"bridgecheck/internal/bench/sample"
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/lockstep"
	"bridgecheck/sim/sqlite"
)

// A batch is recorded and then played. It is small, so that the recording does not weigh on the collector.
const batch = 100

func main() {
	first, seeds := flag.Uint64("seed", 1, "the first seed"), flag.Uint64("seeds", 1000, "how many seeds")
	flag.Parse()
	debug.SetGCPercent(400) // As in a worker process.
	sqlite.TuneProcess()
	result, err := measure(*first, *seeds)
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(result)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func measure(first, seeds uint64) (result sample.Steps, err error) {
	checked, err := lockstep.NewBridge()
	if err != nil {
		return result, err
	}
	alone, err := lockstep.NewStore()
	if err != nil {
		return result, err
	}
	tape, gate := &recorder{Subject: checked}, &script{}
	w, perform := bridge.New(tape, properties.Selection{Strict: true}), alone.Connect(gate)
	differing := 0
	for seed, end := first, first+seeds; seed < end; {
		tape.events = tape.events[:0]
		for last := min(seed+batch, end); seed < last; seed++ {
			w.Generate(seed, engine.Mode{})
			if w.Failure != nil {
				return result, fmt.Errorf("seed %d: %s", seed, w.Failure.Message)
			}
		}
		runtime.GC() // The recording's garbage is not the implementation's.
		began := sample.CPU()
		for i := range tape.events {
			if e := &tape.events[i]; e.op == nil {
				err = errors.Join(err, e.control(alone))
			} else {
				*gate = script{event: e}
				if reply, _ := perform(e.op); reply.Outcome != e.outcome {
					differing++
				}
			}
		}
		result.Seconds += (sample.CPU() - began).Seconds()
		for _, e := range tape.events {
			if e.op != nil {
				result.Count(e.op)
			}
		}
	}
	// An operation of several transactions is played in one piece, so a few may end otherwise.
	if differing*1000 > result.Total() {
		return result, fmt.Errorf("%d of %d operations ended otherwise than in the simulation", differing, result.Total())
	}
	return result, err
}

// resettable is what a System and a Store have in common, beside their operations.
type resettable interface {
	Reset() error
	Mark() error
	Rewind() error
	Unmark() error
}

// event is an operation, or else a call that saves or resets the store.
type event struct {
	control func(resettable) error

	op      protocol.Op
	at      time.Time
	gates   int // How many calls its gate let through.
	faulted bool
	outcome protocol.Outcome
}

type recorder struct {
	world.Subject
	events []event
}

func (r *recorder) control(call func(resettable) error) error {
	r.events = append(r.events, event{control: call})
	return call(r.Subject)
}

func (r *recorder) Reset() error  { return r.control(resettable.Reset) }
func (r *recorder) Mark() error   { return r.control(resettable.Mark) }
func (r *recorder) Rewind() error { return r.control(resettable.Rewind) }
func (r *recorder) Unmark() error { return r.control(resettable.Unmark) }

func (r *recorder) Connect(gate world.Gate) func(protocol.Op) (protocol.Reply, error) {
	watched := &witness{gate: gate}
	perform := r.Subject.Connect(watched)
	return func(op protocol.Op) (protocol.Reply, error) {
		watched.event = event{op: op}
		reply, err := perform(op)
		watched.outcome = reply.Outcome
		r.events = append(r.events, watched.event)
		return reply, err
	}
}

// witness notes what a gate does to an operation, and script does it again.
type witness struct {
	gate world.Gate
	event
}

func (w *witness) note(err error) error {
	w.faulted = w.faulted || err != nil
	if !w.faulted {
		w.gates++
	}
	return err
}

func (w *witness) Begin() error               { return w.note(w.gate.Begin()) }
func (w *witness) Statement(sql string) error { return w.note(w.gate.Statement(sql)) }
func (w *witness) Commit() error              { return w.note(w.gate.Commit()) }
func (w *witness) Committed() error           { return w.note(w.gate.Committed()) }

func (w *witness) Now() time.Time {
	w.at = w.gate.Now()
	return w.at
}

type script struct {
	*event
	calls int
}

var errFault = errors.New("the recorded fault")

func (s *script) pass() error {
	s.calls++
	if s.faulted && s.calls > s.gates {
		return errFault
	}
	return nil
}

func (s *script) Begin() error           { return s.pass() }
func (s *script) Statement(string) error { return s.pass() }
func (s *script) Commit() error          { return s.pass() }
func (s *script) Committed() error       { return s.pass() }
func (s *script) Now() time.Time         { return s.at }
