package target

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
)

// This file uses all that a program offers once, with no pause or fault, before any seed does.
// A wrong view or flag would otherwise make every command fail, or look like a broken rule.

// rehearsal is one process of the program.
type rehearsal struct {
	*connection
	counter *rehearsalGate
	jobs    int
}

// rehearsalGate counts requests. It can also end the process as soon as that has leased a job.
type rehearsalGate struct {
	openGate
	requests  int
	halts     func() bool
	committed func()
}

var errHalted = errors.New("the rehearsal has seen enough")

func (g *rehearsalGate) Halted() bool { return g.halts != nil && g.halts() }

func (g *rehearsalGate) Begin() error {
	if g.requests++; g.Halted() {
		return errHalted
	}
	return nil
}

func (g *rehearsalGate) Committed() error {
	if g.committed != nil {
		g.committed()
	}
	return nil
}

// rehearse completes the offer with what only trying can show. Each part starts from a new store.
// A program that breaks in a mere poll is left to the seeds, which give that a trace and a file.
func (t *Target) rehearse() error {
	for _, part := range []func(*rehearsal) error{(*rehearsal).findCommands, (*rehearsal).findParallelLeases, (*rehearsal).useEverything} {
		if err := t.Reset(); err != nil {
			return err
		}
		gate := &rehearsalGate{}
		if err := part(&rehearsal{connection: &connection{Target: t, gate: gate}, counter: gate}); err != nil {
			return t.explain("a rehearsal with no fault went wrong, in the adapter or in the program: %w", err)
		}
	}
	return t.Reset()
}

func (r *rehearsal) latestJob() string { return "rehearsal-" + strconv.Itoa(r.jobs) }

// enqueue adds a job, and returns its ID.
func (r *rehearsal) enqueue(command string) (string, error) {
	r.jobs++
	job := protocol.Enqueue{ID: r.latestJob(), Op: protocol.OpBrain}
	job.Payload = string(encode(brainPayload{Args: strings.Fields(command), Timeout: []byte("60")}))
	_, err := r.perform(&job)
	return job.ID, err
}

// findCommands learns which commands can be sent. One that the program has not spelled goes with our flags,
// but only if a poll hands it out. A tick fails a job for its flags and for the Brain's state alike, so it shows nothing.
func (r *rehearsal) findCommands() error {
	for _, command := range commandsOfUnknownFlags {
		if r.spelling(command) == nil && (r.offer.Has(protocol.HasTick) || !r.handsOut(protocol.Samples[command])) {
			r.offer.Unspelled = r.offer.Unspelled.With(command)
		}
	}
	if !r.offer.Unspelled.Has(protocol.CmdCommit) {
		r.offer.Abilities |= protocol.HasCommit
	}
	return nil
}

// handsOut reports whether the command gets past dispatch. A poll that fails in some other way is left to the seeds.
func (r *rehearsal) handsOut(command string) bool {
	if r.Reset() != nil {
		return true
	}
	id, _ := r.enqueue(command)
	_, _ = r.perform(r.serve("w1"))
	job := protocol.Find(r.state.Jobs, id)
	return job != nil && job.State != protocol.Failed
}

// serve returns the operation with which a worker asks for a job.
func (t *Target) serve(worker string) protocol.Op {
	poll := protocol.Poll{Worker: worker, Writer: protocol.ValNative}
	if t.offer.Has(protocol.HasTick) {
		return &protocol.Tick{Poll: poll}
	}
	return &poll
}

// findParallelLeases learns whether a second worker gets a job while the first has one.
func (r *rehearsal) findParallelLeases() error {
	leases := func() (n int) {
		for i := range r.state.Jobs {
			if r.state.Jobs[i].State == protocol.Leased {
				n++
			}
		}
		return n
	}
	for n := 1; n <= 2 && r.offer.Workers != 1; n++ {
		_, _ = r.enqueue("status")
		r.counter.halts = func() bool { return leases() >= n }
		_, _ = r.perform(r.serve("w" + strconv.Itoa(n)))
		r.counter.halts = nil
	}
	if leases() == 2 {
		r.offer.Abilities |= protocol.HasParallelLeases
	}
	return nil
}

