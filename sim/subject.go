package sim

import (
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/bridge/layout"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/seam"
	"bridgecheck/sim/target"
)

// Subject is what to check, and against what.
type Subject struct {
	Only []string // The properties to check. Empty means all that apply.

	// Target is another program's transport, to check in place of impl.
	Target *target.Program
	Flags  []string // How a command line names it, such as --val FILE.
	Strict bool     // Whether to hold it to our choices, and to the model.
}

// Invariants returns those that judge the subject, each in the form that it is held to.
func (s Subject) Invariants() []properties.Invariant { return s.selection().Invariants(s.abilities()) }

func (s Subject) selection() properties.Selection {
	return properties.Selection{Strict: s.Strict || s.Target == nil, Only: s.Only}
}

func (s Subject) abilities() protocol.Abilities {
	if s.Target == nil {
		return protocol.HasEverything
	}
	return target.Abilities
}

// Grammar reads the subject's scenarios.
func (s Subject) Grammar() *scenarios.Grammar { return s.suite().Describe().Grammar }

// Probe starts the target once, so that one that cannot be checked is told from one that is wrong.
func (s Subject) Probe() error {
	if s.Target == nil {
		return nil
	}
	simulation, err := s.suite().Open()
	if err == nil {
		simulation.Close()
	}
	return err
}

// words returns the flags that a replay needs, as a shell reads them.
func (s Subject) words() string {
	var words []string
	for _, flag := range s.Flags {
		words = append(words, reports.ShellWord(flag))
	}
	if s.Strict {
		words = append(words, "--strict")
	}
	return strings.Join(words, " ")
}

func (s Subject) suite() engine.Suite { return protocolSuite{s} }

// protocolSuite is the bridge protocol, on impl or on a target.
type protocolSuite struct{ Subject }

func (s protocolSuite) Describe() engine.Description {
	d := engine.Description{
		Record: reports.Run{Rules: layout.Rules(), Only: s.Only, Scope: s.selection().Summary(s.abilities()), NotChecked: s.selection().Omissions(s.abilities())},
		Flags:  s.words(), Grammar: bridge.Grammar, Shrinking: bridge.Shrinking, Source: world.Source,
	}
	if s.Target == nil {
		d.Record.Subject, d.Corpus, d.RepeatEvery = "impl", bridge.Grammar.Corpus, 61
		d.Unrepeatable = "look in impl for a package variable, a goroutine, the wall clock or the order of a map"
		return d
	}
	d.Record.Subject, d.OwnProcess, d.RepeatEvery = "target "+s.words(), true, 16
	d.Env = []string{"TZ=UTC"} // Or 'localtime' in its SQL would depend on the machine.
	d.Unrepeatable = "the target is not deterministic. It must take the time from the harness, and forget all on reset, its random numbers too"
	return d
}

func (s protocolSuite) Open() (_ engine.Simulation, err error) {
	var subject seam.System
	if s.Target == nil {
		seam.TuneProcess()
		subject, err = seam.NewBridge()
	} else {
		subject, err = target.Open(s.Target, s.Strict)
	}
	if err != nil {
		return nil, err
	}
	return bridge.New(subject, s.selection()), nil
}
