package program

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/properties/commandline"
)

type fields = commandline.Fields

func encode(value any) string { return string(must(json.Marshal(value))) }

// fieldsOf returns a JSON object's members. Text that is no object has none.
func fieldsOf(text string) fields {
	var members map[string]json.RawMessage
	_ = json.Unmarshal([]byte(text), &members)
	object := fields{}
	for name, value := range members {
		object[name] = value
	}
	return object
}

func payloadOf(args ...string) string { return encode(fields{"args": args, "timeout": 60}) }

// newJobs returns those that the step has added.
func (r *run) newJobs() []protocol.Job { return r.now.Jobs[min(len(r.before.Jobs), len(r.now.Jobs)):] }

// exitFor returns the exit code that reports a job, by its row and its receipt (L5).
func (r *run) exitFor(job protocol.Job) commandline.Exit {
	switch receipt := protocol.Find(r.now.Receipts, job.ID); {
	case !model.Terminal(job.State):
		return commandline.Pending
	case receipt != nil && receipt.Code == "", job.Op == protocol.OpReadText && job.State == protocol.Complete:
		return commandline.OK
	case job.Code == protocol.CodeRestored:
		return commandline.Unknown
	}
	return commandline.Refused
}

// view returns a job as a client must be shown it.
func (r *run) view(job protocol.Job) fields {
	view := fieldsOf(encode(job.Row))
	view["receipt"] = nil
	for _, row := range r.now.tables["bridge_receipts"] {
		if row["job_id"] == job.ID {
			view["receipt"] = fields{"job_id": job.ID, "result": json.RawMessage(row["result"].(string))}
		}
	}
	return view
}

// expectCode judges a command that was refused with a code, which its text gives in the message.
func (r *run) expectCode(outcome commandline.Outcome, code protocol.Code) {
	var want fields
	if outcome.JSON {
		want = fields{"code": code}
	}
	r.expect(outcome, commandline.Refused, want, string(code))
}

func (r *run) submit(a *action) {
	require(r.server != nil && !slices.Contains(a.words, "--url") && !slices.Contains(a.words, "--db"))
	flags, runs := a.flags("priority", "timeout"), r.runsJobs()
	if !runs {
		flags = append(flags, "--wait=0")
	}
	args := slices.Concat([]string{"submit"}, flags, a.words)
	if a.has("flags") {
		args = slices.Concat([]string{"submit"}, a.words, flags)
	}
	began := time.Now()
	outcome := r.bridge(a, invocation{args: args})
	if !runs && time.Since(began) >= time.Second && outcome.Exit != commandline.Pending { // It may give up a second after its wait.
		check(errSlow)
	}
	if receipt, dispatched := predict(r.before.State, protocol.OpBrain, payloadOf(a.words...)); !dispatched || receipt.Code == protocol.CodeInvalidFlags {
		r.expectCode(outcome, receipt.Code)
		r.expectNoChange()
		return
	}
	var arrived []any
	for _, job := range r.newJobs() {
		arrived = append(arrived, job.Priority, json.RawMessage(job.Payload))
	}
	r.expectArrival("the job", []any{protocol.Priority(a.number("priority", 0)), fields{"args": a.words, "timeout": a.number("timeout", 60)}}, arrived)
	for _, job := range r.newJobs() {
		want := fields{}
		if receipt, ran := r.view(job)["receipt"].(fields); ran {
			want = receipt
		}
		if job.Code != "" {
			want["code"] = job.Code
		}
		if outcome.JSON {
			want["job_id"] = job.ID
		}
		r.expect(outcome, r.exitFor(job), want, job.ID)
	}
}

// job shows a job, which it counts from the newest because clients make up random IDs. Past the oldest, it names none.
func (r *run) job(a *action) {
	back, err := strconv.Atoi(a.operand)
	require(r.server != nil && err == nil && back > 0)
	if back > len(r.now.Jobs) {
		r.expectRefusal(r.bridge(a, invocation{args: append([]string{"job", "no/such job"}, a.flags("wait")...)}), commandline.Unknown)
		return
	}
	job := r.now.Jobs[len(r.now.Jobs)-back]
	args := []string{"job", job.ID}
	if model.Terminal(job.State) { // Or it would really wait.
		args = append(args, a.flags("wait")...)
	}
	r.expectBody(r.bridge(a, invocation{args: args}), r.exitFor(job), r.view(job))
}

// expectBody judges a command that shows the body of a route.
func (r *run) expectBody(outcome commandline.Outcome, want commandline.Exit, body any) {
	outcome.Bare = true
	r.expect(outcome, want, fieldsOf(encode(body)))
	r.expectNoChange()
}

// atOneTime reads something that depends on the clock, and returns what the model says of it.
// The run starts again if that changed meanwhile, as when a lease of the released store expires.
func atOneTime[T any](r *run, of func(*protocol.State, protocol.Time) T, read func()) T {
	before := of(r.now.State, clock())
	if read(); encode(before) != encode(of(r.before.State, clock())) {
		check(errSlow)
	}
	return before
}

func (r *run) health(a *action) {
	require(r.server != nil)
	var outcome commandline.Outcome
	health, want := atOneTime(r, model.Health, func() { outcome = r.bridge(a, invocation{args: []string{"health"}}) }), commandline.OK
	if health.ExecutorState != protocol.Healthy {
		want = commandline.Unhealthy
	}
	r.expectBody(outcome, want, health)
}

func (r *run) fabric(a *action) {
	require(r.server != nil)
	var outcome commandline.Outcome
	fabric := atOneTime(r, model.Fabric, func() { outcome = r.bridge(a, invocation{args: []string{"fabric"}}) })
	r.expectBody(outcome, commandline.OK, fabric)
}

func (r *run) read(a *action) {
	require(r.server != nil && (r.runsJobs() || r.now.Writer == protocol.ValNative))
	outcome := r.bridge(a, invocation{args: []string{"read", "--", a.operand}})
	text, exists := texts[a.operand]
	switch receipt, dispatched := predict(r.before.State, protocol.OpReadText, encode(fields{"path": a.operand})); {
	case !dispatched:
		r.expectCode(outcome, receipt.Code)
		r.expectNoChange()
	case !exists || len(text) > protocol.MaxTextBytes || !utf8.ValidString(text):
		r.expectCode(outcome, protocol.CodeReadFailed)
	case outcome.JSON:
		r.expect(outcome, commandline.OK, fields{"text": text})
	default: // A pipe gets the file as it is.
		r.expectArrival("the file", text, outcome.Stdout)
		outcome.Stdout = ""
		r.expect(outcome, commandline.OK, nil)
	}
}
