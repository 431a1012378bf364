package program

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/properties/commandline"
)

const someLease = `{"job_id":"none","worker_id":"w","attempt":1,"transport_generation":1,"authority_epoch":2,"payload_sha256":""}`

// bodies has a well-formed body for each route that takes one.
var bodies = map[string]string{
	"POST /jobs":            `{"id":"probe","priority":0,"op":"brain","payload_json":"{}"}`,
	"PUT /heartbeats/probe": `{"brain_agent_id":"probe"}`,
	"POST /poll":            `{"worker_id":"probe","writer":"host_bridge"}`,
	"POST /execute":         `{"lease":` + someLease + `}`,
	"POST /result":          `{"lease":` + someLease + `,"state":"COMPLETE","body":1}`,
}

var (
	openRoutes   = []string{"GET /health", "GET /openapi.json"}
	workerRoutes = []string{"POST /poll", "POST /execute", "POST /result"}
	routes       = slices.Concat(openRoutes, workerRoutes, []string{"POST /jobs", "GET /jobs/probe", "PUT /heartbeats/probe", "GET /fabric", "GET /metrics"})
	credentials  = []string{"", "client", "worker", "empty", "shorter", "longer", "lower-case", "basic", "bare"}
)

func (r *run) tokenFor(route string) string {
	if slices.Contains(workerRoutes, route) {
		return workerToken
	}
	return r.server.token
}

// knock tries a route with a token. With the right one it sends no body, so that it has no effect either.
func (r *run) knock(a *action) {
	require(r.server != nil && slices.Contains(routes, a.operand))
	token, header := r.tokenFor(a.operand), http.Header{}
	if given, sends := map[string]string{
		"client": "Bearer " + r.server.token, "worker": "Bearer " + workerToken, "empty": "Bearer ", "shorter": "Bearer " + token[:max(1, len(token))-1],
		"longer": "Bearer " + token + "x", "lower-case": "Bearer " + strings.ToLower(token), "basic": "Basic " + token, "bare": token,
	}[a.option("token")]; sends {
		header.Set("Authorization", given)
	}
	access := commandline.Access{
		Open: slices.Contains(openRoutes, a.operand), Shut: token == workerToken && !r.server.workers, Carried: header.Get("Authorization") == "Bearer "+token,
	}
	body := bodies[a.operand]
	if access.Carried {
		body = ""
	}
	access.Status = r.sendWith(a.operand, header, body).status
	r.judge(access)
	r.settle()
	r.expectNoChange()
}

// flaws each make a well-formed body malformed, or leave one alone that they do not fit.
var flaws = map[string]func(body string) string{
	"unknown-key":  func(b string) string { return `{"other":1,` + b[1:] },
	"repeated-key": func(b string) string { return b[:len(b)-1] + "," + b[1:] },
	"upper-case":   func(b string) string { return b[:2] + strings.ToUpper(b[2:3]) + b[3:] },
	"trailing":     func(b string) string { return b + "{}" },
	"cut-short":    func(b string) string { return b[:len(b)-1] },
	"not-utf8":     replacing(`":"`, "\":\"\xff"),
	"empty-name":   replacing(`"probe"`, `""`),
	"wrong-type":   replacing(`"probe"`, `7`),
	"no-priority":  replacing(`"priority":0,`, ``),
	"null-number":  replacing(`"priority":0`, `"priority":null`),
	"text-number":  replacing(`"priority":0`, `"priority":"1"`),
	"no-op":        replacing(`"op":"brain",`, ``),
	"no-payload":   replacing(`,"payload_json":"{}"`, ``),
	"bad-writer":   replacing(`host_bridge`, `nobody`),
	"open-state":   replacing(`COMPLETE`, `READY`),
	"no-code":      replacing(`"COMPLETE","body":1`, `"FAILED","body":{"message":"m"}`),
	"bad-state":    replacing(`{"brain_agent_id"`, `{"state":"PAUSED","brain_agent_id"`),
	"other-name":   replacing(`{"brain_agent_id"`, `{"instance_id":"other","brain_agent_id"`),
}

