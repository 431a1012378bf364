package reports

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"
)

// Plain makes text safe as one line of a terminal or a CI log. It spells out
// control characters, direction overrides and invalid UTF-8, and breaks what
// GitHub Actions would take for a workflow command.
func Plain(text string) string {
	text = strings.ReplaceAll(visible(text), "##[", `#\x23[`)
	if strings.HasPrefix(strings.TrimSpace(text), "::") {
		text = strings.Replace(text, "::", `\x3a:`, 1)
	}
	return text
}

// visible writes whatever has no glyph as a Go escape.
func visible(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(text[:size])
		} else {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return out.String()
}

// lines splits a message, such as a diff or a stack, that has lines of its own.
func lines(text string) []string {
	return strings.Split(strings.ReplaceAll(strings.TrimRight(text, "\n"), "\t", "    "), "\n")
}

// clip cuts text to about limit bytes, and says so.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for end := limit; end > 0 && end > limit-utf8.UTFMax; end-- {
		if utf8.RuneStart(text[end]) {
			limit = end
			break
		}
	}
	return fmt.Sprintf("%s… (%s cut)", text[:limit], counted(len(text)-limit, "byte"))
}

func counted[N int | int64](n N, noun string) string { return english.Plural(int(n), noun, "") }

func wallTime(seconds float64) string {
	if seconds < 1 {
		return fmt.Sprintf("%.0f ms", seconds*1000)
	}
	if seconds < 120 {
		return fmt.Sprintf("%.1f s", seconds)
	}
	return (time.Duration(seconds) * time.Second).String()
}

func ruleList(rules []string) string { return strings.Join(rules, " ") }

// property finds an invariant. A failure may name one that the record does not list, such as a panic.
func (r *Run) property(id string) Property {
	if at := slices.IndexFunc(r.Properties, func(p Property) bool { return p.ID == id }); at >= 0 {
		return r.Properties[at]
	}
	return Property{ID: id}
}

// heading is like "single-flight (L2): no poll gives a worker ID a second active lease".
func (p Property) heading() string {
	heading := p.ID
	if len(p.Rules) > 0 {
		heading += " (" + ruleList(p.Rules) + ")"
	}
	if p.Promise != "" {
		heading += ": " + p.Promise
	}
	return heading
}

// The ways in which an invariant can fare.
const (
	held        = "held"
	violated    = "violated"
	unexercised = "not exercised"
)

// status is how the invariant fared on the subject. A failure of the model that was merged in says nothing of that.
func (r *Run) status(p Property) string {
	switch {
	case p.Violations > 0 || slices.ContainsFunc(r.Failures, func(f Failure) bool { return f.Property == p.ID && f.FoundIn == "" }):
		return violated
	case p.Exercised == 0:
		return unexercised
	default:
		return held
	}
}

// origin is like "seed 8841, shrunk from 173 steps to 4".
func (f Failure) origin() string {
	var parts []string
	// Zero is a seed too, but also what a scenario, a search or an audit leaves here.
	if f.Seed != 0 || f.ShrunkFrom > 0 {
		parts = append(parts, fmt.Sprint("seed ", f.Seed))
	}
	if f.ShrunkFrom > f.Steps {
		parts = append(parts, fmt.Sprintf("shrunk from %s to %d", counted(f.ShrunkFrom, "step"), f.Steps))
	} else if f.Steps > 0 {
		parts = append(parts, counted(f.Steps, "step"))
	}
	if f.FoundIn != "" {
		parts = append(parts, "found in "+f.FoundIn)
	}
	return strings.Join(parts, ", ")
}

// marked reports whether the breaking step of f's trace carries f's message.
func (f Failure) marked() bool {
	return f.Trace != nil && slices.ContainsFunc(f.Trace.Frames, func(frame Frame) bool { return frame.Broken == f.Message })
}

// few joins the first names of a list.
func few(names []string) string {
	if len(names) > 5 {
		names = append(names[:5:5], "…")
	}
	return strings.Join(names, ", ")
}

// culprit is like " in the model without S4", if every failure is there and none is the subject's.
func (r *Run) culprit() string {
	if len(r.Failures) == 0 || r.Failures[0].FoundIn == "" || slices.ContainsFunc(r.Failures, func(f Failure) bool { return f.FoundIn != r.Failures[0].FoundIn }) {
		return ""
	}
	return " in " + r.Failures[0].FoundIn
}

func (r *Run) alerts() (alerts []string) {
	for _, finding := range r.Findings {
		if finding.Alert != "" {
			alerts = append(alerts, finding.Alert)
		}
	}
	return alerts
}

// headline says in a few words why the verdict is what it is.
func (r *Run) headline() string {
	exercised := r.countProperties(func(p Property) bool { return p.Exercised > 0 })
	switch broken, survivors, scenarios, doubts := r.broken(), r.survivors(), r.failedScenarios(), r.doubts(); {
	case len(broken) > 0:
		return counted(len(broken), "invariant") + " broke" + r.culprit() + ": " + few(broken)
	case len(scenarios) > 0:
		return counted(len(scenarios), "scenario") + " failed: " + few(scenarios)
	case len(survivors) > 0:
		return counted(len(survivors), "planted bug") + " survived: " + few(survivors)
	case len(doubts) > 0:
		return "no violation was found, but the check is incomplete"
	case r.Command == "mutants":
		return "the harness caught " + counted(len(r.Bugs), "planted bug")
	case len(r.alerts()) > 0:
		return "no invariant broke, but " + english.OxfordWordSeries(r.alerts(), "and")
	case exercised < len(r.Properties):
		return fmt.Sprintf("no violation, with %d of %s exercised", exercised, counted(len(r.Properties), "invariant"))
	default:
		return counted(exercised, "invariant") + " held"
	}
}
