package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"bridgecheck/internal/mutants"
	"bridgecheck/internal/mutants/mechanical/active"
)

func named(names ...string) (mutants []*mutant) {
	for i, name := range names {
		mutants = append(mutants, &mutant{number: i, name: name})
	}
	return mutants
}

func TestOnlyAMutantThatFailsAloneIsCaught(t *testing.T) {
	// Each case fails when all of its mutants are on. The guards stand in for each other.
	cases := [][]string{{"early"}, {"guard1", "guard2"}, {"late"}, {"guard2", "late"}, {"twin1"}, {"twin2"}}
	fake := judge{"fake", func(herd []*mutant, from, to int) (*failure, error) {
		off := func(name string) bool {
			return !slices.ContainsFunc(herd, func(m *mutant) bool { return m.name == name })
		}
		for at := from; at < to; at++ {
			if !slices.ContainsFunc(cases[at], off) {
				return &failure{at: at, by: fmt.Sprint(at)}, nil
			}
		}
		return nil, nil
	}}
	for size := 1; size <= 8; size++ {
		mutants := named("twin2", "guard1", "late", "harmless", "guard2", "early", "twin1")
		err := fake.try(mutants, 0, len(cases), size)
		var got []string
		for _, m := range mutants {
			got = append(got, m.by)
		}
		if want := []string{"5", "", "2", "", "", "0", "4"}; err != nil || !slices.Equal(got, want) {
			t.Errorf("herds of %d: caught by %q, %v; want %q", size, got, err, want)
		}
	}
}

func TestSQLMutants(t *testing.T) {
	const query = `SELECT 1 FROM t WHERE a < ? AND (b IN ('x', 'AND') OR c) ORDER BY d DESC, e LIMIT 1`
	s := &schemata{names: map[string]int{}}
	marked := s.mutateSQL("f", query)
	want := []struct{ name, has string }{
		{"a < ? => TRUE", "WHERE ((a < ?) OR TRUE) AND"},
		{"(b IN ('x', 'AND') OR c) => TRUE", "AND (((b IN ('x', 'AND') OR c)) OR TRUE) ORDER"},
		{"b IN ('x', 'AND') => FALSE", "(((b IN ('x', 'AND')) AND FALSE) OR c)"},
		{"c => FALSE", "OR ((c) AND FALSE))"},
		{"FROM t WHERE a < ? => <=", "a <= ?"},
		{"b IN ('x', 'AND') => without 'x'", "('?', 'AND')"},
		{"b IN ('x', 'AND') => without 'AND'", "('x', '?')"},
		{"ORDER BY d DESC => dropped", "BY /*d DESC, */e LIMIT"},
		{"ORDER BY d DESC => reversed", "BY d ASC, e"},
		{"ORDER BY e => dropped", "BY d DESC/*, e*/ LIMIT"},
		{"ORDER BY e => reversed", "e DESC LIMIT"},
	}
	if len(s.mutants) != len(want) {
		t.Fatalf("%d mutants, not %d", len(s.mutants), len(want))
	}
	for i, m := range s.mutants {
		if got := active.Resolve(marked, func(n int) bool { return n == i }); m.name != "f: "+want[i].name || !strings.Contains(got, want[i].has) {
			t.Errorf("%s gives %s; want %v", m.name, got, want[i])
		}
	}
	if got := active.SQL(marked); got != query {
		t.Errorf("with no mutant on, the statement is %s", got)
	}
}

// The overlay finds some of its places by pattern, so an edit of impl can break it unseen.
func TestTheSourceCompilesWithEveryMutantInIt(t *testing.T) {
	root, err := mutants.Root(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	s, err := newSchemata(t.Context(), root)
	if err != nil {
		t.Fatal(err)
	}
	overlay, err := mutants.NewOverlay(root, s.files)
	if err != nil {
		t.Fatal(err)
	}
	defer overlay.Close()
	if _, err := overlay.Build(t.Context(), "./cmd/bridgecheck"); err != nil {
		t.Error(err)
	}
}

func TestEverySurvivorNeedsAReasonAndEveryReasonASurvivor(t *testing.T) {
	explained, err := parseSurvivors("# A note.\r\nspeed: An index.\r\n  slow\r\n  caught\r\n  gone\r\n  untried\r\n")
	all := named("slow", "caught", "new", "void", "untried")
	all[1].judge, all[1].by, all[3].void = bySearch, "seed 3", true
	want := []string{"STALE  caught  (seed 3)", "UNEXPLAINED  new", "STALE  gone  (there is no such mutant)"}
	if got := complaints(explained, all, all[:4]); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	for _, text := range []string{"  orphan", "because: I say so.", "speed:", "speed: Why.\n  twice\n  twice"} {
		if _, err := parseSurvivors(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
	if _, err := parseSurvivors(survivorsText); err != nil {
		t.Error(err)
	}
}
