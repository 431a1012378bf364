package planted

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/properties/commandline"
	"bridgecheck/properties/service"
)

func catalogue(t *testing.T) []Bug {
	t.Helper()
	bugs, err := Catalogue()
	if err != nil {
		t.Fatal(err)
	}
	return bugs
}

func TestEveryPatchAppliesOnce(t *testing.T) {
	named := map[string]bool{}
	for _, bug := range catalogue(t) {
		changed, err := bug.Apply(os.DirFS("../.."))
		if err != nil {
			t.Error(err)
		} else if len(changed) == 0 || named[bug.Name] {
			t.Errorf("%s has no patch, or its name is taken", bug.Name)
		}
		named[bug.Name] = true
		for path := range changed {
			if !strings.HasPrefix(path, "impl/") && !strings.HasPrefix(path, "cmd/bridge/") {
				t.Errorf("%s patches %s, which is not the implementation", bug.Name, path)
			}
		}
	}
}

func TestEveryPatchOfTheValAppliesOnce(t *testing.T) {
	bugs, err := ValCatalogue()
	if err != nil || len(bugs) == 0 {
		t.Fatal(len(bugs), err)
	}
	named := map[string]bool{}
	for _, bug := range bugs {
		if changed, err := bug.Apply(os.DirFS("../../" + ValFolder)); err != nil || len(changed) == 0 || named[bug.Name] {
			t.Errorf("%s has no patch that applies, or its name is taken: %v", bug.Name, err)
		}
		named[bug.Name] = true
	}
}

func TestEveryRuleAndInvariantHasABug(t *testing.T) {
	bugs := catalogue(t)
	for _, rule := range protocol.Rules {
		if !slices.ContainsFunc(bugs, func(bug Bug) bool { return bug.Rule == rule.ID }) {
			t.Errorf("no bug breaks %s", rule.ID)
		}
	}
	all := slices.Concat(properties.All(properties.Strict), service.Invariants, commandline.Invariants)
	for _, property := range all {
		if !slices.ContainsFunc(bugs, func(bug Bug) bool { return slices.Contains(bug.Alone, property.ID) }) {
			t.Errorf("no bug is marked \"alone %s\"", property.ID)
		}
	}
	for _, bug := range bugs {
		if !slices.ContainsFunc(protocol.Rules, func(rule protocol.Rule) bool { return rule.ID == bug.Rule }) ||
			slices.ContainsFunc(bug.Alone, func(id string) bool { return !properties.Has(all, id) }) {
			t.Errorf("%s names a rule or an invariant that does not exist", bug.Name)
		}
	}
}

// Otherwise a renamed test is missed until a sample picks its bug.
func TestEveryNamedTestExists(t *testing.T) {
	for _, bug := range catalogue(t) {
		folder, name, named := strings.Cut(cmp.Or(bug.Test, bug.Also), " ")
		files, _ := filepath.Glob(filepath.Join("../..", folder, "*_test.go")) // The pattern is sound.
		if named && !slices.ContainsFunc(files, func(file string) bool {
			source, _ := os.ReadFile(file) // One that cannot be read has no test.
			return strings.Contains(string(source), "func "+name+"(")
		}) {
			t.Errorf("%s names the test %s, which %s does not have", bug.Name, name, folder)
		}
	}
}

func TestPatches(t *testing.T) {
	module := fstest.MapFS{"f.go": {Data: []byte("if a <\n\t(b) { c; c }")}}
	for patch, want := range map[string]string{
		"in f.go\n- a < (b)\n+ $1":         "if $1 { c; c }",
		"in f.go\r\n- a <\r\n- (b)\r\n":    "if  { c; c }",
		"in f.go\n- if\n+ x\n+ y\n- y a\n": "x\n <\n\t(b) { c; c }",
		"in f.go\n- c":                     "has 2 places",
		"in f.go\n- d":                     "has 0 places",
		"in g.go\n- a":                     "does not exist",
		"- a":                              "test:2: this line does not belong",
		"in f.go\n+ a":                     "test:3: this line does not belong",
		"in f.go\n- if\nnext (L1) - a":     "test:4: this line does not belong",
	} {
		var changed map[string][]byte
		bugs, err := parse("test", "bug (L1): why\n"+patch)
		if err == nil {
			changed, err = bugs[0].Apply(module)
		}
		if got := string(changed["f.go"]); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %q, %v; want %q", patch, got, err, want)
		}
	}
}
