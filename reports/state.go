package reports

import (
	"maps"
	"slices"
)

// store is the rows as some frame left them. It is rebuilt by applying a trace's frames in order.
type store struct{ tables []*storedTable }

type storedTable struct {
	Table
	rows  []*storedRow // In the order in which they appeared.
	byKey map[string]*storedRow
}

type storedRow struct {
	Status
	key   string
	cells map[string]string
}

func (t *storedTable) name(row *storedRow) string { return row.cells[t.Columns[0].Name] }

func (s *store) table(name string) *storedTable {
	if at := slices.IndexFunc(s.tables, func(t *storedTable) bool { return t.Name == name }); at >= 0 {
		return s.tables[at]
	}
	return nil
}

func (s *store) apply(frame *Frame) {
	for _, table := range frame.Tables {
		if s.table(table.Name) == nil && len(table.Columns) > 0 {
			s.tables = append(s.tables, &storedTable{Table: table, byKey: map[string]*storedRow{}})
		}
	}
	for _, change := range frame.Changes {
		if table := s.table(change.Table); table != nil {
			table.apply(change)
		}
	}
}

func (t *storedTable) apply(change Change) {
	row := t.byKey[change.Key]
	if row == nil {
		row = &storedRow{key: change.Key, cells: map[string]string{}}
		t.rows, t.byKey[change.Key] = append(t.rows, row), row
	}
	maps.Copy(row.cells, change.Set)
	if row.Status = change.Status; change.Removed {
		row.State = "gone"
		t.rows = slices.DeleteFunc(t.rows, func(other *storedRow) bool { return other == row })
		delete(t.byKey, change.Key)
	}
}

type tableView struct {
	Columns []Column
	Rows    some[rowView]
}

type rowView struct {
	Mark  string // "differs" from the model, or "changed" by this step.
	Cells []string
}

// tables shows the rows as the frame left them. When not all fit, it prefers
// those that differ from the model, then the changed, then those that have not ended.
func (p *pager) tables(rows *store, frame *Frame) (views []tableView) {
	marks := map[[2]string]string{}
	for _, change := range frame.Changes {
		marks[[2]string{change.Table, change.Key}] = "changed"
	}
	for _, difference := range frame.Differences {
		marks[[2]string{difference.Table, difference.Key}] = "differs"
	}
	for _, table := range rows.tables {
		if len(table.rows) == 0 {
			continue
		}
		var ranked [4][]*storedRow
		for _, row := range table.rows {
			rank := slices.Index([]bool{marks[[2]string{table.Name, row.key}] == "differs", marks[[2]string{table.Name, row.key}] != "", !row.Ended, true}, true)
			if len(ranked[rank]) < p.rows {
				ranked[rank] = append(ranked[rank], row)
			}
		}
		shown := first(p, p.rows, slices.Concat(ranked[:]...)).Items
		view := tableView{Rows: some[rowView]{More: len(table.rows) - len(shown)}}
		p.cut = p.cut || view.Rows.More > 0
		view.Columns = slices.DeleteFunc(slices.Clone(table.Columns), func(c Column) bool {
			return c.Extra || !slices.ContainsFunc(shown, func(row *storedRow) bool { return row.cells[c.Name] != "" })
		})
		for _, row := range shown {
			cells := make([]string, len(view.Columns))
			for i, column := range view.Columns {
				cells[i] = row.cells[column.Name]
			}
			view.Rows.Items = append(view.Rows.Items, rowView{marks[[2]string{table.Name, row.key}], cells})
		}
		views = append(views, view)
	}
	return views
}
