package layout

import (
	"encoding/json"
	"strconv"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/reports"
)

const errorColumn = "error"

var jobs = &reports.Layout[protocol.Job]{
	Table: reports.Table{Name: "job", Columns: []reports.Column{
		{Name: "job"}, {Name: "command"}, {Name: "state"}, {Name: "code"}, {Name: "owner"}, {Name: "expires", Time: true},
		{Name: "priority"}, {Name: "created", Time: true},
		extra("payload"), extra("result"), extra(errorColumn), {Name: "updated", Time: true, Extra: true}, extra("instance"), extra("attempt"),
	}},
	// A broken table may hold an ID twice.
	Key: func(j *protocol.Job) string { return number(j.Seq) },
	Cells: func(j *protocol.Job) []string {
		attempt := ""
		if j.Attempt != 0 {
			attempt = number(j.Attempt)
		}
		return []string{
			j.ID, command(j), string(j.State), string(j.Code), string(j.Owner), instant(j.ExpiresAt),
			j.Priority.String(), instant(j.CreatedAt),
			j.Payload, string(j.Result), string(j.Error), instant(j.UpdatedAt), j.Instance, attempt,
		}
	},
	Status: func(j *protocol.Job) reports.Status {
		return reports.Status{
			State: string(j.State), Ended: j.State == protocol.Complete || j.State == protocol.Failed,
			Leases: leases(j.State == protocol.Leased, string(j.Owner), j.ExpiresAt),
		}
	},
}

var tasks = &reports.Layout[protocol.Task]{
	Table: reports.Table{Name: "task", Columns: []reports.Column{
		{Name: "task"}, {Name: "workstream"}, {Name: "state"}, {Name: "holder"}, {Name: "expires", Time: true}, {Name: "generation"},
		extra("success"), extra("value"), extra("requires"), extra("writes"), extra("depends on"), extra("guards"),
		extra("first depends on"), extra("first guards"), extra("context"), extra("checkpoint"), extra("result"), extra("evidence"),
	}},
	Key: (*protocol.Task).Key,
	Cells: func(t *protocol.Task) []string {
		return []string{
			t.ID, t.Workstream, string(t.State), t.Holder, instant(t.ExpiresAt), number(t.LeaseGeneration),
			t.Success, number(t.Value), set(t.Requires), set(t.Writes), set(t.DependsOn), set(t.Guards),
			set(t.FirstDependsOn), set(t.FirstGuards), t.Context, t.Checkpoint, t.Result, set(t.Evidence),
		}
	},
	Status: func(t *protocol.Task) reports.Status {
		return reports.Status{
			State: string(t.State), Ended: t.State == protocol.TaskDone, Leases: leases(t.State == protocol.TaskLeased, t.Holder, t.ExpiresAt),
		}
	},
}

var heartbeats = &reports.Layout[protocol.Heartbeat]{
	Table: reports.Table{Name: "instance", Columns: []reports.Column{
		{Name: "instance"}, {Name: "state"}, {Name: "agent"}, {Name: "expires", Time: true},
		extra("provider"), extra("workstream"), extra("capabilities"), extra("metadata"),
		{Name: "started", Time: true, Extra: true}, {Name: "heartbeat", Time: true, Extra: true},
	}},
	Key: (*protocol.Heartbeat).Key,
	Cells: func(h *protocol.Heartbeat) []string {
		return []string{
			h.Instance, string(h.State), h.Agent, instant(h.ExpiresAt),
			h.Provider, h.Workstream, h.Capabilities, h.Metadata, instant(h.StartedAt), instant(h.HeartbeatAt),
		}
	},
	Status: func(h *protocol.Heartbeat) reports.Status {
		return reports.Status{State: string(h.State), Ended: h.State != protocol.Running}
	},
}

var control = &reports.Layout[protocol.Control]{
	Table: reports.Table{Name: "writer", Columns: []reports.Column{
		{Name: "writer"}, {Name: "epoch"}, {Name: "transport"}, {Name: "attempts"}, extra("qualified"),
	}},
	Initial: []protocol.Control{protocol.NewState().Control},
	Key:     func(*protocol.Control) string { return "" },
	Cells: func(c *protocol.Control) []string {
		qualified, _ := c.Qualified.MarshalJSON() // It is a list of names.
		return []string{string(c.Writer), number(c.Epoch), number(c.Transport), number(c.Attempts), string(qualified)}
	},
}

func extra(name string) reports.Column { return reports.Column{Name: name, Extra: true} }

func number(n int64) string { return strconv.FormatInt(n, 10) }

func instant(t protocol.Time) string { return reports.Unix(t).String() }

func set(s protocol.Set) string {
	if s == "" {
		return ""
	}
	return s.String()
}

func leases(held bool, owner string, until protocol.Time) []reports.Lease {
	if !held {
		return nil
	}
	return []reports.Lease{{Owner: owner, Until: reports.Unix(until)}}
}

// command is the words in a job's payload, or the start of the payload if it holds none.
// It is a caption: whether dispatch would accept the payload does not matter here.
func command(j *protocol.Job) string {
	const longest = 80
	text := j.Payload
	var parsed struct{ Args []string }
	if len(text) <= 4096 && json.Unmarshal([]byte(text), &parsed) == nil && len(parsed.Args) > 0 {
		text = strings.Join(parsed.Args, " ")
	}
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "…"
	}
	if j.Op != protocol.OpBrain {
		text = j.Op + " " + text
	}
	return text
}
