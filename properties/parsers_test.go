package properties_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"bridgecheck/impl/syntax"
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/bridge/bridgetest"
)

// The model, the implementation and the invariants each parse for themselves.
// In lockstep all three read every job, so any disagreement fails the run.

// serve takes a job as far through the queue as it gets, and returns its code.
func serve(t *rapid.T, w *bridge.Simulation, job bridge.Job) protocol.Code {
	job.ID = "j" + strings.Repeat("j", len(w.State().Jobs))
	w.Apply(scenarios.Step{Actor: "client", Action: &bridge.Enqueue{Job: job}})
	w.Apply(scenarios.Step{Actor: "p", Action: &bridge.Work{Poll: bridge.Poll{Worker: "w1"}}})
	holds(t, w)
	return protocol.Find(w.State().Jobs, job.ID).Code
}

var toHost = scenarios.Step{Actor: "operator", Action: &bridge.SetWriter{Writer: string(protocol.HostBridge), AcceptLag: true}}

// reached fails unless the inputs were varied enough to earn each code.
func reached(t *testing.T, seen map[protocol.Code]int, codes ...protocol.Code) {
	t.Log(seen)
	for _, code := range codes {
		if seen[code] == 0 {
			t.Errorf("no input ended with the code %q", code)
		}
	}
}

// edited draws one of the lists, with up to three of its words replaced, added or dropped.
func edited(lists [][]string, word *rapid.Generator[string]) *rapid.Generator[[]string] {
	return rapid.Custom(func(t *rapid.T) []string {
		words := slices.Clone(rapid.SampledFrom(lists).Draw(t, "base"))
		for range rapid.IntRange(0, 3).Draw(t, "edits") {
			from := len(words) - rapid.IntRange(0, len(words)).Draw(t, "from the end")
			to := min(len(words), from+rapid.IntRange(0, 1).Draw(t, "dropped"))
			words = slices.Replace(words, from, to, rapid.SliceOfN(word, 0, 1).Draw(t, "added")...)
		}
		return words
	})
}

func fieldsOf(lines ...string) (lists [][]string) {
	for _, line := range lines {
		lists = append(lists, strings.Fields(line))
	}
	return lists
}

func TestPayloadParsersAgree(t *testing.T) {
	payloads := edited(fieldsOf(
		`{ " args " : [ " status " ] , " timeout " : 60 }`,
		`{ " timeout " : 1 2 0 , " args " : [ " renew-lease " , " --lease-seconds =5 " ] }`,
		`{ " args " : [ " claim " , " --agent " , " a " ] , " timeout " : 1 .0 }`,
		`{ " timeout " : 1 , " args " : [ " checkpoint " ] }`,
		`{ " path " : " /brain /artifacts /a.txt " }`,
	), rapid.OneOf(rapid.SampledFrom([]string{
		" ", "\n", "0", "-", ".0", ".5", "e1", "E-1", "e400", ".00000000000000000001", "null", "true", `"`, ",", "[", "]", "{", "}", `,""`, `,"timeout":1`,
		`\u0061`, `\u0000`, `\ud800`, `\ud83d\ude00`, `\\`, `\/`, "\xff", "\x00", "\ufeff", "/..", "/.", "/", "Args", "boot",
	}), rapid.StringN(1, 2, -1)))
	w, seen := bridgetest.New(t), map[protocol.Code]int{}
	rapid.Check(t, func(t *rapid.T) {
		w.Reset()
		if rapid.Bool().Draw(t, "host") {
			w.Apply(toHost)
		}
		for _, pieces := range rapid.SliceOfN(payloads, 1, 40).Draw(t, "payloads") {
			job := bridge.Job{Payload: strings.Join(pieces, "")}
			if slices.Contains(pieces, "path") {
				job.Op = protocol.OpReadText
			}
			seen[serve(t, w, job)]++
		}
	})
	reached(t, seen, "", protocol.CodeValNativeOp, protocol.CodeInvalidPayload, protocol.CodeUnknownCommand, protocol.CodeInvalidArguments, protocol.CodeNotQualified)
}

func TestFlagParsersAgree(t *testing.T) {
	const lease = " --agent a --task t --lease-generation 1 "
	opening := fieldsOf(
		"register-agent a --workstream w --role r --type CHAT --capabilities []",
		"add-claim f --agent a --statement s --depends-on []",
		`ensure-task t --workstream=w --success s --value 1 --requires [] --writes ["x"] --guards ["f"]`,
		"claim --agent a --mode m --lease-seconds 60")
	sound := slices.Concat(opening, fieldsOf(
		"renew-lease"+lease+"--seconds 86400",
		"commit"+lease+`--expected-workstream-generation 2 --result r --evidence ["e"]`,
		"checkpoint"+lease+"--note n",
		"delegate-task u"+lease+"--success s --value -1",
		"invalidate-claim f --agent a --reason r",
		"supersede-task-context t --context c",
		"migrate-task-invariants t --guards []",
		"reconcile-causal-blocks",
	))
	numbers := rapid.SampledFrom([]string{"1_0", "0x1", "+1", "01", "0", "-0", "1.0", " 1", "", "86401", "9223372036854775807", "9223372036854775808"})
	sets := rapid.SampledFrom([]string{
		"null", "[null]", "[1]", `[""]`, `["f","f"]`, ` [ ] `, "[]x", `["\ud800"]`, `["\u0000"]`, `["human_authority_approval"]`,
	})
	flags := rapid.SampledFrom([]string{"", "-", "--", "--=", "--agent", "--agent=", "--agent=a", "--Agent", "--value=1", "--mode=", "--note=", "--task"})
	// A blind edit seldom puts an odd number just where a number is read.
	oddValues := rapid.Custom(func(t *rapid.T) []string {
		args := slices.Clone(rapid.SampledFrom(sound).Draw(t, "base"))
		for i, arg := range args {
			if _, err := strconv.Atoi(arg); err == nil && rapid.Bool().Draw(t, "odd number") {
				args[i] = numbers.Draw(t, "number")
			} else if arg[0] == '[' && rapid.Bool().Draw(t, "odd set") {
				args[i] = sets.Draw(t, "set")
			}
		}
		return args
	})
	commands := rapid.OneOf(oddValues, edited(sound, rapid.OneOf(flags, numbers, sets, rapid.StringN(1, 2, -1))))
	w, seen := bridgetest.New(t), map[protocol.Code]int{}
	rapid.Check(t, func(t *rapid.T) {
		w.Start([]scenarios.Step{toHost})
		for _, args := range opening {
			if code := serve(t, w, bridge.Job{Command: args}); code != "" {
				t.Fatalf("%q: %s", args, code)
			}
		}
		for _, args := range rapid.SliceOfN(commands, 1, 40).Draw(t, "commands") {
			code := serve(t, w, bridge.Job{Command: args})
			seen[code]++
			if code == protocol.CodeInvalidPayload || code == protocol.CodeUnknownCommand || code == protocol.CodeInvalidArguments {
				continue
			}
			// C3: the client's own check stops just what the Brain would refuse for its syntax.
			if code != protocol.CodeInvalidFlags && code != protocol.CodeForbiddenCapability {
				code = ""
			}
			if early := syntax.Check(args).Code; early != code {
				t.Fatalf("%q: the client says %q, and the Brain %q", args, early, code)
			}
		}
	})
	reached(t, seen, "", protocol.CodeInvalidFlags, protocol.CodeForbiddenCapability, protocol.CodeIDConflict)
}