func replacing(old, with string) func(string) string {
	return func(body string) string { return strings.Replace(body, old, with, 1) }
}

var badWaits = []string{"wait=-1", "wait=NaN", "wait=soon"}

func allFlaws() []string { return append(slices.Sorted(maps.Keys(flaws)), badWaits...) }

func (r *run) malformed(a *action) {
	route, body, flaw := a.operand, bodies[a.operand], a.option("flaw")
	require(r.server != nil && slices.Contains(routes, route) && (r.server.workers || !slices.Contains(workerRoutes, route)))
	if slices.Contains(badWaits, flaw) && strings.Contains(route, "/jobs") {
		route += "?" + flaw
	} else {
		require(flaws[flaw] != nil && body != "" && flaws[flaw](body) != body)
		body = flaws[flaw](body)
	}
	got := r.send(route, r.tokenFor(a.operand), body)
	r.settle()
	r.expectNoChange()
	r.expectStatus(got, http.StatusBadRequest)
}

var limits = []string{"job-id", "body", "result-body"}

// limit sends a request that is as large as a limit allows, or a byte larger.
func (r *run) limit(a *action) {
	require(r.server != nil)
	const bodyBytes = 8 << 20
	over := 0
	if a.has("over") {
		over = 1
	}
	padded := func(body string, size int) string { return body + strings.Repeat(" ", size-len(body)) }
	job := protocol.Enqueue{ID: "large", Op: protocol.OpBrain, Payload: payloadOf("status")}
	switch {
	case a.operand == "job-id":
		job.ID = strings.Repeat("/", protocol.MaxJobIDBytes+over)
		r.enqueue(job, encode(job))
	case a.operand == "body" && over == 0:
		r.enqueue(job, padded(encode(job), bodyBytes))
	case a.operand == "body":
		// The body waits for the server's consent, or the refusal would race with a broken pipe.
		header := http.Header{"Authorization": {"Bearer " + r.server.token}, "Expect": {"100-continue"}}
		r.expectStatus(r.sendWith("POST /jobs", header, padded(encode(job), bodyBytes+1)), http.StatusRequestEntityTooLarge)
	default: // A result has a higher limit, so this one gets as far as its fences.
		require(a.operand == "result-body" && r.server.workers && over == 0)
		header := http.Header{"Authorization": {"Bearer " + workerToken}, "Expect": {"100-continue"}}
		r.expectStatus(r.sendWith("POST /result", header, padded(bodies["POST /result"], bodyBytes+1)), http.StatusConflict)
	}
}

// oversize stores a job and a receipt that are past the limits, as a bridge that had none could, and reads them back.
func (r *run) oversize(*action) {
	const id = "oversize"
	require(r.server != nil && protocol.Find(r.now.Jobs, id) == nil)
	long, freed := strings.Repeat("z", protocol.MaxNameBytes+1), make([]string, protocol.ReceiptListLimit+1)
	for i := range freed {
		freed[i] = fmt.Sprint(1000 + i)
	}
	check(r.database.conn.Exec(`INSERT INTO brain_bridge_jobs (id, priority, op, payload_json, state, lease_owner, created_at, updated_at)
		VALUES (?, 0, 'brain', '{}', 'COMPLETE', ?, datetime('now'), datetime('now'))`, id, long))
	check(r.database.conn.Exec(`INSERT INTO bridge_receipts (job_id, code, message, result) VALUES (?, '', '', ?)`, id,
		encode(fields{"freed": freed, "blocked": []string{"b", long}})))
	r.database.version = nil // A connection's own writes leave its data version as it is.
	r.settle()
	got := r.send("GET /jobs/"+id, r.server.token, "")
	r.judge(commandline.Report{Body: got.body, Want: fields{"lease_owner": nil, "cut": true,
		"receipt": fields{"result": fields{"freed": freed[:protocol.ReceiptListLimit], "blocked": []string{"b"}, "cut": true}}}})
}
