package scenarios_test

import (
	"slices"
	"testing"

	"bridgecheck/model/protocol"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/bridge/bridgetest"
	"bridgecheck/sim/engine"
)

func TestCorpusPassesAndNamesEveryRule(t *testing.T) {
	corpus, err := bridge.Grammar.Corpus()
	if err != nil {
		t.Fatal(err)
	}
	w := bridgetest.New(t)
	var named []string
	for _, s := range corpus {
		if len(s.Rules) == 0 {
			t.Errorf("%s names no rule", s.Name)
		}
		named = append(named, s.Rules...)
		if w.Play(s.Steps, engine.Mode{}); w.Failure != nil {
			t.Errorf("%s:%d: %s: %s", s.Name, w.Failure.Line, w.Failure.Invariant, w.Failure.Message)
		}
	}
	for _, rule := range protocol.Rules {
		if !slices.Contains(named, string(rule.ID)) {
			t.Errorf("no scenario names %s", rule.ID)
		}
	}
}

func TestAnUnreachedPauseOrFaultIsNoErrorWithoutAnExpectedReply(t *testing.T) {
	w := bridgetest.New(t)
	for _, steps := range []string{"p poll w !pause=1\np resume", "p poll w !lose-reply=2\np health"} {
		if failure := w.Play(bridgetest.Steps(t, steps), engine.Mode{}).Failure; failure != nil {
			t.Errorf("%q: %v", steps, failure)
		}
	}
}
