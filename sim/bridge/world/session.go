package world

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"bridgecheck/impl/client"
	"bridgecheck/impl/executor"
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
)

// Session is one call of the real client, or one turn of the real executor. The invariants judge all that it sent and saw.
type Session struct {
	properties.Session
	Client  *client.Client
	Agent   *client.Agent    // As it was last saved, or nil.
	Receipt protocol.Receipt // What the call returned, if anything.
	Claims  bool             // Whether the reply should name the task that the agent is left with.

	DeniedAfter int // If not zero, each call beyond so many is denied, as after a change of token.

	process           *Process
	restores, rewinds int    // As the session began.
	savedCommit       string // The job that the agent last saved as its commit.
}

func (p *Process) newSession(judged properties.Session) *Session {
	p.World.noteTime(p.Time())
	return &Session{Session: judged, process: p, restores: p.World.restores, rewinds: p.World.rewinds}
}

// noteTime counts a reading of the clock that is earlier than the one before.
func (w *World) noteTime(now protocol.Time) {
	if now < w.lastRead {
		w.rewinds++
	}
	w.lastRead = now
}

func (s *Session) judge(err error) {
	p, w := s.process, s.process.World
	if w.Failure == nil {
		s.Succeeded, s.Cut, s.Restored = err == nil, p.Dead() || p.waits > maxWaits || errors.Is(err, client.ErrDenied), s.restores != w.restores
		s.ClockWentBack = s.rewinds != w.rewinds
		w.Report(w.Checker.CheckSession(&s.Session, w.State()))
	}
}

// RunExecutor gives the real executor one turn, on a machine whose clock is ahead of the store's by skew.
func (p *Process) RunExecutor(worker protocol.Poll, skew time.Duration) (protocol.Outcome, error) {
	s := p.newSession(properties.Session{Kind: properties.Working, Files: files})
	now := func() time.Time { return p.World.Clock().Add(skew) }
	e := executor.Executor{Queue: s, Worker: worker, Now: now, Sleep: p.sleep, Files: files}
	outcome, err := e.Step(context.Background())
	s.judge(err)
	return outcome, err
}

// RunClient makes one call of the real client.
func (p *Process) RunClient(call func(context.Context, *Session) error) (reply protocol.Reply, err error) {
	if p.client == nil { // It lasts from call to call, so that what it remembers can go stale.
		p.client = &client.Client{NewID: p.NewJobID, Sleep: p.sleep, Rand: rand.New(rand.NewPCG(1, 1))}
	}
	s := p.newSession(BeginSession(properties.SessionKind(p.Step.Action.Verb()), p.State(), p.Time()))
	s.Earlier = p.submitted
	s.Client, p.client.Transport, p.client.Timeout = p.client, s, 0
	if budget := p.World.Limits.VerifyBudget; p.agent != nil {
		s.Agent = p.client.Resume(p.agent.Session)
		s.Agent.AlwaysVerify, s.Agent.VerifyBudget = budget == 0, int64(budget)
		s.VerifyBudget = int64(budget)
		if task := p.agent.Task; task != nil {
			s.Task, s.LeaseGeneration = task.ID, task.LeaseGeneration
		}
		s.Agent.Save = func(saved client.Session) error {
			if s.savedCommit = saved.Commit; !p.Dead() {
				p.agent = p.client.Resume(saved)
			}
			return nil
		}
	}
	err = call(context.Background(), s)
	if !p.Dead() { // One that crashes is left with the session that it had saved before.
		p.agent = cmp.Or(s.Agent, p.agent)
	}
	if s.Claims && p.agent != nil && p.agent.Task != nil {
		p.holds, s.Holds = p.agent.Task.ID, p.agent.Task.ID
	}
	reply.Outcome = protocol.OK
	if s.Receipt.JobID != "" {
		reply.Receipt = &s.Receipt
	}
	NoteReported(&s.Session, s.Receipt, err)
	s.judge(err)
	earlier := len(p.submitted)
	p.submitted = append(p.submitted, Submitted(s.Calls)...)
	if err == nil && p.Tracing() && !p.metOtherJobs {
		p.Summarize(summary(p.submitted[earlier:])...)
	}
	return reply, err
}

// Submitted returns the jobs that the calls sent.
func Submitted(calls []properties.Call) (jobs []*protocol.Enqueue) {
	for _, call := range calls {
		if job, is := call.Op.(*protocol.Enqueue); is {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// BeginSession returns a session of the client that begins now, in this state.
func BeginSession(kind properties.SessionKind, state *protocol.State, now protocol.Time) properties.Session {
	leased := slices.DeleteFunc(slices.Clone(state.Tasks), func(task protocol.Task) bool { return task.State != protocol.TaskLeased })
	return properties.Session{Kind: kind, Began: now, Leased: leased}
}

// NoteReported adds to a session what the client has told its caller about a job.
func NoteReported(s *properties.Session, receipt protocol.Receipt, err error) {
	if receipt.Code == "" {
		s.Done = receipt.JobID
	}
	if refused, ok := errors.AsType[*client.RefusedError](err); ok {
		s.Refused, s.DeniesCommit = refused.JobID, receipt.JobID == ""
	} else if pending, ok := errors.AsType[*client.PendingError](err); ok {
		s.Pending = pending.JobID
	} else if unknown, ok := errors.AsType[*client.UnknownError](err); ok {
		s.Unknown = unknown.JobID
	} else {
		s.DeniesSubmission = err != nil
	}
}

// summary lists jobs, each on one line in place of the five calls that it took.
func summary(jobs []*protocol.Enqueue) (lines []string) {
	for _, job := range jobs {
		lines = append(lines, job.ID+" "+job.Payload)
	}
	return lines
}

// RunAgent is RunClient for a call that only an agent can make.
func (p *Process) RunAgent(call func(context.Context, *Session) error) (protocol.Reply, error) {
	if p.agent == nil {
		return p.DoesNotApply("%s has not joined", p.Name)
	}
	return p.RunClient(call)
}

// maxWaits is how many fruitless waits a client sits through. They outlast a queue lease.
const maxWaits = 8

var errGaveUp = errors.New("the client's deadline passed")

// sleep takes no simulated time: a schedule puts time between two calls with a pause.
func (p *Process) sleep(context.Context, time.Duration) error {
	if p.Halted() || p.waits > maxWaits {
		return errGaveUp
	}
	return nil
}

// await lets an executor work while a client waits for a job, or else lets the wait pass.
func (p *Process) await(id string, wait time.Duration) {
	for p.World.IsOpen(id) && !p.Halted() {
		outcome, _ := p.RunExecutor(protocol.Poll{Worker: p.Name, Writer: p.State().Writer}, 0) // The client sees only the job.
		p.metOtherJobs = p.metOtherJobs || p.World.IsOpen(id)
		if outcome != protocol.Granted && outcome != protocol.Rejected {
			p.waits++
			p.World.Now += int64(wait / time.Second)
			return
		}
	}
}
