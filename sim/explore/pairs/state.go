package pairs

import (
	"fmt"
	"slices"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
)

// This file says what tells one state from another, and which operations start from each.

// The first actor takes the steps that lead to a state too. So in a pair, a process that has run before meets a new one.
const firstActor, secondActor = "first", "second"

// state is a state of a configuration, and a shortest run that reaches it.
type state struct {
	*configuration
	*bridge.Snapshot
	offer protocol.Offer
	path  []scenarios.Step
}

// operation is an action that can start from a state. It is paired with every other, and with its rivals.
type operation struct {
	action scenarios.Action
	rivals []scenarios.Action // Forms of the same operation.
	leads  bool               // Whether the state after it is searched too.
	plain  bool               // Whether it runs none of the subject's code. Two such make no pair.
}

func stepOf(actor string, action scenarios.Action) scenarios.Step {
	if _, jumps := action.(*scenarios.Jump); jumps {
		actor = scenarios.Clock
	}
	return scenarios.Step{Actor: actor, Action: action}
}

// key leaves out the date, and keeps of each deadline only whether it has passed.
func (s *state) key() string {
	var key strings.Builder
	fmt.Fprintln(&key, s.State.Writer)
	for _, added := range s.jobs {
		if job := protocol.Find(s.State.Jobs, added.ID); job != nil && job.State == protocol.Leased {
			fmt.Fprintln(&key, job.ID, job.State, job.Owner, job.ExpiresAt > s.Now)
		} else if job != nil {
			fmt.Fprintln(&key, job.ID, job.State, slices.Contains(s.Granted, job.ID))
		}
	}
	for _, task := range s.State.Tasks {
		fmt.Fprintln(&key, task.ID, task.State, task.Holder, task.ExpiresAt > s.Now)
	}
	for _, row := range s.State.Heartbeats {
		fmt.Fprintln(&key, row.Instance, row.State, row.ExpiresAt > s.Now)
	}
	return key.String()
}

// operations returns those that the subject supports. The plain ones come last.
func (s *state) operations() []operation {
	all := slices.Concat(s.ticks(), s.pollsAndResults(), s.controls(), s.arrivals(), []operation{s.jump()})
	return slices.DeleteFunc(all, func(op operation) bool { return !bridge.Supports(s.offer.Abilities, op.action) })
}

// pairs returns each pair of operations once.
func (s *state) pairs() (pairs [][2]scenarios.Step) {
	operations := s.operations()
	for i, op := range operations {
		if op.plain {
			break
		}
		seconds := slices.Clone(op.rivals)
		for _, later := range operations[i+1:] {
			seconds = append(seconds, later.action)
		}
		for _, second := range seconds {
			pairs = append(pairs, [2]scenarios.Step{stepOf(firstActor, op.action), stepOf(secondActor, second)})
		}
	}
	return pairs
}

// beforePair returns the steps that come before each pair.
func (s *state) beforePair() []scenarios.Step {
	if s.singleFlight {
		return append(slices.Clone(s.path), scenarios.JumpBy(1)) // A job that arrives in the pair is then newer than the rest.
	}
	return s.path
}

// successors returns the runs that lead one operation further.
func (s *state) successors() (paths [][]scenarios.Step) {
	for _, op := range s.operations() {
		if op.leads {
			paths = append(paths, append(slices.Clone(s.path), stepOf(firstActor, op.action)))
		}
	}
	return paths
}

// The other worker never polls, and only presents leases that are not its own.
const firstWorker, secondWorker, otherWorker = "w1", "w2", "w3"

func (s *state) hasSecondWorker() bool { return s.offer.Workers != 1 }

