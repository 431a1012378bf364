package client

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"bridgecheck/impl/wire"
	"bridgecheck/model/protocol"
)

// HTTP reaches a bridge server. With the client token it is a [Transport], and
// with the worker token it is an executor's queue. It follows no redirect, so
// the token goes to URL and nowhere else.
type HTTP struct {
	URL          string // Such as "http://127.0.0.1:7340".
	Token        string
	RoundTripper http.RoundTripper // Optional: for a private CA, say. The default is http.DefaultTransport.
	CallTimeout  time.Duration     // How long a request may take, beyond what it asks the server to wait. The default is 30 s.
}

const defaultCallTimeout = 30 * time.Second

// NewHTTP returns an HTTP with connections of its own. Go's default keeps only two
// idle ones to a host, which agents that share a process would churn through.
func NewHTTP(url, token string) *HTTP {
	return &HTTP{URL: url, Token: token, RoundTripper: &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 256, IdleConnTimeout: 50 * time.Second,
	}}
}

// Health implements [Transport].
func (h *HTTP) Health(ctx context.Context) (protocol.Health, error) {
	// The route is open to anyone, so it gets no token.
	open := *h
	open.Token = ""
	status, body, err := open.send(ctx, http.MethodGet, "/health", nil, 0)
	if err != nil {
		return protocol.Health{}, err
	}
	var health protocol.Health
	if json.Unmarshal(body, &health) == nil && health.EndpointOK {
		return health, nil
	}
	if status == http.StatusServiceUnavailable {
		return protocol.Health{}, fmt.Errorf("%w: %w", ErrUnhealthy, h.problem(status, body))
	}
	return protocol.Health{}, h.problem(status, body)
}

// Submit implements [Transport], with one request.
func (h *HTTP) Submit(ctx context.Context, job protocol.Enqueue, wait time.Duration) (protocol.JobView, error) {
	status, body, err := h.send(ctx, http.MethodPost, fmt.Sprintf("/jobs?wait=%g", wait.Seconds()), job, wait)
	if status != http.StatusCreated {
		return protocol.JobView{}, cmp.Or(err, h.problem(status, body))
	}
	var reply wire.Enqueued
	if whole := err == nil && json.Unmarshal(body, &reply) == nil; !whole {
		reply.Job = protocol.JobView{} // The status comes first, and says by itself that the job is stored.
	}
	return reply.Job, nil
}

// Enqueue stores a job, and does not wait for it.
func (h *HTTP) Enqueue(ctx context.Context, job protocol.Enqueue) error {
	_, err := call[struct{}](ctx, h, http.MethodPost, "/jobs", job, 0)
	return err
}

// Job implements [Transport].
func (h *HTTP) Job(ctx context.Context, id string, wait time.Duration) (protocol.JobView, error) {
	return call[protocol.JobView](ctx, h, http.MethodGet, fmt.Sprintf("/jobs/%s?wait=%g", segment(id), wait.Seconds()), nil, wait)
}

// Beat implements [Transport].
func (h *HTTP) Beat(ctx context.Context, beat protocol.Beat) error {
	_, err := call[struct{}](ctx, h, http.MethodPut, "/heartbeats/"+segment(beat.Instance), beat, 0)
	return err
}

// Fabric implements [Transport].
func (h *HTTP) Fabric(ctx context.Context) (protocol.Fabric, error) {
	return call[protocol.Fabric](ctx, h, http.MethodGet, "/fabric", nil, 0)
}

// Poll asks for a lease, as a worker.
func (h *HTTP) Poll(ctx context.Context, poll protocol.Poll) (protocol.Polled, error) {
	return call[protocol.Polled](ctx, h, http.MethodPost, "/poll", poll, 0)
}

// Execute runs a leased job, as a worker.
func (h *HTTP) Execute(ctx context.Context, fence protocol.Fence) (protocol.Receipt, error) {
	body := wire.Execute{Lease: protocol.Lease{Fence: fence}}
	return call[protocol.Receipt](ctx, h, http.MethodPost, "/execute", body, protocol.MaxTimeoutSeconds*time.Second)
}

// Finish reports the result of a leased job, as a worker.
func (h *HTTP) Finish(ctx context.Context, finish protocol.Finish) (err error) {
	result := wire.Result{Lease: protocol.Lease{Fence: finish.Fence}, State: finish.State, Body: jsontext.Value(finish.Result)}
	if finish.State == protocol.Failed {
		if result.Body, err = json.Marshal(finish.Failure, jsontext.AllowInvalidUTF8(true)); err != nil {
			return err
		}
	}
	_, err = call[struct{}](ctx, h, http.MethodPost, "/result", result, 0)
	return err
}

// segment escapes dots too: a path that ends in ".." would be cleaned on its way.
func segment(id string) string { return strings.ReplaceAll(url.PathEscape(id), ".", "%2E") }

func call[Reply any](ctx context.Context, h *HTTP, method, path string, request any, wait time.Duration) (reply Reply, err error) {
	status, body, err := h.send(ctx, method, path, request, wait)
	if err != nil {
		return reply, err
	}
	if status != http.StatusOK && status != http.StatusCreated {
		return reply, h.problem(status, body)
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return reply, fmt.Errorf("the reply to %s %s: %w", method, path, err)
	}
	return reply, nil
}

func (h *HTTP) send(ctx context.Context, method, path string, request any, wait time.Duration) (status int, body []byte, err error) {
	if request != nil {
		if body, err = json.Marshal(request, jsontext.PreserveRawStrings(true)); err != nil {
			return 0, nil, &protocol.Refusal{Outcome: protocol.Invalid, Reason: err.Error()}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(h.CallTimeout, defaultCallTimeout)+wait)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(h.URL, "/")+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, &protocol.Refusal{Outcome: protocol.Invalid, Reason: err.Error()}
	}
	req.Header.Set("Content-Type", "application/json")
	if h.Token != "" {
		req.Header.Set("Authorization", "Bearer "+h.Token)
	}
	resp, err := cmp.Or(h.RoundTripper, http.DefaultTransport).RoundTrip(req)
	if err != nil {
		return 0, nil, fmt.Errorf("%s: %w", req.URL.Host, err)
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(http.MaxBytesReader(nil, resp.Body, wire.MaxBodyBytes))
	return resp.StatusCode, body, err
}

// problem takes a reply for a refusal only if the bridge wrote it: a proxy's 404 says nothing about a job.
func (h *HTTP) problem(status int, body []byte) error {
	var problem wire.Problem
	if json.Unmarshal(body, &problem) != nil || problem.Error == "" {
		problem = wire.Problem{Error: "the reply is not a bridge's"}
	}
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fmt.Errorf("%w: %s", ErrDenied, problem.Error)
	case problem.Outcome != "":
		return &protocol.Refusal{Outcome: problem.Outcome, Reason: problem.Error}
	}
	return fmt.Errorf("HTTP %d %s: %s", status, http.StatusText(status), problem.Error)
}
