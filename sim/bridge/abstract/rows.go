package abstract

import (
	"slices"
	"strings"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

// traits has a bit for each thing that is true of a row. Rows with the same traits are alike, whatever their names and times.
type traits uint32

func traitsOf(facts ...bool) (t traits) {
	for i, holds := range facts {
		if holds {
			t |= 1 << i
		}
	}
	return t
}

func jobTraits(job *protocol.Job, now protocol.Time) traits {
	runs := func(command string) bool {
		return strings.HasPrefix(strings.TrimPrefix(job.Payload, `{"args":["`), command)
	}
	leased := job.State == protocol.Leased
	return traitsOf(leased, leased && job.ExpiresAt <= now, leased && job.Attempt == 0, runs("commit"), runs("claim"), runs("register-agent"), runs("recover-stale"))
}

func taskTraits(s *protocol.State, task *protocol.Task, now protocol.Time) traits {
	waits := task.DependsOn != "" && slices.ContainsFunc(s.Tasks, func(other protocol.Task) bool {
		return other.State != protocol.TaskDone && task.DependsOn.Has(other.ID)
	})
	doomed := task.Guards != "" && slices.ContainsFunc(s.Facts, func(fact protocol.Fact) bool { return !fact.Valid && task.Guards.Has(fact.ID) })
	return traitsOf(task.State == protocol.TaskLeased, task.State == protocol.TaskBlocked, task.State == protocol.TaskDone,
		model.LeaseExpired(task, now), waits, doomed, task.LeaseGeneration > 1)
}

func factTraits(fact *protocol.Fact) traits { return traitsOf(fact.Valid, fact.DependsOn != "") }

func workerTraits(s *protocol.State, worker *protocol.Worker, now protocol.Time) traits {
	var held, active int
	for i := range s.Jobs {
		if job := &s.Jobs[i]; job.State == protocol.Leased && string(job.Owner) == worker.ID {
			if held++; job.ExpiresAt > now {
				active++
			}
		}
	}
	age := now - worker.PolledAt
	return traitsOf(worker.Writer == protocol.HostBridge, worker.Instance != "", age < 0, age == protocol.HealthyPollSeconds-1, age >= protocol.HealthyPollSeconds, held > 1, active > 1)
}

func replicaTraits(s *protocol.State, replica *protocol.Replica) traits {
	return traitsOf(replica.Generation == int64(len(s.Events)), slices.ContainsFunc(s.Replicas, func(other protocol.Replica) bool { return other.Generation < replica.Generation }))
}

func heartbeatTraits(s *protocol.State, beat *protocol.Heartbeat, now protocol.Time) traits {
	return traitsOf(beat.State == protocol.Ended, beat.ExpiresAt <= now, beat.ExpiresAt == now, protocol.Find(s.Agents, beat.Agent) != nil,
		max(len(beat.Instance), len(beat.Agent)) > protocol.MaxNameBytes)
}

func agentTraits(agent *protocol.Agent, now protocol.Time) traits {
	age := now - agent.SeenAt
	return traitsOf(age < 0, age == protocol.RecentAgentSeconds-1, age == protocol.RecentAgentSeconds, age > protocol.RecentAgentSeconds)
}