// ticks lead to no further states: a whole tick leaves a queue with a job less, and the openings prepare the Brain.
func (s *state) ticks() []operation {
	if len(s.jobs) == 0 {
		return nil
	}
	tick := operation{action: &bridge.Tick{Worker: firstWorker}}
	if s.singleFlight || !s.hasSecondWorker() {
		tick.rivals = append(tick.rivals, tick.action)
	}
	if s.singleFlight {
		tick.rivals = append(tick.rivals, &bridge.Run{Command: bridge.Command{"status"}})
	}
	if s.hasSecondWorker() {
		tick.rivals = append(tick.rivals, &bridge.Tick{Worker: secondWorker})
	}
	return []operation{tick}
}

func (s *state) pollsAndResults() (operations []operation) {
	if len(s.jobs) == 0 || s.brain {
		return nil
	}
	poll := func(worker string) operation {
		action := &bridge.Poll{Worker: worker}
		return operation{action: action, rivals: []scenarios.Action{action}, leads: true}
	}
	operations = append(operations, poll(firstWorker))
	switch {
	case !s.hasSecondWorker():
	case len(s.Granted) == 0: // Until one has had a lease, the two workers are alike.
		operations[0].rivals = append(operations[0].rivals, poll(secondWorker).action)
	default:
		operations = append(operations, poll(secondWorker))
	}
	for _, id := range s.Granted {
		lease := bridge.Lease{Job: id}
		completes := &bridge.Result{Lease: lease, Body: `{"answer":1}`}
		operations = append(operations, operation{action: completes, leads: true, rivals: []scenarios.Action{
			&bridge.Result{Lease: lease, Body: `{"answer":2}`}, &bridge.Result{Lease: lease, Code: "WORKER_GAVE_UP"},
			&bridge.Result{Lease: bridge.Lease{Job: id, Worker: otherWorker}, Body: `{"answer":3}`},
		}})
	}
	return operations
}

// controls returns the operations of the subject that take no job.
func (s *state) controls() (operations []operation) {
	add := func(applies, leads bool, action scenarios.Action) {
		if applies {
			operations = append(operations, operation{action: action, rivals: []scenarios.Action{action}, leads: leads})
		}
	}
	other := protocol.HostBridge
	if s.State.Writer == other {
		other = protocol.ValNative
	}
	add(s.authority, true, &bridge.SetWriter{Writer: string(other), AcceptLag: true})
	add(s.authority || s.health, false, &bridge.Health{})
	add(s.heartbeats, true, &bridge.Beat{Instance: "a-1", Agent: "a"})
	add(s.heartbeats, true, &bridge.Beat{Instance: "a-1", Agent: "a", State: string(protocol.Ended)})
	add(s.heartbeats, false, &bridge.Fabric{})
	for _, name := range s.offer.Own {
		add(s.own, false, &bridge.Own{Name: name})
	}
	return operations
}

// arrivals returns the jobs that come after the last that was added.
func (s *state) arrivals() (operations []operation) {
	added := 0
	for _, job := range s.jobs {
		if protocol.Find(s.State.Jobs, job.ID) != nil {
			added, operations = added+1, nil
		} else if added < maxJobs {
			operations = append(operations, operation{action: &bridge.Enqueue{Job: job}, leads: true, plain: true})
		}
	}
	return operations
}

// jump moves the clock just past the last deadline or, if there is none, past any lease that its partner takes.
func (s *state) jump() operation {
	seconds := max(protocol.QueueLeaseSeconds, s.offer.AliveSeconds)
	if s.heartbeats {
		seconds = protocol.HeartbeatSeconds
	}
	if deadline := s.lastDeadline(); deadline > s.Now {
		seconds = int(deadline - s.Now)
	}
	return operation{action: scenarios.JumpBy(seconds + 1).Action, leads: true, plain: true}
}

func (s *state) lastDeadline() (last protocol.Time) {
	for _, job := range s.State.Jobs {
		if job.State == protocol.Leased {
			last = max(last, job.ExpiresAt)
		}
	}
	for _, task := range s.State.Tasks {
		last = max(last, task.ExpiresAt)
	}
	for _, row := range s.State.Heartbeats {
		last = max(last, row.ExpiresAt)
	}
	return last
}
