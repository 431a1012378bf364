package engine_test

import (
	"encoding/gob"
	"os"
	"time"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/engine/actors"
	"bridgecheck/sim/engine/schedule"
)

// This file is a whole workload and its subject, with nothing of the bridge in them: actors add one to a shared counter.

func init() {
	gob.Register(counterSuite{})
	engine.ServeIfWorker()
}

// counterSuite says what is wrong with the subject. The zero value is sound.
type counterSuite struct {
	Racy       bool   // It reads and writes in two transactions.
	ReadFirst  int    // It makes this many harmless transactions first.
	DiesAt     int    // It kills its process when the counter gets here.
	HangsAt    int    // It hangs when the counter gets here,
	HangsOnce  string // but only until this file exists, if one is named.
	Leaks      bool   // It loses the hundredth addition of its process.
	Misreports bool   // It gives a wrong reply to the third addition, where the generator expects one.

	HarnessPanics string // The harness itself panics, in a "step" or in the "generator".
}

type add struct{}

func (*add) Verb() string             { return "add" }
func (*add) Syntax(*scenarios.Syntax) {}

var counterGrammar = &scenarios.Grammar{Actions: []scenarios.Action{&add{}}}

const noLostUpdate = "no-lost-update"

func (counterSuite) Describe() engine.Description {
	return engine.Description{Grammar: counterGrammar, RepeatEvery: 10, Source: "engine", Unrepeatable: "look for a package variable"}
}

func (suite counterSuite) Open() (engine.Simulation, error) {
	c := &counter{counterSuite: suite}
	c.Run = actors.NewRun(c, "engine")
	return c, nil
}

type counter struct {
	counterSuite
	*actors.Run
	value, added int
	checks       int64
}

func (c *counter) Generate(seed uint64, mode engine.Mode) engine.Outcome {
	c.Play(nil, mode)
	if c.Misreports {
		for _, actor := range []string{"a", "follower", "follower"} {
			c.Apply(scenarios.Step{Actor: actor, Action: &add{}, Expect: []string{"ok"}})
		}
	}
	dice := schedule.Seed(seed)
	s := schedule.New(dice, c.Run, c, schedule.Rates{Pauses: 4, Rivals: 2}, 12)
	for range 12 {
		s.Propose(scenarios.Step{Actor: s.Idle("a", "b", "c"), Action: &add{}})
	}
	c.panicIn("generator")
	c.Digest = c.Sum()
	return c.Outcome
}

func (c *counter) panicIn(part string) {
	if c.HarnessPanics == part {
		scenarios.Text(nil)
	}
}

func (c *counter) Play(steps []scenarios.Step, mode engine.Mode) engine.Outcome {
	c.Reset()
	c.Mode, c.value, c.added = mode, 0, 0
	for _, step := range steps {
		c.Apply(step)
	}
	return c.Outcome
}

func (c *counter) Record(run *reports.Run) {
	run.Steps, run.Properties = c.checks, []reports.Property{{ID: noLostUpdate, Exercised: c.checks}, {ID: engine.NoCrash, Exercised: c.checks}}
	c.checks = 0
}

func (*counter) Stderr() string                              { return "" }
func (*counter) Draw(*reports.Frame)                         {}
func (*counter) Calls(scenarios.Action) int                  { return 1 }
func (*counter) Applies(scenarios.Step) bool                 { return true }
func (c *counter) Interfere(scenarios.Step)                  { c.Apply(scenarios.Step{Actor: "rival", Action: &add{}}) }
func (c *counter) NewProcess(a *actors.Actor) actors.Process { return &adder{a, c} }

type adder struct {
	*actors.Actor
	c *counter
}

func (*adder) Start()                 {}
func (*adder) Deliver(actors.Request) {}

func (a *adder) Reply() string {
	if a.c.Misreports && a.c.value == 3 {
		return "wrong"
	}
	return "ok"
}

func (a *adder) begin() bool {
	a.PauseIfDue()
	return a.Begin() == nil
}

var additionsOfProcess int

func (a *adder) Perform(scenarios.Action) {
	c := a.c
	c.panicIn("step")
	if a.Name == "follower" && c.value == 0 {
		c.DoesNotApply("nobody has added yet")
	}
	for range c.ReadFirst + 1 {
		if !a.begin() {
			return
		}
	}
	read := c.value
	if c.Racy && !a.begin() {
		return
	}
	if additionsOfProcess++; !c.Leaks || additionsOfProcess != 100 {
		c.value = read + 1
	}
	c.added++
	c.checks++
	switch {
	case c.value != c.added:
		c.Fail(noLostUpdate, "the counter is %d after %d additions", c.value, c.added)
	case c.value == c.DiesAt:
		os.Exit(3)
	case c.value == c.HangsAt && (c.HangsOnce == "" || os.Mkdir(c.HangsOnce, 0o777) == nil):
		time.Sleep(time.Hour)
	}
}
