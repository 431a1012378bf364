package reports

import (
	"encoding/xml"
	"fmt"
	"io"
)

type junitSuite struct {
	XMLName    xml.Name        `xml:"testsuite"`
	Name       string          `xml:"name,attr"`
	Tests      int             `xml:"tests,attr"`
	Failures   int             `xml:"failures,attr"`
	Errors     int             `xml:"errors,attr"`
	Skipped    int             `xml:"skipped,attr"`
	Seconds    float64         `xml:"time,attr"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Class   string     `xml:"classname,attr"`
	Name    string     `xml:"name,attr"`
	Failure *junitNote `xml:"failure"`
	Error   *junitNote `xml:"error"`
	Skipped *junitNote `xml:"skipped"`
	Output  string     `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// junit renders junit.xml: a case for each invariant, scenario and planted bug,
// and one for the run itself, so that an inconclusive run is never all green.
func junit(w io.Writer, run *Run) error {
	suite := junitSuite{Name: Plain("bridgecheck " + run.Command), Seconds: run.WallSeconds}
	suite.Properties = []junitProperty{{"scope", Plain(run.scope())}, {"counts", run.extent()}}
	note := func(message, text string) *junitNote { return &junitNote{Plain(clip(message, textBytes)), text} }
	add := func(class, name string, c junitCase) {
		c.Class, c.Name = "bridgecheck."+class, Plain(name)
		suite.Cases = append(suite.Cases, c)
		suite.Tests++
		switch {
		case c.Failure != nil:
			suite.Failures++
		case c.Error != nil:
			suite.Errors++
		case c.Skipped != nil:
			suite.Skipped++
		}
	}

	failures := map[string][]Failure{}
	for _, group := range byInvariant(run.Failures) {
		failures[group[0].Property] = group
	}
	for _, id := range run.broken() {
		var p printer
		property := run.property(id)
		p.failures(property, failures[id])
		add("invariants", id, junitCase{Failure: note(property.heading(), p.String())})
	}
	for _, property := range run.Properties {
		if failures[property.ID] != nil {
			continue
		}
		switch run.status(property) {
		case held:
			var c junitCase
			if by := property.ExercisedBy; by != (Sources{}) {
				c.Output = fmt.Sprintf("exercised by search %d, by scenarios %d, by laws %d", by.Search, by.Scenarios, by.Laws)
			}
			add("invariants", property.ID, c)
		case unexercised:
			add("invariants", property.ID, junitCase{Skipped: note(unexercised, "")})
		}
	}
	for _, scenario := range run.Scenarios {
		var c junitCase
		if !scenario.Passed {
			c.Failure = note("the scenario failed", "")
		}
		add("scenarios", scenario.Name, c)
	}
	for _, bug := range run.Bugs {
		var c junitCase
		if bug.CaughtBy == "" {
			c.Failure = note("the planted bug survived", "")
		}
		add("bugs", bug.Name, c)
	}
	whole := junitCase{Output: Plain("scope: " + run.scope())} // Many viewers do not show a suite's properties.
	if doubts := run.doubts(); len(doubts) > 0 {
		var p printer
		p.list("", doubts)
		whole.Error = note(doubts[0], p.String())
	}
	add("run", "complete", whole)

	data, err := xml.MarshalIndent(suite, "  ", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s<testsuites>\n%s\n</testsuites>\n", xml.Header, data)
	return err
}
