package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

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

// singleFlight is the one invariant of a snapshot that compares rows. The others judge each alone.
const singleFlight = "single-flight"

// score is how an invariant has fared.
type score struct {
	reports.Property
	violations listing
}

type tally []*score

func newTally() tally {
	var t tally
	for _, i := range properties.All(properties.Snapshot) {
		t = append(t, &score{Property: reports.Property{ID: i.ID, Rules: reports.RuleIDs(i.Rules), Promise: i.Promise, Premise: i.Premise}})
	}
	return append(t,
		&score{Property: reports.Property{ID: readableTimes, Rules: []string{"T1"},
			Promise: "Every time is a full date and time of day, or its column has only Unix times of one unit.", Premise: "A row is read."}},
		&score{Property: reports.Property{ID: soundKeys, Rules: []string{"Q2"},
			Promise: "Every ID is non-empty text and used once, and every priority is a number.", Premise: "A row is read."}},
	)
}

func (t tally) of(id string) *score {
	return t[slices.IndexFunc(t, func(s *score) bool { return s.ID == id })]
}

// newChecker returns a checker of the invariant that compares rows, or of those that judge each row alone.
func newChecker(comparesRows bool) *properties.Checker {
	return properties.NewChecker(slices.DeleteFunc(properties.All(properties.Snapshot), func(i properties.Invariant) bool {
		return (i.ID == singleFlight) != comparesRows
	}))
}

// add takes in what a checker found on its one use.
func (t tally) add(checker *properties.Checker, found []properties.Violation) {
	for _, count := range checker.TakeCounts() {
		t.of(count.ID).Exercised += count.Exercised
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
