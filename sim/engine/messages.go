package engine

import (
	"time"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
)

// This file holds what the parent and a worker process say to each other.

// greeting is the first message to a worker.
type greeting struct{ Suite Suite }

// request is one piece of work: seeds, or a script, or the laws.
type request struct {
	Seeds  seedRange
	Script script
	Laws   bool // From the seed Seeds.First.

	KeepGoing bool // Run the rest of the seeds after one has failed.
	Trace     bool
	NoEnding  bool
	Snapshot  bool          // Of the end of the script.
	Uncounted bool          // It only looks again at a known run, so it makes no record and no seed runs twice.
	Journal   bool          // Announce each step before it runs.
	Patience  time.Duration // How long one step may take.
}

type seedRange struct {
	First, Stride uint64
	Count         int
}

// response is the answer to a request or, if it has a Step, an entry of the journal.
type response struct {
	Record  *reports.Run
	Results []result // Of each run that failed, was traced or came from a script.
	Retire  bool     // The code under test has left so many goroutines behind that the worker should be replaced.

	Snapshot []byte

	Seed uint64
	Step *line
}

// result is an Outcome as it travels.
type result struct {
	Seed                uint64
	Script, Alternative script
	Frames              []reports.Frame
	Failure             *Failure
	Digest              reports.Digest

	killedWorker bool
}

// script is steps as text, so that what a worker plays is exactly what a saved file would say.
type script []line

type line struct {
	Text   string
	Number int
}

func write(steps []scenarios.Step) script {
	var syntax scenarios.Syntax
	var text []byte
	lines := make(script, len(steps))
	for i := range steps {
		text = syntax.AppendStep(text[:0], &steps[i])
		lines[i] = line{string(text), steps[i].Line}
	}
	return lines
}

func (s script) read(grammar *scenarios.Grammar) (steps []scenarios.Step, err error) {
	steps = make([]scenarios.Step, len(s))
	for i, line := range s {
		if steps[i], err = grammar.ParseStep(line.Text); err != nil {
			return nil, err
		}
		steps[i].Line = line.Number
	}
	return steps, nil
}

// failed returns the first run that failed, or nil.
func (r *response) failed() *result {
	for i := range r.Results {
		if r.Results[i].Failure != nil {
			return &r.Results[i]
		}
	}
	return nil
}
