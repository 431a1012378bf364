// Package wire holds what the HTTP server and its clients must agree on,
// beyond the types of the protocol package.
package wire

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"bridgecheck/model/protocol"
)

// MaxWaitSeconds is the longest that a request waits for a job.
const MaxWaitSeconds = 60

// MaxBodyBytes is the most that a client reads of a reply, and the server of a worker's result. The
// largest reply is a job with each column at its limit, and each byte escaped as six.
const MaxBodyBytes = 64 << 20

var compact = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsontext.EscapeForHTML(false), jsontext.EscapeForJS(false))

// Marshal writes a reply or a result. It escapes only what JSON requires, so a text never takes more
// room than it did in the payload that brought it, and every receipt fits in a result. It replaces
// bytes that are not UTF-8: plain SQL can store them, and such a job must stay readable.
func Marshal[T any](value T) ([]byte, error) { return json.Marshal(value, compact) }

// Terminal reports whether a job in this state has ended, so that a wait for it is over (Q3).
func Terminal(state protocol.JobState) bool {
	return state == protocol.Complete || state == protocol.Failed
}

// Enqueued is the reply to POST /jobs with a wait.
type Enqueued struct {
	Outcome protocol.Outcome `json:"outcome"`
	Job     protocol.JobView `json:"job,omitzero"` // Absent if the job was stored, but could not be read.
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
