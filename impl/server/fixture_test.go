package server_test

import (
	"cmp"
	"database/sql"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"bridgecheck/impl/client"
	"bridgecheck/impl/server"
	"bridgecheck/model/protocol"
)

const (
	clientToken = "client-secret"
	workerToken = "worker-secret"
	status      = `{"args":["status"],"timeout":60}`
	// Far more than a wake takes, and less than the idle poll, which would hide a missed one.
	patience = 8 * time.Second
)

type fixture struct {
	*server.Server
	t              *testing.T
	db             string
	client, worker *client.HTTP
}

func start(t *testing.T, config server.Config) fixture {
	config.DB = cmp.Or(config.DB, filepath.Join(t.TempDir(), "test.db"))
	config.Listen, config.Token, config.WorkerToken = "127.0.0.1:0", clientToken, workerToken
	s, err := server.Start(config)
	must(t, err)
	t.Cleanup(s.Stop)
	return fixture{s, t, config.DB,
		&client.HTTP{URL: s.URL, Token: clientToken, RoundTripper: described{t}},
		&client.HTTP{URL: s.URL, Token: workerToken, RoundTripper: described{t}}}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f fixture) request(route, token, body string) (int, string) {
	f.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequest(method, f.URL+path, strings.NewReader(body))
	must(f.t, err)
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := described{f.t}.RoundTrip(req)
	must(f.t, err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	must(f.t, err)
	return resp.StatusCode, string(reply)
}

func (f fixture) enqueue(id, payload string) {
	f.t.Helper()
	must(f.t, f.client.Enqueue(f.t.Context(), protocol.Enqueue{ID: id, Op: protocol.OpBrain, Payload: payload}))
}

// await fails unless the job's end, and not the wait's, brings the reply.
func (f fixture) await(id string) protocol.JobView {
	started := time.Now()
	job, err := f.client.Job(f.t.Context(), id, patience)
	if err != nil || time.Since(started) >= patience {
		f.t.Errorf("waiting for %q: %s, %v", id, job.State, err)
	}
	return job
}

// waiter returns once the server is holding a request for the job.
func (f fixture) waiter(id string) <-chan protocol.JobView {
	reply := make(chan protocol.JobView, 1)
	go func() { reply <- f.await(id) }()
	for len(reply) == 0 {
		if _, metrics := f.request("GET /metrics", clientToken, ""); strings.Contains(metrics, "\nbridge_waiting_requests 1\n") {
			break
		}
	}
	return reply
}

func (f fixture) lease() protocol.Lease {
	f.t.Helper()
	polled, err := f.worker.Poll(f.t.Context(), protocol.Poll{Worker: "w", Writer: protocol.ValNative})
	if polled.Outcome != protocol.Granted {
		f.t.Fatalf("poll: %v, %v", polled, err)
	}
	return polled.Lease
}

func (f fixture) sql(statement string, args ...any) {
	f.t.Helper()
	db, err := sql.Open("sqlite", "file:"+f.db+"?_pragma=busy_timeout(5000)")
	must(f.t, err)
	defer db.Close()
	_, err = db.Exec(statement, args...)
	must(f.t, err)
}
