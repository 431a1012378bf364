package program

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/properties/commandline"
)

// session is what an agent's commands must remember.
type session struct {
	instance     string
	leaseSeconds protocol.Time
	done         string
}

var sessionFiles = []string{sessionFolder, sessionFolder + "/*.json"}

// heldBy returns the task that an agent holds, or nil.
func heldBy(state *protocol.State, agent string) *protocol.Task {
	if i := slices.IndexFunc(state.Tasks, func(t protocol.Task) bool { return t.State == protocol.TaskLeased && t.Holder == agent }); i >= 0 {
		return &state.Tasks[i]
	}
	return nil
}

func (r *run) join(a *action) {
	require(r.server != nil && a.has("workstream") && a.number("lease-seconds", 600) >= 600) // No lease may expire within a run.
	healthy := model.Health(r.now.State, clock()).ExecutorState == protocol.Healthy
	require(r.runsJobs() || !healthy)
	args := append([]string{"join", "--agent", a.operand}, a.flags("workstream", "role", "capability", "provider", "lease-seconds")...)
	outcome := r.bridge(a, invocation{args: args, own: sessionFiles})

	capabilities := strings.FieldsFunc(a.option("capability"), func(r rune) bool { return r == ',' || r == ' ' })
	sent := protocol.Agent{ID: a.operand, Workstream: a.option("workstream"), Role: cmp.Or(a.option("role"), "worker"), Type: "CHAT", Capabilities: protocol.SetOf(capabilities...)}
	receipt, _ := predict(r.before.State, protocol.OpBrain, payloadOf("register-agent", sent.ID,
		"--workstream", sent.Workstream, "--role", sent.Role, "--type", sent.Type, "--capabilities", sent.Capabilities.String()))
	if !healthy {
		r.expectRefusal(outcome, commandline.Unhealthy)
		return
	} else if receipt.Code != "" {
		r.expectCode(outcome, receipt.Code)
		return
	}
	r.expect(outcome, commandline.OK, nil)
	arrived := *cmp.Or(protocol.Find(r.now.Agents, sent.ID), &protocol.Agent{})
	arrived.SeenAt = 0
	r.expectArrival("the agent", sent, arrived)
	var beat protocol.Beat
	for _, row := range r.now.Heartbeats {
		if protocol.Find(r.before.Heartbeats, row.Instance) == nil {
			beat = row.Beat
		}
	}
	r.expectArrival("the heartbeat", protocol.Beat{Instance: beat.Instance, Provider: cmp.Or(a.option("provider"), "manual_chat"), Agent: sent.ID,
		Workstream: sent.Workstream, Capabilities: sent.Capabilities.String(), State: protocol.Running, Metadata: beat.Metadata}, beat)
	r.write(sessionFolder+"/notes.txt", "This is no session.")
	r.sessions[sent.ID] = session{instance: beat.Instance, leaseSeconds: protocol.Time(a.number("lease-seconds", protocol.DefaultTaskLeaseSeconds))}
	r.expectTask(outcome, sent.ID)
}

// expectTask judges a command that ends with a claim or a renewal.
func (r *run) expectTask(outcome commandline.Outcome, agent string) {
	task := heldBy(r.now.State, agent)
	if task == nil {
		receipt, _ := predict(r.now.State, protocol.OpBrain, payloadOf("claim", "--agent", agent))
		r.expectArrival("the task that a claim gets", receipt.Result.Task, "")
		want, words := fields{}, []string{"no task is ready", agent}
		if outcome.JSON {
			want = fields{"agent": agent, "task": nil, "waiting": receipt.Result.Waiting}
		}
		for _, wait := range receipt.Result.Waiting {
			words = append(words, wait.Task, wait.Name, wait.Holder)
		}
		r.expect(outcome, commandline.OK, want, words...)
		return
	}
	r.expect(outcome, commandline.OK, fields{"agent": agent,
		"task": fields{"id": task.ID, "success": task.Success, "lease_generation": task.LeaseGeneration, "lease_expires_at": task.ExpiresAt}})
	// The payload has the length of the lease exactly, whereas the expiry depends on the clock.
	last := r.now.Jobs[len(r.now.Jobs)-1].Payload
	seconds := fmt.Sprintf(`seconds","%d"`, r.sessions[agent].leaseSeconds)
	r.expectArrival("whether the last job, "+last+", has "+seconds, true, strings.Contains(last, seconds))
}

