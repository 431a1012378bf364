package sqlinvariants

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"bridgecheck/reports"
	"bridgecheck/sim/sqlite"
)

// Database runs a query between two transactions. The query cannot write, and is bounded.
type Database interface {
	Inspect(query sqlite.Query) (sqlite.Rows, error)
}

// Violation is a broken invariant, and what was seen.
type Violation struct{ Name, Message string }

// Checker checks invariants on one run at a time.
type Checker struct {
	database Database
	checks   []*check
}

type check struct {
	Invariant
	exercised int64
	problem   error           // The first error of the query, since the last Record.
	returned  map[string]bool // The rows that a stays or sometimes query has returned in this run.
}

// NewChecker runs each query once on the database as it is, so that one that cannot run is told from one that is broken.
func NewChecker(database Database, invariants []Invariant, now time.Time) (*Checker, error) {
	c := &Checker{database: database}
	for _, invariant := range invariants {
		if _, err := database.Inspect(sqlite.Query{SQL: invariant.SQL, Now: now}); err != nil {
			return nil, invariant.Errorf("%w", err)
		}
		c.checks = append(c.checks, &check{Invariant: invariant, returned: map[string]bool{}})
	}
	return c, nil
}

// Forget drops the rows that have been returned. A new run starts with it, and so does a store that has been restored from a copy.
func (c *Checker) Forget() {
	for _, check := range c.checks {
		clear(check.returned)
	}
}

// AfterCommit returns the first invariant that the state after a commit breaks, or nil.
func (c *Checker) AfterCommit(now time.Time) *Violation { return c.first(now, false) }

// AfterDrain returns the first invariant that the state at the end of a run breaks, or nil.
func (c *Checker) AfterDrain(now time.Time) *Violation { return c.first(now, true) }

// rowsShown is how many rows a message quotes.
const rowsShown = 3

func (c *Checker) first(now time.Time, drained bool) *Violation {
	for _, check := range c.checks {
		if drained != (check.Kind == Finally) || check.Kind == Sometimes && len(check.returned) > 0 {
			continue
		}
		query := sqlite.Query{SQL: check.SQL, Now: now, MaxRows: rowsShown + 1}
		if check.Kind == Stays {
			query.MaxRows = 0
		}
		rows, err := c.database.Inspect(query)
		if err != nil {
			check.problem = cmp.Or(check.problem, err)
		} else if message := check.judge(rows); message != "" {
			return &Violation{check.Name, message}
		}
	}
	return nil
}

// judge returns what is wrong with the rows that the query has just returned, if anything.
func (c *check) judge(rows sqlite.Rows) string {
	present := make([]string, len(rows.Values))
	for i := range present {
		present[i] = Describe(rows, i)
	}
	switch c.Kind {
	case Never, Finally:
		if c.exercised++; len(present) > 0 {
			return "the query returns " + quote(present)
		}
	case Sometimes:
		if len(present) > 0 {
			c.exercised++
		}
	case Stays:
		if len(c.returned) > 0 {
			c.exercised++
		}
		for _, row := range present {
			delete(c.returned, row)
		}
		if len(c.returned) > 0 {
			return "the query no longer returns " + quote(slices.Sorted(maps.Keys(c.returned)))
		}
	}
	for _, row := range present {
		c.returned[row] = true
	}
	return ""
}

// Describe returns one row as text. Rows with the same text have the same values.
func Describe(rows sqlite.Rows, row int) string {
	cells := make([]string, len(rows.Columns))
	for i, value := range rows.Values[row] {
		switch value := value.(type) {
		case nil:
			cells[i] = rows.Columns[i] + "=NULL"
		case string:
			cells[i] = fmt.Sprintf("%s=%q", rows.Columns[i], value)
		case []byte:
			cells[i] = fmt.Sprintf("%s=x'%x'", rows.Columns[i], value)
		default:
			cells[i] = fmt.Sprint(rows.Columns[i], "=", value)
		}
	}
	return strings.Join(cells, ", ")
}

func quote(rows []string) string {
	const longest = 300
	var quoted []string
	for _, row := range rows[:min(len(rows), rowsShown)] {
		if len(row) > longest {
			row = strings.ToValidUTF8(row[:longest], "") + "..."
		}
		quoted = append(quoted, "("+row+")")
	}
	if len(rows) > rowsShown {
		quoted = append(quoted, "and more")
	}
	return strings.Join(quoted, ", ")
}

var premises = map[Kind]string{
	Never:     "A transaction commits.",
	Stays:     "A transaction commits after the query has returned a row.",
	Finally:   "A run drains.",
	Sometimes: "The query returns a row in a run.",
}

// Property returns the invariant's row of a record, with no counts.
func (i Invariant) Property() reports.Property {
	return reports.Property{ID: i.Name, Promise: cmp.Or(i.Promise, string(i.Kind)+": "+i.SQL), Premise: premises[i.Kind]}
}

// Record moves the counts into a record. A query that ended in an error has checked nothing, so the record cannot be a pass.
func (c *Checker) Record(run *reports.Run) {
	for _, check := range c.checks {
		property := check.Property()
		property.Exercised = check.exercised
		run.Properties = append(run.Properties, property)
		if check.problem != nil {
			run.Problems = append(run.Problems, check.Errorf("in some states its query fails: %w", check.problem).Error())
		}
		check.exercised, check.problem = 0, nil
	}
}
