package properties_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/reference/invariants.md")

func TestPageListsEveryFormOfEachInvariant(t *testing.T) {
	const path, start, end = "../docs/reference/invariants.md", "<!-- tables -->\n", "<!-- end of tables -->\n"
	var tables strings.Builder
	heading := func(title string) {
		fmt.Fprintf(&tables, "\n## %s\n\n| Name | Rules | Promise |\n|---|---|---|\n", title)
	}
	row := func(id string, rules []protocol.RuleID, promise string) {
		fmt.Fprintf(&tables, "| `%s` | %s | %s |\n", id, strings.Trim(fmt.Sprint(rules), "[]"), promise)
	}
	heading("The strict forms")
	strict := map[string]string{}
	for _, invariant := range properties.All(properties.Strict) {
		row(invariant.ID, invariant.Rules, invariant.Promise)
		strict[invariant.ID] = invariant.Promise
	}
	heading("The given forms")
	var alike []string
	for _, invariant := range properties.All(properties.Given) {
		if invariant.Promise == strict[invariant.ID] {
			alike = append(alike, invariant.ID)
		} else {
			row(invariant.ID, invariant.Rules, invariant.Promise)
		}
	}
	fmt.Fprintf(&tables, "\nThese also have a given form, whose promise is the same as above: `%s`.\n", strings.Join(alike, "`, `"))
	heading("The snapshot forms")
	for _, invariant := range properties.All(properties.Snapshot) {
		row(invariant.ID, invariant.Rules, invariant.Promise)
	}

	page, err := os.ReadFile(path)
	before, rest, _ := strings.Cut(string(page), start)
	_, after, found := strings.Cut(rest, end)
	if err != nil || !found {
		t.Fatalf("%s has no marked place for the tables: %v", path, err)
	}
	want := before + start + tables.String() + "\n" + end + after
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o666); err != nil {
			t.Fatal(err)
		}
	} else if want != string(page) {
		t.Errorf("%s is out of date; run: go test ./properties -run Page -update", path)
	}
}
