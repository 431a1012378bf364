package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"bridgecheck/impl/client"
	"bridgecheck/impl/session"
	"bridgecheck/model/protocol"
)

// The exit codes.
const (
	exitError = iota + 1
	exitUsage
	exitRefused
	exitPending
	exitUnknown
	exitUnhealthy
)

var outcomes = [...]string{"ok", "error", "usage", "refused", "pending", "unknown", "unhealthy"}

type usageError struct{ error }

// reported is an error that the JSON already written accounts for.
type reported struct{ error }

func (r reported) Unwrap() error { return r.error }

// verdict is how a command ended. It heads the JSON of each command that submits jobs.
type verdict struct {
	Outcome string        `json:"outcome"`
	JobID   string        `json:"job_id,omitempty"`
	Code    protocol.Code `json:"code,omitempty"`
	Error   string        `json:"error,omitempty"`
	exit    int
}

func judge(err error) (v verdict) {
	var (
		pending *client.PendingError
		unknown *client.UnknownError
		refused *client.RefusedError
		refusal *protocol.Refusal
	)
	switch {
	case errors.As(err, &pending):
		v = verdict{exit: exitPending, JobID: pending.JobID}
	case errors.As(err, &unknown):
		v = verdict{exit: exitUnknown, JobID: unknown.JobID}
	case errors.As(err, &refused):
		v = verdict{exit: exitRefused, JobID: refused.JobID, Code: refused.Code}
	case errors.As(err, &refusal) && refusal.Outcome == protocol.Refused:
		v.exit = exitRefused
	case errors.Is(err, client.ErrUnhealthy):
		v.exit = exitUnhealthy
	case errors.As(err, new(usageError)), errors.As(err, new(*session.AmbiguousError)), refusal != nil && refusal.Outcome == protocol.Invalid:
		v.exit = exitUsage
	case err != nil:
		v.exit = exitError
	}
	v.Outcome = outcomes[v.exit]
	if err != nil {
		v.Error = err.Error()
	}
	return v
}

// exit reports err, and returns the exit code.
func (g *globals) exit(err error) int {
	v := judge(err)
	if err != nil {
		fmt.Fprintln(g.stderr, "bridge:", plain(v.Error))
		if g.JSON && !errors.As(err, new(reported)) {
			_ = json.NewEncoder(g.stdout).Encode(v)
		}
	}
	return v.exit
}
