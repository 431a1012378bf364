// Package differential fuzzes the model's reading of a job against the
// implementation's. It stands apart so that the fuzzer need not instrument SQLite.
package differential

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"bridgecheck/impl/dispatch"
	"bridgecheck/impl/syntax"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

// FuzzJob takes its input as a payload, and also as arguments between spaces,
// which gets a mutation past the JSON and into the flags.
func FuzzJob(f *testing.F) {
	const lease = " --agent a --task t --lease-generation 1"
	for _, input := range []string{
		`{"args":["status"],"timeout":60}`, ` {"timeout":6e1,"args":["verify-chain","x"]} `,
		`{"args":["status"],"args":["status"],"timeout":1}`, `{"Args":["\ud800",null],"timeout":120.5}`,
		`{"args":["status"],"timeout":1.00000000000000000001}`, `{"args":["status"],"timeout":1e999}`,
		`{"path":"/brain/artifacts/a/b"}`, `{"path":"/brain/JOIN_PROTOCOL.md"}`, `{"path":"/brain/artifacts/../\u0000"}`,
		`register-agent a --workstream w --role r --type t --capabilities ["go","human_authority_approval"]`,
		`ensure-task t --workstream=w --success= --value -1 --requires [] --depends-on ["a"] --writes ["b"] --guards ["c"]`,
		`claim --agent a --mode m --lease-seconds 86400`,
		`renew-lease` + lease + ` --seconds +1`, `renew-lease --lease-seconds=1`,
		`commit` + lease + ` --expected-workstream-generation 9223372036854775807 --result r --evidence ["e"]`,
		`checkpoint` + lease + ` --note --note`, `delegate-task c` + lease + ` --success s --value 1`,
		`add-claim f --agent a --statement s --depends-on [null]`, `invalidate-claim f --agent a --reason r`,
		`supersede-task-context t --context c`, `migrate-task-invariants t --guards []`,
		`reconcile-causal-blocks`, `recover-stale`, `verify-claim-graph`, `boot`,
	} {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input string) {
		compare(t, input)
		if args, err := json.Marshal(strings.Split(input, " ")); err == nil {
			compare(t, `{"timeout":1,"args":`+string(args)+`}`)
		}
	})
}

func compare(t *testing.T, payload string) {
	var rules model.Model
	s := protocol.NewState()
	for _, s.Writer = range []protocol.Writer{protocol.ValNative, protocol.HostBridge} {
		for _, op := range []string{protocol.OpBrain, protocol.OpReadText, "shell"} {
			want := rules.Dispatch(s.Control, &protocol.Job{Row: protocol.Row{Op: op, Payload: payload}})
			if got := dispatch.Check(op, payload, s.Writer, s.Qualified).Code; got != want {
				t.Fatalf("%s under %s: dispatch gives %q, the model %q, for %q", op, s.Writer, got, want, payload)
			}
		}
	}
	// The writer is now host_bridge, under which every command reaches the Brain.
	rules.Step(&s, 1, &protocol.Enqueue{ID: "j", Op: protocol.OpBrain, Payload: payload})
	polled := rules.Step(&s, 1, &protocol.Poll{Worker: "w", Writer: s.Writer})
	if polled.Outcome != protocol.Granted {
		return
	}
	want := rules.Step(&s, 1, &protocol.Execute{Fence: polled.Lease.Fence}).Receipt.Code
	if want != protocol.CodeInvalidFlags && want != protocol.CodeForbiddenCapability {
		want = "" // Any other refusal comes after the syntax (B1).
	}
	args, _, _ := dispatch.Args(payload)
	if got := syntax.Check(args).Code; got != want {
		t.Fatalf("syntax gives %q, the model %q, for %q", got, want, payload)
	}
}
