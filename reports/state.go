package reports

import (
	"maps"
	"slices"
)

// store is the rows as some frame left them. It is rebuilt by applying a trace's frames in order.
type store struct{ tables []*storedTable }

type storedTable struct {
	Table
	place int          // Among the tables of the store.
	rows  []*storedRow // In the order in which they appeared.
	byKey map[string]*storedRow
}

type storedRow struct {
	Status
	table   *storedTable
	cells   map[string]string
	removed bool
}

func (r *storedRow) name() string { return r.cells[r.table.Columns[0].Name] }

func (s *store) table(name string) *storedTable {
	if at := slices.IndexFunc(s.tables, func(t *storedTable) bool { return t.Name == name }); at >= 0 {
		return s.tables[at]
	}
	return nil
}

func (s *store) row(table, key string) *storedRow {
	if t := s.table(table); t != nil {
		return t.byKey[key]
	}
	return nil
}

// apply returns the row of each of the frame's changes. It is nil if the record does not describe the table.
func (s *store) apply(frame *Frame) []*storedRow {
	for _, table := range frame.Tables {
		if s.table(table.Name) == nil && len(table.Columns) > 0 {
			stored := &storedTable{Table: table, place: len(s.tables), byKey: map[string]*storedRow{}}
			for _, row := range table.Rows {
				stored.apply(row)
			}
			s.tables = append(s.tables, stored)
		}
	}
	changed := make([]*storedRow, len(frame.Changes))
	for i, change := range frame.Changes {
		if table := s.table(change.Table); table != nil {
			changed[i] = table.apply(change)
		}
	}
	return changed
}

func (t *storedTable) apply(change Change) *storedRow {
	row := t.byKey[change.Key]
	if row == nil {
		row = &storedRow{table: t, cells: map[string]string{}}
		t.rows, t.byKey[change.Key] = append(t.rows, row), row
	}
	maps.Copy(row.cells, change.Set)
	if row.Status = change.Status; change.Removed {
		row.State, row.removed = "gone", true
		t.rows = slices.DeleteFunc(t.rows, func(other *storedRow) bool { return other == row })
		delete(t.byKey, change.Key)
	}
	return row
}
