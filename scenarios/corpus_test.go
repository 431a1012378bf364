package scenarios_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/generate"
	"bridgecheck/sim/world/worldtest"
)

func TestCorpusPassesAndNamesEveryRule(t *testing.T) {
	corpus, err := scenarios.Corpus()
	if err != nil {
		t.Fatal(err)
	}
	w := worldtest.New(t)
	var named []protocol.RuleID
	for _, s := range corpus {
		if len(s.Rules) == 0 {
			t.Errorf("%s names no rule", s.Name)
		}
		named = append(named, s.Rules...)
		w.Play(s.Steps)
		w.Drain()
		w.End()
		w.WithoutHeartbeats()
		if w.Failure != nil {
			t.Errorf("%s:%d: %s: %s", s.Name, w.Failure.Line, w.Failure.Property, w.Failure.Message)
		}
	}
	for _, rule := range protocol.Rules {
		if !slices.Contains(named, rule.ID) {
			t.Errorf("no scenario names %s", rule.ID)
		}
	}
}

func TestScenarioThatDoesNotApplyFails(t *testing.T) {
	w := worldtest.New(t)
	for steps, want := range map[string]string{
		"p poll w => busy":                 "but the reply is: empty",
		"p execute a":                      `there is no job "a"`,
		"p poll w !pause\np poll w":        "p is paused, and must resume first",
		"o restore":                        "there is no replica",
		"a finish":                         "a has not joined",
		"p poll w !lose-reply=2 => empty":  "did not reach its pause or fault",
		"p poll w !pause=1 => empty":       "did not reach its pause or fault",
		"p poll w !pause=1\np resume":      "",
		"p poll w !lose-reply=2\np health": "",
	} {
		s, err := scenarios.Parse("x", strings.NewReader("scenario 1\n"+steps))
		if err != nil {
			t.Fatal(err)
		}
		w.Play(s.Steps)
		if (w.Failure == nil) != (want == "") || want != "" && !strings.Contains(w.Failure.Message, want) {
			t.Errorf("%q: got %v, want %q", steps, w.Failure, want)
		}
	}
}

func TestGeneratedRunsRoundTrip(t *testing.T) {
	w := worldtest.New(t)
	rapid.Check(t, func(t *rapid.T) {
		generate.Run(w, rapid.Uint64().Draw(t, "seed"))
		if len(w.Steps) == 0 {
			t.Skip("the run has no step")
		}
		written := scenarios.Scenario{Steps: slices.Clone(w.Steps)}
		got, err := scenarios.Parse("x", strings.NewReader(written.String()))
		if err != nil {
			t.Fatalf("%v\n%s", err, &written)
		}
		if diff := cmp.Diff(written.Steps, got.Steps, cmpopts.IgnoreFields(scenarios.Step{}, "Line"), cmpopts.EquateEmpty()); diff != "" {
			t.Fatal(diff)
		}
	})
}
