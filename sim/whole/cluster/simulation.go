// Package cluster runs the whole bridge as simulated processes, on one database and a network in memory.
//
// It takes the writes in the order in which the store ran them, and hands each to the judge of the lockstep
// search once its transaction has committed. What callers see of them, and when, is judged by package service.
// It works only in a program that package build compiled.
package cluster

import (
	"fmt"
	"os"
	"slices"
	"testing/fstest"
	"time"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/properties/service"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/layout"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/goroutines"
	"bridgecheck/sim/network"
	"bridgecheck/sim/sqlinvariants"
	"bridgecheck/sim/sqlite"
	"bridgecheck/sim/whole"
)

// Main is the whole worker.
func Main() {
	whole.Opener = open
	engine.ServeIfWorker(sqlite.TuneProcess)
	fmt.Fprintln(os.Stderr, "this program is started by bridgecheck")
	os.Exit(2)
}

type simulation struct {
	suite    whole.Suite
	run      goroutines.Run
	judge    world.Judge
	own      *sqlinvariants.Checker
	database *database
	present

	// Since the last Record.
	operations int64
	events     map[event]int64
	problems   []string
}

// present is what belongs to one run.
type present struct {
	history    *service.History
	network    *network.Network
	processes  []*process // The latest under each name.
	lockHolder *process   // Of the executor lock.
	sessions   fstest.MapFS
	counts     map[string]int                 // Of the IDs that have been made up, by their prefix.
	holding    map[string]string              // By agent, the task that its latest command was left with.
	submitted  map[string][]*protocol.Enqueue // By agent, the jobs of its commands since it joined.
	granted    map[int64][]properties.Call    // By attempt, the calls that a lease has had.
	drawing    layout.Drawing
	drawn      *protocol.State // What the next frame shows.
}

// stepTime is shorter than a commit, so that the processes of consecutive steps overlap.
const stepTime = time.Millisecond

func open(suite whole.Suite) (_ engine.Simulation, err error) {
	s := &simulation{suite: suite, events: map[event]int64{}}
	s.judge = world.NewJudge(&s.run, whole.Invariants(suite.Only), protocol.Offer{Abilities: whole.Abilities})
	s.run.StepTime, s.run.Draw = stepTime, func(frame *reports.Frame) { s.drawing.Draw(frame, s.drawn) }
	if s.database, err = openDatabase(); err != nil {
		return nil, err
	}
	s.own, err = sqlinvariants.NewChecker(s.database.inspector, suite.Own, time.Unix(scenarios.Start, 0))
	return s, err
}

// state is the committed rows.
func (s *simulation) state() *protocol.State { return s.judge.Judged() }

func now() protocol.Time { return protocol.Time(time.Now().Unix()) }

func (s *simulation) Play(steps []scenarios.Step, mode engine.Mode) engine.Outcome {
	mode.NoEnding = mode.NoEnding || len(steps) > 0 && scenarios.Is[*whole.End](steps[len(steps)-1])
	return s.play(mode, func() {
		for _, step := range steps {
			s.apply(step)
		}
	})
}

func (s *simulation) play(mode engine.Mode, steps func()) engine.Outcome {
	s.present = present{
		history: service.NewHistory(s.exercised, s.broken), network: &network.Network{Struck: s.struck},
		drawn: s.state(), sessions: fstest.MapFS{}, counts: map[string]int{}, holding: map[string]string{},
		submitted: map[string][]*protocol.Enqueue{}, granted: map[int64][]properties.Call{},
	}
	s.own.Forget()
	s.judge.StartFrom(s.database.reset(), scenarios.Start)
	return s.run.Play(mode, func() {
		go s.watch()
		steps()
		if !mode.NoEnding {
			s.apply(scenarios.Step{Actor: "faults", Action: &whole.End{}})
		}
	})
}

// watch looks for what is overdue, until the run is over.
func (s *simulation) watch() {
	const every = 250 * time.Millisecond
	for ; !s.run.Over(); time.Sleep(every) {
		s.noteDelays()
		s.history.Check(time.Now())
	}
}

// noteDelays comes before each judgement that depends on calm, and before each step, which may end a stall.
func (s *simulation) noteDelays() {
	if s.network.Troubled() || slices.ContainsFunc(s.processes, func(p *process) bool { return p.Stalled() }) {
		s.history.Delayed(time.Now())
	}
}

func (s *simulation) exercised(id string) {
	if !s.run.Over() {
		s.judge.Checker.AddExercised(id, 1)
	}
}

func (s *simulation) broken(id, message string) {
	if s.judge.Checker.Checks(id) && !s.run.Over() {
		s.exercised(id)
		s.run.Note(scenarios.Clock, "a promise is broken")
		s.run.Fail(id, "%s", message)
	}
}

func (s *simulation) brokenOwn(violation *sqlinvariants.Violation) {
	if violation != nil {
		s.run.Fail(violation.Name, "%s", violation.Message)
	}
}

// must ends a run in which the harness's own statement has failed. Such a run shows nothing.
func (s *simulation) must(err error) {
	if err != nil && !s.run.Over() {
		s.problems = append(s.problems, "the whole bridge's database cannot be inspected: "+err.Error())
		s.run.Abandon()
	}
}

// note adds an event to the digest and the trace.
func (s *simulation) note(actor, action, reply string) *reports.Frame {
	s.run.Hash(actor, action+reply)
	frame := s.run.Note(actor, action)
	if frame != nil {
		frame.Reply = reply
	}
	return frame
}

// struck is told of each fault that a step has armed, as it strikes.
func (s *simulation) struck(p *goroutines.Process, kind scenarios.FaultKind) {
	s.history.Failed(time.Now())
	if frame := s.note(p.Name, "meets a fault", ""); frame != nil {
		frame.Fault = string(kind)
	}
}

// newID returns PREFIX-1, PREFIX-2 and so on.
func (s *simulation) newID(prefix string) string {
	s.counts[prefix]++
	return fmt.Sprint(prefix, "-", s.counts[prefix])
}

// Stderr is empty, since every process runs inside the worker.
func (*simulation) Stderr() string { return "" }

// Close does nothing, since the database is memory, and goes with the worker.
func (*simulation) Close() {}
