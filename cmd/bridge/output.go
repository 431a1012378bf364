package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"bridgecheck/impl/client"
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
	case errors.As(err, new(usageError)), refusal != nil && refusal.Outcome == protocol.Invalid:
		v.exit = exitUsage
	case err != nil:
		v.exit = exitError
	}
	if v.Outcome = outcomes[v.exit]; err != nil {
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

// show writes a value as JSON, or else as lines of text, and passes on the command's error.
func show[T any](g *globals, value T, outcome error) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if !g.JSON {
		var text bytes.Buffer
		writeFields(&text, data, "")
		data = bytes.TrimSuffix(text.Bytes(), []byte("\n"))
	}
	if _, err := fmt.Fprintf(g.stdout, "%s\n", data); err != nil || outcome == nil {
		return cmp.Or(outcome, err)
	}
	return reported{outcome}
}

// writeFields writes a JSON object as "name: value" lines, and an array's elements one to a line.
func writeFields(w io.Writer, object jsontext.Value, indent string) {
	members(object, func(name string, value jsontext.Value) {
		switch value.Kind() {
		case 'n':
		case '{':
			fmt.Fprintf(w, "%s%s:\n", indent, name)
			writeFields(w, value, indent+"  ")
		case '[':
			fmt.Fprintf(w, "%s%s:\n", indent, name)
			members(value, func(_ string, element jsontext.Value) { fmt.Fprintf(w, "%s  - %s\n", indent, inline(element)) })
		default:
			fmt.Fprintf(w, "%s%s: %s\n", indent, name, inline(value))
		}
	})
}

func inline(value jsontext.Value) string {
	var text string
	if value.Kind() == '{' {
		members(value, func(name string, member jsontext.Value) { text += "  " + name + "=" + inline(member) })
		return strings.TrimPrefix(text, "  ")
	}
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	return plain(text)
}

// members visits the parts of an object or an array, which must be valid JSON.
func members(value jsontext.Value, visit func(name string, member jsontext.Value)) {
	decoder := jsontext.NewDecoder(bytes.NewReader(value))
	_, _ = decoder.ReadToken()
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		var name string
		if value.Kind() == '{' {
			token, _ := decoder.ReadToken()
			name = token.String()
		}
		member, _ := decoder.ReadValue()
		visit(name, member)
	}
}

// plain quotes text that could otherwise drive the terminal, or forge a line of output.
func plain(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}
