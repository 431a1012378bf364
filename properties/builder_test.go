package properties

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

// This file builds histories for the direct tests. A history is a list of acts, which the model
// carries out. An act may also name mistakes, which are made only when the history is played wrongly.

type act struct {
	do       func(*player)
	mistakes []mistake
}

// A mistake alters the state, the reply or the session that an act has left, before the checker sees it.
type mistake func(*player)

func (a act) or(mistakes ...mistake) act { return act{a.do, mistakes} }

type player struct {
	checker *Checker
	found   []Violation
	pending []mistake

	model   model.Model
	state   protocol.State
	step    Step
	leases  []protocol.Fence
	session Session
	tick    *Operation // The one that is under way.
}

// play returns what the invariant finds in the history, and how often it is exercised.
func play(invariant Invariant, history []act, wrongly bool) ([]Violation, int64) {
	p := &player{checker: NewChecker([]Invariant{invariant}), state: protocol.NewState(), step: Step{Now: 1_798_804_800}}
	for i := 0; i < len(history) && len(p.found) == 0; i++ {
		if wrongly {
			p.pending = history[i].mistakes
		}
		history[i].do(p)
	}
	return p.found, p.checker.TakeCounts()[0].Exercised
}

func (p *player) makeMistakes() {
	for _, mistake := range p.pending {
		mistake(p)
	}
	p.pending = nil
}

// soundly puts off the act's mistakes until after do.
func (p *player) soundly(do func()) {
	pending := p.pending
	p.pending = nil
	do()
	p.pending = pending
}

func (p *player) apply(op protocol.Op) {
	var before protocol.State
	before.CopyFrom(&p.state)
	reply := p.model.Step(&p.state, p.step.Now, op)
	p.fillInText(op)
	p.step = Step{Before: &before, After: &p.state, Now: p.step.Now, Op: op, Reply: &reply}
	p.makeMistakes()
	operation := p.checker.Begin(&before, p.step.Now)
	if finish, ok := op.(*protocol.Finish); ok {
		operation.PresentsGrantedLease = slices.Contains(p.leases, finish.Fence)
	}
	if reply.Outcome == protocol.Granted {
		p.leases = append(p.leases, reply.Lease.Fence)
	}
	p.found = append(p.found, operation.Check(p.step)...)
}

// fillInText adds what the model leaves out: the text of errors, and the hashes of events.
func (p *player) fillInText(op protocol.Op) {
	var message, previous string
	if finish, ok := op.(*protocol.Finish); ok {
		message = finish.Failure.Message
	}
	for job := range each(p.state.Jobs) {
		if job.Code != "" && job.Error == "" {
			job.Error = protocol.Text(fmt.Sprintf(`{"code":%q,"message":%q}`, job.Code, message))
		}
	}
	for event := range each(p.state.Events) {
		var text []byte
		for _, field := range []string{previous, fmt.Sprint(event.Generation), fmt.Sprint(int64(event.At)), event.JobID, event.Command.String(), event.Agent, ""} {
			text = fmt.Appendf(text, "%d:%s", len(field), field)
		}
		event.Hash = fmt.Sprintf("%x", sha256.Sum256(text))
		previous = event.Hash
	}
}

// Acts.

func do(op protocol.Op) act { return act{do: func(p *player) { p.apply(op) }} }

func wait(seconds protocol.Time) act { return act{do: func(p *player) { p.step.Now += seconds }} }

func jobWith(id string, priority protocol.Priority, command string) *protocol.Enqueue {
	args, _ := json.Marshal(strings.Fields(command))
	return &protocol.Enqueue{ID: id, Priority: priority, Op: protocol.OpBrain, Payload: fmt.Sprintf(`{"args":%s,"timeout":60}`, args)}
}

func enqueue(id string, priority protocol.Priority, command string) act {
	return do(jobWith(id, priority, command))
}

func poll(worker string) act {
	return act{do: func(p *player) { p.apply(&protocol.Poll{Worker: worker, Writer: p.state.Writer}) }}
}

// latestLease returns the last lease that a poll gave, as the worker presents it, or as its owner if that is empty.
func (p *player) latestLease(worker string) protocol.Fence {
	fence := p.leases[len(p.leases)-1]
	if worker != "" {
		fence.Worker = worker
	}
	return fence
}

func executeAs(worker string) act {
	return act{do: func(p *player) { p.apply(&protocol.Execute{Fence: p.latestLease(worker)}) }}
}

func completeAs(worker string, result protocol.Text) act {
	return act{do: func(p *player) {
		p.apply(&protocol.Finish{Fence: p.latestLease(worker), State: protocol.Complete, Result: result})
	}}
}

