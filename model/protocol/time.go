package protocol

import (
	"encoding/json"
	"fmt"
	"strings"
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

// String spells t as SQLite's datetime() does, or as NULL.
func (t Time) String() string {
	if t == 0 {
		return "NULL"
	}
	// The time package has a fast path for RFC 3339 alone, and every operation spells a time.
	text := time.Unix(int64(t), 0).UTC().AppendFormat(make([]byte, 0, 32), time.RFC3339)
	text[len(text)-len("T15:04:05Z")] = ' '
	return string(text[:len(text)-len("Z")])
}

// MarshalJSON writes the T1 spelling, or null.
func (t Time) MarshalJSON() ([]byte, error) {
	if t == 0 {
		return []byte("null"), nil
	}
	return []byte(`"` + t.String() + `"`), nil
}

// UnmarshalJSON reads what MarshalJSON writes, and RFC 3339 with or without a zone.
// Which texts a table may hold is not decided here, but by each reader of that table.
func (t *Time) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err != nil || text == "" {
		*t = 0
		return err
	}
	for _, zone := range [...]string{"Z", ""} {
		if parsed, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1)+zone); err == nil {
			*t = Time(parsed.Unix())
			return nil
		}
	}
	return fmt.Errorf("%q is not a time like 2027-01-02 12:00:00", text)
}
