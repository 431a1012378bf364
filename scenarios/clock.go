package scenarios

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Clock is the actor of Jump and Zone.
const Clock = "clock"

// The bounds of a Jump, in seconds. They keep the year of the longest scenario to four digits.
const (
	LongestJump     = 10_000_000
	longestJumpBack = 100_000
)

// Jump moves the clock. It is written "clock +181".
type Jump struct{ Seconds int }

func (j *Jump) Verb() string { return fmt.Sprintf("%+d", j.Seconds) }
func (*Jump) Syntax(*Syntax) {}

// JumpBy returns the step that moves the clock by so many seconds, or as far as one step can.
func JumpBy(seconds int) Step {
	return Step{Actor: Clock, Action: &Jump{max(-longestJumpBack, min(seconds, LongestJump))}}
}

// Zone changes the time zone of the process. It is written "clock zone +05:30".
type Zone struct{ SecondsEast int }

func (z *Zone) Verb() string {
	return time.Time{}.In(time.FixedZone("", z.SecondsEast)).Format("zone -07:00")
}
func (*Zone) Syntax(*Syntax) {}

func readClock(words []word) (Action, error) {
	switch {
	case len(words) == 1 && strings.IndexAny(words[0].text, "+-") == 0:
		seconds, err := bounded("clock "+words[0].text, words[0].text, -longestJumpBack, LongestJump)
		return &Jump{seconds}, err
	case len(words) == 2 && strings.EqualFold(words[0].text, "zone"):
		t, err := time.Parse("-07:00", words[1].text)
		_, east := t.Zone()
		if err != nil || max(east, -east) >= 15*60*60 || strings.HasSuffix(words[1].text, ":60") {
			return nil, fmt.Errorf("the zone %s is not like +05:30, from -14:59 to +14:59", words[1].text)
		}
		return &Zone{east}, nil
	}
	return nil, errors.New(`the clock takes seconds with a sign, as in "clock +181", or a zone, as in "clock zone +05:30"`)
}
