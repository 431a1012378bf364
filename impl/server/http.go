package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"bridgecheck/impl/wire"
	"bridgecheck/model/protocol"
)

// statusError is an error with an HTTP status of its own.
type statusError struct {
	status int
	wire.Problem
}

func (e *statusError) Error() string { return e.Problem.Error }

var (
	errStopping  = &statusError{http.StatusServiceUnavailable, wire.Problem{Error: "the server is stopping"}}
	errCrowded   = &statusError{http.StatusServiceUnavailable, wire.Problem{Error: "the server has as many requests in progress as it takes: try again"}}
	errAbandoned = &statusError{http.StatusRequestTimeout, wire.Problem{Error: "the client closed its connection before the job could be stored"}}
	// It names no path, because anyone may ask for health.
	errDisplaced = &statusError{http.StatusServiceUnavailable, wire.Problem{
		Error: "a file of the database was removed, moved or replaced while it was served, and the server has halted: its log says what it saved"}}
)

func tooLarge(limit int64) error {
	return &statusError{http.StatusRequestEntityTooLarge,
		wire.Problem{Outcome: protocol.Invalid, Error: fmt.Sprintf("the body is larger than %d bytes", limit)}}
}

var refusalStatus = map[protocol.Outcome]int{
	protocol.Invalid: http.StatusBadRequest,
	protocol.Missing: http.StatusNotFound,
	protocol.Refused: http.StatusConflict,
}

func invalid(format string, args ...any) error {
	return &protocol.Refusal{Outcome: protocol.Invalid, Reason: fmt.Sprintf(format, args...)}
}

// guard decides whether a request may use a route.
type guard func(*http.Request) error

func anyone(*http.Request) error { return nil }

// bearer admits the requests that carry token. An empty token admits none.
func bearer(token, variable string) guard {
	// Hashes have one length, so the comparison does not give away the token's.
	want := sha256.Sum256([]byte(token))
	return func(r *http.Request) error {
		if token == "" {
			return &statusError{http.StatusForbidden, wire.Problem{Error: "this route is shut: the server has no " + variable}}
		}
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(given))
		if subtle.ConstantTimeCompare(got[:], want[:]) != 1 || !strings.EqualFold(scheme, "Bearer") {
			return &statusError{http.StatusUnauthorized, wire.Problem{Error: "this route needs Authorization: Bearer $" + variable}}
		}
		return nil
	}
}

// handler writes a reply and returns its status, or writes nothing and returns an error.
type handler func(http.ResponseWriter, *http.Request) (int, error)

// kept keeps a request's connection from being closed to make room for another.
func (s *Server) kept(handle handler) handler {
	return func(w http.ResponseWriter, r *http.Request) (int, error) {
		s.connections.keep(r)
		return handle(w, r)
	}
}

// limited runs a handler only if one of the places is free.
func limited(places chan struct{}, handle handler) handler {
	return func(w http.ResponseWriter, r *http.Request) (int, error) {
		select {
		case places <- struct{}{}:
			defer func() { <-places }()
			return handle(w, r)
		default:
			return 0, errCrowded
		}
	}
}

// serve wraps a handler in what all routes share. It logs no header and no body.
func (s *Server) serve(route string, allow guard, handle handler) http.HandlerFunc {
	seconds := s.metrics.requestSeconds.WithLabelValues(route)
	return func(w http.ResponseWriter, r *http.Request) {
		started := time.Now()
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		status, err := 0, allow(r)
		if err == nil {
			status, err = handle(w, r)
		}
		if err != nil {
			status = s.fail(w, route, err)
		}
		elapsed := time.Since(started)
		seconds.Observe(elapsed.Seconds())
		s.metrics.requests.WithLabelValues(route, strconv.Itoa(status)).Inc()
		s.log.Debug("request", "route", route, "status", status, "elapsed", elapsed, "remote", r.RemoteAddr)
	}
}

func (s *Server) fail(w http.ResponseWriter, route string, err error) int {
	if displaced(err) {
		err = errDisplaced
	}
	if refusal, ok := errors.AsType[*protocol.Refusal](err); ok {
		return reply(w, refusalStatus[refusal.Outcome], wire.Problem{Outcome: refusal.Outcome, Error: refusal.Reason})
	}
	if known, ok := errors.AsType[*statusError](err); ok {
		if known.status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		return reply(w, known.status, known.Problem)
	}
	s.log.Error("request failed", "route", route, "error", err)
	return reply(w, http.StatusInternalServerError, wire.Problem{Error: "the store failed, and the outcome is unknown: see the server's log"})
}

func reply[Body any](w http.ResponseWriter, status int, body Body) int {
	writeStatus(w, status)
	writeBody(w, body)
	return status
}

func writeStatus(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
}

func writeBody[Body any](w http.ResponseWriter, body Body) {
	text, _ := wire.Marshal(body)      // Every type of reply encodes.
	_, _ = w.Write(append(text, '\n')) // It fails only if the client has gone.
}

// decode reads a body strictly: no unknown, repeated or miscased key, no invalid UTF-8, no trailing text.
func decode[Body any](w http.ResponseWriter, r *http.Request, limit int64) (body Body, err error) {
	if r.ContentLength > limit {
		return body, tooLarge(limit)
	}
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	if errors.As(err, new(*http.MaxBytesError)) {
		return body, tooLarge(limit)
	}
	if err != nil {
		return body, &statusError{http.StatusRequestTimeout, wire.Problem{Error: "the body did not arrive whole"}}
	}
	err = json.Unmarshal(data, &body, json.RejectUnknownMembers(true))
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok { // Its own text speaks of Go types.
		cause := "has the wrong type or range"
		if errors.Is(wrong, json.ErrUnknownName) {
			cause = "is not a known member"
		}
		return body, invalid("the request body: %.80q %s; see /openapi.json", "/"+strings.TrimPrefix(string(wrong.JSONPointer), "/"), cause)
	}
	if err != nil {
		return body, invalid("the request body: %.300v", err)
	}
	return body, nil
}
