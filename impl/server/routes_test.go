package server_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"bridgecheck/impl/server"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

// The description drives this test, so each route that it lists must exist, behind the token that it names.
func TestEachRouteTakesOnlyItsOwnToken(t *testing.T) {
	var log bytes.Buffer
	f := start(t, server.Config{Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	var api struct {
		Paths map[string]map[string]struct{ Security []map[string][]string }
	}
	_, text := f.request("GET /openapi.json", "", "")
	if must(t, json.Unmarshal([]byte(text), &api)); len(api.Paths) != 10 {
		t.Fatalf("%d paths", len(api.Paths))
	}
	for path, methods := range api.Paths {
		for method, operation := range methods {
			for role, token := range map[string]string{"client": clientToken, "worker": workerToken, "none": "", "near": clientToken + "x"} {
				allowed := len(operation.Security) == 0 || operation.Security[0][role] != nil
				code, body := f.request(strings.ToUpper(method)+" "+path, token, "{}")
				if allowed == (code == http.StatusUnauthorized) || strings.Contains(body, "page not found") || code == http.StatusMethodNotAllowed {
					t.Errorf("%s %s as %s: %d %s", method, path, role, code, body)
				}
			}
		}
	}
	if f.Stop(); strings.Contains(log.String(), "secret") || !strings.Contains(log.String(), f.URL) {
		t.Errorf("the log must name the address, and no token:\n%s", &log)
	}
}

func TestDefaultTokens(t *testing.T) {
	config := server.Config{DB: filepath.Join(t.TempDir(), "test.db"), Listen: "127.0.0.1:0"}
	s, err := server.Start(config)
	must(t, err)
	if code, _ := (fixture{Server: s, t: t}).request("POST /poll", "", "{}"); code != http.StatusForbidden {
		t.Errorf("a poll with no worker token set: %d", code)
	}
	s.Stop()
	again, err := server.Start(config)
	must(t, err)
	again.Stop()
	if len(s.Token) < 26 || again.Token != s.Token {
		t.Errorf("tokens %q and %q", s.Token, again.Token)
	}

	config.WorkerToken = s.Token
	if _, err := server.Start(config); err == nil {
		t.Error("started with one token for both roles")
	}
	config.WorkerToken = ""
	must(t, os.Chmod(config.DB+".token", 0o644))
	if _, err := server.Start(config); err == nil {
		t.Error("started with a token that others can read")
	}
}

func TestBodiesAreStrict(t *testing.T) {
	f := start(t, server.Config{NoExecutor: true})
	const good = `{"id":"a","priority":1,"op":"brain","payload_json":"{}"}`
	for _, edit := range [][2]string{
		{`"id"`, `"ID"`}, {`"a"`, `""`}, {`"a"`, "\"\xff\""}, {`"a"`, `"a","id":"b"`}, {`"a"`, `"a","state":"COMPLETE"`},
		{`"a"`, `"` + strings.Repeat("a", 16<<10+1) + `"`},
		{`1`, `"1"`}, {`1`, `null`}, {`"{}"`, `{}`}, {`"op":"brain",`, ``}, {`"}`, `"} x`}, {good, ``}, {good, `null`},
	} {
		if code, body := f.request("POST /jobs", clientToken, strings.Replace(good, edit[0], edit[1], 1)); code != http.StatusBadRequest || strings.Contains(body, " Go ") {
			t.Errorf("%q: %d %s", edit, code, body)
		}
	}
	for _, c := range []struct {
		route, body string
		want        int
	}{
		{"POST /jobs", good, 201}, {"POST /jobs", good, 409}, {"POST /jobs", strings.Repeat(" ", 8<<20+1), 413},
		{"GET /jobs/b?wait=60", "", 404}, {"GET /jobs/a?wait=0.01", "", 200}, {"GET /jobs/a?wait=NaN", "", 400}, {"GET /jobs/a?wait=-1", "", 400},
		{"PUT /heartbeats/i", `{"instance_id":"j","brain_agent_id":"a","state":"RUNNING"}`, 400},
		{"POST /jobs", `{"id":"huge","priority":-1e999,"op":"","payload_json":""}`, 201}, {"GET /jobs/huge", "", 200},
		{"PUT /heartbeats/i", `{"brain_agent_id":"a"}`, 200},
		{"PUT /heartbeats/i", `{"brain_agent_id":"a","state":"ENDED"}`, 200},
		{"PUT /heartbeats/i", `{"brain_agent_id":"a","state":"RUNNING"}`, 409},
		{"GET /health", "", 503},
	} {
		if code, body := f.request(c.route, clientToken, c.body); code != c.want {
			t.Errorf("%s %.60s: %d %s, want %d", c.route, c.body, code, body, c.want)
		}
	}
}

// A worker that knows only the routes sends the lease back as it came, and reports the receipt as it came (L6).
func TestAWorkerCanPassEverythingOnUnread(t *testing.T) {
	f := start(t, server.Config{NoExecutor: true})
	const lease = `,"--agent","a","--task","t","--lease-generation","1"`
	for i, step := range []struct {
		args string
		code protocol.Code
	}{
		{`"claim","--agent","a"`, protocol.CodeUnknownAgent},
		{`"register-agent","a","--workstream","w","--role","r","--type","CHAT","--capabilities","[]"`, ""},
		{`"ensure-task","t","--workstream","w","--success","s","--value","1"`, ""},
		{`"claim","--agent","a"`, ""},
		{`"status"`, ""},
		{`"commit","--expected-workstream-generation","0","--result","r"` + lease, protocol.CodeStaleWrite},
	} {
		id := strconv.Itoa(i)
		f.enqueue(id, `{"args":[`+step.args+`],"timeout":60}`)
		var polled struct{ Lease json.RawMessage }
		_, text := f.request("POST /poll", workerToken, `{"worker_id":"w","writer":"val_native"}`)
		must(t, json.Unmarshal([]byte(text), &polled))
		_, receipt := f.request("POST /execute", workerToken, fmt.Sprintf(`{"lease":%s}`, polled.Lease))
		state := protocol.Complete
		if step.code != "" {
			state = protocol.Failed
		}
		code, text := f.request("POST /result", workerToken, fmt.Sprintf(`{"lease":%s,"state":%q,"body":%s}`, polled.Lease, state, receipt))
		if code != http.StatusOK {
			t.Fatalf("%s: %d %s", step.args, code, text)
		}
		if job := f.await(id); job.State != state || model.ParseFailure(job.Error).Code != step.code {
			t.Errorf("%s: %s %s", step.args, job.State, job.Error)
		}
	}
	f.request("PUT /heartbeats/i", clientToken, `{"brain_agent_id":"a"}`)
	if fabric, err := f.client.Fabric(t.Context()); err != nil || len(fabric.LiveInstances) != 1 || len(fabric.RecentAgents) != 1 {
		t.Errorf("%+v, %v", fabric, err)
	}
}

func TestOddIDsRoundTrip(t *testing.T) {
	f := start(t, server.Config{})
	for _, id := range []string{".", "..", "/", "a/../b", "a//b/", "%2F", "a b?c#d+e", "é\n\"", "{id}", strings.Repeat("%", 16<<10)} {
		f.enqueue(id, status)
		if job := f.await(id); job.ID != id || job.State != protocol.Complete {
			t.Errorf("%q came back as %q, %s", id, job.ID, job.State)
		}
	}
}

func TestAnOversizePayloadGetsInAndFails(t *testing.T) {
	f := start(t, server.Config{})
	f.enqueue("big", status+strings.Repeat("\n", protocol.MaxPayloadBytes))
	if code := model.ParseFailure(f.await("big").Error).Code; code != protocol.CodeInvalidPayload {
		t.Errorf("code %q", code)
	}
}
