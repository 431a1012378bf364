package leasequeue

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"bridgecheck/scenarios"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/engine/schedule"
	"bridgecheck/sim/sqldriver"
)

// This file turns a seed into steps. Each is chosen in view of the run so far, so that it applies.

const (
	maxJobs            = 3
	leastMoves, spread = 6, 8
)

type generator struct {
	*Simulation
	dice  *rand.Rand
	names []string // Of the processes.
	lease int      // In seconds.
}

// move takes one or more steps, and reports whether it could.
type move struct {
	take   func(*generator) bool
	weight int
	always bool // Otherwise a third of the seeds leave it out, which lets the others go further.
}

var moves = []move{
	{(*generator).enqueue, 4, true},
	{(*generator).finish, 4, true},
	{(*generator).wait, 3, true},
	{(*generator).restart, 4, true},
	{(*generator).resume, 2, true},
	{(*generator).pause, 2, false},
	{(*generator).pauseDuringWait, 2, false},
	{(*generator).outliveJob, 1, false},
	{(*generator).fault, 2, false},
	{(*generator).crash, 1, false},
	{(*generator).failDisk, 1, false},
}

// Generate implements [engine.Simulation].
func (s *Simulation) Generate(seed uint64, mode engine.Mode) engine.Outcome {
	g := &generator{Simulation: s, dice: rand.New(rand.NewPCG(seed, 0x6c65617365)), lease: int(s.queue.Lease / time.Second)}
	count := schedule.Pick(g.dice, 1, 2, 2, 2, 2, 3)
	for i := range min(count, cmp.Or(s.queue.MaxProcesses, count)) {
		g.names = append(g.names, fmt.Sprint("p", i+1))
	}
	var weighted []move
	for _, m := range moves {
		if m.always || !schedule.OneIn(g.dice, 3) {
			weighted = append(weighted, slices.Repeat([]move{m}, m.weight)...)
		}
	}
	return s.play(mode, func() {
		for range g.names {
			g.restart()
		}
		g.enqueue()
		// A wait always applies, so this ends.
		for left := leastMoves + g.dice.IntN(spread); left > 0 && !s.run.Over(); {
			if schedule.Pick(g.dice, weighted...).take(g) {
				left--
			}
		}
	})
}

// pick returns a live process of which suits is true, or nil.
func (g *generator) pick(suits func(*process) bool) *process {
	live := slices.DeleteFunc(slices.Clone(g.processes), func(p *process) bool { return p.Crashed() || !suits(p) })
	if len(live) == 0 {
		return nil
	}
	return schedule.Pick(g.dice, live...)
}

// free is true of a process that can take a step, since any step would end its pause.
func free(p *process) bool { return p.enqueue != nil && !p.Pausing() }

// take gives the action to a process of which suits is true.
func (g *generator) take(suits func(*process) bool, step scenarios.Step) *process {
	p := g.pick(suits)
	if p != nil {
		step.Actor = p.Name
		g.apply(step)
	}
	return p
}

func (g *generator) restart() bool {
	at := slices.IndexFunc(g.names, func(name string) bool { return g.alive(name) == nil })
	if at >= 0 {
		g.apply(scenarios.Step{Actor: g.names[at], Action: &start{seed: g.dice.IntN(1000)}})
	}
	return at >= 0
}

func (g *generator) enqueue() bool { return g.enqueueWith(scenarios.Step{}) }

func (g *generator) enqueueWith(step scenarios.Step) bool {
	step.Action = &enqueue{string(rune('a' + len(g.history.Jobs)))}
	if len(g.history.Jobs) == maxJobs || g.take(free, step) == nil {
		return false
	}
	g.maybeLetPoll()
	return true
}

// maybeLetPoll often gives a queue that polls, or that writes in batches, the time to do so.
func (g *generator) maybeLetPoll() {
	if !schedule.OneIn(g.dice, 3) {
		g.apply(scenarios.JumpBy(schedule.Pick(g.dice, 1, 1, 1+g.lease/6)))
	}
}

