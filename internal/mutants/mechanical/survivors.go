package main

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
)

//go:embed survivors.txt
var survivorsText string

// parseSurvivors returns the kind of reason for each name. A reason starts with
// its kind and a colon, and the mutants that it explains are indented below it.
func parseSurvivors(text string) (map[string]string, error) {
	kinds, kind := map[string]string{}, ""
	for i, line := range strings.Split(text, "\n") {
		name := strings.TrimSpace(line)
		switch start, reason, _ := strings.Cut(name, ": "); {
		case name == "" || name[0] == '#':
		case line[0] != ' ' && line[0] != '\t':
			kind = start
			if reason == "" || !slices.Contains(reasonKinds, kind) {
				return nil, fmt.Errorf("survivors.txt:%d: a reason is one of %q, a colon and a sentence", i+1, reasonKinds)
			}
		case kind == "" || kinds[name] != "":
			return nil, fmt.Errorf("survivors.txt:%d: a mutant needs exactly one reason above it", i+1)
		default:
			kinds[name] = kind
		}
	}
	return kinds, nil
}

var reasonKinds = []string{"equivalent", "redundant", "speed", "message", "elsewhere", "gap"}

// complaints compares the explanations with the fate of the mutants that were tried.
func complaints(explained map[string]string, all, tried []*mutant) (found []string) {
	for _, m := range tried {
		switch {
		case m.alive() && explained[m.name] == "":
			found = append(found, "UNEXPLAINED  "+m.name)
		case !m.alive() && explained[m.name] != "":
			found = append(found, fmt.Sprintf("STALE  %s  (%s)", m.name, m.by))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(explained)) {
		if !slices.ContainsFunc(all, func(m *mutant) bool { return m.name == name }) {
			found = append(found, fmt.Sprintf("STALE  %s  (there is no such mutant)", name))
		}
	}
	return found
}
