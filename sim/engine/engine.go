// Package engine runs seeded simulations in worker processes, and explains those that fail.
//
// It knows seeds, steps, shards and shrinking, and no protocol. A workload says which
// operations there are and how they are judged, and a subject says which program runs them.
// The two reach the engine together, as a Suite.
package engine

import (
	"errors"
	"time"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/engine/shrink"
)

// Suite is a workload on a subject. Each worker process gets a copy, so its type must be registered with encoding/gob.
type Suite interface {
	Describe() Description
	// Open starts the subject. It is called once in each worker process.
	Open() (Simulation, error)
}

// Description is what the engine knows of a suite without starting its subject.
type Description struct {
	Record    reports.Run // What each record starts from: the subject's name, the scope and what is left out.
	Flags     string      // What a replay command needs beside the file, as a shell reads it.
	Grammar   *scenarios.Grammar
	Shrinking shrink.Rules
	// Corpus returns the written scenarios, which run after the seeds. It is nil if none apply to the subject.
	Corpus func() ([]*scenarios.Scenario, error)

	// Label and Title name a suite that is checked after another, as in "whole" and "the whole bridge".
	// The first marks its failure files, and the second its count of seeds.
	Label, Title string
	// Cost is how many runs of a fast suite take as long as one of this, if more than one. Shrinking and
	// replay then make fewer tries. After another suite, this one gets that many times fewer seeds.
	Cost int
	// Duration is how long it is searched by default, if not for DefaultDuration.
	Duration time.Duration
	// Ready, if set, prepares the suite just before it is run, for instance by compiling its program.
	Ready func() error

	Worker string   // The program of a worker process, which must call ServeIfWorker. The default is this one.
	Env    []string // Added to a worker's environment.

	// OwnProcess says that the subject runs outside the worker, and that the simulation times its answers.
	// Otherwise the engine's watchdog does, and the subject's package variables outlive a run.
	OwnProcess bool
	Source     string // The folder of the subject's code, in which a stack trace is searched for the place of a crash.

	RepeatEvery  uint64 // One seed in this many runs twice, to show that a seed always means the same run.
	Unrepeatable string // What to look for when it does not.
}

func (d *Description) cost() int { return max(1, d.Cost) }

// slow reports whether a run takes a good part of a second.
func (d *Description) slow() bool { return d.Cost > 100 }

// Simulation makes one run at a time, each on a new store. An Outcome lasts until the next run.
type Simulation interface {
	// Generate makes up a run from the seed, and plays it to its end.
	Generate(seed uint64, mode Mode) Outcome
	// Play plays the steps.
	Play(steps []scenarios.Step, mode Mode) Outcome
	// Record moves the counts of all runs since the last call into the record.
	Record(*reports.Run)
	// Stderr returns what a subject in its own process last wrote there, as lines to follow a message.
	Stderr() string
	Close()
}

// LawChecker is a Simulation that also has laws: properties that make up and shrink their own cases.
type LawChecker interface {
	// CheckLaws adds its counts to the record, and returns a traced run for each law that is broken.
	CheckLaws(seed uint64, mode Mode, record *reports.Run) []Outcome
}

// Mode is how to make a run.
type Mode struct {
	Trace bool // Keep the frames.
	// NoEnding stops after the last step. Otherwise the faults then stop, and the work that is left must get done.
	NoEnding bool
	// OnStep, if set, is told of each step before it runs. It gets nil for a step that is no part of the outcome.
	OnStep func(*scenarios.Step)
	// OnState, if set, is told of each abstract state that the run reaches. The workload decides which states are alike.
	OnState func(state uint64)
}

// Aside returns the mode for a further run that is no part of the outcome.
func (m Mode) Aside() Mode {
	if m.OnStep == nil {
		return Mode{}
	}
	return Mode{OnStep: func(*scenarios.Step) { m.OnStep(nil) }}
}

// Outcome is what became of a run.
type Outcome struct {
	Steps   []scenarios.Step // As they took effect: without a pause or fault that never struck.
	Frames  []reports.Frame
	Digest  reports.Digest // Of every step and reply.
	Failure *Failure       // The first, at which the run stopped.

	// Alternative is another run that may fail in the same way, and shrink further than this one can.
	Alternative []scenarios.Step
}

// Failure is a broken invariant.
type Failure struct {
	Invariant string
	Message   string // What was seen.
	Line      int    // Of the step that broke it, in the scenario's file, or zero.
	Fatality  Fatality
	AtEnding  bool // No step broke it, so it shows only in a run that has its ending.
}

// Fatality says whether a failure ended the subject's process. Each try of the shrinker then needs a new one.
type Fatality int

// The fatalities.
const (
	Survived Fatality = iota
	Died
	Hung
)

// FatalityOf returns the fatality of an error that has a Fatality method, and else Survived.
func FatalityOf(err error) Fatality {
	var fatal interface{ Fatality() Fatality }
	if errors.As(err, &fatal) {
		return fatal.Fatality()
	}
	return Survived
}

// ErrDoesNotApply is the error of a subject that has no way to carry out a step as it is written.
var ErrDoesNotApply = errors.New("the subject cannot do this")

// DoesNotApply starts the message of a step that has no meaning in its state.
const DoesNotApply = "the step does not apply: "

// The invariants that every workload has.
const (
	NoCrash         = "no-crash"
	ExpectedReplies = "expected-replies" // It also fails when a step does not apply.
)
