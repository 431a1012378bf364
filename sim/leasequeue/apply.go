package leasequeue

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"bridgecheck/properties/jobhistory"
	"bridgecheck/scenarios"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/goroutines"
	"bridgecheck/sim/sqldriver"
)

// This file is what each step does.

type process struct {
	*goroutines.Process
	seed    int
	enqueue func(key string) error // Nil until Start has returned.
}

// handler is a call of work. It returns only when a step says so, so it is as slow as the steps between.
type handler struct {
	job     *jobhistory.Job
	process *process
	result  chan error
}

var errHandler = errors.New("the simulated handler failed")

func skipped(format string, args ...any) string {
	return goroutines.Skipped + " since " + fmt.Sprintf(format, args...)
}

func (s *Simulation) apply(step scenarios.Step) {
	if kind := step.Fault.Kind; kind != "" && !slices.Contains(sqldriver.Faults, kind) {
		s.run.Fail(engine.ExpectedReplies, engine.DoesNotApply+"a Go queue has no network, and so no !%s", kind)
	}
	s.run.Apply(step, func() string { return s.act(step) })
	if step.Actor == scenarios.Clock {
		s.observeTime()
	}
}

func (s *Simulation) act(step scenarios.Step) (reply string) {
	p := s.alive(step.Actor)
	switch action := step.Action.(type) {
	case *finish:
		return s.finish(action)
	case *stopFaults:
		if s.drain(); !s.run.Over() {
			s.failOwn(s.own.AfterDrain(time.Now()))
		}
		return goroutines.OK
	case *start:
		if p != nil {
			return skipped("%s is running", step.Actor)
		}
		s.start(step.Actor, action.seed)
		return goroutines.OK
	}
	if p == nil && step.Actor != scenarios.Clock {
		return skipped("%s is not running", step.Actor)
	}
	switch action := step.Action.(type) {
	case *enqueue:
		return s.enqueue(p, action.key)
	case *carryOn:
		return ""
	case *crash:
		s.events[crashed]++
		p.Crash()
	case *failDisk:
		s.events[failedDisk]++
		s.database.FailNext(p.Process, 1+action.more)
	default:
		s.run.Fail(engine.ExpectedReplies, engine.DoesNotApply+"a Go queue has no %q", action.Verb())
	}
	return goroutines.OK
}

func (s *Simulation) alive(name string) *process {
	for _, p := range s.processes {
		if p.Name == name && !p.Crashed() {
			return p
		}
	}
	return nil
}

func (s *Simulation) start(name string, seed int) {
	p := &process{Process: s.run.Start(name, uint64(seed)), seed: seed}
	if at := slices.IndexFunc(s.processes, func(old *process) bool { return old.Name == name }); at >= 0 {
		s.processes[at] = p
	} else {
		s.processes = append(s.processes, p)
	}
	p.AtCrash(func() {
		s.history.Crash(name)
		s.handlers = slices.DeleteFunc(s.handlers, func(h *handler) bool { return h.process == p })
	})
	p.Go(func() {
		db := s.database.Connect()
		p.AtCrash(func() { p.Go(func() { _ = db.Close() }) }) // This only ends the pool's goroutine.
		enqueue, err := s.queue.Start(p.Context(), db, func(key string) error { return s.work(p, key) })
		if err == nil && enqueue == nil {
			err = errors.New("it returned no enqueue function")
		}
		if p.Crashed() {
			return
		}
		if p.enqueue = enqueue; err != nil { // A real process would exit.
			s.refusal = fmt.Errorf("the adapter's Start failed: %w", err)
			p.Crash()
			s.note(name, "exits", s.refusal.Error())
		}
	})
}

// died is told of a panic or an exit. If no-crash is waived, that is a crash like any other.
func (s *Simulation) died(p *goroutines.Process, cause string) {
	s.refusal = errors.New(cause)
	s.note(p.Name, "dies", "")
	s.fail(engine.NoCrash, p.Name+" died: "+cause)
}

