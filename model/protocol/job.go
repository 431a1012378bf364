package protocol

import (
	"encoding/json"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// Limits of the queue.
const (
	PriorityCap     = 1_000_000_000
	MaxPayloadBytes = 1 << 20
	MaxTextBytes    = 200_000 // What read_text returns at most (D6).
)

// The transport ops (D1).
const (
	OpBrain    = "brain"
	OpReadText = "read_text"
)

// JobState is the state column of a job (Q3).
type JobState string

// The states of a job.
const (
	Ready    JobState = "READY"
	Leased   JobState = "LEASED"
	Complete JobState = "COMPLETE"
	Failed   JobState = "FAILED"
)

// Priority is a double, as in JavaScript. NaN stands for a value that is not a number.
type Priority float64

// String spells p in plain digits. Like JavaScript, it keeps an exponent only for a number of over 21 digits, or one very near zero.
func (p Priority) String() string {
	format := byte('f')
	if size := math.Abs(float64(p)); size >= 1e21 || size > 0 && size < 1e-6 {
		format = 'g'
	}
	return strconv.FormatFloat(float64(p), format, -1, 64)
}

// MarshalJSON writes an infinity, which SQLite can store, as the largest double.
func (p Priority) MarshalJSON() ([]byte, error) {
	return json.Marshal(max(-math.MaxFloat64, min(float64(p), math.MaxFloat64)))
}

// Text is a nullable text column. Empty stands for NULL.
type Text string

// MarshalJSON writes a string, or null.
func (t Text) MarshalJSON() ([]byte, error) {
	if t == "" {
		return []byte("null"), nil
	}
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(t)+len(t)/4+2), t) // It replaces invalid UTF-8, as the json package does.
	return quoted, nil
}

// Row is the eleven public columns of brain_bridge_jobs (Q1).
type Row struct {
	ID        string   `json:"id"`
	Priority  Priority `json:"priority"`
	Op        string   `json:"op"`
	Payload   string   `json:"payload_json"`
	State     JobState `json:"state"`
	Owner     Text     `json:"lease_owner"`
	ExpiresAt Time     `json:"lease_expires_at"`
	Result    Text     `json:"result_json"`
	Error     Text     `json:"error_json"`
	CreatedAt Time     `json:"created_at"`
	UpdatedAt Time     `json:"updated_at"`
}

// Job is a row with what the bridge keeps beside the public columns.
type Job struct {
	Row
	Seq      int64  `json:"rowid"`
	Code     Code   `json:"code,omitempty"`     // The code in Error. The model sets only this, not Error.
	Instance string `json:"instance,omitempty"` // The process that holds or held the lease.
	Attempt  int64  `json:"attempt,omitempty"`  // Zero unless a poll made the lease.
}

// JobView is what a client reads of a job: the public columns and the receipt (L5).
type JobView struct {
	Row
	Receipt *Receipt `json:"receipt"`
	Cut     bool     `json:"cut,omitempty"` // Whether a column is left out, because it is too long.
}

// Fence is all that must match for a lease to execute or finish (L3).
type Fence struct {
	JobID         string `json:"job_id"`
	Worker        string `json:"worker_id"`
	Instance      string `json:"instance_id,omitempty"`
	Attempt       int64  `json:"attempt"`
	Transport     int64  `json:"transport_generation"`
	Epoch         int64  `json:"authority_epoch"`
	PayloadSHA256 string `json:"payload_sha256"` // Lower-case hex.
}

// Lease is what a poll hands to a worker. Only the Fence counts when it comes back.
type Lease struct {
	Fence
	ExpiresAt Time   `json:"expires_at"`
	Op        string `json:"op"`
	Payload   string `json:"payload_json"`
}

// Polled is the reply to a poll (L1).
type Polled struct {
	Outcome Outcome `json:"outcome"`
	JobID   string  `json:"job_id,omitempty"` // When leased, and when rejected unless the ID is unusable (Q2).
	Lease   Lease   `json:"lease,omitzero"`   // When leased.
}
