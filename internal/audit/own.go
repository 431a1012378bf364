package audit

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"bridgecheck/internal/audit/source"
	"bridgecheck/model/protocol"
	"bridgecheck/reports"
	"bridgecheck/sim/sqlinvariants"
	"bridgecheck/sim/sqlite"
)

// This file applies a user's own invariants. They run on a copy of the tables that they
// name, so that an export is queried just as a database is, and a live one is not held up.

// tableCopy is a source that copies what is read from it. With no invariant to run, it only passes that on.
type tableCopy struct {
	source.Source
	folder   string
	machine  *sqlite.Machine
	conn     *sqlite.Conn
	hasQueue bool // Whether the queue was copied as a table of the source, with any columns of its own.
	rows     int
	err      error // The first from writing the copy.
}

func isNever(i sqlinvariants.Invariant) bool { return i.Kind == sqlinvariants.Never }

func newTableCopy(in source.Source, own []sqlinvariants.Invariant) (c *tableCopy, err error) {
	c = &tableCopy{Source: in}
	if !slices.ContainsFunc(own, isNever) {
		return c, nil
	}
	if c.folder, err = os.MkdirTemp("", "bridgecheck-audit-"); err != nil {
		return nil, err
	}
	c.machine = sqlite.NewMachine(sqlite.RealFiles)
	if c.conn, err = c.machine.Open(filepath.Join(c.folder, "copy.db")); err == nil {
		err = c.copyTables(own)
	}
	if err != nil {
		c.remove()
	}
	return c, err
}

func (c *tableCopy) copyTables(own []sqlinvariants.Invariant) error {
	schema, err := c.Schema()
	c.err = cmp.Or(err, c.conn.Exec("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN"))
	for table, columns := range schema {
		name := strings.ToLower(table)
		names := func(i sqlinvariants.Invariant) bool {
			return isNever(i) && strings.Contains(strings.ToLower(i.SQL), name)
		}
		if slices.ContainsFunc(own, names) && !strings.HasPrefix(name, "sqlite_") {
			c.hasQueue = c.hasQueue || name == source.QueueTable
			err = errors.Join(err, c.Table(table, columns, c.create(table, columns)))
		}
	}
	return cmp.Or(err, c.err)
}

// create makes a table, and returns the function that adds a row to it.
func (c *tableCopy) create(table string, columns []string) func([]source.Cell) {
	var quoted []string
	for _, column := range columns {
		quoted = append(quoted, source.Quoted(column))
	}
	c.err = cmp.Or(c.err, c.conn.Exec("CREATE TABLE "+source.Quoted(table)+" ("+strings.Join(quoted, ", ")+")"))
	insert := "INSERT INTO " + source.Quoted(table) + " VALUES (?" + strings.Repeat(", ?", len(columns)-1) + ")"
	values := make([]sqlite.Value, len(columns))
	return func(row []source.Cell) {
		for i, column := range columns {
			values[i] = valueOf(row[i], column)
		}
		c.rows++
		c.err = cmp.Or(c.err, c.conn.Exec(insert, values...))
	}
}

func valueOf(cell source.Cell, column string) sqlite.Value {
	// CSV does not tell a number from text. Only a priority or a Unix time can be one.
	if cell.Kind == source.Number || cell.Kind == source.Untyped && (column == "priority" || strings.HasSuffix(column, "_at")) {
		if whole, err := strconv.ParseInt(cell.Text, 10, 64); err == nil {
			return whole
		} else if number, err := strconv.ParseFloat(cell.Text, 64); err == nil {
			return number
		}
	}
	switch cell.Kind {
	case source.Null:
		return nil
	case source.Blob:
		return []byte(cell.Text)
	}
	return cell.Text
}

func (c *tableCopy) Jobs(each func(*source.Record) error) ([]string, error) {
	if c.conn == nil || c.hasQueue {
		return c.Source.Jobs(each)
	}
	add := c.create(source.QueueTable, source.Columns[:])
	return c.Source.Jobs(func(record *source.Record) error {
		add(record[:])
		return cmp.Or(c.err, each(record))
	})
}

func (c *tableCopy) remove() {
	if c.conn != nil {
		_ = c.conn.Close() // Nothing of the copy is kept.
	}
	if c.machine != nil {
		c.machine.Close()
		_ = os.RemoveAll(c.folder)
	}
}

// stepsPerRow bounds a query's work. It allows sorting and indexed joins, and ends one that compares every row with every other.
const stepsPerRow = 1000

// check adds the user's invariants to the record. One moment can show only those of the kind never.
func (c *tableCopy) check(run *reports.Run, own []sqlinvariants.Invariant, now protocol.Time) error {
	for _, invariant := range own {
		if !isNever(invariant) {
			run.NotChecked = append(run.NotChecked, invariant.Name+", since only an invariant of the kind never can be judged at one moment")
			continue
		}
		if slices.ContainsFunc(run.Properties, func(p reports.Property) bool { return p.ID == invariant.Name }) {
			return invariant.Errorf("a built-in invariant has that name")
		}
		rows, err := c.conn.Inspect(sqlite.Query{SQL: invariant.SQL, Now: time.Unix(int64(now), 0), MaxRows: listLimit, ExtraSteps: stepsPerRow * c.rows})
		if err != nil {
			return invariant.Errorf("%w", err)
		}
		property := invariant.Property()
		property.Premise, property.Exercised, property.Violations = "The file is read.", 1, int64(len(rows.Values))
		run.Properties = append(run.Properties, property)
		var found listing
		for i := range rows.Values {
			found.add(func() string { return "the query returns " + sqlinvariants.Describe(rows, i) })
			run.Failures = append(run.Failures, reports.Failure{Property: invariant.Name, Message: found.items[i]})
		}
		if len(rows.Values) == listLimit {
			run.NotChecked = append(run.NotChecked, "any rows of "+invariant.Name+" beyond the first "+strconv.Itoa(listLimit))
		}
	}
	return nil
}
