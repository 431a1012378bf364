package cluster

import (
	"slices"
	"time"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/properties/service"
	"bridgecheck/scenarios"
	"bridgecheck/sim/whole"
)

// end stops the faults, and gives the promises about time the calm that they need. Then it drains
// the queue, with an operator's help if need be, stops every process, and reads every table afresh.
func (s *simulation) end() {
	const enough = service.WorkWithin + time.Second
	open := s.openJobs()
	s.calmDown()
	s.waitWhile(time.Minute, s.network.Troubled)
	s.waitWhile(enough, func() bool { return s.openJobs() > 0 || s.any(isCommand) })

	s.stopAll(isCommand)
	s.waitWhile(time.Second, func() bool { return s.any(isCommand) })
	busy := func() bool { return s.openJobs() > 0 }
	if busy() && !s.any(func(p *process) bool { return p.judged.Writer == protocol.ValNative && !p.signalled }) {
		s.launchLast("spare", &whole.Serve{})
		s.waitWhile(enough, busy)
	}
	// The writer may have no worker. And a lease whose reply was lost would otherwise have to expire.
	for _, help := range []scenarios.Action{&whole.SetWriter{Writer: string(protocol.ValNative)}, &whole.RaiseTransport{}} {
		if busy() {
			s.launchLast("operator", help)
			s.waitWhile(enough, busy)
		}
	}
	s.waitWhile(15*time.Second, busy) // The idle poll.
	if !s.run.Over() {
		s.judge.Report(s.judge.Checker.CheckDrained(s.state(), max(open, s.openJobs())))
		s.brokenOwn(s.own.AfterDrain(time.Now()))
	}

	s.stopAll((*process).isLasting)
	s.waitWhile(service.StopWithin+time.Second, func() bool { return s.any((*process).isLasting) })
	for _, p := range s.processes {
		p.Crash()
	}
	s.must(s.database.mirror.Reread(s.database.inspector))
	s.judge.CompareRows(s.database.mirror.State(), "at", "the end")
}

// calmDown also starts each server again that has ended, as a service manager would.
func (s *simulation) calmDown() {
	s.noteDelays()
	if s.network.Troubled() {
		s.history.Failed(time.Now())
	}
	s.network.Heal()
	for _, p := range slices.Clone(s.processes) {
		p.Calm()
		if p.failing = nil; p.serve != nil && p.Crashed() {
			s.launchLast(p.Name, p.serve)
		}
	}
}

func (s *simulation) launchLast(name string, action scenarios.Action) {
	if s.alive(name) == nil && !s.run.Over() {
		s.note(name, scenarios.Text(action), "")
		s.launch(name, action)
	}
}

func isCommand(p *process) bool { return !p.isLasting() }

// any reports whether a process that is alive is such a one.
func (s *simulation) any(is func(*process) bool) bool {
	return slices.ContainsFunc(s.processes, func(p *process) bool { return !p.Crashed() && is(p) })
}

func (s *simulation) stopAll(is func(*process) bool) {
	for _, p := range s.processes {
		if !p.Crashed() && !p.signalled && is(p) {
			s.note(p.Name, "stop", "")
			p.stop()
		}
	}
}

func (s *simulation) waitWhile(longest time.Duration, condition func() bool) {
	for began, wait := time.Now(), 20*time.Millisecond; condition() && !s.run.Over() && time.Since(began) < longest; wait = min(2*wait, time.Second) {
		s.run.Sleep(wait)
	}
}

func (s *simulation) openJobs() (open int) {
	for i := range s.state().Jobs {
		if !model.Terminal(s.state().Jobs[i].State) {
			open++
		}
	}
	return open
}
