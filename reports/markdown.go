package reports

import (
	"fmt"
	"io"
	"regexp"
	"strings"
)

// GitHub refuses a job summary over 1 MiB. These keep every section to a share of that.
const (
	summaryFailures   = 20
	summaryBlockBytes = 16_000
	summaryTableBytes = 100_000
)

// markdown renders summary.md. Users' text appears only as code, the one place
// where Markdown makes no link, mention, image or tag of it.
func markdown(w io.Writer, run *Run) error {
	var out strings.Builder
	fmt.Fprintf(&out, "## bridgecheck: %s\n\n", run.judged())
	fenced := func(write func(*printer)) {
		var p printer
		write(&p)
		if p.Len() > 0 {
			text := clip(strings.TrimRight(p.String(), "\n"), summaryBlockBytes)
			fence := backticks(text, 3)
			fmt.Fprintf(&out, "%stext\n%s\n%s\n\n", fence, text, fence)
		}
	}
	fenced(func(p *printer) {
		p.line("%s %s: %s", run.Command, run.Subject, run.headline())
		p.line("scope: %s", run.scope())
		p.line("%s", run.extent())
		p.growth(run)
		p.list("failed scenario: ", run.failedScenarios())
		p.list("problem: ", run.doubts())
		p.list("not checked: ", run.NotChecked)
	})
	groups := byInvariant(run.Failures)
	for _, group := range groups[:min(len(groups), summaryFailures)] {
		fmt.Fprintf(&out, "### Failure: %s\n\n", code(group[0].Property))
		fenced(func(p *printer) { p.failures(run.property(group[0].Property), group) })
	}
	if len(groups) > summaryFailures {
		fmt.Fprintf(&out, "The failures of %d more invariants are in %s.\n\n", len(groups)-summaryFailures, recordName)
	}
	fenced(func(p *printer) {
		for _, finding := range run.Findings {
			p.finding(finding)
		}
	})
	for _, table := range run.tables() {
		fmt.Fprintf(&out, "| %s |\n|%s\n", strings.Join(table[0], " | "), strings.Repeat("---|", len(table[0])))
		start := out.Len()
		for i, row := range table[1:] {
			if out.Len()-start > summaryTableBytes {
				fmt.Fprintf(&out, "\n%d more rows are in %s.\n", len(table)-1-i, recordName)
				break
			}
			for _, cell := range row {
				if !harmless.MatchString(cell) {
					cell = strings.ReplaceAll(code(cell), "|", `\|`)
				}
				fmt.Fprintf(&out, "| %s ", cell)
			}
			out.WriteString("|\n")
		}
		out.WriteString("\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

var harmless = regexp.MustCompile(`^([A-Za-z0-9 ,-]{0,200}|\d+\.\d s)$`)

func code(text string) string {
	text = Plain(clip(text, 200))
	ticks := backticks(text, 1)
	return ticks + " " + text + " " + ticks
}

// backticks is a run of backticks longer than any in text.
func backticks(text string, atLeast int) string {
	run := 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		atLeast = max(atLeast, run+1)
	}
	return strings.Repeat("`", atLeast)
}
