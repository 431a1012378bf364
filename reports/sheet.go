package reports

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// This file turns a workload's own rows into the changes that frames carry.

// Layout says how rows of type T appear in a timeline.
type Layout[T comparable] struct {
	Table
	Key     func(*T) string   // No two rows have the same key at one time.
	Cells   func(*T) []string // One for each column.
	Status  func(*T) Status   // It may be nil.
	Initial []T               // The rows before any step, so that the first is not said to add them.
}

// Sheet remembers the rows of one table as it last drew them. Each trace needs a new one, and the zero value is ready.
type Sheet[T comparable] struct {
	// Whole keeps all of a long cell. Otherwise it is cut to cellBytes, and ends with a hash of the full text.
	Whole bool

	drawn     []T
	described bool
}

const cellBytes = 2000

// Draw adds to the frame how the rows differ from those of the last call.
func (s *Sheet[T]) Draw(frame *Frame, layout *Layout[T], rows []T) {
	if !s.described {
		table := layout.Table
		table.Rows = s.changes(layout, layout.Initial)
		frame.Tables, s.described = append(frame.Tables, table), true
	}
	frame.Changes = append(frame.Changes, s.changes(layout, rows)...)
}

func (s *Sheet[T]) changes(layout *Layout[T], rows []T) (changes []Change) {
	layout.pair(s.drawn, rows, func(key string, before, after *T) {
		change := Change{Table: layout.Name, Key: short(key), Removed: after == nil}
		if after != nil {
			change.Set = map[string]string{}
			layout.compare(before, after, func(column, _, cell string) {
				if !s.Whole {
					cell = short(cell)
				}
				change.Set[column] = cell
			})
			change.Status = layout.status(after)
		}
		if before == nil || after == nil || len(change.Set) > 0 || !change.equal(layout.status(before)) {
			changes = append(changes, change)
		}
	})
	if len(changes) > 0 {
		s.drawn = append(s.drawn[:0], rows...)
	}
	return changes
}

// Differences lists the cells in which the subject's rows are not the model's. A row that one side lacks has empty cells there.
func (l *Layout[T]) Differences(subject, model []T) (found []Difference) {
	l.pair(model, subject, func(key string, want, got *T) {
		named := got
		if got == nil {
			named = want
		}
		name := short(l.Cells(named)[0])
		l.compare(want, got, func(column, want, got string) {
			found = append(found, Difference{l.Name, short(key), name, column, short(got), short(want)})
		})
	})
	return found
}

// pair visits each key whose row is not the same in the two lists. A missing row is nil.
func (l *Layout[T]) pair(before, after []T, visit func(key string, before, after *T)) {
	// Nearly all rows keep their place, counted from one end or the other, and need no key.
	for len(before) > 0 && len(after) > 0 && before[len(before)-1] == after[len(after)-1] {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	var old, fresh []*T
	for i := range max(len(before), len(after)) {
		if i < len(before) && i < len(after) && before[i] == after[i] {
			continue
		}
		if i < len(before) {
			old = append(old, &before[i])
		}
		if i < len(after) {
			fresh = append(fresh, &after[i])
		}
	}
	unpaired := make(map[string]*T, len(old))
	for _, row := range old {
		unpaired[l.Key(row)] = row
	}
	for _, row := range fresh {
		key := l.Key(row)
		if was := unpaired[key]; was == nil || *was != *row {
			visit(key, was, row)
		}
		delete(unpaired, key)
	}
	for _, row := range old {
		if key := l.Key(row); unpaired[key] != nil {
			visit(key, row, nil)
		}
	}
}

// compare visits the columns in which two rows differ.
func (l *Layout[T]) compare(a, b *T, visit func(column, a, b string)) {
	cells := func(row *T) []string {
		if row == nil {
			return make([]string, len(l.Columns))
		}
		return l.Cells(row)
	}
	left, right := cells(a), cells(b)
	for i, column := range l.Columns {
		if left[i] != right[i] {
			visit(column.Name, left[i], right[i])
		}
	}
}

func (l *Layout[T]) status(row *T) Status {
	if l.Status == nil {
		return Status{}
	}
	return l.Status(row)
}

func (s Status) equal(other Status) bool {
	return s.State == other.State && s.Ended == other.Ended && slices.Equal(s.Leases, other.Leases)
}

// short cuts a long text, in a way that keeps different texts different.
func short(text string) string {
	if len(text) <= cellBytes {
		return text
	}
	return fmt.Sprintf("%s #%.6x", clip(text, cellBytes), sha256.Sum256([]byte(text)))
}
