package protocol

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"time"
)

// Time is whole seconds since 1970 in UTC (T1). Zero stands for NULL.
type Time int64

// Durations that the protocol fixes.
const (
	QueueLeaseSeconds       = 180
	DefaultTaskLeaseSeconds = 1800
	MaxTaskLeaseSeconds     = 86_400
	MaxTimeoutSeconds       = 120
	HeartbeatSeconds        = 300
	HealthyPollSeconds      = 60
	RecentAgentSeconds      = 1800
)

// String spells t as SQLite's datetime() does.
func (t Time) String() string {
	// The time package has a fast path for RFC 3339 alone, and every operation spells a time.
	text := time.Unix(int64(t), 0).UTC().AppendFormat(make([]byte, 0, 32), time.RFC3339)
	text[len(text)-len("T15:04:05Z")] = ' '
	return string(text[:len(text)-len("Z")])
}

var isoTime = regexp.MustCompile(`^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d+)?(Z|[+-](?:0\d|1[0-4]):[0-5]\d)?$`)

// ParseTime reads any spelling that T1 allows: a real date and time of day,
// joined by a space or a T, then an optional fraction and an optional zone.
func ParseTime(text string) (Time, bool) {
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
	return Time(t.Unix()), true
}

// MarshalJSON writes the T1 spelling, or null.
func (t Time) MarshalJSON() ([]byte, error) {
	if t == 0 {
		return []byte("null"), nil
	}
	return []byte(`"` + t.String() + `"`), nil
}

// UnmarshalJSON reads any T1 spelling, or null.
func (t *Time) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	parsed, ok := ParseTime(text)
	if !ok && text != "" {
		return fmt.Errorf("%q is not a time like 2027-01-02 12:00:00", text)
	}
	*t = parsed
	return nil
}
