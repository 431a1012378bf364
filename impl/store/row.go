package store

import (
	"cmp"
	"strings"
	"time"

	"bridgecheck/impl/sqlite"
	"bridgecheck/model/protocol"
)

// Row is one row of a result. NULL, a value of another type and any column of
// a nil Row read as zero.
type Row []sqlite.Value

func (r Row) at(i int) sqlite.Value {
	if r == nil {
		return nil
	}
	return r[i]
}

// Text reads text, or the bytes of a blob.
func (r Row) Text(i int) string {
	if blob, ok := r.at(i).([]byte); ok {
		return string(blob)
	}
	text, _ := r.at(i).(string)
	return text
}

// Int reads an integer.
func (r Row) Int(i int) int64 {
	n, _ := r.at(i).(int64)
	return n
}

// Bool reads the value of a condition.
func (r Row) Bool(i int) bool { return r.Int(i) != 0 }

// Float reads any number.
func (r Row) Float(i int) float64 {
	if f, ok := r.at(i).(float64); ok {
		return f
	}
	return float64(r.Int(i))
}

// Time reads Unix seconds, or any spelling that T1 allows.
func (r Row) Time(i int) protocol.Time {
	text, ok := r.at(i).(string)
	if !ok || len(text) < len(time.DateTime) {
		return protocol.Time(r.Int(i))
	}
	// The tables admit no text that breaks T1, so what follows the fraction is a zone or nothing.
	zone := strings.TrimLeft(text[len(time.DateTime):], ".0123456789")
	t, err := time.Parse(time.RFC3339, text[:10]+"T"+text[11:19]+cmp.Or(zone, "Z"))
	if err != nil {
		return 0
	}
	return protocol.Time(t.Unix())
}
