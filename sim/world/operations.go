package world

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
)

// This file turns a step into an operation, filling in defaults from the state.

// or returns the value of an option.
func or[T ~string](option string, byDefault T) T {
	if option == scenarios.None {
		return ""
	}
	return cmp.Or(T(option), byDefault)
}

// operation returns the operation of a step that is one, and else nil.
func (w *World) operation(s *scenarios.Step) protocol.Op {
	switch s.Verb {
	case scenarios.Enqueue:
		return new(w.job(s))
	case scenarios.Insert:
		return &protocol.Insert{
			Enqueue: w.job(s), State: or(s.State, protocol.Ready), Owner: protocol.Text(s.Owner), Clause: s.Clause,
			ExpiresAt: protocol.Text(w.spell(s.Expires, s.Spelling)), CreatedAt: w.spell(or(s.Created, "+0"), s.Spelling),
		}
	case scenarios.Update:
		value := s.Value
		if s.Column == protocol.ColumnExpiresAt {
			value = w.spell(value, s.Spelling)
		}
		return &protocol.Edit{ID: s.Name, Column: s.Column, Value: protocol.Text(value)}
	case scenarios.Delete:
		return &protocol.DeleteJob{ID: s.Name}
	case scenarios.Read:
		return &protocol.ReadJob{ID: s.Name}
	case scenarios.Poll:
		return new(w.poll(s))
	case scenarios.Execute:
		return &protocol.Execute{Fence: w.fence(s)}
	case scenarios.Result:
		return w.result(s)
	case scenarios.Beat:
		return new(beat(s))
	case scenarios.SQLBeat:
		return &protocol.WriteBeat{Beat: beat(s), ExpiresAt: w.spell(or(s.Expires, "+300"), s.Spelling), Clause: cmp.Or(s.Clause, protocol.Upsert)}
	case scenarios.Health:
		return &protocol.ReadHealth{}
	case scenarios.Fabric:
		return &protocol.ReadFabric{}
	case scenarios.SetWriter:
		return &protocol.SetWriter{Writer: protocol.Writer(s.Name), AcceptLag: s.AcceptLag}
	case scenarios.Qualify:
		return &protocol.Qualify{Command: model.CommandNamed(s.Name), Evidence: or(s.Evidence, "verified")}
	case scenarios.RaiseTransport:
		return &protocol.RaiseTransport{}
	}
	return nil
}

func (w *World) job(s *scenarios.Step) protocol.Enqueue {
	job := protocol.Enqueue{ID: s.Name, Op: or(s.Op, protocol.OpBrain), Payload: s.Payload}
	if s.Priority != "" {
		job.Priority = model.ParsePriority(s.Priority)
	}
	if len(s.Args) > 0 {
		payload := append(make([]byte, 0, 256), `{"args":[`...)
		for i, arg := range w.arguments(s.Args) {
			if i > 0 {
				payload = append(payload, ',')
			}
			payload, _ = jsontext.AppendQuote(payload, arg) // It replaces invalid UTF-8, as a client's encoder would.
		}
		job.Payload = string(payload) + `],"timeout":` + strconv.Itoa(cmp.Or(s.Timeout, 60)) + "}"
	}
	job.Payload += strings.Repeat(" ", max(0, s.Pad-len(job.Payload)))
	return job
}

// arguments fills in the placeholders of a Brain command.
func (w *World) arguments(args []string) []string {
	if !slices.ContainsFunc(args, func(arg string) bool { return strings.HasSuffix(arg, "}") }) {
		return args
	}
	var lease, generation int64
	for i, arg := range args {
		id, named := strings.CutPrefix(arg, "--task=")
		if arg == "--task" && i+1 < len(args) {
			id, named = args[i+1], true
		}
		if !named {
			continue
		}
		if task := protocol.Find(w.State().Tasks, id); task != nil {
			lease = task.LeaseGeneration
			if workstream := protocol.Find(w.State().Workstreams, task.Workstream); workstream != nil {
				generation = workstream.Generation
			}
		}
	}
	filled := slices.Clone(args)
	for i, arg := range args {
		for _, p := range [...]struct {
			name  string
			value int64
		}{
			{scenarios.Lease, lease}, {scenarios.OldLease, lease - 1}, {scenarios.NewLease, lease + 1},
			{scenarios.Generation, generation}, {scenarios.OldGeneration, generation - 1}, {scenarios.NewGeneration, generation + 1},
		} {
			if flag, found := strings.CutSuffix(arg, p.name); found {
				filled[i] = flag + strconv.FormatInt(p.value, 10)
			}
		}
	}
	return filled
}

