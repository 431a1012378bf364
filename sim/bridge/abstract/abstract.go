// Package abstract says which states of the protocol are alike. A run looks
// closer at those that are new to it, and a report counts them. No verdict depends on it.
package abstract

import (
	"slices"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

// Key is the hash of an abstract state.
type Key = uint64

func mix(key Key, values ...uint64) Key {
	for _, value := range values {
		key = (key ^ value ^ key>>29) * 0x9e3779b97f4a7c15
		key ^= key >> 32
	}
	return key
}

// State has a key for each part of the protocol. One key for all would make nearly every state new.
type State struct{ Queue, Brain, Health, Fabric Key }

// Of reduces each table to the kinds of row that it has, and not how many of each.
func Of(s *protocol.State, now protocol.Time) State {
	writer := uint64(traitsOf(s.Writer == protocol.HostBridge))
	open := func(job *protocol.Job) traits {
		if model.Terminal(job.State) {
			return none
		}
		return jobTraits(job, now)
	}
	return State{
		Queue: mix(1, kinds(s.Jobs, open)),
		Brain: mix(2, kinds(s.Tasks, func(task *protocol.Task) traits { return taskTraits(s, task, now) }),
			kinds(s.Facts, factTraits)),
		Health: mix(3, writer, kinds(s.Workers, func(worker *protocol.Worker) traits { return workerTraits(s, worker, now) }),
			kinds(s.Replicas, func(replica *protocol.Replica) traits { return replicaTraits(s, replica) })),
		Fabric: mix(4, kinds(s.Heartbeats, func(beat *protocol.Heartbeat) traits { return heartbeatTraits(s, beat, now) }),
			kinds(s.Agents, func(agent *protocol.Agent) traits { return agentTraits(agent, now) })),
	}
}

// Visit tells onState, unless that is nil, of each part of the state.
func Visit(onState func(Key), s *protocol.State, now protocol.Time) {
	if onState != nil {
		state := Of(s, now)
		for _, key := range [...]Key{state.Queue, state.Brain, state.Health, state.Fabric} {
			onState(key)
		}
	}
}

// none stands for a row that does not count.
const none = ^traits(0)

// mostRows is how many of a table's newest rows count. The traits of one row depend on all others, and a crowd's rows are alike.
const mostRows = 16

func newest[T any](rows []T) []T { return rows[max(0, len(rows)-mostRows):] }

// kinds hashes the set of the rows' traits.
func kinds[T any](rows []T, of func(*T) traits) (sum uint64) {
	seen := make([]traits, 0, mostRows)
	rows = newest(rows)
	for i := range rows {
		if t := of(&rows[i]); t != none && !slices.Contains(seen, t) {
			seen, sum = append(seen, t), sum+mix(1, uint64(t))
		}
	}
	return sum
}
