package lockstep

import (
	"math"

	"bridgecheck/model/protocol"
	"bridgecheck/sim/sqlite"
)

// row is the values of a table's columns, in their order. It shares no code
// with the implementation's rows, so that a mistake there cannot hide itself.
type row []sqlite.Value

func (r row) text(i int) string {
	if blob, ok := r[i].([]byte); ok {
		return string(blob)
	}
	text, _ := r[i].(string)
	return text
}

func (r row) number(i int) int64 {
	n, _ := r[i].(int64)
	return n
}

func (r row) priority(i int) protocol.Priority {
	switch value := r[i].(type) {
	case int64:
		return protocol.Priority(value)
	case float64:
		return protocol.Priority(value)
	}
	return protocol.Priority(math.NaN())
}
