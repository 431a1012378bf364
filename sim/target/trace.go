package target

import (
	"fmt"
	"strings"

	"bridgecheck/sim/target/sandbox"
)

// This file writes a target's SQL into a trace.

const (
	lineBytes = 100
	sqlBytes  = 15 * lineBytes
	rowsShown = 3
)

// show notes a transaction, which ended in err after these results.
func (c *connection) show(batch []sandbox.Statement, results []sandbox.Result, err error) {
	if !c.gate.Tracing() || c.quiet {
		return
	}
	indent := ""
	if len(batch) > 1 {
		c.gate.Show("batch:")
		indent = "  "
	}
	for _, r := range results {
		c.gate.Show(indent + c.fold(r.SQL, summary(r)))
	}
	if err != nil && len(batch) > 0 {
		c.gate.Show(indent + c.fold(batch[min(len(results), len(batch)-1)].SQL, "error: "+err.Error()))
	}
}

func summary(r sandbox.Result) string {
	var parts []string
	if r.Writes {
		parts = append(parts, fmt.Sprintf("%d changed", r.RowsAffected))
	} else if len(r.Rows) == 0 {
		return "no rows"
	}
	for _, row := range r.Rows[:min(len(r.Rows), rowsShown)] {
		parts = append(parts, clip(string(appendRow(nil, row)), lineBytes-10))
	}
	if len(r.Rows) > rowsShown {
		parts = append(parts, fmt.Sprintf("and %d more", len(r.Rows)-rowsShown))
	}
	return strings.Join(parts, " ")
}

// fold fills lines with a statement, less its comment lines, and then what it gave.
// One that the trace already has, with the same arguments, is cut short.
func (c *connection) fold(sql, outcome string) string {
	var words []string
	for line := range strings.Lines(sql) {
		if !strings.HasPrefix(strings.TrimSpace(line), "--") {
			words = append(words, strings.Fields(line)...)
		}
	}
	room := sqlBytes
	if c.shown[sql] && len(sql) > lineBytes {
		room = lineBytes * 2 / 3
	}
	c.shown[sql] = true
	var text strings.Builder
	width := 0
	for _, word := range append(strings.Fields(clip(strings.Join(words, " "), room)), "=> "+outcome) {
		if width > 0 && width+len(word) > lineBytes {
			text.WriteByte('\n')
			width = 0
		} else if width > 0 {
			text.WriteByte(' ')
		}
		text.WriteString(word)
		width += len(word) + 1
	}
	return text.String()
}
