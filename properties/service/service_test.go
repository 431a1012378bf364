package service

import (
	"errors"
	"slices"
	"testing"
	"time"

	"bridgecheck/model/protocol"
)

// story tells a History of a server s1 that runs the executor, and keeps what comes of it.
type story struct {
	*History
	now               time.Time
	rows              protocol.State
	server            *Process
	exercised, broken []string
}

func newStory() *story {
	s := &story{now: time.Unix(1000, 0), rows: protocol.NewState()}
	s.History = NewHistory(func(id string) { s.exercised = append(s.exercised, id) }, func(id, _ string) { s.broken = append(s.broken, id) })
	s.server = s.start(Process{Name: "s1", Writer: protocol.ValNative, IsServer: true})
	s.pass(time.Second)
	return s
}

func (s *story) start(p Process) *Process {
	p.Instance = p.Name
	s.Add(&p, s.now)
	s.Started(&p, s.now)
	return &p
}

func (s *story) pass(d time.Duration) {
	s.now = s.now.Add(d)
	s.Check(s.now)
}

func (s *story) commit(writes ...Write) { s.Committed(s.server, writes, &s.rows, true, s.now) }

func answer(outcome protocol.Outcome) protocol.Reply {
	return protocol.Reply{Polled: protocol.Polled{Outcome: outcome}}
}

// job commits the only job in a state.
func (s *story) job(state protocol.JobState, writes ...Write) {
	s.rows.Jobs = []protocol.Job{{Row: protocol.Row{ID: "j", State: state}}}
	s.commit(writes...)
}

// lease has the server grant the only job, and tell its holder.
func (s *story) lease(holder *Process) {
	poll, granted := &protocol.Poll{Instance: holder.Instance}, answer(protocol.Granted)
	granted.Lease.Attempt, granted.Lease.Instance = 1, holder.Instance
	call := s.send(poll)
	s.rows.Jobs = []protocol.Job{{Row: protocol.Row{ID: "j", State: protocol.Leased, ExpiresAt: 2000}, Instance: holder.Instance, Attempt: 1}}
	s.commit(Write{poll, granted})
	s.Answered(call, &granted, s.now)
}

func (s *story) send(op protocol.Op) *Call {
	call := &Call{Caller: "a", Op: op, Server: s.server}
	s.Send(call, s.now)
	return call
}

func (s *story) sendCommit(id, task string) {
	s.Abandoned(s.send(&protocol.Enqueue{ID: id, Payload: `{"args":["commit","--task","` + task + `","--lease-generation","1"]}`}))
}