// spell writes a signed number of seconds from now as a time. Other text stays as it is.
func (w *World) spell(option string, spelling scenarios.Spelling) string {
	seconds, err := strconv.Atoi(option)
	if err != nil || option[0] != '+' && option[0] != '-' {
		return option
	}
	t := time.Unix(int64(w.now)+int64(seconds), 0).UTC()
	switch spelling {
	case "iso":
		return t.Format("2006-01-02T15:04:05")
	case "zulu":
		return t.Format(time.RFC3339)
	case "fraction":
		return t.Format("2006-01-02T15:04:05") + ".750Z"
	case "east":
		return t.In(time.FixedZone("", 5*3600+1800)).Format(time.RFC3339)
	case "west":
		return t.In(time.FixedZone("", -13*3600)).Format("2006-01-02 15:04:05.000-07:00")
	}
	return t.Format(time.DateTime)
}

func (w *World) poll(s *scenarios.Step) protocol.Poll {
	return protocol.Poll{Worker: s.Name, Writer: or(s.Writer, w.State().Writer), Instance: or(s.Instance, "")}
}

// fence returns the lease that a poll last gave for the job, with the step's
// alterations. If none did, it is the best that a forger could make of the row.
func (w *World) fence(s *scenarios.Step) protocol.Fence {
	for i := len(w.leases) - 1; i >= 0; i-- {
		if w.leases[i].JobID == s.Name {
			return altered(w.leases[i], s)
		}
	}
	if job := protocol.Find(w.State().Jobs, s.Name); job != nil {
		return altered(w.model.Fence(w.State(), job), s)
	}
	if len(s.Expect) == 0 {
		w.misfit("there is no job %q", s.Name)
	}
	return altered(protocol.Fence{JobID: s.Name}, s)
}

func altered(f protocol.Fence, s *scenarios.Step) protocol.Fence {
	f.Worker, f.Instance, f.PayloadSHA256 = or(s.Worker, f.Worker), or(s.Instance, f.Instance), or(s.SHA256, f.PayloadSHA256)
	f.Attempt, f.Epoch, f.Transport = f.Attempt+int64(s.Attempt), f.Epoch+int64(s.Epoch), f.Transport+int64(s.Transport)
	return f
}

// result reports the job's receipt (L6), unless the step says otherwise.
func (w *World) result(s *scenarios.Step) *protocol.Finish {
	var code protocol.Code
	if receipt := protocol.Find(w.State().Receipts, s.Name); receipt != nil {
		code = receipt.Code
	}
	state := protocol.Complete
	code = or(s.Code, code)
	if code != "" || s.Code != "" {
		state = protocol.Failed
	}
	op := &protocol.Finish{Fence: w.fence(s), State: or(s.State, state)}
	if op.State == protocol.Failed {
		op.Failure = protocol.Failure{Code: code, Message: or(s.Body, "as reported")}
	} else {
		op.Result = or(s.Body, protocol.Text("{}"))
	}
	return op
}

func beat(s *scenarios.Step) protocol.Beat {
	b := protocol.Beat{
		Instance: s.Name, Provider: "manual_chat", Agent: or(s.Agent, "a"), Workstream: or(s.Workstream, "w"),
		Capabilities: "[]", State: or(s.State, protocol.Running), Metadata: "{}",
	}
	if s.Workstream != "" { // So that every column that a refresh writes can change.
		b.Provider, b.Capabilities = "chatgpt_scheduled", `["go"]`
	}
	if s.Metadata > 2 {
		// Two-byte letters, so that a limit counted in characters shows.
		b.Metadata = `"` + strings.Repeat("é", (s.Metadata-2)/2) + strings.Repeat("e", s.Metadata%2) + `"`
	}
	return b
}
