package program

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"bridgecheck/properties"
	"bridgecheck/properties/commandline"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine"
)

type simulation struct {
	Suite
	invariants []properties.Invariant
	*sandbox
	counts reports.Run
}

// Open implements [engine.Suite].
func (s Suite) Open() (engine.Simulation, error) {
	box, err := newSandbox()
	if err != nil {
		return nil, err
	}
	return &simulation{Suite: s, invariants: Invariants(s.Only), sandbox: box}, nil
}

func (s *simulation) Generate(seed uint64, mode engine.Mode) engine.Outcome {
	outcome := s.repeatIfSlow(mode, func(r *run) { generate(r, seed) })
	if outcome.Failure == nil || outcome.Failure.Invariant == engine.NotJudged {
		return outcome
	}
	// Most steps only probe, and the shrinker would spend its few tries on finding that out.
	last, counts := len(outcome.Steps)-1, s.counts
	steps := slices.DeleteFunc(slices.Clone(outcome.Steps[:last]), func(step scenarios.Step) bool { return slices.Contains(probes, step.Action.Verb()) })
	s.counts = reports.Run{}
	shorter := s.Play(append(steps, outcome.Steps[last]), mode)
	if s.counts = counts; shorter.Failure != nil && shorter.Failure.Invariant == outcome.Failure.Invariant {
		return shorter
	}
	return outcome
}

// probes are the steps that leave nothing on which a later one is likely to depend.
var probes = []string{"knock", "malformed", "scrape", "tamper", "tamper-graph", "tamper-copy", "job", "health", "fabric", "read", "misuse", "misconfigure", "open", "open-together"}

func (s *simulation) Play(steps []scenarios.Step, mode engine.Mode) engine.Outcome {
	return s.repeatIfSlow(mode, func(r *run) {
		for _, step := range steps {
			r.apply(step)
		}
	})
}

func (*simulation) Stderr() string { return "" }

func (s *simulation) Record(record *reports.Run) {
	for _, invariant := range s.invariants {
		record.Properties = append(record.Properties, world.PropertyOf(invariant))
	}
	record.Add(&s.counts)
	s.counts = reports.Run{}
}

// A run ends early by a panic with an error: one of these, or one of the machine's.
var (
	errBroken = errors.New("an invariant is broken")
	errSkip   = errors.New("the step makes no sense now") // It ends only the step.
	errSlow   = errors.New("a process did not end or answer in time, because it hangs or the machine is overloaded")
)

const (
	patience     = 25 * time.Second // For a run. No lease, heartbeat or worker's health lapses that soon.
	stepPatience = 4 * time.Second  // For a step that fails. No grace or timeout of a server ends that soon.
)

// repeatIfSlow throws away a run in which a deadline of bridge's may have passed, so that no verdict rests on speed.
func (s *simulation) repeatIfSlow(mode engine.Mode, play func(*run)) engine.Outcome {
	for began := time.Now(); ; {
		r := &run{simulation: s, mode: mode, began: time.Now(), exercised: map[string]int64{}, played: map[string]int64{}}
		err := attempt(func() { r.prepare(); play(r) })
		if time.Since(r.began) > patience {
			err = errSlow
		}
		err = errors.Join(err, r.cleanUp())
		switch {
		case errors.Is(err, errSlow) && time.Since(began) < 2*patience:
			continue
		case err != nil && !errors.Is(err, errBroken):
			r.Failure = &engine.Failure{Invariant: engine.NotJudged, Message: fmt.Sprintf("at step %d of %s: %v", len(r.Steps), Title, err)}
		}
		s.count(r)
		r.Digest = sha256.Sum256(r.transcript)
		return r.Outcome
	}
}