// Each case tells two histories that differ in one thing. The invariant must accept the first, and reject the one that is wrong.
var cases = []struct {
	id, name string
	tell     func(s *story, wrong bool)
}{
	{DurableAnswers, "an insert that did not commit", func(s *story, wrong bool) {
		op := &protocol.Enqueue{ID: "j"}
		call := s.send(op)
		if !wrong {
			s.job(protocol.Ready, Write{op, answer(protocol.OK)})
		}
		s.Answered(call, new(answer(protocol.OK)), s.now)
	}},
	{DurableAnswers, "a read from before its request", func(s *story, wrong bool) {
		s.job(protocol.Ready)
		stale := answer(protocol.OK)
		stale.Job = new(s.rows.Jobs[0])
		if wrong {
			s.job(protocol.Complete)
		}
		call := s.send(&protocol.ReadJob{ID: "j"})
		s.job(protocol.Complete)
		s.Answered(call, &stale, s.now)
	}},
	{CalmCalls, "an error with no fault", func(s *story, wrong bool) {
		s.Answered(s.send(&protocol.ReadHealth{}), new(answer(protocol.OK)), s.now)
		call := s.send(&protocol.ReadHealth{})
		if !wrong {
			s.Failed(s.now)
		}
		s.Unanswered(call, errors.New("reset"), s.now)
	}},
	{WaitersWake, "a waiter that sleeps on", func(s *story, wrong bool) {
		call, reply := s.send(&protocol.ReadJob{ID: "j"}), answer(protocol.OK)
		s.pass(time.Second)
		s.job(protocol.Failed)
		s.pass(late(WakeWithin, wrong))
		reply.Job = &s.rows.Jobs[0]
		s.Answered(call, &reply, s.now)
	}},
	{JobsStart, "a job that nobody takes", func(s *story, wrong bool) {
		s.job(protocol.Ready)
		s.pass(late(WorkWithin, wrong))
	}},
	{HeldLeasesEnd, "a lease that is forgotten", func(s *story, wrong bool) {
		s.lease(s.server)
		s.pass(WorkWithin)
		s.Delayed(s.now) // The time counts again from here.
		s.pass(late(WorkWithin, wrong))
	}},
	{OneAtATime, "a second job of one series", func(s *story, wrong bool) {
		var writes []Write
		for i, owner := range []protocol.Text{"w", "w+1"} {
			granted, attempt := answer(protocol.Granted), int64(i+1)
			granted.Lease.Attempt, granted.Lease.Instance = attempt, s.server.Instance
			writes = append(writes, Write{&protocol.Poll{}, granted})
			s.rows.Jobs = append(s.rows.Jobs, protocol.Job{Row: protocol.Row{State: protocol.Leased, Owner: owner, ExpiresAt: 2000}, Instance: s.server.Instance, Attempt: attempt})
		}
		if !wrong {
			s.rows.Jobs[0].Payload = `{"args":["verify-chain"]}`
		}
		s.commit(writes...)
	}},
	{Takeover, "a successor that leaves a lease", func(s *story, wrong bool) {
		s.lease(s.server)
		s.Crashed(s.server, s.now)
		s.pass(10 * time.Second)
		s.start(Process{Name: "s2", Writer: protocol.ValNative, IsServer: true})
		s.pass(late(WorkWithin, wrong))
	}},
	{StopStrands, "an exit with a lease", func(s *story, wrong bool) {
		s.lease(s.server)
		if s.Stopping(s.server, s.now); !wrong {
			s.job(protocol.Complete)
		}
		s.Exited(s.server, s.now)
	}},
	{StopStrands, "a server that leaves before its worker", func(s *story, wrong bool) {
		s.lease(s.start(Process{Name: "w", Writer: protocol.HostBridge}))
		if s.Stopping(s.server, s.now); !wrong {
			s.job(protocol.Complete)
		}
		s.StoppedListening(s.server, s.now)
	}},
	{StopStrands, "a stop that does not end", func(s *story, wrong bool) {
		s.lease(s.server)
		s.Stopping(s.server, s.now)
		s.job(protocol.Complete)
		s.pass(late(StopWithin, wrong))
	}},
	{StaysHealthy, "an executor that does not poll", func(s *story, wrong bool) {
		s.rows.Workers = []protocol.Worker{{Writer: protocol.ValNative, PolledAt: protocol.Time(s.now.Unix())}}
		s.commit()
		s.pass(late((protocol.HealthyPollSeconds-1)*time.Second, wrong))
	}},
	{SessionResumes, "a task that is forgotten", func(s *story, wrong bool) {
		s.Joining("a")
		s.CommandEnded("a", "t", false)
		s.Resumed("a", map[bool]string{false: "t"}[wrong], "")
	}},
	{SessionResumes, "a commit of another task", func(s *story, wrong bool) {
		s.Joining("a")
		s.Resumed("a", "u", map[bool]string{false: "u", true: "t"}[wrong])
		s.sendCommit("c1", "u")
	}},
	{SessionResumes, "a second commit", func(s *story, wrong bool) {
		s.Joining("a")
		s.sendCommit("c1", "t")
		if s.Resumed("a", "t", "t"); !wrong {
			s.Answered(s.send(&protocol.ReadJob{ID: "c1"}), new(answer(protocol.Missing)), s.now)
		}
		s.sendCommit("c2", "t")
	}},
}

// late returns the bound, or a second more.
func late(bound time.Duration, more bool) time.Duration {
	if more {
		return bound + time.Second
	}
	return bound
}

func TestEachInvariantAcceptsOneHistoryAndRejectsAnother(t *testing.T) {
	var tested []string
	for _, c := range cases {
		tested = append(tested, c.id)
		right, wrong := newStory(), newStory()
		if c.tell(right, false); len(right.broken) > 0 || !slices.Contains(right.exercised, c.id) {
			t.Errorf("%s: the right history breaks %v, and exercises %v", c.name, right.broken, right.exercised)
		}
		if c.tell(wrong, true); !slices.Equal(slices.Compact(wrong.broken), []string{c.id}) {
			t.Errorf("%s: the wrong history breaks %v, not %s", c.name, wrong.broken, c.id)
		}
	}
	for _, invariant := range Invariants {
		if !slices.Contains(tested, invariant.ID) {
			t.Errorf("%s has no case", invariant.ID)
		}
	}
}
