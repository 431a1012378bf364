package reports

import (
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestJudge(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Run)
		want   Verdict
		exit   int
	}{
		"sound":                {func(*Run) {}, Pass, 0},
		"failure":              {func(r *Run) { r.Failures = []Failure{{}} }, Violation, 1},
		"count alone":          {func(r *Run) { r.Properties[0].Violations = 1 }, Violation, 1},
		"failure and problem":  {func(r *Run) { r.Failures, r.Problems = []Failure{{}}, []string{"interrupted"} }, Violation, 1},
		"failed scenario":      {func(r *Run) { r.Scenarios[0].Passed = false }, Violation, 1},
		"survivor":             {func(r *Run) { r.Command, r.Bugs = "mutants", []Bug{{CaughtBy: "model"}, {}} }, Violation, 1},
		"all caught":           {func(r *Run) { r.Command, r.Bugs = "mutants", []Bug{{CaughtBy: "model"}} }, Pass, 0},
		"problem":              {func(r *Run) { r.Problems = []string{"interrupted"} }, Inconclusive, 3},
		"unfinished search":    {func(r *Run) { r.Exploration = &Exploration{} }, Inconclusive, 3},
		"no property":          {func(r *Run) { r.Command, r.Properties = "audit", nil }, Inconclusive, 3},
		"no seed":              {func(r *Run) { r.Seeds = 0 }, Inconclusive, 3},
		"unexercised":          {func(r *Run) { r.Properties[1].Exercised = 0 }, Inconclusive, 3},
		"unexercised, replay":  {func(r *Run) { r.Command, r.Seeds, r.Properties[1].Exercised = "replay", 0, 0 }, Pass, 0},
		"nothing exercised":    {func(r *Run) { r.Command, r.Properties = "replay", []Property{{ID: "capacity"}} }, Inconclusive, 3},
		"left out, on purpose": {func(r *Run) { r.NotChecked = []string{"the Brain"} }, Pass, 0},
	} {
		run := whole()
		c.change(run)
		if run.Judge(); run.Verdict != c.want || run.Verdict.ExitCode() != c.exit {
			t.Errorf("%s: %s, exit %d; want %s, exit %d", name, run.Verdict, run.Verdict.ExitCode(), c.want, c.exit)
		}
	}
	if Verdict("").ExitCode() == 0 {
		t.Error("a run that was never judged passes")
	}
}

func TestAddKeepsTheShortestFailuresInAnyOrder(t *testing.T) {
	want := []Failure{
		{Property: "a", Seed: 10, Steps: 1}, {Property: "a", Seed: 20, Steps: 1}, {Property: "a", Seed: 30, Steps: 1},
		{Property: "b", Seed: 9, Steps: 2}, {Property: "b", Seed: 19, Steps: 2}, {Property: "b", Seed: 29, Steps: 2},
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 10 {
		var sum Run
		for _, i := range random.Perm(500) {
			seed := i + 1
			id := []string{"a", "b"}[seed%2]
			sum.Add(&Run{
				Properties: []Property{{ID: id, Violations: 1}},
				Failures:   []Failure{{Property: id, Seed: uint64(seed), Steps: 1 + (10-seed%10)%10}},
				Problems:   []string{string(rune('一' + i))},
			})
		}
		if diff := cmp.Diff(want, sum.Failures); diff != "" {
			t.Fatal(diff)
		}
		if sum.property("a").Violations != 250 || len(sum.Problems) != notesKept+1 {
			t.Fatalf("%d violations and %d problems", sum.property("a").Violations, len(sum.Problems))
		}
	}
}

func TestAddLeavesItsArgument(t *testing.T) {
	var sum Run
	batch := failing()
	sum.Add(batch)
	sum.Add(batch)
	if diff := cmp.Diff(failing(), batch); diff != "" {
		t.Error(diff)
	}
}
