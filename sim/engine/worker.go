package engine

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
)

// This file is the inside of a worker process.
//
// Runs happen in processes of their own, for two reasons. SQLite's allocator
// has one lock a process, so goroutines do not scale. And code under test that
// hangs or kills its process must not take the report with it.

const workerVariable = "BRIDGECHECK_WORKER"

// ServeIfWorker returns at once, unless the engine started this process as a worker. It then prepares the process, serves
// until the parent is done, and exits. Called from an init function, it spares a Go test from having a TestMain.
func ServeIfWorker(preparations ...func()) {
	if os.Getenv(workerVariable) == "" || len(os.Args) > 1 { // A command must not become a worker, and exit 0 unchecked.
		return
	}
	_ = os.Unsetenv(workerVariable) // Or a subject that imports this package would become a worker too.
	for _, prepare := range preparations {
		prepare()
	}
	// This goroutine is locked to its thread, which would make each wait for a subject a switch of threads.
	served := make(chan error)
	go func() { served <- serve(os.Stdin, os.Stdout) }()
	if err := <-served; err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	os.Exit(0)
}

// maxGoroutines bounds the memory of a worker whose runs each leave some behind.
const maxGoroutines = 2000

type worker struct {
	Description
	simulation Simulation
	responses  *gob.Encoder
	dog        watchdog
	seed       uint64 // The one that is running.
	repeated   bool   // Whether any seed has run twice.
}

func serve(in io.Reader, out io.Writer) (err error) {
	// Ctrl-C reaches every process of the terminal. The parent decides what it means.
	signal.Ignore(os.Interrupt)
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(96 << 20)
	debug.SetMaxStack(64 << 20)
	os.Stdout = os.Stderr // A stray print in the code under test must not garble the responses.

	requests := gob.NewDecoder(in)
	var hello greeting
	if err := requests.Decode(&hello); err != nil {
		return err
	}
	w := &worker{Description: hello.Suite.Describe(), responses: gob.NewEncoder(out)}
	if w.simulation, err = hello.Suite.Open(); err != nil {
		return err
	}
	defer w.simulation.Close()
	go w.dog.watch()
	for err == nil {
		var req request
		if err = requests.Decode(&req); err == nil {
			err = w.respond(&req)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (w *worker) respond(req *request) error {
	steps, err := req.Script.read(w.Grammar)
	if err != nil {
		return err
	}
	w.dog.wait(req.Patience)
	answer := response{Record: &reports.Run{}}
	switch {
	case req.Laws:
		if laws, has := w.simulation.(LawChecker); has {
			for _, broken := range laws.CheckLaws(req.Seeds.First, w.mode(req).Aside(), answer.Record) {
				answer.add(req.Seeds.First, broken)
			}
		}
	case req.Script != nil:
		outcome := w.simulation.Play(steps, w.mode(req))
		w.dog.wait(0) // The answer to a long script takes a while to write, and that is no step.
		answer.add(0, outcome)
		if s, can := w.simulation.(Snapshotter); can && req.Snapshot {
			if answer.Snapshot, err = s.Snapshot(); err != nil {
				return err
			}
		}
	default:
		w.runSeeds(req, &answer)
	}
	w.count(answer.Record)
	if req.Uncounted {
		answer.Record = nil
	}
	runtime.Gosched() // If a goroutine of the last step is fatal, that step gets the blame.
	w.dog.wait(0)
	answer.Retire = runtime.NumGoroutine() > maxGoroutines
	return w.responses.Encode(answer)
}

func (w *worker) mode(req *request) Mode {
	return Mode{Trace: req.Trace, NoEnding: req.NoEnding, OnStep: func(step *scenarios.Step) {
		w.dog.steps.Add(1)
		if req.Journal && step != nil {
			runtime.Gosched() // As above.
			// If the parent has gone, the answer will fail too.
			_ = w.responses.Encode(response{Seed: w.seed, Step: &line{step.String(), step.Line}})
		}
	}}
}

// count adds the simulation's counts to the record.
func (w *worker) count(record *reports.Run) {
	var counts reports.Run
	w.simulation.Record(&counts)
	record.Add(&counts)
}

func (w *worker) runSeeds(req *request, answer *response) {
	mode := w.mode(req)
	mode.OnState = func(state uint64) { answer.Record.StateSample.Visit(state, w.seed) }
	for i := range uint64(req.Seeds.Count) {
		w.seed = req.Seeds.First + i*req.Seeds.Stride
		outcome := w.simulation.Generate(w.seed, mode)
		answer.Record.Seeds++
		answer.Record.Digest.Add(outcome.Digest)
		if outcome.Failure != nil || req.Trace {
			answer.add(w.seed, outcome)
		}
		// A worker's first seed runs twice, so that no check passes without this test.
		if outcome.Failure == nil && !req.Uncounted && (!w.repeated || w.seed%w.RepeatEvery == 0) {
			w.repeat(outcome.Digest, answer)
		}
		if answer.failed() != nil && !req.KeepGoing || w.OwnProcess && len(answer.Record.Problems) > 0 {
			return
		}
	}
}

// repeat runs the seed again, and counts nothing of that.
func (w *worker) repeat(digest reports.Digest, answer *response) {
	w.repeated = true
	w.count(answer.Record)
	again := w.simulation.Generate(w.seed, w.mode(&request{}).Aside())
	w.count(&reports.Run{})
	if again.Failure != nil {
		answer.add(w.seed, again)
	} else if again.Digest != digest {
		problem := fmt.Sprintf("seed %d ran differently the second time: %s%s", w.seed, w.Unrepeatable, w.simulation.Stderr())
		answer.Record.Problems = append(answer.Record.Problems, problem)
	}
}

func (r *response) add(seed uint64, o Outcome) {
	r.Results = append(r.Results, result{Seed: seed, Script: write(o.Steps), Alternative: write(o.Alternative), Frames: o.Frames, Failure: o.Failure, Digest: o.Digest})
}
