package seam

import (
	"database/sql/driver"
	"math"

	"bridgecheck/model/protocol"
)

// row is the values of a table's columns, in their order.
type row []cell

// cell is one value. NULL is the zero cell, and a blob is text.
type cell struct {
	text     string
	integer  int64
	real     float64
	isNumber bool
	instant  protocol.Time // What text spells, once someone has asked.
}

func (c *cell) set(value driver.Value) {
	switch value := value.(type) {
	case string:
		*c = cell{text: value}
	case []byte:
		c.setText(value)
	case int64:
		c.setInteger(value)
	case float64:
		c.setReal(value)
	default:
		*c = cell{}
	}
}

// setText keeps the string that it has, if it can: most writes go to the row that was written last.
func (c *cell) setText(text []byte) {
	if c.isNumber || c.text != string(text) {
		*c = cell{text: string(text)}
	}
}

func (c *cell) setInteger(n int64) { *c = cell{integer: n, real: float64(n), isNumber: true} }
func (c *cell) setReal(x float64)  { *c = cell{real: x, isNumber: true} }

func (r row) text(i int) string  { return r[i].text }
func (r row) number(i int) int64 { return r[i].integer }

func (r row) time(i int) protocol.Time {
	c := &r[i]
	if c.text == "" {
		return protocol.Time(c.integer)
	}
	if c.instant == 0 {
		c.instant, _ = protocol.ParseTime(c.text) // An unreadable time reads as NULL, and so differs from the model's.
	}
	return c.instant
}

func (r row) priority(i int) protocol.Priority {
	if !r[i].isNumber {
		return protocol.Priority(math.NaN())
	}
	return protocol.Priority(r[i].real)
}
