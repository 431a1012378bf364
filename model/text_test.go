package model

import (
	"math"
	"testing"
)

func TestParseTime(t *testing.T) {
	const noon = 1_798_804_800
	for _, text := range []string{
		"2027-01-01 12:00:00", "2027-01-01T12:00:00", "2027-01-01T12:00:00Z", "2027-01-01 12:00:00.9999",
		"2027-01-01T17:30:00+05:30", "2026-12-31 23:00:00.5-13:00",
	} {
		if got, ok := ParseTime(text); !ok || got != noon {
			t.Errorf("%q: got %d, %v", text, got, ok)
		}
	}
	for _, text := range []string{
		"", "now", "2027", "12:30", "2027-01-01", "2027-01-01 12:00", "2027-02-30 12:00:00", "2027-01-01 24:00:00",
		"2027-01-01  2:00:00", "2027-01-01 2:00:0.5", "2027-01-01 12:00:00+15:00", "2027-01-01 12:00:00\n", "2027-01-01t12:00:00",
	} {
		if got, ok := ParseTime(text); ok {
			t.Errorf("%q reads as %s", text, got)
		}
	}
}

func TestParsePriority(t *testing.T) {
	for text, want := range map[string]float64{"5": 5, "-1.5": -1.5, "1e18": 1e18, "1e999": math.Inf(1)} {
		if got := ParsePriority(text); float64(got) != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
	for _, text := range []string{"", "high", "NaN", "Inf", "0x10", "true", `"5"`} {
		if got := ParsePriority(text); !math.IsNaN(float64(got)) {
			t.Errorf("%q reads as %v", text, got)
		}
	}
}
