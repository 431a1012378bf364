// Package wire holds what the HTTP server and its clients must agree on,
// beyond the types of the protocol package.
package wire

import (
	"github.com/go-json-experiment/json/jsontext"

	"bridgecheck/model/protocol"
)

// MaxWaitSeconds is the longest that GET /jobs/{id} waits.
const MaxWaitSeconds = 60

// Terminal reports whether a job in this state has ended, so that a wait for it is over (Q3).
func Terminal(state protocol.JobState) bool {
	return state == protocol.Complete || state == protocol.Failed
}

// Execute is the body of POST /execute.
type Execute struct {
	Lease protocol.Lease `json:"lease"`
}

// Result is the body of POST /result.
type Result struct {
	Lease protocol.Lease    `json:"lease"`
	State protocol.JobState `json:"state"`
	Body  jsontext.Value    `json:"body"` // Any JSON when COMPLETE, a protocol.Failure when FAILED.
}

// Problem is the body of every reply that reports an error.
type Problem struct {
	Outcome protocol.Outcome `json:"outcome,omitempty"` // Set when the bridge refused, and nothing changed.
	Error   string           `json:"error"`
}
