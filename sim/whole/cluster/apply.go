package cluster

import (
	"cmp"
	"context"
	"slices"
	"time"

	"bridgecheck/impl"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/goroutines"
	"bridgecheck/sim/whole"
)

// This file is what each step does.

func (s *simulation) apply(step scenarios.Step) {
	if kind := step.Fault.Kind; kind != "" && !slices.Contains(faults, kind) {
		s.run.Fail(engine.ExpectedReplies, "the step does not apply: the whole bridge has no !%s, only %v", kind, faults)
	}
	if len(step.Expect) > 0 {
		s.run.Fail(engine.ExpectedReplies, "the step does not apply: a step of the whole bridge only starts something, so it has no reply to expect")
	}
	s.noteDelays()
	s.run.Apply(step, func() string { return s.act(step.Actor, step.Action) })
}

func (s *simulation) act(actor string, action scenarios.Action) (reply string) {
	switch a := action.(type) {
	case *whole.Pass:
		s.pass(a)
	case *whole.End:
		s.end()
	case *whole.Trouble:
		return s.trouble(a)
	case *whole.Stop, *whole.Crash, *whole.Continue, *whole.FailNext:
		if p := s.alive(actor); p != nil {
			return p.disturb(action)
		}
		return goroutines.Skipped + " since " + actor + " is not running"
	default:
		if s.alive(actor) != nil {
			return goroutines.Skipped + " since " + actor + " is running"
		}
		s.launch(actor, action)
	}
	return goroutines.OK
}

func (s *simulation) pass(a *whole.Pass) {
	if !a.UntilLease {
		s.run.Sleep(ms(a.Ms))
		return
	}
	rows := s.database.mirror.State()
	for left, attempts := a.Ms, rows.Attempts; left > 0 && rows.Attempts == attempts; left-- {
		s.run.Sleep(time.Millisecond)
	}
}

func (p *process) disturb(action scenarios.Action) (reply string) {
	switch a := action.(type) {
	case *whole.Stop:
		p.s.count(stopped)
		p.stop()
	case *whole.Crash:
		p.s.count(crashed)
		p.Crash()
	case *whole.FailNext:
		p.failing = new(*a)
	default:
		return ""
	}
	return goroutines.OK
}

func (s *simulation) trouble(a *whole.Trouble) (reply string) {
	switch {
	case a.Kind == whole.Delay:
		s.network.Delay(a.Process, time.Duration(1+a.More)*time.Second)
	case a.Kind == whole.Drop && s.network.Drop(a.Process) == 0, a.Kind == whole.Cut && s.network.Cut(a.Process) == 0:
		return goroutines.Skipped + " since " + a.Process + " has no connection"
	default:
		s.history.Failed(time.Now())
	}
	s.count(event(a.Kind))
	return goroutines.OK
}

// launch starts the process that an action describes.
func (s *simulation) launch(name string, action scenarios.Action) {
	const defaultLongPoll = 30
	switch a := action.(type) {
	case *whole.Serve:
		s.startServer(name, a)
	case *whole.Work:
		s.startWorker(name, a)
	case *whole.Submit:
		s.submit(name, a)
	case *whole.Agent:
		s.agentCommand(name, a)
	case *whole.Enqueue:
		s.request(name, a.Via, func(ctx context.Context, l *link) error { return l.Enqueue(ctx, enqueueOf(a.Job)) })
	case *whole.Wait:
		s.request(name, a.Via, func(ctx context.Context, l *link) error {
			_, err := l.Job(ctx, a.Job, time.Duration(cmp.Or(a.Seconds, defaultLongPoll))*time.Second)
			return err
		})
	case *whole.Insert:
		s.operate(name, func(p *process, db *store.File, _ *impl.Bridge) error { return p.insert(db, a.Job) })
	case *whole.SetWriter:
		s.operate(name, func(_ *process, _ *store.File, b *impl.Bridge) error {
			return b.SetWriter(protocol.SetWriter{Writer: protocol.Writer(a.Writer), AcceptLag: true})
		})
	case *whole.RaiseTransport:
		s.operate(name, func(_ *process, _ *store.File, b *impl.Bridge) error { return b.RaiseTransport() })
	default:
		s.run.Fail(engine.ExpectedReplies, "the step does not apply: the whole bridge has no %q", action.Verb())
	}
}
