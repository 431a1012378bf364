//go:build unix

package target_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"testing"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

// This file is a tiny target, written from docs/reference/targets.md. The test binary becomes it when run as "BINARY tiny [HABIT]".

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "tiny" {
		serve(append(os.Args, "")[2])
		return
	}
	m.Run()
}

type object = map[string]any

type input struct {
	Process int
	Op      string
	Worker  string `json:"worker_id"`
	Lease   protocol.Fence
	State   string
	Body    string
	Error   string
	Results []struct {
		Rows    [][]any
		Changed int `json:"rows_affected"`
	}
}

func serve(habit string) {
	operations := map[int]func() (object, bool){}
	var in input
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		in = input{}
		_ = json.Unmarshal(lines.Bytes(), &in)
		if in.Op != "" {
			operations[in.Process], _ = iter.Pull(func(yield func(object) bool) { yield(operate(&in, habit, yield)) })
		}
		out := object{"error": in.Error}
		if in.Error == "" {
			out, _ = operations[in.Process]()
		}
		line, _ := json.Marshal(out)
		fmt.Printf("%s\n", line)
	}
}

func operate(in *input, habit string, yield func(object) bool) object {
	call := *in
	sql := func(sql string, args ...any) ([][]any, bool) {
		yield(object{"batch": []object{{"sql": sql, "args": args}}})
		return in.Results[0].Rows, in.Results[0].Changed > 0
	}
	switch call.Op {
	case "setup":
		sql("CREATE TABLE brain_bridge_jobs (id UNIQUE, priority, op, payload_json, state, lease_owner, lease_expires_at, " +
			"result_json, error_json, created_at, updated_at)")
	case "result":
		misbehave(habit, sql)
		if _, changed := sql("UPDATE brain_bridge_jobs SET state = ?1, result_json = iif(?1 = 'COMPLETE', ?2, NULL), "+
			"error_json = iif(?1 = 'FAILED', ?2, NULL) WHERE id = ?3 AND lease_owner = ?4 "+
			"AND state = 'LEASED' AND lease_expires_at > unixepoch()", call.State, call.Body, call.Lease.JobID, call.Lease.Worker); !changed {
			return object{"outcome": "refused"}
		}
	case "poll":
		sql("UPDATE brain_bridge_jobs SET state = 'FAILED', error_json = ? WHERE state = 'LEASED' AND lease_expires_at <= unixepoch()", protocol.CodeLeaseExpired)
		rows, _ := sql("SELECT id, priority, op, payload_json, unixepoch(created_at), rowid FROM brain_bridge_jobs WHERE state = 'READY'")
		state, selector := protocol.NewState(), model.Model{}
		for _, r := range rows {
			state.Jobs = append(state.Jobs, protocol.Job{Seq: int64(r[5].(float64)), Row: protocol.Row{ID: r[0].(string), State: protocol.Ready,
				Priority: protocol.Priority(r[1].(float64)), Op: r[2].(string), Payload: r[3].(string), CreatedAt: protocol.Time(r[4].(float64))}})
		}
		job := selector.Next(&state)
		if job == nil {
			return object{"outcome": "empty"}
		} else if code := selector.Dispatch(state.Control, job); code != "" {
			sql("UPDATE brain_bridge_jobs SET state = 'FAILED', error_json = ? WHERE id = ? AND state = 'READY'", code, job.ID)
			return object{"outcome": "rejected"}
		}
		if _, changed := sql("UPDATE brain_bridge_jobs SET state = 'LEASED', lease_owner = ?1, lease_expires_at = unixepoch() + 180 WHERE id = ?2 "+
			"AND state = 'READY' AND NOT EXISTS (SELECT 1 FROM brain_bridge_jobs WHERE state = 'LEASED' AND lease_owner = ?1)",
			call.Worker, job.ID); !changed && habit != "ignores-row-count" {
			return object{"outcome": "busy"}
		}
		return object{"outcome": "leased", "lease": object{"job_id": job.ID}}
	}
	return object{"outcome": "ok"}
}
