package properties

import (
	"regexp"
	"strings"
	"time"

	"bridgecheck/model/protocol"
)

// This file defines terms of the protocol for the invariants alone. The model and the
// implementation define them too, so a slip in one of the three shows as a disagreement.

// terminal reports whether a job in this state has ended.
func terminal(state protocol.JobState) bool {
	return state == protocol.Complete || state == protocol.Failed
}

// outcomeUnknown reports whether a job that failed with this code may have taken effect.
func outcomeUnknown(code protocol.Code) bool {
	return strings.HasSuffix(string(code), "_OUTCOME_UNKNOWN") || code == protocol.CodeTimeout
}

var timeSpelling = regexp.MustCompile(`^(.{10})[ T]([01]\d|2[0-3])(:[0-5]\d){2}(\.\d+)?(Z|[+-](0\d|1[0-4]):[0-5]\d)?$`)

// isTime reports whether the text is a real date and time of day, with an optional fraction and zone.
func isTime(text string) bool {
	if !timeSpelling.MatchString(text) {
		return false
	}
	_, err := time.Parse(time.DateOnly, text[:10])
	return err == nil
}

// commandNamed returns the command with exactly this name, or zero.
func commandNamed(name string) protocol.Command {
	command := protocol.LastCommand
	for command > 0 && command.String() != name {
		command--
	}
	return command
}
