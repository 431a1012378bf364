// Package spelling reads times and numbers as people type them and spreadsheets
// save them. It refuses whatever could mean two things.
package spelling

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"bridgecheck/model/protocol"
)

// Order says which comes first in a date like 01/02/2027.
type Order uint8

// The orders.
const (
	EitherOrder Order = iota
	DayFirst
	MonthFirst
)

// Why a time cannot be read.
var (
	ErrNotATime = errors.New("is not a time")
	ErrOrder    = errors.New("could have the day or the month first")
	ErrSerial   = errors.New("is a spreadsheet's day number")
)

// Moment is a time that was read.
type Moment struct {
	Time       protocol.Time
	HasSeconds bool
	Order      Order // Set if only one order makes it a date.
}

var (
	dateAndClock = regexp.MustCompile(`^(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]* )?(.+?)` +
		`(?:(?: AT |[ T_])(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([AP]M)? ?(?:Z|UTC|GMT)?(?:([+-](?:0\d|1[0-4])):?([0-5]\d)?)?(?: UTC)?)?$`)
	dayNumber = regexp.MustCompile(`^[3-6]\d{4}([.,]\d+)?$`)

	plainDates = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2.1.2006", "2.1.06",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "Jan 2 2006", "January 2 2006",
	}
	dayFirstDates   = []string{"2/1/2006", "2/1/06", "2-1-2006"}
	monthFirstDates = []string{"1/2/2006", "1/2/06", "1-2-2006"}
)

// Time reads a date, with or without a time of day. With no zone it is in UTC.
func Time(text string, order Order) (Moment, error) {
	if dayNumber.MatchString(text) {
		return Moment{}, ErrSerial
	}
	parts := dateAndClock.FindStringSubmatch(strings.Join(strings.Fields(strings.ToUpper(strings.ReplaceAll(text, ",", " "))), " "))
	if parts == nil {
		return Moment{}, ErrNotATime
	}
	layout := "15:04:05-07:00"
	if parts[5] != "" {
		layout = "3:04:05PM-07:00"
	}
	clock := fmt.Sprintf("%s:%s:%s%s%s:%s", cmp.Or(parts[2], "0"), cmp.Or(parts[3], "00"), cmp.Or(parts[4], "00"),
		parts[5], cmp.Or(parts[6], "+00"), cmp.Or(parts[7], "00"))
	under := func(dates []string) (protocol.Time, bool) {
		for _, date := range dates {
			if t, err := time.Parse(date+" "+layout, parts[1]+" "+clock); err == nil {
				return protocol.Time(t.Unix()), true
			}
		}
		return 0, false
	}
	hasSeconds := parts[4] != ""
	if t, ok := under(plainDates); ok {
		return Moment{t, hasSeconds, EitherOrder}, nil
	}
	byDay, dayOK := under(dayFirstDates)
	byMonth, monthOK := under(monthFirstDates)
	switch {
	case dayOK && monthOK && byDay == byMonth:
		return Moment{byDay, hasSeconds, EitherOrder}, nil
	case dayOK && (order == DayFirst || order == EitherOrder && !monthOK):
		return Moment{byDay, hasSeconds, DayFirst}, nil
	case monthOK && (order == MonthFirst || order == EitherOrder && !dayOK):
		return Moment{byMonth, hasSeconds, MonthFirst}, nil
	case dayOK || monthOK:
		return Moment{}, ErrOrder
	}
	return Moment{}, ErrNotATime
}

// Typed reads a time from a command line: what Time reads, a Unix time, or the output of date -u.
func Typed(text string) (protocol.Time, error) {
	text = strings.TrimSpace(text)
	if t, unit := Unix(strings.TrimPrefix(text, "@")); unit != "" {
		return t, nil
	}
	if t, err := time.Parse("Mon Jan _2 15:04:05 UTC 2006", text); err == nil {
		return protocol.Time(t.Unix()), nil
	}
	moment, err := Time(text, EitherOrder)
	if err != nil {
		return 0, fmt.Errorf("%q %w; write it like 2027-01-02 12:00:00, in UTC or with an offset", text, err)
	}
	return moment.Time, nil
}
