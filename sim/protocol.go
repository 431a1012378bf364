package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/properties/commandline"
	"bridgecheck/properties/laws"
	"bridgecheck/properties/service"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/bridge/layout"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/lockstep"
	"bridgecheck/sim/sqlinvariants"
	"bridgecheck/sim/target"
)

// protocolSuite is the bridge protocol, on impl or on a target.
type protocolSuite struct {
	Subject
	Own []sqlinvariants.Invariant
	// Scope and LeftOut name the levels of the built-in bridge that the check leaves out.
	Scope   string
	LeftOut []string
}

func (s protocolSuite) selection() properties.Selection {
	return properties.Selection{Strict: s.Strict || s.Target == nil, StrictFor: s.StrictFor, Only: s.Only}
}

func (s protocolSuite) abilities() protocol.Abilities {
	switch {
	case s.Target == nil:
		return protocol.HasEverything
	case s.Target.Offer == nil: // It could not be started, and its record will say so.
		return protocol.HasTransport
	}
	return s.Target.Offer.Abilities
}

// learnOffer starts a target once, since what it offers decides which invariants apply.
func (s protocolSuite) learnOffer() error {
	if s.Target != nil && s.Target.Offer == nil {
		started, err := target.Open(s.Target, s.selection())
		if err != nil {
			return err
		}
		started.Close()
	}
	var possible []string
	for _, invariant := range (properties.Selection{Strict: true}).Invariants(s.abilities()) {
		if invariant.ID != properties.Agreement { // The model needs every step to be one of ours, which only --strict gives it.
			possible = append(possible, invariant.ID)
		}
	}
	for _, id := range s.StrictFor {
		if !slices.Contains(possible, id) {
			return fmt.Errorf("--strict-for: %s has no strict form for this target; these have: %s", id, strings.Join(possible, ", "))
		}
	}
	return nil
}

// builtIn says for the name of each invariant and law whether it applies to the subject.
func (s protocolSuite) builtIn() map[string]bool {
	applies, selected := map[string]bool{}, s.selection().Invariants(s.abilities())
	for _, invariant := range properties.All(properties.Strict) {
		applies[invariant.ID] = properties.Has(selected, invariant.ID)
	}
	for _, law := range laws.All {
		applies[law.ID] = s.Target == nil
	}
	if s.Target == nil {
		for _, invariant := range slices.Concat(service.Invariants, commandline.Invariants) {
			applies[invariant.ID] = true
		}
		for id := range applies {
			applies[id] = slices.ContainsFunc(levels, func(l level) bool { return s.has(l) && l.judges(id) })
		}
	}
	return applies
}

func (s protocolSuite) Describe() engine.Description {
	d := engine.Description{
		Record: reports.Run{Rules: layout.Rules(), Only: s.Only, Revision: revisionOf(s.Own), Scope: s.selection().Summary(s.abilities()), NotChecked: s.selection().Omissions(s.abilities())},
		Flags:  s.replayFlags(), Grammar: bridge.Grammar, Shrinking: bridge.Shrinking, Source: world.Source,
	}
	if s.Target == nil {
		d.Record.Subject, d.Corpus, d.RepeatEvery = "impl", bridge.Grammar.Corpus, 61
		d.Record.Scope, d.Record.NotChecked = cmp.Or(s.Scope, d.Record.Scope), append(d.Record.NotChecked, s.LeftOut...)
		d.Unrepeatable = "look in impl for a package variable, a goroutine, the wall clock or the order of a map"
		return d
	}
	d.Record.Subject, d.OwnProcess, d.RepeatEvery = "target "+s.words(), true, 16
	d.Env = []string{"TZ=UTC"} // Or 'localtime' in its SQL would depend on the machine.
	d.Unrepeatable = "the target is not deterministic. It must take the time from the harness, and forget all on reset, its random numbers too"
	return d
}

func (s protocolSuite) Open() (_ engine.Simulation, err error) {
	var subject world.Subject
	if s.Target == nil {
		subject, err = lockstep.NewBridge()
	} else {
		subject, err = target.Open(s.Target, s.selection())
	}
	if err != nil {
		return nil, err
	}
	simulation := bridge.New(subject, s.selection())
	if simulation.Own, err = sqlinvariants.NewChecker(subject, s.Own, time.Unix(scenarios.Start, 0)); err != nil {
		simulation.Close()
		return nil, err
	}
	return simulation, nil
}
