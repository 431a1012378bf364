package client

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"bridgecheck/model/protocol"
)

var (
	// ErrUnhealthy stops a Join when no executor is running (C1).
	ErrUnhealthy = errors.New("the bridge has no healthy executor")
	// ErrDenied means that the server did not accept the token. It is never retried.
	ErrDenied = errors.New("access denied")
	// ErrNoTask is the error of finishing or renewing with no task in hand.
	ErrNoTask = errors.New("the agent holds no task")
)

// RefusedError means that the command took no effect, and never will.
type RefusedError struct {
	JobID string // Empty if the client caught it before the insert (C3).
	protocol.Failure
}

func (e *RefusedError) Error() string {
	if e.Code == "" { // Plain SQL ended the job.
		return "refused: " + cmp.Or(e.Message, "the job failed, and has no error")
	}
	return fmt.Sprintf("refused: %s: %s", e.Code, e.Message)
}

// PendingError means that the job is in the queue, and the client stopped
// waiting. It may still run: wait for JobID, and do not submit it again (C4).
type PendingError struct {
	JobID string
	Err   error // Why the client stopped.
}

func (e *PendingError) Error() string {
	return fmt.Sprintf("job %s is still pending: %v", e.JobID, e.Err)
}
func (e *PendingError) Unwrap() error { return e.Err }

// UnknownError means that the bridge cannot say whether the job took effect:
// its insert was never acknowledged, or the store was restored from a replica.
type UnknownError struct {
	JobID string
	Err   error
}

func (e *UnknownError) Error() string {
	return fmt.Sprintf("the outcome of job %s is unknown: %v", e.JobID, e.Err)
}
func (e *UnknownError) Unwrap() error { return e.Err }

// failureOf reads error_json. Plain SQL may have left text of another shape, which has no code.
func failureOf(text protocol.Text) (failure protocol.Failure) {
	if json.Unmarshal([]byte(text), &failure) != nil {
		return protocol.Failure{Message: string(text)}
	}
	return failure
}

// outcomeUnknown reports whether the code alone leaves open if the job took effect (L5).
func outcomeUnknown(code protocol.Code) bool {
	switch code {
	case protocol.CodeLeaseExpired, protocol.CodeLeaseVoided, protocol.CodeRestored, protocol.CodeResultTooLarge, protocol.CodeTimeout:
		return true
	}
	return false
}

// codeOf returns the code of a *RefusedError, and otherwise none.
func codeOf(err error) protocol.Code {
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		return refused.Code
	}
	return ""
}

// outcomeOf returns the outcome of a *protocol.Refusal, and otherwise none.
func outcomeOf(err error) protocol.Outcome {
	if refusal, ok := errors.AsType[*protocol.Refusal](err); ok {
		return refusal.Outcome
	}
	return ""
}

// answered reports whether a call got a reply, so that repeating it is pointless.
func answered(err error) bool {
	return err == nil || outcomeOf(err) != "" || errors.Is(err, ErrDenied)
}
