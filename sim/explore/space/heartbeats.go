package space

import "bridgecheck/model/protocol"

var instances = []string{"i1", "i2", "i3", "i4"}

func beat(instance, agent int, state protocol.InstanceState) protocol.Beat {
	return protocol.Beat{
		Instance: instances[instance], Provider: "manual_chat", Agent: agents[agent].ID, Workstream: workstream,
		Capabilities: "[]", State: state, Metadata: "{}",
	}
}

func (s *Space) encodeHeartbeats(b *bits, n *Node) {
	for _, id := range instances[:s.Instances] {
		row := protocol.Find(n.Heartbeats, id)
		b.putFlag(row != nil)
		if row == nil {
			continue
		}
		b.put(agentIndex(row.Agent), s.Agents-1)
		b.putFlag(row.State == protocol.Running)
		if row.State == protocol.Running {
			s.putDeadline(b, n, row.ExpiresAt, protocol.HeartbeatSeconds)
		}
	}
}

func (s *Space) decodeHeartbeats(b *bits, n *Node) {
	for i := range s.Instances {
		if !b.flag() {
			continue
		}
		row := protocol.Heartbeat{Beat: beat(i, b.take(s.Agents-1), protocol.Ended), ExpiresAt: n.Now}
		if b.flag() {
			row.State, row.ExpiresAt = protocol.Running, s.deadline(b, n, protocol.HeartbeatSeconds)
		}
		row.StartedAt = row.ExpiresAt - protocol.HeartbeatSeconds
		row.HeartbeatAt = row.StartedAt
		n.Heartbeats = append(n.Heartbeats, row)
	}
}

func (s *Space) heartbeatMoves(m *Moves, n *Node) {
	if s.Instances == 0 {
		return
	}
	m.add(Meddling, &protocol.ReadFabric{})
	expiry := (n.Now + protocol.HeartbeatSeconds).String()
	for instance := range s.Instances {
		for agent := range s.Agents {
			running := beat(instance, agent, protocol.Running)
			m.add(Meddling, &running)
			m.add(Meddling, new(beat(instance, agent, protocol.Ended)))
			m.add(Meddling, &protocol.WriteBeat{Beat: running, ExpiresAt: expiry, Clause: protocol.OrReplace})
			m.add(Meddling, &protocol.WriteBeat{Beat: running, ExpiresAt: expiry, Clause: protocol.Upsert})
		}
		m.add(Meddling, &protocol.WriteBeat{Beat: beat(instance, 0, protocol.Ended), ExpiresAt: expiry, Clause: protocol.Delete})
	}
}
