package leasequeue

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/engine"
)

// This file is what happens once in each worker, before the first seed.

func (s *Simulation) setUp() error {
	const patience = time.Hour
	err := fmt.Errorf("it has not returned after %v of simulated time", patience)
	s.run.Play(engine.Mode{}, func() {
		returned := make(chan error, 1)
		s.run.Start("setup", 0).Go(func() {
			db := s.database.Connect()
			returned <- errors.Join(s.queue.Setup(db), db.Close())
		})
		select {
		case err = <-returned:
		case <-time.After(patience):
		}
	})
	if err = cmp.Or(s.refusal, err); err != nil {
		return fmt.Errorf("the adapter's Setup failed: %w", err)
	}
	tables, err := s.database.Watch(s.queue.Rows)
	if err != nil {
		return fmt.Errorf("the adapter's Rows query fails after Setup: %w", err)
	} else if len(tables) == 0 {
		return errors.New("the adapter's Rows query reads no table")
	}
	return s.database.Save()
}

// tryOut tells an adapter that cannot be checked from a queue that is wrong. It also fills the
// caches that code makes on first use, which could otherwise set a worker's first seed apart.
func (s *Simulation) tryOut() error {
	const key = "a"
	acknowledged, called := false, false
	outcome := s.play(engine.Mode{NoEnding: true, Trace: true}, func() {
		waitFor := func(done func() bool) bool {
			for waited := time.Duration(0); !done() && s.refusal == nil && waited < s.queue.drainWithin(); waited += time.Second {
				s.run.Sleep(time.Second)
			}
			return done()
		}
		s.apply(scenarios.Step{Actor: "p1", Action: &start{}})
		if waitFor(func() bool { return s.processes[0].enqueue != nil }) {
			s.apply(scenarios.Step{Actor: "p1", Action: &enqueue{key}})
			acknowledged = waitFor(func() bool { return s.history.Job(key).Acknowledged })
			called = waitFor(func() bool { return len(s.handlers) > 0 })
			if called {
				s.apply(scenarios.Step{Actor: faultsActor, Action: &stopFaults{}})
			}
		}
	})
	switch {
	case len(s.problems) > 0:
		return errors.New(s.problems[0])
	case s.refusal != nil && !called:
		return fmt.Errorf("with one process and no fault, %w", s.refusal)
	case s.processes[0].enqueue == nil:
		return errors.New("the adapter's Start does not return; it must leave its loop to a goroutine")
	case !acknowledged:
		return errors.New("with one process and no fault, enqueue does not return")
	case !called:
		const framesShown = 20
		var trace strings.Builder
		reports.TraceText(&trace, &reports.Trace{Frames: outcome.Frames[:min(len(outcome.Frames), framesShown)]})
		return fmt.Errorf("with one process and no fault, work is not called for an enqueued job within %v:\n%s", s.queue.drainWithin(), &trace)
	}
	return nil
}
