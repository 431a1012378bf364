package reports

import (
	"strings"
	"testing"
)

func TestEveryRenderingStartsWithTheScope(t *testing.T) {
	for want, change := range map[string]func(*Run){
		"check of the built-in bridge; 5 of 6 rules": func(*Run) {},
		"check of the built-in bridge; only single-flight; 1 of 6 rules": func(r *Run) {
			r.Only, r.Properties = []string{"single-flight"}, r.Properties[1:2]
		},
		"check of a val; not the Brain; no written scenarios or laws; 4 of 6 rules": func(r *Run) {
			r.Subject, r.Scope, r.Scenarios = "a val", "not the Brain", nil
		},
		"bridge; only shard 1/4;":                  func(r *Run) { r.Plan.Shards = 4 },
		"with a bounded exhaustive search; with 1": func(r *Run) { r.Exploration, r.Bugs = &Exploration{}, []Bug{{}} },
		"only the replayed runs":                   func(r *Run) { r.Command = "replay" },
		"audit of q.db at one moment":              func(r *Run) { r.Command, r.Subject = "audit", "q.db" },
		"the harness itself":                       func(r *Run) { r.Command = "mutants" },
		"the model within the bounds of small, and 2 of its 9 transitions": func(r *Run) {
			r.Command, r.Subject, r.Exploration = "explore", "small", &Exploration{Transitions: 9, TransitionsOnSQLite: 2}
		},
	} {
		run := whole()
		run.Properties = append(run.Properties, Property{ID: expectationsID, Exercised: 1})
		change(run)
		var text strings.Builder
		Text(&text, run)
		printed := lines(text.String())
		header, _, _ := strings.Cut(rendered(t, html, run), "</header>")
		summary, _, _ := strings.Cut(rendered(t, markdown, run), "```\n")
		suite, _, _ := strings.Cut(rendered(t, junit, run), "<testcase")
		for _, top := range []string{printed[0], printed[len(printed)-1], header, summary, suite} {
			if !strings.Contains(top, want) {
				t.Errorf("%q is not in %.300q", want, top[max(0, len(top)-600):])
			}
		}
	}
}

func TestTheSearchIsCountedApart(t *testing.T) {
	run := &Run{Command: "check"}
	for _, part := range []struct {
		scenario, laws bool
		steps, a, b    int64
	}{{false, false, 100, 7, 0}, {true, false, 20, 2, 3}, {false, true, 5, 0, 1}, {false, false, 100, 7, 0}} {
		batch := &Run{Steps: part.steps, Properties: []Property{{ID: "a", Exercised: part.a}, {ID: "b", Exercised: part.b}}}
		batch.Attribute(part.scenario, part.laws)
		run.Add(batch)
	}
	summary := rendered(t, markdown, run)
	for _, want := range []string{
		"200 operations of search, 20 operations of scenarios, 5 operations of laws", "the search alone exercised 1 of 2 invariants",
		"| a |  | 14 | 2 | 0 | held |", "| b |  | 0 | 3 | 1 | held |",
	} {
		if !strings.Contains(summary, want) {
			t.Errorf("%q is not in:\n%s", want, summary)
		}
	}
}
