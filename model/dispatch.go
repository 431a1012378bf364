package model

import (
	"crypto/sha256"
	"encoding/hex"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"bridgecheck/model/protocol"
)

// request is all that a payload means, whatever the state.
type request struct {
	sha256   string
	code     protocol.Code    // Of D2 to D4, were the op brain.
	command  protocol.Command // Zero unless code is empty.
	readable bool             // Whether it passes D6, were the op read_text.
	pair     string           // The agent of S4.
	syntax   protocol.Code    // Of B1.
	arguments
}

// maxRequests bounds the memory of a long run. A forgotten payload is only read again.
const maxRequests = 1 << 13

func (m *Model) request(payload string) *request {
	r := m.requests[payload]
	if r == nil {
		if m.requests == nil || len(m.requests) >= maxRequests {
			m.requests = map[string]*request{}
		}
		r = read(payload)
		m.requests[payload] = r
	}
	return r
}

// command returns the command of a valid job, and zero for any other.
func (m *Model) command(job *protocol.Job) (protocol.Command, *request) {
	r := m.request(job.Payload)
	if job.Op != protocol.OpBrain {
		return 0, r
	}
	return r.command, r
}

// Dispatch is section D. It returns the code that the job fails with, or none.
func (m *Model) Dispatch(control protocol.Control, job *protocol.Job) protocol.Code {
	r, native := m.request(job.Payload), control.Writer == protocol.ValNative
	switch {
	case !usableID(job.ID): // Q2
		return protocol.CodeInvalidJobID
	case job.Op != protocol.OpBrain && native: // D1
		return protocol.CodeValNativeOp
	case job.Op == protocol.OpReadText: // D6
		return unless(r.readable, protocol.CodeInvalidPayload)
	case job.Op != protocol.OpBrain: // D1
		return protocol.CodeUnsupportedOp
	case r.code != "": // D2 to D4
		return r.code
	case native && !control.Qualified.Has(r.command): // D5
		return protocol.CodeNotQualified
	}
	return ""
}

// decode is the strictness of D2. The library refuses repeated keys, trailing
// text and invalid UTF-8, and matches keys by case.
func decode[T any](text string) (value T, ok bool) {
	ok = len(text) <= protocol.MaxPayloadBytes &&
		json.Unmarshal([]byte(text), &value, json.RejectUnknownMembers(true)) == nil
	return value, ok
}

// texts refuses null, which decodes into a nil list or a nil element.
func texts(list []*string) ([]string, bool) {
	if list == nil || slices.Contains(list, nil) {
		return nil, false
	}
	values := make([]string, len(list))
	for i, text := range list {
		values[i] = *text
	}
	return values, true
}

// read is D2, and then the rules that need only the arguments.
func read(payload string) *request {
	sum := sha256.Sum256([]byte(payload))
	r := &request{sha256: hex.EncodeToString(sum[:])}
	body, decoded := decode[struct {
		Args    []*string `json:"args"`
		Timeout float64   `json:"timeout"`
	}](payload)
	args, allText := texts(body.Args)
	inRange := body.Timeout == math.Trunc(body.Timeout) && 1 <= body.Timeout && body.Timeout <= protocol.MaxTimeoutSeconds
	if !decoded || !allText || len(args) == 0 || !inRange {
		r.code, r.readable = protocol.CodeInvalidPayload, readable(payload)
		return r
	}
	command := CommandNamed(args[0])
	r.code = checkArguments(command, args[1:])
	if r.code == "" {
		r.command, r.pair = command, pairAgent(command, args[1:])
		r.arguments, r.syntax = parseArguments(command, args[1:])
	}
	return r
}

// checkArguments is D3 and D4.
func checkArguments(command protocol.Command, args []string) protocol.Code {
	switch command {
	case 0:
		return protocol.CodeUnknownCommand
	case protocol.CmdStatus, protocol.CmdVerifyChain, protocol.CmdVerifyClaimGraph, protocol.CmdRecoverStale:
		if len(args) > 0 {
			return protocol.CodeInvalidArguments
		}
	case protocol.CmdRenewLease:
		for _, arg := range args {
			if name, _, _ := strings.Cut(arg, "="); name == "--lease-seconds" {
				return protocol.CodeInvalidArguments
			}
		}
	}
	return ""
}

// readable is D6.
func readable(payload string) bool {
	body, ok := decode[struct {
		Path string `json:"path"`
	}](payload)
	below, isArtifact := strings.CutPrefix(body.Path, "/brain/artifacts/")
	for segment := range strings.SplitSeq(below, "/") {
		if segment == "" || segment == "." || segment == ".." || strings.ContainsAny(segment, "\\\x00") {
			isArtifact = false
		}
	}
	return ok && (isArtifact || body.Path == "/brain/JOIN_PROTOCOL.md")
}
