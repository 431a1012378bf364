package reports

import (
	"slices"
	"time"
)

// Instant is a simulated time, in milliseconds since 1970. Zero stands for NULL.
type Instant int64

// Unix returns the Instant of a time in seconds. A bug can store any number as a time,
// and the record must still be readable, so one beyond the years 1 to 9999 is moved to their edge.
func Unix[Seconds ~int64](seconds Seconds) Instant {
	return Instant(max(-62135596800, min(seconds, 253402300799))) * 1000
}

const instantLayout = time.DateTime + ".999"

func (t Instant) format(layout string) string {
	if t == 0 {
		return ""
	}
	return time.UnixMilli(int64(t)).UTC().Format(layout)
}

// String is like "2027-01-01 12:00:00", in UTC, with a fraction if there is one. It is empty for NULL.
func (t Instant) String() string { return t.format(instantLayout) }

// MarshalText writes what String returns.
func (t Instant) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads what String returns.
func (t *Instant) UnmarshalText(text []byte) error {
	if *t = 0; len(text) == 0 {
		return nil
	}
	parsed, err := time.Parse(instantLayout, string(text))
	*t = Instant(parsed.UnixMilli())
	return err
}

// clock spells the times of one trace. It gives the time of day alone only where the day goes without saying.
type clock struct {
	start      Instant
	crossesDay bool
}

func clockOf(frames []Frame) clock {
	if len(frames) == 0 {
		return clock{}
	}
	start := frames[0].At
	return clock{start, slices.ContainsFunc(frames, func(f Frame) bool { return !f.At.shares(time.DateOnly, start) })}
}

func (t Instant) shares(layout string, other Instant) bool {
	return t.format(layout) == other.format(layout)
}

// Show is like "12:00:00", "Jan 2 12:00:00" or "2028-01-02 12:00:00".
func (c clock) Show(t Instant) string {
	const timeOfDay = time.TimeOnly + ".999"
	switch {
	case !t.shares("2006", c.start):
		return t.String()
	case c.crossesDay || !t.shares(time.DateOnly, c.start):
		return t.format("Jan 2 " + timeOfDay)
	}
	return t.format(timeOfDay)
}
