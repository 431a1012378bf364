package model

import "bridgecheck/model/protocol"

func wellFormedBeat(b *protocol.Beat) bool {
	return b.Instance != "" && b.Agent != "" && len(b.Metadata) <= protocol.MaxMetadataBytes &&
		(b.State == protocol.Running || b.State == protocol.Ended)
}

// reuses is H2.
func reuses(row *protocol.Heartbeat, b *protocol.Beat) bool {
	return row != nil && (row.Agent != b.Agent || row.State == protocol.Ended && b.State != protocol.Ended)
}

// beat is H1.
func beat(s *protocol.State, now protocol.Time, op *protocol.Beat) protocol.Outcome {
	row := protocol.Find(s.Heartbeats, op.Instance)
	switch {
	case !wellFormedBeat(op) || !short(op.Instance, op.Agent):
		return protocol.Invalid
	case reuses(row, op):
		return protocol.Refused
	case row == nil:
		s.Heartbeats = protocol.Put(s.Heartbeats, protocol.Heartbeat{Beat: *op, StartedAt: now})
		row = protocol.Find(s.Heartbeats, op.Instance)
	case row.State == protocol.Ended:
		return protocol.OK
	}
	if op.State == protocol.Ended {
		row.State, row.HeartbeatAt, row.ExpiresAt = protocol.Ended, now, now
	} else {
		row.Beat, row.HeartbeatAt, row.ExpiresAt = *op, now, now+protocol.HeartbeatSeconds
	}
	return protocol.OK
}

// writeBeat is H1 and H2, for plain SQL.
func writeBeat(s *protocol.State, now protocol.Time, op *protocol.WriteBeat) protocol.Outcome {
	row := protocol.Find(s.Heartbeats, op.Instance)
	expiresAt, timeOK := ParseTime(op.ExpiresAt)
	removes := op.Clause == protocol.Delete || op.Clause == protocol.Rename
	switch {
	case row == nil && (removes || op.Clause == protocol.Update):
		return protocol.Missing
	case removes || !timeOK || !wellFormedBeat(&op.Beat) || reuses(row, &op.Beat):
		return protocol.Refused
	}
	written := protocol.Heartbeat{Beat: op.Beat, StartedAt: now, HeartbeatAt: now, ExpiresAt: expiresAt}
	if row != nil && op.Clause != protocol.OrReplace {
		written.StartedAt = row.StartedAt
	}
	s.Heartbeats = protocol.Put(s.Heartbeats, written)
	return protocol.OK
}

// Fabric is H4.
func Fabric(s *protocol.State, now protocol.Time) *protocol.Fabric {
	f, capacity := &protocol.Fabric{}, map[string]bool{}
	for _, agent := range s.Agents {
		if now-agent.SeenAt < protocol.RecentAgentSeconds {
			f.RecentAgents = append(f.RecentAgents, agent.ID)
			capacity[agent.ID] = true
		}
	}
	for _, row := range s.Heartbeats {
		if row.State == protocol.Running && active(now, row.ExpiresAt) {
			f.LiveInstances = append(f.LiveInstances, protocol.LiveInstance{Instance: row.Instance, Agent: row.Agent, ExpiresAt: row.ExpiresAt})
			capacity[row.Agent] = true
		}
	}
	f.Capacity, f.RecentAgentCount, f.LiveInstanceCount = int64(len(capacity)), int64(len(f.RecentAgents)), int64(len(f.LiveInstances))
	f.RecentAgents = bounded(f.RecentAgents, protocol.ListLimit, &f.Cut)
	first := bounded(f.LiveInstances, protocol.ListLimit, &f.Cut)
	f.LiveInstances = nil
	for _, live := range first {
		if short(live.Instance, live.Agent) { // Plain SQL can store longer names.
			f.LiveInstances = append(f.LiveInstances, live)
		} else {
			f.Cut = true
		}
	}
	return f
}
