package lockstep

import (
	"encoding/json"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

// table says how the rows of one of the bridge's tables become part of a state.
type table struct {
	name    string
	columns string
	// put stores a row. It returns false if only reading the whole table can tell where the row goes.
	put   func(o *observer, r row) bool
	clear func(s *protocol.State)
	// rare is set for a table that is read afresh after every write.
	rare bool
}

// memo remembers a parser's answers, since a run repeats few texts many times.
type memo[T any] map[string]T

func (m memo[T]) of(text string, parse func(string) T) T {
	value, ok := m[text]
	if !ok {
		if len(m) > 1<<12 {
			clear(m)
		}
		value = parse(text)
		m[text] = value
	}
	return value
}

func (o *observer) set(r row, i int) protocol.Set {
	return o.sets.of(r.text(i), func(text string) (set protocol.Set) {
		if json.Unmarshal([]byte(text), &set) != nil {
			return protocol.SetOf("not a JSON array: " + text)
		}
		return set
	})
}

// time reads an unreadable time as NULL, which then differs from the model's.
func (o *observer) time(r row, i int) protocol.Time {
	text, ok := r[i].(string)
	if !ok {
		return protocol.Time(r.number(i))
	}
	return o.times.of(text, func(text string) protocol.Time {
		t, _ := model.ParseTime(text)
		return t
	})
}

func (o *observer) code(text string) protocol.Code {
	if text == "" {
		return ""
	}
	return o.codes.of(text, func(text string) protocol.Code { return model.ParseFailure(protocol.Text(text)).Code })
}

// putAt stores a row of a table whose rowids count from 1.
func putAt[T any](o *observer, rows *[]T, rowid int64, row T) bool {
	switch n := int64(len(*rows)); {
	case o.rereading || rowid == n+1:
		*rows = append(*rows, row)
	case 1 <= rowid && rowid <= n:
		(*rows)[rowid-1] = row
	default:
		return false
	}
	return true
}

// putKeyed stores a row of a table that has a text key. An UPDATE that adds a key has renamed some other row.
func putKeyed[T any, P protocol.Keyed[T]](o *observer, rows *[]T, row T) bool {
	before := len(*rows)
	*rows = protocol.Put[T, P](*rows, row)
	return !o.updating || len(*rows) == before
}

var tables = []*table{{
	name: "brain_bridge_jobs",
	columns: "seq id priority op payload_json state lease_owner lease_expires_at result_json error_json " +
		"created_at updated_at lease_instance lease_attempt",
	clear: func(s *protocol.State) { s.Jobs = s.Jobs[:0] },
	put: func(o *observer, r row) bool {
		return putAt(o, &o.Jobs, r.number(0), protocol.Job{
			Row: protocol.Row{
				ID: r.text(1), Priority: r.priority(2), Op: r.text(3), Payload: r.text(4), State: protocol.JobState(r.text(5)),
				Owner: protocol.Text(r.text(6)), ExpiresAt: o.time(r, 7), Result: protocol.Text(r.text(8)), Error: protocol.Text(r.text(9)),
				CreatedAt: o.time(r, 10), UpdatedAt: o.time(r, 11),
			},
			Seq: r.number(0), Code: o.code(r.text(9)), Instance: r.text(12), Attempt: r.number(13),
		})
	},
}, {
	name: "brain_tasks",
	columns: "seq id workstream success value requires writes depends_on guards first_depends_on first_guards " +
		"state holder lease_expires_at lease_generation context checkpoint result evidence",
	clear: func(s *protocol.State) { s.Tasks = s.Tasks[:0] },
	put: func(o *observer, r row) bool {
		return putAt(o, &o.Tasks, r.number(0), protocol.Task{
			ID: r.text(1), Workstream: r.text(2), Success: r.text(3), Value: r.number(4), Requires: o.set(r, 5), Writes: o.set(r, 6),
			DependsOn: o.set(r, 7), Guards: o.set(r, 8), FirstDependsOn: o.set(r, 9), FirstGuards: o.set(r, 10),
			State: protocol.TaskState(r.text(11)), Holder: r.text(12), ExpiresAt: o.time(r, 13), LeaseGeneration: r.number(14),
			Context: r.text(15), Checkpoint: r.text(16), Result: r.text(17), Evidence: o.set(r, 18),
		})
	},
}, {
	name: "brain_events", columns: "generation at job_id command agent body hash",
	clear: func(s *protocol.State) { s.Events = s.Events[:0] },
	put: func(o *observer, r row) bool {
		return putAt(o, &o.Events, r.number(0), protocol.Event{
			Generation: r.number(0), At: o.time(r, 1), JobID: r.text(2), Command: model.CommandNamed(r.text(3)),
			Agent: r.text(4), Body: r.text(5), Hash: r.text(6),
		})
	},
}, {
	name: "bridge_receipts", columns: "job_id code",
	clear: func(s *protocol.State) { s.Receipts = s.Receipts[:0] },
	put: func(o *observer, r row) bool {
		return putKeyed(o, &o.Receipts, protocol.Receipt{JobID: r.text(0), Code: protocol.Code(r.text(1))})
	},
}, {
	name: "brain_agents", columns: "id workstream role type capabilities seen_at",
	clear: func(s *protocol.State) { s.Agents = s.Agents[:0] },
	put: func(o *observer, r row) bool {
		return putKeyed(o, &o.Agents, protocol.Agent{
			ID: r.text(0), Workstream: r.text(1), Role: r.text(2), Type: r.text(3), Capabilities: o.set(r, 4), SeenAt: o.time(r, 5),
		})
	},
}, {
	name: "brain_facts", columns: "id agent statement depends_on valid",
	clear: func(s *protocol.State) { s.Facts = s.Facts[:0] },
	put: func(o *observer, r row) bool {
		return putKeyed(o, &o.Facts, protocol.Fact{
			ID: r.text(0), Agent: r.text(1), Statement: r.text(2), DependsOn: o.set(r, 3), Valid: r.number(4) != 0,
		})
	},
}, {
	name: "brain_workstreams", columns: "id generation",
	clear: func(s *protocol.State) { s.Workstreams = s.Workstreams[:0] },
	put: func(o *observer, r row) bool {
		return putKeyed(o, &o.Workstreams, protocol.Workstream{ID: r.text(0), Generation: r.number(1)})
	},
}, {
	name: "bridge_workers", columns: "id writer instance polled_at",
	clear: func(s *protocol.State) { s.Workers = s.Workers[:0] },
	put: func(o *observer, r row) bool {
		return putKeyed(o, &o.Workers, protocol.Worker{
			ID: r.text(0), Writer: protocol.Writer(r.text(1)), Instance: r.text(2), PolledAt: o.time(r, 3),
		})
	},
}, {
	name: "bridge_counters", columns: "transport_generation attempts",
	clear: func(s *protocol.State) { s.Transport, s.Attempts = 0, 0 },
	put: func(o *observer, r row) bool {
		o.Transport, o.Attempts = r.number(0), r.number(1)
		return true
	},
}, {
	name: "brain_control_plane_authority_v1", columns: "epoch writer", rare: true,
	clear: func(s *protocol.State) { s.Authority = protocol.Authority{} },
	put: func(o *observer, r row) bool {
		o.Authority = protocol.Authority{Epoch: r.number(0), Writer: protocol.Writer(r.text(1))}
		return true
	},
}, {
	name: "bridge_qualified", columns: "command", rare: true,
	clear: func(s *protocol.State) { s.Qualified = 0 },
	put: func(o *observer, r row) bool {
		o.Qualified = o.Qualified.With(model.CommandNamed(r.text(0)))
		return true
	},
}, {
	name: "bridge_replicas", columns: "name generation", rare: true,
	clear: func(s *protocol.State) { s.Replicas = s.Replicas[:0] },
	put: func(o *observer, r row) bool {
		return putKeyed(o, &o.Replicas, protocol.Replica{Name: r.text(0), Generation: r.number(1)})
	},
}, {
	name: "agent_fabric_execution_heartbeats", rare: true,
	columns: "instance_id provider_id brain_agent_id workstream capabilities_json state metadata_json started_at heartbeat_at expires_at",
	clear:   func(s *protocol.State) { s.Heartbeats = s.Heartbeats[:0] },
	put: func(o *observer, r row) bool {
		return putKeyed(o, &o.Heartbeats, protocol.Heartbeat{
			Beat: protocol.Beat{
				Instance: r.text(0), Provider: r.text(1), Agent: r.text(2), Workstream: r.text(3),
				Capabilities: r.text(4), State: protocol.InstanceState(r.text(5)), Metadata: r.text(6),
			},
			StartedAt: o.time(r, 7), HeartbeatAt: o.time(r, 8), ExpiresAt: o.time(r, 9),
		})
	},
}}