func (g *generator) finish() bool {
	if len(g.handlers) == 0 {
		return false
	}
	h := schedule.Pick(g.dice, g.handlers...)
	g.apply(scenarios.Step{Actor: handlerActor, Action: &finish{key: h.job.Key, on: h.process.Name, fails: schedule.OneIn(g.dice, 3)}})
	g.maybeLetPoll()
	return true
}

// wait lets a part of a lease pass, or enough for one to end and for another worker to notice.
func (g *generator) wait() bool {
	seconds := 1 + g.dice.IntN(g.lease/2)
	if len(g.history.Unfinished()) > 0 && !schedule.OneIn(g.dice, 3) {
		seconds += schedule.Pick(g.dice, g.lease, g.lease, 2*g.lease)
	}
	g.apply(scenarios.JumpBy(seconds))
	return true
}

func (g *generator) resume() bool {
	return g.take((*process).Pausing, scenarios.Step{Action: &scenarios.Resume{}}) != nil
}

func (g *generator) somePause() scenarios.Pause {
	return scenarios.Pause{Set: true, After: schedule.Pick(g.dice, 0, 1, 1, 1, 2, 2, 3, 4, 5)}
}

func (g *generator) pauseStep() scenarios.Step {
	return scenarios.Step{Action: &carryOn{oneGoroutine: schedule.OneIn(g.dice, 4)}, Pause: g.somePause()}
}

func (g *generator) pause() bool {
	return schedule.OneIn(g.dice, 2) && g.enqueueWith(scenarios.Step{Pause: g.somePause()}) || g.take(free, g.pauseStep()) != nil
}

// pauseDuringWait stalls a process in the middle of what its timers start, such as a sweep for
// leases that have ended. A handler then returns while the process still believes what it has read.
func (g *generator) pauseDuringWait() bool {
	if len(g.handlers) == 0 {
		return false
	}
	p := g.take(free, g.pauseStep())
	if p == nil {
		return false
	}
	const parts = 3 // Of a lease.
	for i := 0; i < 3*parts && p.Pausing() && !p.Stalled(); i++ {
		g.apply(scenarios.JumpBy(g.lease / parts))
	}
	if g.finish() && schedule.OneIn(g.dice, 2) {
		g.resume()
	}
	return true
}

// outliveJob keeps a handler running until its job has run again and ended, and a new job has begun.
// The late result must then touch nothing, even if the old row has been cleared away and its ID used again.
func (g *generator) outliveJob() bool {
	if len(g.handlers) != 1 || len(g.history.Jobs) == maxJobs {
		return false
	}
	succeed := scenarios.Step{Actor: handlerActor, Action: &finish{key: g.handlers[0].job.Key}}
	for i := 0; i < 3 && len(g.handlers) == 1; i++ {
		g.apply(scenarios.JumpBy(g.lease + 1))
	}
	if len(g.handlers) == 2 {
		g.apply(succeed)
		g.apply(scenarios.JumpBy(2 * g.lease))
		g.enqueue()
		g.apply(succeed)
	}
	return true
}

func (g *generator) fault() bool {
	step := scenarios.Step{Action: &carryOn{}}
	step.Fault = scenarios.Fault{Kind: schedule.Pick(g.dice, sqldriver.Faults...), At: schedule.Pick(g.dice, 1, 1, 1, 2, 2, 3, 4)}
	return schedule.OneIn(g.dice, 3) && g.enqueueWith(step) || g.take(free, step) != nil
}

func (g *generator) crash() bool {
	return g.take(func(*process) bool { return true }, scenarios.Step{Action: &crash{}}) != nil
}

func (g *generator) failDisk() bool {
	return g.take(free, scenarios.Step{Action: &failDisk{more: schedule.Pick(g.dice, 0, 0, 2, 10)}}) != nil
}