func (s *Simulation) enqueue(p *process, key string) string {
	if p.enqueue == nil {
		return skipped("%s is still starting", p.Name)
	} else if s.history.Job(key) != nil {
		return skipped("the key %s has been used", key)
	}
	job := s.history.Enqueue(key, time.Now())
	p.Go(func() {
		err := p.enqueue(key)
		switch {
		case p.Gate() != nil || s.run.Over():
		case err != nil:
			s.refusal = fmt.Errorf("enqueue failed: %w", err)
			s.note(p.Name, "refuses "+key, err.Error())
		default:
			s.events[acknowledged]++
			s.note(p.Name, "acknowledges "+key, "")
			s.history.Acknowledge(job)
		}
	})
	return goroutines.OK
}

// work is the handler that the queue calls.
func (s *Simulation) work(p *process, key string) error {
	if err := p.Gate(); err != nil {
		return err
	}
	job := s.history.Job(key)
	if job == nil {
		s.problem("the adapter calls work with the key %q, which was never given to enqueue", key)
	}
	if job == nil || s.run.Over() {
		return errHandler
	}
	if len(job.Attempts) == 0 {
		s.events[firstAttempt]++
	} else {
		s.events[laterAttempt]++
	}
	called := time.Now()
	s.note(p.Name, "calls the handler of "+key, "")
	attempt := s.history.Call(job, p.Name, called)
	s.run.Redraw()

	result := s.awaitResult(p, job)
	if err := p.Gate(); err != nil || s.run.Over() {
		return goroutines.ErrCrashed
	}
	if time.Since(called) > s.queue.Lease {
		s.events[outlastLease]++
	}
	s.history.Return(job, attempt, result == nil, time.Now())
	if result == nil {
		s.note(p.Name, "the handler of "+key+" succeeds", "")
	} else {
		s.note(p.Name, "the handler of "+key+" fails", "")
	}
	return result
}

func (s *Simulation) awaitResult(p *process, job *jobhistory.Job) error {
	if s.calm {
		p.Spend(time.Millisecond)
		return nil
	}
	h := &handler{job, p, make(chan error, 1)}
	s.handlers = append(s.handlers, h)
	select {
	case result := <-h.result:
		return result
	case <-p.Context().Done():
		return goroutines.ErrCrashed
	}
}

func (s *Simulation) finish(action *finish) string {
	at := slices.IndexFunc(s.handlers, func(h *handler) bool {
		return h.job.Key == action.key && (action.on == "" || h.process.Name == action.on)
	})
	if at < 0 {
		return skipped("no such handler is running")
	}
	if action.fails {
		s.events[failedWork]++
		s.handlers[at].result <- errHandler
	} else {
		s.handlers[at].result <- nil
	}
	s.handlers = slices.Delete(s.handlers, at, at+1)
	return goroutines.OK
}

// drain ends every stall and fault, lets every handler succeed, keeps every process running, and waits for the jobs to end.
func (s *Simulation) drain() {
	s.calm = true
	defer func() { s.calm = false }()
	s.history.StopFaults()
	for _, p := range s.processes {
		p.Calm()
		s.database.FailNext(p.Process, 0)
	}
	for _, h := range s.handlers {
		h.result <- nil
	}
	s.handlers = nil
	// The first wait is there even if every job has ended, since a late write may yet undo that.
	waited := time.Duration(0)
	for wait := time.Second; !s.run.Over() && (waited == 0 || len(s.history.Unfinished()) > 0); wait = max(time.Second, (waited / 2).Truncate(time.Second)) {
		if waited >= s.queue.drainWithin() {
			s.note(scenarios.Clock, "the time is up", "")
			s.history.End(s.queue.drainWithin())
			return
		}
		for _, p := range s.processes {
			if p.Crashed() {
				s.note(p.Name, "starts again", "")
				s.start(p.Name, p.seed)
			}
		}
		wait = min(wait, s.queue.drainWithin()-waited)
		s.run.Sleep(wait)
		s.observeTime()
		waited += wait
	}
}
