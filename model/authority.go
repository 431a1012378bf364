package model

import (
	"slices"

	"bridgecheck/model/protocol"
)

func knownWriter(writer protocol.Writer) bool {
	return writer == protocol.ValNative || writer == protocol.HostBridge
}

// setWriter is A1.
func setWriter(s *protocol.State, now protocol.Time, op *protocol.SetWriter) protocol.Outcome {
	switch {
	case !knownWriter(op.Writer):
		return protocol.Invalid
	case op.Writer == s.Writer:
		return protocol.OK
	case !op.AcceptLag && Durability(int64(len(s.Events)), s.Replicas).State != protocol.Current:
		return protocol.Refused
	}
	s.Writer = op.Writer
	s.Epoch++
	voidLeases(s, now)
	return protocol.OK
}

// qualify is A1.
func qualify(s *protocol.State, op *protocol.Qualify) protocol.Outcome {
	if op.Command == 0 || op.Evidence == "" {
		return protocol.Invalid
	}
	s.Qualified = s.Qualified.With(op.Command)
	return protocol.OK
}

// Health is A2.
func Health(s *protocol.State, now protocol.Time) *protocol.Health {
	var latest *protocol.Worker
	for i := range s.Workers {
		if worker := &s.Workers[i]; worker.Writer == protocol.HostBridge && (latest == nil || worker.PolledAt > latest.PolledAt) {
			latest = worker
		}
	}
	return &protocol.Health{
		EndpointOK: true, Authority: s.Authority, Qualified: s.Qualified, Scope: protocol.WorkerHealthScope,
		ExecutorState: workerState(s, now, s.Writer), WorkerState: workerState(s, now, protocol.HostBridge),
		InstanceIdentityAvailable: latest != nil && latest.Instance != "",
		Durability:                Durability(int64(len(s.Events)), s.Replicas),
	}
}

// workerState is A3.
func workerState(s *protocol.State, now protocol.Time, writer protocol.Writer) protocol.WorkerState {
	state := protocol.Down
	for _, worker := range s.Workers {
		switch age := now - worker.PolledAt; {
		case worker.Writer != writer:
		case activeLeases(s, now, worker.ID) > 1:
			return protocol.Inconsistent
		case 0 <= age && age < protocol.HealthyPollSeconds:
			state = protocol.Healthy
		}
	}
	return state
}

// Durability is A4, for a Brain at the generation canonical.
func Durability(canonical int64, replicas []protocol.Replica) protocol.Durability {
	d := protocol.Durability{Canonical: canonical, Replicas: int64(len(replicas)), State: protocol.DurabilityUnknown}
	if len(replicas) == 0 {
		return d
	}
	var best int64
	for _, replica := range replicas {
		best = max(best, replica.Generation)
	}
	d.MaxVerified, d.Lag, d.State = &best, new(canonical-best), protocol.Current
	if best < canonical {
		d.State = protocol.Lagging
	}
	return d
}

// verifyReplica is A4.
func verifyReplica(s *protocol.State, op *protocol.VerifyReplica) protocol.Outcome {
	switch {
	case op.Name == "":
		return protocol.Invalid
	case op.Damage != "":
		s.Replicas = slices.DeleteFunc(s.Replicas, func(r protocol.Replica) bool { return r.Name == op.Name })
		return protocol.Refused
	}
	s.Replicas = protocol.Put(s.Replicas, op.Replica)
	return protocol.OK
}

// restore is A5. The state is already the replica's.
func restore(s *protocol.State, now protocol.Time, op *protocol.Restore) {
	s.Transport = max(s.Transport+1, op.Above+1, int64(now))
	for i := range s.Jobs {
		if job := &s.Jobs[i]; !Terminal(job.State) {
			fail(job, now, protocol.CodeRestored)
		}
	}
}
