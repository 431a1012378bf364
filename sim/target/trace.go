package target

import (
	"fmt"
	"slices"
	"strings"

	"bridgecheck/sim/target/sandbox"
)

// This file writes a target's SQL into a trace.

const (
	lineBytes = 100
	sqlBytes  = 16_000 // A statement has its arguments in it, and one of those may be a payload of a megabyte.
	rowsShown = 3
)

// show notes a transaction, which ended in err after these results.
func (c *connection) show(batch []sandbox.Statement, results []sandbox.Result, err error) {
	if c.settingUp() {
		c.setupSchemas[schemaText(batch)] = true
	}
	if !c.gate.Tracing() || c.quiet {
		return
	}
	indent, worthShowing := "", results
	if len(batch) > 1 {
		indent = "  "
		// Each new process may send the whole schema again, which would bury the steps that matter.
		if schema := schemaText(batch); schema != "" && (c.setupSchemas[schema] || c.shown[schema]) {
			worthShowing = slices.DeleteFunc(slices.Clone(results), hasNoEffect)
			c.gate.Show(fmt.Sprintf("the schema batch again (left out: %d of its %d statements, which changed no row)", len(results)-len(worthShowing), len(batch)))
		} else {
			c.shown[schema] = true
			c.gate.Show("batch:")
		}
	}
	for _, r := range worthShowing {
		c.gate.Show(indent + fold(r.SQL, summary(r)))
	}
	if err != nil && len(batch) > 0 {
		c.gate.Show(indent + fold(batch[min(len(results), len(batch)-1)].SQL, "error: "+err.Error()))
	}
}

// schemaText returns the SQL of a batch that creates something, and "" for any other.
func schemaText(batch []sandbox.Statement) string {
	var text strings.Builder
	isSchema := false
	for _, s := range batch {
		isSchema = isSchema || creates(strings.Join(words(s.SQL), " "))
		text.WriteString(s.SQL + ";")
	}
	if !isSchema {
		return ""
	}
	return text.String()
}

// hasNoEffect reports whether a statement was no query, and changed no row. Dropping a table counts as a change.
func hasNoEffect(r sandbox.Result) bool {
	return len(r.Columns) == 0 && r.RowsAffected == 0 && !r.Reshapes
}

// words splits a statement at its white space, and leaves out its comment lines.
func words(sql string) (words []string) {
	for line := range strings.Lines(sql) {
		if !strings.HasPrefix(strings.TrimSpace(line), "--") {
			words = append(words, strings.Fields(line)...)
		}
	}
	return words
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
func fold(sql, outcome string) string {
	var text strings.Builder
	width := 0
	for _, word := range append(strings.Fields(clip(strings.Join(words(sql), " "), sqlBytes)), "=> "+outcome) {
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