// resume runs a command of an agent that has joined. If it should find no session, it is judged at once, and agent is empty.
func (r *run) resume(a *action, args ...string) (outcome commandline.Outcome, agent string) {
	require(r.runsJobs())
	call := invocation{args: slices.Concat(args[:1], a.flags("agent"), args[1:]), own: sessionFiles}
	if agent = a.option("agent"); a.option("via") == "env" {
		call.args, call.env = args, []string{"BRIDGE_AGENT=" + agent}
	}
	outcome = r.bridge(a, call)
	if agent == "" && len(r.sessions) == 1 {
		agent = slices.Collect(maps.Keys(r.sessions))[0]
	}
	switch _, joined := r.sessions[agent]; {
	case a.option("evidence") == "missing":
		r.expectRefusal(outcome, commandline.Error)
	case joined:
		return outcome, agent
	case agent == "" && len(r.sessions) > 1:
		r.expectRefusal(outcome, commandline.Usage)
	default:
		r.expectRefusal(outcome, commandline.Error)
	}
	return outcome, ""
}

func (r *run) claim(a *action) {
	if outcome, agent := r.resume(a, "claim"); agent != "" {
		r.expectTask(outcome, agent)
	}
}

func (r *run) renew(a *action) {
	if outcome, agent := r.resume(a, "renew"); agent != "" && heldBy(r.before.State, agent) == nil {
		r.expectRefusal(outcome, commandline.Error)
	} else if agent != "" {
		r.expectTask(outcome, agent)
	}
}

func (r *run) finish(a *action) {
	require(r.runsJobs())
	args, hashes := []string{"finish", a.operand, "--result", a.option("result")}, []string{}
	if a.has("evidence") {
		for _, name := range []string{"build, 1.log", "é.txt"} {
			content := "\r\n" + strings.Repeat(name, 10_000) + "\n"
			if r.write(name, content); a.option("evidence") == "missing" {
				r.remove(name)
			}
			args, hashes = append(args, "--evidence", r.path(name)), append(hashes, fmt.Sprintf("sha256:%x %s", sha256.Sum256([]byte(content)), name))
		}
	}
	if a.has("chain") { // Only the verification after the commit notices this.
		r.miscount(1)
		defer r.miscount(-1)
	}
	outcome, agent := r.resume(a, args...)
	session := r.sessions[agent]
	switch task := heldBy(r.before.State, agent); {
	case agent == "":
	case task != nil && task.ID == a.operand:
		var want fields
		if outcome.JSON {
			want = fields{"committed": fields{"result": fields{"task": task.ID}}}
		}
		if a.has("chain") { // To exit as refused would say that nothing was committed.
			r.expect(outcome, commandline.Error, want, "committed", task.ID)
		} else {
			r.expect(outcome, commandline.OK, want, "committed", task.ID)
			r.expectTask(outcome, agent)
		}
		done := cmp.Or(protocol.Find(r.now.Tasks, task.ID), task)
		r.expectArrival("the commit", []any{protocol.TaskDone, a.option("result"), protocol.SetOf(hashes...)}, []any{done.State, done.Result, done.Evidence})
		session.done = task.ID
		r.sessions[agent] = session
	case session.done == a.operand:
		r.expectCode(outcome, protocol.CodeTaskDone)
		r.expectNoChange()
	default:
		r.expectRefusal(outcome, commandline.Refused)
	}
}

func (r *run) leave(a *action) {
	if outcome, agent := r.resume(a, "leave"); agent != "" {
		r.expect(outcome, commandline.OK, fields{"agent": agent})
		r.expectArrival("the heartbeat's state", protocol.Ended, cmp.Or(protocol.Find(r.now.Heartbeats, r.sessions[agent].instance), &protocol.Heartbeat{}).State)
		delete(r.sessions, agent)
	}
}
