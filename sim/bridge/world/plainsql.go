package world

import (
	"math"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/sim/sqlite"
)

// This file holds the SQL of a client that writes to the tables directly, which is the same for every subject.

const (
	jobColumns = "id, priority, op, payload_json, state, lease_owner, lease_expires_at, result_json, error_json, created_at, updated_at"
	jobValues  = "?1, ?2, ?3, ?4, ?5, ?6, ?7, NULL, NULL, ?8, ?8"
	intoJobs   = " INTO brain_bridge_jobs (" + jobColumns + ") VALUES (" + jobValues + ")"

	heartbeatsTable = " agent_fabric_execution_heartbeats "
	intoBeats       = " INTO" + heartbeatsTable + "(instance_id, provider_id, brain_agent_id, workstream, capabilities_json, state, metadata_json, " +
		"expires_at, heartbeat_at, started_at) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?9)"
	setBeat = "SET provider_id = ?2, brain_agent_id = ?3, workstream = ?4, capabilities_json = ?5, state = ?6, metadata_json = ?7, " +
		"expires_at = ?8, heartbeat_at = ?9"
)

var inserts = map[protocol.Clause]string{
	"":                    "INSERT" + intoJobs,
	protocol.OrReplace:    "INSERT OR REPLACE" + intoJobs,
	protocol.OrIgnore:     "INSERT OR IGNORE" + intoJobs,
	protocol.Upsert:       "INSERT" + intoJobs + " ON CONFLICT (id) DO UPDATE SET priority = ?2, updated_at = ?8",
	protocol.ReplaceRowid: "INSERT OR REPLACE INTO brain_bridge_jobs (rowid, " + jobColumns + ") VALUES (1, " + jobValues + ")",
}

// tamperings give each fixed column another value that would be fine in a new row.
var tamperings = map[protocol.Column]string{
	protocol.ColumnID:        "id || '2'",
	protocol.ColumnRowid:     "rowid + 1000",
	protocol.ColumnOp:        "op || '2'",
	protocol.ColumnPayload:   "payload_json || ' '",
	protocol.ColumnCreatedAt: "datetime(created_at, '+2 seconds')",
}

var beatWrites = map[protocol.Clause]string{
	protocol.Upsert:    "INSERT" + intoBeats + " ON CONFLICT (instance_id) DO UPDATE " + setBeat,
	protocol.OrReplace: "INSERT OR REPLACE" + intoBeats,
	protocol.Update:    "UPDATE" + heartbeatsTable + setBeat + " WHERE instance_id = ?1",
	protocol.Delete:    "DELETE FROM" + heartbeatsTable + "WHERE instance_id = ?1",
	protocol.Rename:    "UPDATE" + heartbeatsTable + "SET instance_id = instance_id || '2' WHERE instance_id = ?1",
}

func nullable(text protocol.Text) sqlite.Value {
	if text == "" {
		return nil
	}
	return string(text)
}

// number binds a priority as a JavaScript client would: a whole one as an integer.
func number(priority protocol.Priority) sqlite.Value {
	switch p := float64(priority); {
	case math.IsNaN(p):
		return "high"
	case p == math.Trunc(p) && math.Abs(p) < 1<<53:
		return int64(p)
	default:
		return p
	}
}

// PlainSQL returns the SQL of a plain write, and the outcome that it has if it changes no row.
// The last argument of a heartbeat's is the time, which is left nil.
func PlainSQL(op protocol.Op) (sql string, args []sqlite.Value, untouched protocol.Outcome) {
	switch op := op.(type) {
	case *protocol.Insert:
		return inserts[op.Clause], []sqlite.Value{
			op.ID, number(op.Priority), op.Op, op.Payload, string(op.State), nullable(op.Owner), nullable(op.ExpiresAt), op.CreatedAt,
		}, protocol.Refused
	case *protocol.Edit:
		value, args := tamperings[op.Column], []sqlite.Value{op.ID}
		if op.Column == protocol.ColumnPriority {
			value, args = "?2", append(args, number(model.ParsePriority(string(op.Value))))
		} else if value == "" {
			value, args = "?2", append(args, nullable(op.Value))
		}
		return "UPDATE brain_bridge_jobs SET " + string(op.Column) + " = " + value + " WHERE id = ?1", args, protocol.Missing
	case *protocol.DeleteJob:
		return "DELETE FROM brain_bridge_jobs WHERE id = ?1", []sqlite.Value{op.ID}, protocol.Missing
	case *protocol.WriteBeat:
		return beatWrites[op.Clause], []sqlite.Value{
			op.Instance, op.Provider, op.Agent, op.Workstream, op.Capabilities, string(op.State), op.Metadata, op.ExpiresAt, nil,
		}, protocol.Missing
	}
	return "", nil, ""
}
