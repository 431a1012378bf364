package commandline

import (
	"testing"

	"bridgecheck/model/protocol"
)

func TestEachInvariantAcceptsOneCaseAndRejectsAnother(t *testing.T) {
	job := func(state, result string) Tables {
		return Tables{Jobs: {{"id": "j", "payload_json": "{}", "state": state, "result_json": result}}}
	}
	counted := func(attempts int64) Tables { return Tables{"bridge_counters": {{"attempts": attempts}}} }
	private, open := Folder{"a.token": {Mode: 0o600}}, Folder{"a.token": {Mode: 0o644}}
	task := Fields{"task": Fields{"id": "a\nb"}}
	replicas := &protocol.State{Replicas: []protocol.Replica{{Name: "a"}}}
	ended := func(state protocol.JobState) *protocol.State {
		return &protocol.State{Jobs: []protocol.Job{{Row: protocol.Row{State: state}}}}
	}

	judged := map[string]bool{}
	for name, c := range map[string]struct{ accepted, rejected Observation }{
		"exit code":    {Outcome{Exit: Refused, Want: Refused, Stderr: "no"}, Outcome{Exit: Error, Want: Refused, Stderr: "no"}},
		"JSON outcome": {Outcome{JSON: true, Stdout: `{"outcome":"ok"}`}, Outcome{JSON: true, Stdout: `{"outcome":"error"}`}},
		"one object":   {Outcome{JSON: true, Bare: true, Stdout: `{}`}, Outcome{JSON: true, Bare: true, Stdout: `{} {}`}},
		"text field":   {Outcome{Fields: task, Stdout: "task:\n  id: \"a\\nb\"\n"}, Outcome{Fields: task, Stdout: "task:\n  id: a\nb\n"}},
		"terminal":     {Outcome{Stdout: "é\n"}, Outcome{Stdout: "\x1b[2J"}},
		"input":        {Arrival{Sent: 16777217, Arrived: 16777217.0}, Arrival{Sent: 16777217, Arrived: 16777216.0}},
		"refusal":      {Refusal{Tables{"bridge_workers": nil}, Tables{"bridge_workers": {{}}}}, Refusal{Tables{Jobs: nil}, job("READY", "")}},
		"new file":     {FileChanges{After: private, Own: []string{"*.token"}}, FileChanges{After: private}},
		"old file":     {FileChanges{Before: private, After: private}, FileChanges{Before: private}},
		"mode":         {Exposure{After: private}, Exposure{After: open}},
		"log":          {Exposure{Output: "listening", Tokens: []string{"secret"}}, Exposure{Output: "token=secret", Tokens: []string{"secret"}}},
		"replicas":     {Operation{replicas, replicas}, Operation{replicas, &protocol.State{}}},
		"leases":       {Operation{ended(protocol.Complete), ended(protocol.Ready)}, Operation{ended(protocol.Leased), ended(protocol.Failed)}},
		"tampering":    {Tampering{"refused", "refused"}, Tampering{"ok", "refused"}},
		"no token":     {Access{Status: 401}, Access{Status: 200}},
		"right token":  {Access{Carried: true, Status: 400}, Access{Carried: true, Status: 401}},
		"shut route":   {Access{Shut: true, Carried: true, Status: 403}, Access{Shut: true, Carried: true, Status: 200}},
		"status":       {Status{Got: 201, Want: 201}, Status{Got: 200, Want: 201}},
		"halted":       {Status{503, 503, `{"error":"halted"}`}, Status{503, 503, `{"outcome":"refused"}`}},
		"job":          {Survival{Stored: job("READY", ""), Found: job("COMPLETE", "1")}, Survival{Stored: job("COMPLETE", "2"), Found: job("COMPLETE", "1")}},
		"counter":      {Survival{Stored: counted(1), Found: counted(2)}, Survival{Stored: counted(2), Found: counted(1)}},
		"syncing":      {Syncing{"wal", 2, 1}, Syncing{"wal", 1, 1}},
		"report":       {Report{`{"lag":1,"more":2}`, Fields{"lag": 1}}, Report{`{"lag":0}`, Fields{"lag": nil}}},
	} {
		id, broken := c.accepted.Judge()
		if judged[id] = true; broken != nil {
			t.Errorf("%s: %s rejects the sound case: %v", name, id, broken)
		}
		if other, broken := c.rejected.Judge(); other != id || broken == nil {
			t.Errorf("%s: %s does not reject the broken case", name, id)
		}
	}
	for _, invariant := range Invariants {
		if !judged[invariant.ID] {
			t.Errorf("%s has no case", invariant.ID)
		}
	}
}
