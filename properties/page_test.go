package properties_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/properties/laws"
	"bridgecheck/properties/service"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/invariants.md")

func TestPageListsEveryInvariantAndLaw(t *testing.T) {
	const path, start, end = "../docs/invariants.md", "<!-- tables -->\n", "<!-- end of tables -->\n"
	var tables strings.Builder
	heading := func(title string) {
		fmt.Fprintf(&tables, "\n## %s\n\n| Name | Rules | Promise | Premise |\n|---|---|---|---|\n", title)
	}
	row := func(id string, rules []protocol.RuleID, promise, premise string) {
		fmt.Fprintf(&tables, "| `%s` | %s | %s | %s |\n", id, strings.Trim(fmt.Sprint(rules), "[]"), promise, premise)
	}
	for _, form := range []properties.Form{properties.Strict, properties.Given, properties.Snapshot} {
		heading("The invariants in their " + string(form) + " form")
		for _, invariant := range properties.All(form) {
			row(invariant.ID, invariant.Rules, invariant.Promise, invariant.Premise)
		}
	}
	heading("The invariants of the whole bridge")
	for _, invariant := range service.Invariants {
		row(invariant.ID, invariant.Rules, invariant.Promise, invariant.Premise)
	}
	heading("The laws")
	for _, law := range laws.All {
		row(law.ID, law.Rules, law.Promise, law.Premise)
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