func failWith(code protocol.Code, message string) act {
	return act{do: func(p *player) {
		p.apply(&protocol.Finish{Fence: p.latestLease(""), State: protocol.Failed, Failure: protocol.Failure{Code: code, Message: message}})
	}}
}

var (
	execute  = executeAs("")
	complete = completeAs("", "{}")
	toHost   = do(&protocol.SetWriter{Writer: protocol.HostBridge, AcceptLag: true})
	drained  = act{do: func(p *player) { p.makeMistakes(); p.found = p.checker.CheckDrained(&p.state, 1) }}
)

// audited shows the checker the state alone. The steps that built it are not judged.
func audited(history ...act) []act {
	return []act{{mistakes: history[len(history)-1].mistakes, do: func(p *player) {
		checker := p.checker
		p.checker = NewChecker(nil)
		p.soundly(func() {
			for _, a := range history {
				a.do(p)
			}
		})
		p.makeMistakes()
		p.checker, p.found = checker, checker.CheckSnapshot(&p.state, p.step.Now)
	}}}
}

// run takes a command through the queue. Its mistakes are made in the execution.
func run(command string) act {
	return act{do: func(p *player) {
		p.soundly(func() { enqueue(fmt.Sprint("j", len(p.state.Jobs)), 0, command).do(p); poll("runner").do(p) })
		execute.do(p)
		complete.do(p)
	}}
}

// calls makes a call that is part of a session.
func calls(op protocol.Op) act { return recorded(do(op)) }

func recorded(a act) act {
	return act{do: func(p *player) {
		a.do(p)
		p.session.Calls = append(p.session.Calls, Call{p.step.Op, p.step.Reply, p.step.Now})
	}}
}

// submits is a client that inserts a job, waits while the acts take place, and reads it. With no acts, a worker runs it.
func submits(id, command string, meanwhile ...act) act {
	if meanwhile == nil {
		meanwhile = []act{poll("w"), execute, complete}
	}
	return act{do: func(p *player) {
		job := jobWith(id, 0, command)
		if strings.HasPrefix(command, "commit") {
			job.Priority = 1
		}
		for _, a := range slices.Concat([]act{calls(job)}, meanwhile, []act{calls(&protocol.ReadJob{ID: id})}) {
			a.do(p)
		}
	}}
}

// ends judges the calls so far as the session.
func ends(s Session) act {
	return act{do: func(p *player) {
		calls := p.session.Calls
		p.session = s
		p.session.Calls = calls
		p.makeMistakes()
		p.found = p.checker.CheckSession(&p.session, &p.state)
	}}
}

// Mistakes.

func changesNothing(p *player) { p.state.CopyFrom(p.step.Before) }

func answers(outcome protocol.Outcome) mistake {
	return func(p *player) { p.step.Reply.Polled = protocol.Polled{Outcome: outcome} }
}

// takes makes a poll lease this job, whatever it should have done.
func takes(id string) mistake {
	return func(p *player) {
		changesNothing(p)
		p.state.Attempts++
		job := protocol.Find(p.state.Jobs, id)
		job.State, job.Owner, job.Attempt = protocol.Leased, protocol.Text(p.step.Op.(*protocol.Poll).Worker), p.state.Attempts
		job.ExpiresAt, job.UpdatedAt = p.step.Now+180, p.step.Now
		p.step.Reply.Polled = protocol.Polled{Outcome: protocol.Granted, JobID: id, Lease: protocol.Lease{Fence: p.model.Fence(&p.state, job)}}
	}
}

func setsJob(id string, edit func(*protocol.Job)) mistake {
	return func(p *player) { edit(protocol.Find(p.state.Jobs, id)) }
}

// makes puts the job a in a state.
func makes(state protocol.JobState) mistake {
	return setsJob("a", func(job *protocol.Job) { job.State = state })
}

func setsTask(id string, edit func(*protocol.Task)) mistake {
	return func(p *player) { edit(protocol.Find(p.state.Tasks, id)) }
}

func makesTask(id string, state protocol.TaskState, holder string) mistake {
	return setsTask(id, func(task *protocol.Task) { task.State, task.Holder = state, holder })
}

// brainAccepts turns the Brain's refusal into a success.
func brainAccepts(p *player) {
	protocol.Find(p.state.Receipts, p.step.Op.(*protocol.Execute).JobID).Code = ""
}

// omitsCalls takes out the calls of a session from one place up to another.
func omitsCalls(from, to int) mistake {
	return func(p *player) { p.session.Calls = slices.Delete(p.session.Calls, from, to) }
}
