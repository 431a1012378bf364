package spelling

import (
	"strconv"
	"strings"

	"bridgecheck/model/protocol"
)

// Unit is what a Unix time counts.
type Unit string

// units tells them apart by the number of digits, which is the same from 2001 to 2286.
var units = map[int]Unit{10: "seconds", 13: "milliseconds", 16: "microseconds", 19: "nanoseconds"}

// Unix reads a number as a Unix time, and cuts off any fraction of a second. The unit is empty if it is none.
func Unix(text string) (protocol.Time, Unit) {
	if strings.ContainsAny(text, "eE") {
		number, _ := strconv.ParseFloat(text, 64) // What is no number becomes zero, which is no time.
		text = strconv.FormatFloat(number, 'f', -1, 64)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	unit := units[len(whole)]
	if unit == "" || whole[0] == '0' || strings.Trim(whole+fraction, "0123456789") != "" {
		return 0, ""
	}
	seconds, _ := strconv.ParseInt(whole[:10], 10, 64)
	return protocol.Time(seconds), unit
}
