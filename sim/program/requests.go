package program

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/properties/commandline"
)

// response has the status zero, and the error as its body, if there was none.
type response struct {
	status int
	body   string
}

// send makes a request, such as "GET /health", with a bearer token if there is one.
func (r *run) send(route, token, body string) response {
	header := http.Header{}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	return r.sendWith(route, header, body)
}

func (r *run) sendWith(route string, header http.Header, body string) (got response) {
	method, path, _ := strings.Cut(route, " ")
	request := must(http.NewRequest(method, r.server.url+path, strings.NewReader(body)))
	request.Header = header
	reply, err := r.server.transport.RoundTrip(request)
	if err == nil {
		defer reply.Body.Close()
		var text []byte
		text, err = io.ReadAll(reply.Body)
		got = response{reply.StatusCode, string(text)}
	}
	if _, local := errors.AsType[*os.SyscallError](err); local && !r.server.hasEnded() {
		check(errSlow) // The machine may have run out of ports or files.
	} else if err != nil {
		got = response{0, err.Error()}
	}
	r.reply = strings.TrimSpace(fmt.Sprint(r.reply, " ", got.status))
	return got
}

func (r *run) expectStatus(got response, want int) {
	r.judge(commandline.Status{Got: got.status, Want: want, Body: got.body})
}

// decode leaves into as it is if the text is no JSON. What is expected of it then fails.
func decode(text string, into any) { _ = json.Unmarshal([]byte(text), into) }

// escape percent-encodes every byte.
func escape(id string) string {
	return "%" + strings.ReplaceAll(fmt.Sprintf("% X", id), " ", "%")
}

var statusOf = map[protocol.Outcome]int{protocol.OK: http.StatusOK, protocol.Invalid: http.StatusBadRequest, protocol.Refused: http.StatusConflict}

func (r *run) post(a *action) {
	require(r.server != nil && a.operand != "")
	job := protocol.Enqueue{ID: a.operand, Priority: protocol.Priority(a.number("priority", 0)), Op: protocol.OpBrain, Payload: " " + payloadOf(a.words...) + "\n"}
	r.enqueue(job, encode(job))
}

// enqueue posts a job, and reads it back.
func (r *run) enqueue(job protocol.Enqueue, body string) {
	route, waits := "POST /jobs", r.runsJobs()
	if waits {
		route += "?wait=1e9" // It counts as the longest wait.
	}
	got := r.send(route, r.server.token, body)
	r.settle()
	if _, reply := onModel(r.before.State, &job); reply.Outcome != protocol.OK {
		r.expectStatus(got, statusOf[reply.Outcome])
		r.expectNoChange()
		return
	}
	r.expectStatus(got, http.StatusCreated)
	stored := *cmp.Or(protocol.Find(r.now.Jobs, job.ID), &protocol.Job{})
	r.expectArrival("the job", job, protocol.Enqueue{ID: stored.ID, Priority: stored.Priority, Op: stored.Op, Payload: stored.Payload})
	if waits {
		r.judge(commandline.Report{Body: got.body, Want: fields{"outcome": "ok", "job": r.view(stored)}})
	}
	got = r.send("GET /jobs/"+escape(job.ID), r.server.token, "")
	r.expectStatus(got, http.StatusOK)
	r.judge(commandline.Report{Body: got.body, Want: r.view(stored)})
}

func (r *run) beat(a *action) {
	require(r.server != nil && a.operand != "")
	body := fields{"brain_agent_id": a.option("agent"), "provider_id": "p", "workstream": "w", "capabilities_json": `["c"]`, "metadata_json": a.option("metadata")}
	if a.has("state") {
		body["state"] = a.option("state")
	}
	beat := protocol.Beat{Instance: a.operand, State: protocol.Running}
	decode(encode(body), &beat)
	got := r.send("PUT /heartbeats/"+escape(beat.Instance), r.server.token, encode(body))
	r.settle()
	want, reply := onModel(r.before.State, &beat)
	if r.expectStatus(got, statusOf[reply.Outcome]); reply.Outcome != protocol.OK {
		r.expectNoChange()
		return
	}
	r.expectArrival("the heartbeat", protocol.Find(want.Heartbeats, beat.Instance).Beat, cmp.Or(protocol.Find(r.now.Heartbeats, beat.Instance), &protocol.Heartbeat{}).Beat)
}

// manualWorker is the worker ID under which the harness polls.
const manualWorker = "by-hand"

// poll works as a remote worker does, while there is no other. It takes only a job that holds no other back.
func (r *run) poll(a *action) {
	require(r.server != nil && r.server.workers && !r.runsJobs())
	poll := protocol.Poll{Worker: manualWorker, Writer: r.now.Writer, Instance: "instance é"}
	_, want := onModel(r.now.State, &poll)
	require(want.Outcome != protocol.Granted || strings.Contains(want.Lease.Payload, `["status"]`))
	counted := r.metrics()
	got := r.send("POST /poll", workerToken, encode(poll))
	r.expectStatus(got, http.StatusOK)
	r.judge(commandline.Report{Body: got.body, Want: fields{"outcome": want.Outcome}})
	counts := []string{fmt.Sprintf("bridge_polls_total{outcome=%q}", want.Outcome)}
	var polled protocol.Polled
	if decode(got.body, &polled); want.Outcome == protocol.Granted && a.option("then") == "hold" {
		r.server.awaitsJob = true
	} else if want.Outcome == protocol.Granted {
		r.expectArrival("the lease", want.Lease.Fence, polled.Lease.Fence)
		waiter := r.launch(a, invocation{args: []string{"job", "--wait", "60", "--", polled.JobID}})
		r.await(func() bool { return waiter.hasEnded() || r.waitingRequests() > 0 })
		counts = append(counts, r.report(polled.Lease, a.has("then"))...)
		job, outcome := *cmp.Or(protocol.Find(r.now.Jobs, polled.JobID), &protocol.Job{}), r.wait(waiter)
		outcome.Bare = true
		r.expect(outcome, r.exitFor(job), r.view(job))
	}
	if r.settle(); !r.server.executor { // Or its idle polls would count too.
		r.expectCounted(counted, counts...)
	}
}

// report ends a leased job, and returns the counters that this raises.
func (r *run) report(lease protocol.Lease, fail bool) (counts []string) {
	state, body := protocol.Failed, `{"code":"BY_HAND","message":"é <b>"}`
	if !fail {
		state, body, counts = protocol.Complete, `{"b": [1.0, "\u00e9<"],  "a": 12345678901234567890}`, []string{`bridge_execution_seconds_count{code="OK"}`}
		r.expectStatus(r.send("POST /execute", workerToken, encode(fields{"lease": lease})), http.StatusOK)
	}
	result := fmt.Sprintf(`{"lease":%s,"state":%q,"body":%s}`, encode(lease), state, body)
	r.expectStatus(r.send("POST /result", workerToken, result), http.StatusOK)
	r.expectStatus(r.send("POST /result", workerToken, result), http.StatusConflict)
	r.expectStatus(r.send("POST /execute", workerToken, encode(fields{"lease": lease})), http.StatusConflict)
	r.settle()
	if job := cmp.Or(protocol.Find(r.now.Jobs, lease.JobID), &protocol.Job{}); fail {
		r.expectArrival("the error", fieldsOf(body), fieldsOf(string(job.Error)))
	} else {
		r.expectArrival("the result", body, job.Result)
	}
	return append(counts, fmt.Sprintf("bridge_results_total{state=%q}", state))
}
