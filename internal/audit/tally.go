package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/reports"
)

// listLimit bounds each list in the record. Counts stay exact.
const listLimit = 500

// listing is a count, and the first of what was counted.
type listing struct {
	count int64
	items []string
}

// add takes a function, so that nothing is formatted for the rows past the limit.
func (l *listing) add(item func() string) {
	l.count++
	if len(l.items) < listLimit {
		text := item()
		if len(text) > 1000 {
			text = strings.ToValidUTF8(text[:1000], "") + "…"
		}
		l.items = append(l.items, text)
	}
}

func (l *listing) addAll(other *listing) {
	l.count += other.count
	l.items = append(l.items, other.items[:min(len(other.items), listLimit-len(l.items))]...)
}

// finding says so when the list is cut.
func (l *listing) finding(topic, text string) reports.Finding {
	if l.count > int64(len(l.items)) {
		text += fmt.Sprintf(" Of %s, %d are listed.", humanize.Comma(l.count), len(l.items))
	}
	return reports.Finding{Topic: topic, Text: text, Items: l.items}
}

// What protocol.Job cannot hold is judged while it is read.
const (
	readableTimes = "readable-times"
	soundKeys     = "ids-and-priorities"
)

// singleFlight is the one stateless invariant that compares rows. The others judge each alone.
const singleFlight = "single-flight"

// promises are the parts of the simulator's that one moment can show.
var promises = map[string]string{
	singleFlight:         "No worker ID has two active leases.",
	"invalid-never-runs": "No COMPLETE job is one that dispatch refuses under every writer.",
	"consistent-rows":    "A row's columns agree with its state.",
}

// score is how an invariant has fared.
type score struct {
	reports.Property
	violations listing
}

type tally []*score

func newTally() tally {
	var t tally
	for _, p := range properties.Table {
		if !p.Stateless {
			continue
		}
		// No row records who the writer was when a job ran (D5), or when an operation really took place (T1).
		rules := slices.DeleteFunc(slices.Clone(p.Rules), func(rule protocol.RuleID) bool { return rule == "D5" || rule == "T1" })
		t = append(t, &score{Property: reports.Property{
			ID: p.ID, Rules: rules, Promise: cmp.Or(promises[p.ID], p.Promise), Premise: "The file has a row that it applies to.",
		}})
	}
	return append(t,
		&score{Property: reports.Property{ID: readableTimes, Rules: []protocol.RuleID{"T1"},
			Promise: "Every time is a full date and time of day, or its column has only Unix times of one unit.", Premise: "A row is read."}},
		&score{Property: reports.Property{ID: soundKeys, Rules: []protocol.RuleID{"Q2"},
			Promise: "Every ID is non-empty text and used once, and every priority is a number.", Premise: "A row is read."}},
	)
}

func (t tally) of(id string) *score {
	return t[slices.IndexFunc(t, func(s *score) bool { return s.ID == id })]
}

// rowInvariants names the invariants that can be applied to a few rows at a time.
func rowInvariants() (ids []string) {
	for _, p := range properties.Table {
		if p.Stateless && p.ID != singleFlight {
			ids = append(ids, p.ID)
		}
	}
	return ids
}

// add takes in what a checker found on its one use.
func (t tally) add(checker *properties.Checker, found []properties.Violation) {
	for i, count := range checker.Exercised {
		if count > 0 {
			t.of(properties.Table[i].ID).Exercised += count
		}
	}
	for _, violation := range found {
		t.of(violation.Property).violations.add(func() string { return violation.Message })
	}
}

func (t tally) record() (checked []reports.Property, failures []reports.Failure) {
	for _, s := range t {
		s.Violations = s.violations.count
		checked = append(checked, s.Property)
		for _, message := range s.violations.items {
			failures = append(failures, reports.Failure{Property: s.ID, Message: message})
		}
	}
	return checked, failures
}
