package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"regexp"
	"strconv"
	"time"

	"bridgecheck/model/protocol"
)

// This file says what the text in a column means. The simulator reads a subject's rows with
// these functions too. The implementation and the invariants have their own.

var isoTime = regexp.MustCompile(`^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d+)?(Z|[+-](?:0\d|1[0-4]):[0-5]\d)?$`)

// ParseTime reads any spelling that T1 allows: a real date and time of day,
// joined by a space or a T, then an optional fraction and an optional zone.
func ParseTime(text string) (protocol.Time, bool) {
	zone := "Z"
	// The usual spelling needs no regular expression: UnmarshalText checks the rest of it.
	if len(text) != len(time.DateTime) || text[10] != ' ' || text[13] != ':' {
		parts := isoTime.FindStringSubmatch(text)
		if parts == nil {
			return 0, false
		}
		zone = cmp.Or(parts[1], zone)
	}
	var t time.Time
	err := t.UnmarshalText([]byte(text[:10] + "T" + text[11:19] + zone))
	if err != nil {
		return 0, false
	}
	return protocol.Time(t.Unix()), true
}

// ParsePriority reads a decimal number. One too large is an infinity, as in SQLite.
func ParsePriority(text string) protocol.Priority {
	number, err := json.Number(text).Float64()
	if !json.Valid([]byte(text)) || errors.Is(err, strconv.ErrSyntax) {
		return protocol.Priority(math.NaN())
	}
	return protocol.Priority(number)
}

// ParseFailure reads error_json. Text of another shape gives no code.
func ParseFailure(text protocol.Text) protocol.Failure {
	var failure protocol.Failure
	if json.Unmarshal([]byte(text), &failure) != nil {
		return protocol.Failure{Message: string(text)}
	}
	return failure
}

// CommandNamed returns the command with exactly this name, or zero (D3).
func CommandNamed(name string) protocol.Command {
	for command := protocol.CmdStatus; command <= protocol.LastCommand; command++ {
		if command.String() == name {
			return command
		}
	}
	return 0
}
