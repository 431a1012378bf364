package reports

import "slices"

// This file chooses the rows and columns that the panel of a step shows.

type tableView struct {
	Columns []string
	Rows    some[rowView]
}

type rowView struct {
	Subject int // Its number among the rows that can be followed, or zero.
	Removed bool
	Cells   []cellView
	Extras  []cellView // The extra columns that the step changed.
}

type cellView struct {
	Column, Text string
	Mark         string // "differs" from the model, "changed" by this step, or empty.
}

// cellID is a cell of a store.
type cellID struct {
	row    *storedRow
	column string
}

// tables shows the rows as a frame left them: first those that it changed or
// that differ from the model, and apart from them the others, the live ones first.
func (t *timeline) tables(p *pager, rows *store, frame *Frame, changed []*storedRow) (touched, others []tableView) {
	marks, isTouched := map[cellID]string{}, map[*storedRow]bool{}
	for i, row := range changed {
		for column := range frame.Changes[i].Set {
			marks[cellID{row, column}] = "changed"
		}
	}
	for _, difference := range frame.Differences {
		if row := rows.row(difference.Table, difference.Key); row != nil {
			changed, marks[cellID{row, difference.Column}] = append(changed, row), "differs"
		}
	}
	for _, table := range rows.tables {
		var marked, live, ended []*storedRow
		for _, row := range changed {
			if row != nil && row.table == table && !isTouched[row] {
				marked, isTouched[row] = append(marked, row), true
			}
		}
		for _, row := range table.rows {
			switch {
			case isTouched[row]:
			case row.Ended:
				ended = append(ended, row)
			default:
				live = append(live, row)
			}
		}
		if len(marked) > 0 {
			touched = append(touched, t.table(table, first(p, maxItems, marked), marks))
		}
		if rest := slices.Concat(live, ended); len(rest) > 0 {
			others = append(others, t.table(table, first(p, maxRows, rest), marks))
		}
	}
	return touched, others
}

// table leaves out a column in which every row is NULL, and has not just become so.
func (t *timeline) table(table *storedTable, rows some[*storedRow], marks map[cellID]string) tableView {
	view := tableView{Rows: some[rowView]{make([]rowView, len(rows.Items)), rows.More}}
	for i, row := range rows.Items {
		view.Rows.Items[i] = rowView{Subject: t.subjects.find(row), Removed: row.removed}
	}
	for _, column := range table.Columns {
		if !slices.ContainsFunc(rows.Items, func(row *storedRow) bool {
			return !column.Extra && row.cells[column.Name] != "" || marks[cellID{row, column.Name}] != ""
		}) {
			continue
		}
		if !column.Extra {
			view.Columns = append(view.Columns, column.Name)
		}
		for i, row := range rows.Items {
			cell, shown := cellView{column.Name, t.cell(column, row.cells[column.Name]), marks[cellID{row, column.Name}]}, &view.Rows.Items[i]
			if cell.Text == "" && cell.Mark != "" {
				cell.Text = null
			}
			if !column.Extra {
				shown.Cells = append(shown.Cells, cell)
			} else if cell.Mark != "" {
				shown.Extras = append(shown.Extras, cell)
			}
		}
	}
	return view
}

const null = "NULL"

func (t *timeline) cell(column Column, text string) string {
	var at Instant
	if column.Time && at.UnmarshalText([]byte(text)) == nil {
		return t.Clock.Show(at)
	}
	return text
}