func (r *rehearsal) useEverything() error {
	for _, part := range []struct {
		needs protocol.Abilities
		use   func() error
	}{
		{protocol.HasTick, r.register},
		{protocol.HasTasks, r.finishTask},
		{protocol.HasHeartbeats, r.startInstance},
		{protocol.HasFabric, func() error { return r.call(&protocol.ReadFabric{}) }},
		{protocol.HasHealth, func() error { return r.call(&protocol.ReadHealth{}) }},
		{protocol.HasWriters, r.handOverAndBack},
	} {
		if r.offer.Has(part.needs) {
			if err := part.use(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *rehearsal) call(op protocol.Op) error {
	if _, err := r.perform(op); err != nil {
		return fmt.Errorf("%s failed: %w", op.Verb(), err)
	}
	return nil
}

// run takes a command through the queue. It must succeed, and then what is wanted of the views must hold.
func (r *rehearsal) run(command, wanted string, holds func() bool) error {
	id, err := r.enqueue(command)
	if err = errors.Join(err, r.measureTick()); err != nil {
		return err
	}
	found, err := r.db.Query("SELECT payload_json, state, coalesce(error_json, result_json, '') FROM "+jobsTable+" WHERE id = ?", id)
	if err != nil || len(found.Rows) == 0 {
		return errors.Join(fmt.Errorf("the table has no row for the job %q", command), err)
	}
	job, receipt := found.Rows[0], protocol.Find(r.state.Receipts, id)
	switch {
	case text(job[1]) != string(protocol.Complete) || receipt != nil && receipt.Code != "":
		return fmt.Errorf("the job %s must succeed, but after one tick it is %s %s", job[0], job[1], clip(text(job[2]), 500))
	case r.offer.Has(protocol.HasTasks) && !holds():
		return fmt.Errorf("the job %s is COMPLETE with %s, so %s; the views give %s", job[0], clip(text(job[2]), 300), wanted, r.describeViews())
	}
	return nil
}

// measureTick ticks, and adds to the offer where in a tick the seeds should pause.
func (r *rehearsal) measureTick() error {
	var before protocol.State
	before.CopyFrom(&r.state)
	r.counter.requests, r.counter.committed = 0, func() {
		earlier := r.counter.requests - 1
		if !world.SameState(&before, &r.state) && !slices.Contains(r.offer.TickWrites, earlier) {
			r.offer.TickWrites = append(r.offer.TickWrites, earlier)
		}
		before.CopyFrom(&r.state)
	}
	err := r.call(r.serve("w1"))
	r.offer.TickRequests, r.counter.committed = max(r.offer.TickRequests, r.counter.requests), nil
	return err
}

func (r *rehearsal) describeViews() string {
	var parts []string
	for _, name := range []string{"agents", "tasks", "workstreams"} {
		found, _ := r.views[name].rows(scenarios.Start) // They were read without an error a moment ago.
		text, _ := rows(found).MarshalJSON()
		parts = append(parts, name+" "+clip(string(text), 300))
	}
	return strings.Join(parts, ", ")
}

func (r *rehearsal) register() error {
	// A process's first tick may make further requests, to create its tables.
	if err := r.call(r.serve("w1")); err != nil {
		return err
	}
	return r.run(protocol.Samples[protocol.CmdRegisterAgent], "views.agents must have the id a", func() bool { return protocol.Find(r.state.Agents, "a") != nil })
}

func (r *rehearsal) finishTask() error {
	var task protocol.Task
	becomes := func(state protocol.TaskState) bool {
		if found := protocol.Find(r.state.Tasks, "t"); found != nil {
			task = *found
		}
		return task.State == state
	}
	if err := r.run(protocol.Samples[protocol.CmdEnsureTask], "views.tasks must have the id t, neither LEASED nor DONE",
		func() bool { return becomes(protocol.TaskFree) }); err != nil {
		return err
	}
	if err := r.run(protocol.Samples[protocol.CmdClaim], "views.tasks must have t LEASED to the holder a, with an expires_at to come",
		func() bool {
			return becomes(protocol.TaskLeased) && task.Holder == "a" && task.ExpiresAt > scenarios.Start
		}); err != nil {
		return err
	}
	if claim := protocol.Find(r.state.Receipts, r.latestJob()); claim != nil && claim.Result.Task != "" && claim.Result.Task != "t" {
		return fmt.Errorf("a claim got the task t, and views.results gives its task as %q", claim.Result.Task)
	}
	lease := func() string { return fmt.Sprintf("--agent a --task t --lease-generation %d", task.LeaseGeneration) }
	if err := r.run("renew-lease "+lease()+" --seconds 1800", "views.tasks must still have t LEASED", func() bool { return becomes(protocol.TaskLeased) }); err != nil {
		return err
	}
	workstream := protocol.Find(r.state.Workstreams, task.Workstream)
	if workstream == nil {
		workstream = &protocol.Workstream{}
	}
	commit := fmt.Sprintf("commit %s --expected-workstream-generation %d", lease(), workstream.Generation)
	if err := r.run(commit, "views.tasks must have t DONE, and views.workstreams its workstream", func() bool {
		return becomes(protocol.TaskDone) && protocol.Find(r.state.Workstreams, task.Workstream) != nil
	}); err != nil {
		return err
	}
	return r.commitNothing()
}

// commitNothing sees that a refusal can be told from a success.
func (r *rehearsal) commitNothing() error {
	id, err := r.enqueue("commit --agent a --task nothing --lease-generation 1 --expected-workstream-generation 1")
	_, _ = r.perform(r.serve("w1")) // A tick may pass on the error with which it failed its job.
	if receipt := protocol.Find(r.state.Receipts, id); receipt != nil && receipt.Code == "" {
		return fmt.Errorf("a commit of a task that does not exist is COMPLETE with %s; if that is a refusal, views.results must say so in its column refused",
			clip(string(protocol.Find(r.state.Jobs, id).Result), 300))
	}
	return err
}

func (r *rehearsal) startInstance() error {
	beat := &protocol.Beat{Instance: "i1", Provider: "manual_chat", Agent: "a", Workstream: "w", Capabilities: "[]", State: protocol.Running, Metadata: "{}"}
	if err := r.call(beat); err != nil {
		return err
	}
	if !slices.ContainsFunc(r.state.Heartbeats, func(row protocol.Heartbeat) bool {
		return row.Instance == beat.Instance && row.Agent == beat.Agent && row.State == beat.State && row.ExpiresAt > scenarios.Start
	}) {
		return errors.New("after its first beat, views.heartbeats must have the instance i1 of the agent a, RUNNING, with an expires_at to come")
	}
	return nil
}

func (r *rehearsal) handOverAndBack() error {
	for _, writer := range []protocol.Writer{protocol.HostBridge, protocol.ValNative} {
		if err := r.call(&protocol.SetWriter{Writer: writer, AcceptLag: true}); err != nil {
			return err
		}
		if r.state.Writer != writer {
			return fmt.Errorf("after set-writer to %s, views.authority gives the writer %q; the change must go through whatever the replicas' lag", writer, r.state.Writer)
		}
	}
	return nil
}
