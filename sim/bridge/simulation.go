package bridge

import (
	"slices"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine"
)

// Simulation is this workload on one subject.
type Simulation struct {
	*world.World
	subject world.Subject
	only    []string
	syntax  scenarios.Syntax // Scratch memory.
}

// New returns a simulation that checks the selected invariants. Closing it closes the subject.
func New(subject world.Subject, selection properties.Selection) *Simulation {
	s := &Simulation{subject: subject, only: selection.Only}
	s.World = world.New(subject, s.perform, selection)
	return s
}

// Close ends the actors and the subject.
func (s *Simulation) Close() {
	s.World.Close()
	s.subject.Close()
}

// Stderr returns the tail of the subject's, if it has one of its own.
func (s *Simulation) Stderr() string {
	if program, is := s.subject.(interface{ Stderr() string }); is {
		return program.Stderr()
	}
	return ""
}

func (s *Simulation) perform(p *world.Process, a scenarios.Action) (protocol.Reply, error) {
	if !s.Offer.Has(operationOf(a).needs) {
		var verbs []string
		for _, op := range supported(s.Offer.Abilities) {
			verbs = append(verbs, op.action.Verb())
		}
		return p.DoesNotApply("this subject has no %s, only %v", a.Verb(), verbs)
	}
	return s.expanded(a.(action)).perform(p)
}

func supported(has protocol.Abilities) []operation {
	return slices.DeleteFunc(slices.Clone(operations), func(op operation) bool { return op.action == nil || !has.Has(op.needs) })
}

// One seed in this many runs again without its heartbeats. The seed decides, so that shards do not change the counts.
const withoutHeartbeatsEvery = 5

// Generate plays a seed from a new store to its end.
func (s *Simulation) Generate(seed uint64, mode engine.Mode) engine.Outcome {
	s.Mode = mode
	s.Reset()
	g := s.newGenerator(seed)
	for range g.length {
		g.next()
	}
	if !g.undrained {
		s.Drain()
	}
	if len(s.State().Events) > 0 && g.oneIn(6) {
		g.setUp("auditor", &Run{Command{pick(g, "verify-chain", "verify-chain", "verify-claim-graph", "status")}})
	}
	if s.Failure != nil && len(s.State().Receipts) > 0 && s.Offer.Has(protocol.HasBrain) {
		s.Alternative = serial(s.State(), s.Time())
	}
	return s.end(seed%withoutHeartbeatsEvery == 0)
}

// Play plays the steps on a new store.
func (s *Simulation) Play(steps []scenarios.Step, mode engine.Mode) engine.Outcome {
	s.Mode = mode
	s.Start(steps)
	if mode.NoEnding {
		return s.end(false)
	}
	return s.Finish()
}

// Finish gives the steps so far their ending, and returns the outcome.
func (s *Simulation) Finish() engine.Outcome {
	s.Drain()
	return s.end(true)
}

func (s *Simulation) end(withoutHeartbeats bool) engine.Outcome {
	s.CheckTables()
	s.Digest = s.Sum()
	if withoutHeartbeats {
		s.playWithoutHeartbeats()
	}
	return s.Outcome
}

// Record moves the counts into a record.
func (s *Simulation) Record(run *reports.Run) {
	var possible []world.Answer
	for _, op := range supported(s.Offer.Abilities) {
		for _, outcome := range op.outcomes {
			possible = append(possible, world.Answer{Verb: op.action.Verb(), Outcome: outcome})
		}
	}
	s.MoveCounts(run, possible)
}

// Drain stops the faults. Paused actors finish, and then one fair worker must
// end every job: it gets a turn for each job, and one for each lease to expire.
// These are ordinary steps, so they are checked, and become part of Steps.
func (s *Simulation) Drain() {
	s.Ending = true
	defer func() { s.Ending = false }()
	for _, actor := range slices.Collect(s.Paused) {
		s.Apply(scenarios.Step{Actor: actor.Name, Action: &scenarios.Resume{}})
	}
	if !s.Strict && s.State().Writer != protocol.ValNative { // The subject need have no other executor.
		s.Apply(scenarios.Step{Actor: "drain", Action: toValNative})
	}
	open, _ := backlog(s.State())
	turns, grace := 2*open+1, protocol.Time(0)
	if s.Offer.Has(protocol.HasRemoteSQL) { // It may spend a whole poll on a sweep, and may keep a lease through its last second.
		turns, grace = 4*open+1, 1
	}
	for left := open; left > 0 && turns > 0 && s.Failure == nil; turns-- {
		s.serveOne()
		after, expiry := backlog(s.State())
		if wait := expiry + grace - s.Time(); after == left && wait > 0 {
			s.Apply(scenarios.JumpBy(int(wait)))
		}
		left = after
	}
	s.CheckDrained(open)
}

// serveOne is one turn of the drain's worker.
func (s *Simulation) serveOne() {
	const name = "drain"
	worker := name
	if s.Offer.Workers > 0 { // It runs no more worker IDs than it says.
		worker = plainWorkers[0]
	}
	if s.Offer.Has(protocol.HasTick) {
		s.Apply(scenarios.Step{Actor: name, Action: &Tick{worker}})
		return
	}
	s.Apply(scenarios.Step{Actor: name, Action: &Poll{Worker: worker}})
	if reply := s.LastReply(name); reply.Outcome == protocol.Granted {
		lease := Lease{Job: reply.JobID}
		if s.Offer.Has(protocol.HasBrain) {
			s.Apply(scenarios.Step{Actor: name, Action: &Execute{lease}})
		}
		s.Apply(scenarios.Step{Actor: name, Action: &Result{Lease: lease}})
	}
}

// backlog counts the open jobs, and finds when the last lease expires.
func backlog(s *protocol.State) (open int, expiry protocol.Time) {
	for i := range s.Jobs {
		job := &s.Jobs[i]
		if !model.Terminal(job.State) {
			open++
		}
		if isLeased(job) {
			expiry = max(expiry, job.ExpiresAt)
		}
	}
	return open, expiry
}
