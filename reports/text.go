package reports

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// What a terminal is shown of a long list, and of a long line. run.json has the rest.
const (
	textItems = 20
	textBytes = 2000
)

// printer builds text in which every line has been through Plain.
type printer struct{ strings.Builder }

func (p *printer) line(format string, args ...any) {
	p.WriteString(strings.TrimRight(Plain(clip(fmt.Sprintf(format, args...), textBytes)), " ") + "\n")
}

// gap leaves one empty line, unless there is one already.
func (p *printer) gap() {
	if p.Len() > 0 && !strings.HasSuffix(p.String(), "\n\n") {
		p.line("")
	}
}

// block prints text of several lines. The bar keeps a line break in a job's ID
// from passing for a line of the report.
func (p *printer) block(prefix, text string) {
	for i, line := range lines(text) {
		if i == 1 {
			prefix = strings.Repeat(" ", utf8.RuneCountInString(prefix)) + "| "
		}
		p.line("%s%s", prefix, line)
	}
}

func (p *printer) list(prefix string, items []string) {
	for _, item := range items[:min(len(items), textItems)] {
		p.block(prefix, item)
	}
	if len(items) > textItems {
		p.line("%sand %d more, in %s", prefix, len(items)-textItems, recordName)
	}
}

func (p *printer) table(rows [][]string) {
	var aligned strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(w, visible(clip(cell, 200)), "\t")
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // A strings.Builder takes every write.
	for _, line := range lines(aligned.String()) {
		p.line("%s", line)
	}
	p.line("")
}

// Text renders a run for a terminal or a CI log. Its last line is the verdict, with its scope.
// Like fmt.Print, it leaves a closed terminal unreported: the record is in the files.
func Text(w io.Writer, run *Run) {
	var p printer
	p.line("scope: %s", run.scope())
	p.line("")
	for _, table := range run.tables() {
		p.table(table)
	}
	p.growth(run)
	// What stays on the screen is the end, so that is where the things to act on go, and the shortest failure last.
	p.list("not checked: ", run.NotChecked)
	for _, alerts := range []bool{false, true} {
		for _, finding := range run.Findings {
			if (finding.Alert != "") == alerts {
				p.finding(finding)
			}
		}
	}
	if run.interleaves() { // The bounds depend on what the program offers, so no manual can list them.
		for _, c := range run.Configurations {
			if c.Complete {
				p.line("searched: %s: %s", c.Name, c.Bounds)
			}
		}
	}
	p.list("failed scenario: ", run.failedScenarios())
	p.list("problem: ", run.doubts())
	for _, group := range slices.Backward(shortestFirst(run.Failures)) {
		p.gap()
		p.failures(run.property(group[0].Property), group)
		p.gap()
	}
	p.line("%s: %s (%s). Scope: %s.", strings.ToUpper(string(run.judged())), clip(run.headline(), 500), run.extent(), run.scope())
	fmt.Fprint(w, p.String())
}

// TraceText renders a run step by step.
func TraceText(w io.Writer, trace *Trace) {
	var p printer
	if trace.Title != "" {
		p.line("%s", trace.Title)
		p.line("")
	}
	p.frames(trace.Frames)
	fmt.Fprint(w, p.String())
}

func (p *printer) growth(run *Run) {
	if g := run.growth(); g != nil {
		p.line("%s", g.Advice())
	}
}

func (p *printer) finding(finding Finding) {
	p.gap()
	p.block("", finding.Topic+": "+finding.Text)
	p.list("  ", finding.Items)
	p.line("")
}

// failures prints the shortest failure of an invariant in full, and the others in a line each.
func (p *printer) failures(property Property, group []Failure) {
	p.line("FAIL %s", property.heading())
	for i, failure := range group[:min(len(group), textItems)] {
		if i > 0 && failure.Trace != nil {
			p.line("also:    %s  # %s", failure.Replay, failure.origin())
			continue
		}
		if origin := failure.origin(); origin != "" {
			p.line("%s", origin)
		}
		if failure.Trace != nil {
			p.line("")
			p.frames(failure.Trace.Frames)
			p.line("")
		}
		if !failure.marked() && failure.Message != "" {
			p.block("  ", failure.Message)
		}
		if failure.Replay != "" {
			p.line("replay:  %s", failure.Replay)
		}
	}
	if len(group) > textItems {
		p.line("  and %d more, in %s", len(group)-textItems, recordName)
	}
}

// tables gives the searches, planted bugs and invariants as cells, each table under its header.
func (r *Run) tables() (tables [][][]string) {
	add := func(rows [][]string) {
		if len(rows) > 1 {
			tables = append(tables, rows)
		}
	}
	if r.Exploration != nil {
		rows := [][]string{{"search", "states", "transitions", "on SQLite", "result"}}
		if r.interleaves() {
			rows[0][2], rows[0][3] = "pairs", "interleavings"
		}
		for _, c := range r.Configurations {
			result := "complete"
			if c.Moves > 0 {
				result = "up to " + counted(c.Moves, "move")
			} else if !c.Complete {
				result = "incomplete"
			}
			if len(c.Violated) > 0 {
				result += ", VIOLATED " + few(c.Violated)
			}
			rows = append(rows, []string{c.Name, humanize.Comma(c.States),
				humanize.Comma(cmp.Or(c.Pairs, c.Transitions)), humanize.Comma(cmp.Or(c.Interleavings, c.TransitionsOnSQLite)), result})
		}
		add(rows)
	}
	rows := [][]string{{"planted bug", "rule", "caught by", "time", "steps"}}
	for _, bug := range r.Bugs {
		rows = append(rows, []string{bug.Name, bug.Rule, cmp.Or(bug.CaughtBy, "SURVIVED"), wallTime(bug.Seconds), fmt.Sprint(bug.Steps)})
	}
	add(rows)
	if r.Command == "mutants" {
		return tables
	}
	counts := []string{"exercised"}
	if r.mixed() {
		counts = []string{"by search", "by scenarios", "by laws"}
	}
	rows = [][]string{slices.Concat([]string{"invariant", "rules"}, counts, []string{"result"})}
	for _, p := range r.Properties {
		result := r.status(p)
		if p.Violations > 0 {
			result = "VIOLATED " + counted(p.Violations, "time")
		}
		rules := ruleList(p.Rules)
		if len(p.Rules) > 6 {
			rules = counted(len(p.Rules), "rule")
		}
		counts = []string{humanize.Comma(p.Exercised)}
		if by := p.ExercisedBy; r.mixed() {
			counts = []string{humanize.Comma(by.Search), humanize.Comma(by.Scenarios), humanize.Comma(by.Laws)}
		}
		rows = append(rows, slices.Concat([]string{p.ID, rules}, counts, []string{result}))
	}
	add(rows)
	return tables
}