func (s *simulation) count(r *run) {
	counts := reports.Run{Steps: int64(len(r.Steps)), Outcomes: []reports.Count{{Name: "program: process started", Count: r.processes}}}
	for _, id := range slices.Sorted(maps.Keys(r.exercised)) {
		counts.Properties = append(counts.Properties, reports.Property{ID: id, Exercised: r.exercised[id]})
	}
	for _, k := range kinds {
		counts.Outcomes = append(counts.Outcomes, reports.Count{Name: "program: " + k.verb, Count: r.played[k.verb]})
	}
	s.counts.Add(&counts)
}

// attempt returns the error with which do panicked.
func attempt(do func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case abort:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	do()
	return nil
}

type abort struct{ error }

func check(err error) {
	if err != nil {
		panic(abort{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// require skips the step unless the condition holds. It must come before the step has any effect.
func require(condition bool) {
	if !condition {
		check(errSkip)
	}
}

// run is one run, in a folder of its own.
type run struct {
	*simulation
	engine.Outcome
	mode       engine.Mode
	began      time.Time
	transcript []byte // Only what repeats: steps, exit codes and statuses.
	reply      string // Of the present step.
	spoiled    bool   // Whether any invariant is broken, even one that is not selected.
	exercised  map[string]int64
	played     map[string]int64
	processes  int64

	folder   string
	running  []*process
	server   *server
	worker   *process
	database database
	before   snapshot // At the start of the step, or since the harness itself last changed the database.
	now      snapshot
	sessions map[string]session
	copies   map[string]bool // The files that are sound copies of some store.
	restored bool
}

func (r *run) path(name string) string { return filepath.Join(r.folder, name) }

func (r *run) cleanUp() error {
	r.database.close()
	for _, p := range r.running {
		p.kill()
	}
	return os.RemoveAll(r.folder)
}

// apply plays a step, unless it makes no sense in the present state.
func (r *run) apply(step scenarios.Step) {
	if r.mode.OnStep != nil {
		r.mode.OnStep(&step)
	}
	a := step.Action.(*action)
	r.before, r.reply = r.now, ""
	began := time.Now()
	err := attempt(func() {
		require(a.option("via") != "link" || r.exists(databaseFile)) // A link to nothing is rightly refused.
		a.kind.play(r, a)
		r.judge(commandline.Survival{In: "the database", Stored: r.before.tables, Found: r.now.tables})
	})
	if errors.Is(err, errSkip) {
		return
	}
	if r.spoiled && time.Since(began) > stepPatience {
		check(errSlow)
	}
	r.played[a.Verb()]++
	r.Steps, r.transcript = append(r.Steps, step), fmt.Appendln(r.transcript, step.String(), r.reply)
	if r.Failure == nil && len(step.Expect) > 0 && !scenarios.Matches(step.Expect, r.reply) {
		r.Failure, r.spoiled = &engine.Failure{Invariant: engine.ExpectedReplies, Message: "the reply is " + r.reply}, true
	}
	frame := reports.Frame{Step: len(r.Steps), At: reports.Unix(int64(scenarios.Start)), Actor: step.Actor, Action: scenarios.Text(a), Reply: r.reply}
	if r.Failure != nil {
		r.Failure.Line, frame.Broken = step.Line, r.Failure.Message
	}
	if r.mode.Trace {
		r.Frames = append(r.Frames, frame)
	}
	if r.spoiled && !errors.Is(err, errSlow) {
		err = errBroken
	}
	check(err)
}

// judge ends the run at a broken invariant. If that is not selected, the others may still judge the rest of the step.
func (r *run) judge(seen commandline.Observation) {
	id, broken := seen.Judge()
	r.spoiled = r.spoiled || broken != nil
	if !properties.Has(r.invariants, id) {
		return
	}
	if r.exercised[id]++; broken != nil {
		r.Failure = &engine.Failure{Invariant: id, Message: broken.Error()}
		check(errBroken)
	}
}

// await waits for something that must come.
func (r *run) await(done func() bool) {
	for pause := 200 * time.Microsecond; !done(); pause = min(pause+pause/4, 5*time.Millisecond) {
		if time.Since(r.began) > patience {
			check(errSlow)
		}
		time.Sleep(pause)
	}
}
