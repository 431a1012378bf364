package audit

import (
	"slices"

	"bridgecheck/internal/audit/source"
	"bridgecheck/internal/audit/spelling"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

// times reads the times of columns that a queue compares with each other. They may all be Unix times in one unit,
// which order as well as text does. Among text or another unit, a number sorts wrongly, and so breaks T1.
type times struct {
	columns string
	units   []spelling.Unit // Those that were met. The empty one stands for text.
	numbers listing         // The violations, if the spellings turn out to be mixed.

	lastText string // Neighbouring times are often the same.
	lastTime protocol.Time
	lastUnit spelling.Unit
}

// timeOf reads text as T1 allows it, or a Unix time.
func timeOf(cell source.Cell) (t protocol.Time, unit spelling.Unit, readable bool) {
	if t, readable = model.ParseTime(cell.Text); !readable {
		t, unit = spelling.Unix(cell.Text)
	}
	return t, unit, (readable || unit != "") && cell.Kind != source.Blob
}

// readTime returns a time, or unreadable. The function says who has it, as in `job "a" has created_at`.
func (q *queue) readTime(c *times, cell source.Cell, holder func() string) protocol.Time {
	if cell.Kind == source.Blob || cell.Text == "" || cell.Text != c.lastText {
		t, unit, readable := timeOf(cell)
		if !readable {
			q.tally.of(readableTimes).violations.add(func() string { return holder() + " " + shown(cell) + ", which is not a time" })
			return unreadable
		}
		c.lastText, c.lastTime, c.lastUnit = cell.Text, t, unit
		if !slices.Contains(c.units, unit) {
			c.units = append(c.units, unit)
		}
	}
	if c.lastUnit != "" {
		c.numbers.add(func() string {
			return holder() + " " + shown(cell) + ", which is in Unix " + string(c.lastUnit) + " among times that are not"
		})
	}
	return c.lastTime
}

// judgeTimes is called once all the times of the columns are read.
func (q *queue) judgeTimes(c *times) {
	if len(c.units) > 1 {
		q.tally.of(readableTimes).violations.addAll(&c.numbers)
	} else if c.numbers.count > 0 {
		q.assume("The numbers in %s are taken as Unix %s. The bridge itself writes and accepts only text there (T1).", c.columns, c.units[0])
	}
}
