package bridge

import (
	"math"
	"slices"
	"strconv"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
)

var runOperations = []operation{{action: &Run{}, needs: protocol.HasExecution, role: "client", calls: 6, moves: []move{
	{strict: (*generator).run, weights: weights{leases: 1, tasks: 40, facts: 50, heartbeats: 6, authority: 4, agents: 5, replicas: 10}},
	{given: (*generator).runSoundly, needs: protocol.HasTasks, weights: weights{leases: 2, tasks: 40, heartbeats: 10, authority: 4}},
	{strict: (*generator).runMisspelt, weights: weights{inputs: 10, tasks: 2, facts: 1}},
}}}

// Run takes one command through the queue, and serves whatever ranks ahead of it.
// Its reply is the command's receipt, or else the last poll's. With a tick, it is the job's row.
type Run struct{ Command }

func (*Run) Verb() string                 { return "run" }
func (r *Run) Syntax(s *scenarios.Syntax) { r.syntax(s) }

func (r *Run) perform(p *world.Process) (protocol.Reply, error) {
	job := (&Job{ID: p.NewJobID(), Command: r.Command}).row(p.State())
	job.Priority = protocol.PriorityCap
	reply, err := p.Call(&job)
	if err == nil && p.World.Offer.Has(protocol.HasTick) {
		return tickUntilEnded(p, job.ID)
	}
	polls := 0
	for ; err == nil && p.World.IsOpen(job.ID); polls++ {
		reply, err = (&Poll{Worker: p.Name}).perform(p)
		if reply.Outcome == protocol.Rejected {
			continue
		}
		if reply.Outcome != protocol.Granted {
			break
		}
		result := Result{Lease: Lease{Job: reply.JobID}}
		if reply, err = p.Call(&protocol.Execute{Fence: reply.Lease.Fence}); err == nil {
			_, err = result.perform(p)
		}
	}
	if polls == 1 && reply.Receipt != nil && reply.Receipt.JobID == job.ID {
		p.Summarize() // Its calls met no other job, and say no more than its reply.
	}
	return reply, err
}

// tickUntilEnded ticks for as long as that ends jobs, and then reads this one.
func tickUntilEnded(p *world.Process, id string) (protocol.Reply, error) {
	for before := math.MaxInt; p.World.IsOpen(id); {
		open, _ := backlog(p.State())
		if open >= before {
			break
		}
		before = open
		if reply, err := (&Tick{plainWorkers[0]}).perform(p); err != nil && p.World.IsOpen(id) {
			return reply, err
		}
	}
	return p.Call(&protocol.ReadJob{ID: id})
}

// spelledOut returns the operations of a run that meets no other job.
func (r *Run) spelledOut(actor, id string) []scenarios.Action {
	return []scenarios.Action{
		&Enqueue{Job{ID: id, Priority: "1e9", Command: r.Command}}, &Poll{Worker: actor}, &Execute{Lease{Job: id}}, &Result{Lease: Lease{Job: id}},
	}
}

func (r *Run) Simpler() (simpler []scenarios.Action) {
	for _, command := range r.simpler(true) {
		simpler = append(simpler, &Run{command})
	}
	return simpler
}

func (g *generator) run() { g.do(g.asRunner(), &Run{g.nextCommand()}) }

func (g *generator) runSoundly() { g.do(g.asRunner(), &Run{g.nextSoundCommand()}) }

func (g *generator) runMisspelt() {
	args := g.nextCommand()
	if g.oneIn(2) {
		last := protocol.LastCommand
		if g.w.State().Writer == protocol.ValNative {
			last = protocol.CmdCommit // The others would not get past dispatch.
		}
		args = g.command(protocol.CmdRegisterAgent + protocol.Command(g.IntN(int(last-protocol.CmdRegisterAgent)+1)))
	}
	g.do(g.asRunner(), &Run{g.misspell(args)})
}

// foldIntoRun makes one run of an execute and the other steps that take its job through the queue.
func foldIntoRun(steps []scenarios.Step, at int) (folded []scenarios.Step) {
	execute, is := steps[at].Action.(*Execute)
	if !is {
		return nil
	}
	var command Command
	var syntax scenarios.Syntax
	for i, step := range steps {
		switch syntax.Of(step.Action); {
		case i == at && command == nil:
			return nil
		case i == at:
			folded = append(folded, scenarios.Step{Actor: "client", Action: &Run{command}})
		case syntax.Operand == nil || *syntax.Operand != execute.Job:
			folded = append(folded, step)
		case syntax.Command != nil && command == nil:
			command = *syntax.Command
		}
	}
	return folded
}

// unfoldRuns spells out an actor's runs, if one has a pause or a fault. That is often
// just a way to leave a job half done, and would have a reader look for a race.
func unfoldRuns(steps []scenarios.Step) (unfolded [][]scenarios.Step) {
	cut := slices.IndexFunc(steps, func(step scenarios.Step) bool { return scenarios.Is[*Run](step) && step.Disturbed() })
	for stop := 1; cut >= 0 && stop <= 3; stop++ {
		unfolded = append(unfolded, spellOut(steps, cut, stop))
	}
	return unfolded
}

// spellOut writes the operations of one actor's runs as steps. The run at cut stops after some, until its resume.
func spellOut(steps []scenarios.Step, cut, stop int) (spelt []scenarios.Step) {
	actor, runs := steps[cut].Actor, 0
	var rest []scenarios.Step
	for i, step := range steps {
		switch run, isRun := step.Action.(*Run); {
		case step.Actor == actor && isRun:
			runs++
			for n, a := range run.spelledOut(actor, actor+"-"+strconv.Itoa(runs)) { // The job keeps its ID, since other steps may name it.
				if i == cut && n >= stop {
					rest = append(rest, scenarios.Step{Actor: actor, Action: a})
				} else {
					spelt = append(spelt, scenarios.Step{Actor: actor, Action: a})
				}
			}
		case step.Actor == actor && scenarios.Is[*scenarios.Resume](step):
			spelt, rest = append(spelt, rest...), nil
		default:
			spelt = append(spelt, step)
		}
	}
	return spelt
}
