package dispatch

import (
	"encoding/json"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"bridgecheck/model/protocol"
)

var payloads = map[string]protocol.Code{
	`{"args":["status"],"timeout":60}`:                          "",
	"\t{\"timeout\":6e1, \"\\u0061rgs\":[\"claim\",\"x\"]}\r\n": "",
	`{"args":["status"],"timeout":120.0}`:                       "",
	`{"args":["status"],"timeout":121}`:                         protocol.CodeInvalidPayload,
	`{"args":["status"],"timeout":0}`:                           protocol.CodeInvalidPayload,
	`{"args":["status"],"timeout":1.5}`:                         protocol.CodeInvalidPayload,
	`{"args":["status"],"timeout":1e999}`:                       protocol.CodeInvalidPayload,
	`{"args":["status"],"timeout":"60"}`:                        protocol.CodeInvalidPayload,
	`{"args":["status"],"timeout":60,"extra":"x"}`:              protocol.CodeInvalidPayload,
	`{"args":["status"]}`:                                       protocol.CodeInvalidPayload,
	`{"Args":["status"],"timeout":60}`:                          protocol.CodeInvalidPayload,
	`{"args":["boot"],"args":["status"],"timeout":60}`:          protocol.CodeInvalidPayload,
	`{"args":["status"],"timeout":60}{}`:                        protocol.CodeInvalidPayload,
	`{"args":["claim",null],"timeout":60}`:                      protocol.CodeInvalidPayload,
	`{"args":["claim","\ud800"],"timeout":60}`:                  protocol.CodeInvalidPayload,
	"{\"args\":[\"claim\",\"\xff\"],\"timeout\":60}":            protocol.CodeInvalidPayload,
	"\ufeff" + `{"args":["status"],"timeout":60}`:               protocol.CodeInvalidPayload,
	`{"args":[],"timeout":60}`:                                  protocol.CodeInvalidPayload,
	`{"args":["status"`:                                         protocol.CodeInvalidPayload,
	``:                                                          protocol.CodeInvalidPayload,
	`{"args":["boot"],"timeout":60}`:                            protocol.CodeUnknownCommand,
	`{"args":["status",""],"timeout":60}`:                       protocol.CodeInvalidArguments,
	`{"args":["renew-lease","--lease-seconds=1"],"timeout":1}`:  protocol.CodeInvalidArguments,
	`{"args":["checkpoint"],"timeout":60}`:                      protocol.CodeNotQualified,
}

func TestCheck(t *testing.T) {
	check := func(payload string) protocol.Code {
		return Check(protocol.OpBrain, payload, protocol.ValNative, protocol.FirstQualified).Code
	}
	for payload, want := range payloads {
		if got := check(payload); got != want {
			t.Errorf("%s: got %q, want %q", payload, got, want)
		}
	}
	largest := `{"args":["status"],"timeout":60}`
	largest += strings.Repeat(" ", protocol.MaxPayloadBytes-len(largest))
	if check(largest) != "" || check(largest+" ") != protocol.CodeInvalidPayload {
		t.Error("the size limit is not exactly MaxPayloadBytes")
	}
}

// What Args accepts, encoding/json reads the same way; what encoding/json writes, Args reads.
func FuzzArgs(f *testing.F) {
	for payload := range payloads {
		f.Add(payload)
	}
	f.Fuzz(func(t *testing.T, payload string) {
		var want struct {
			Args    []string `json:"args"`
			Timeout float64  `json:"timeout"`
		}
		err := json.Unmarshal([]byte(payload), &want)
		if args, timeout, ok := Args(payload); ok && (err != nil || !slices.Equal(args, want.Args) || float64(timeout) != want.Timeout) {
			t.Fatalf("read %q and %d, but encoding/json reads %+v, %v", args, timeout, want, err)
		}
		want.Args, want.Timeout = []string{strings.ToValidUTF8(payload[:min(len(payload), 1000)], "?")}, 60
		written, _ := json.Marshal(want)
		if args, _, _ := Args(string(written)); !slices.Equal(args, want.Args) {
			t.Fatalf("read %s as %q", written, args)
		}
	})
}

func FuzzPath(f *testing.F) {
	for path, want := range map[string]bool{
		`/brain/JOIN_PROTOCOL.md`: true, `/brain/artifacts/a/..b`: true, `/brain/artifacts/`: false, `/brain/artifacts/a//b`: false,
		`/brain/artifacts/\u002e./x`: false, `/brain/artifacts/a\\b`: false, `/brain/artifacts/a\u0000`: false, `/brain/other`: false,
		`/brain/JOIN_PROTOCOL.md","mode":"r`: false, `/brain/other","Path":"/brain/artifacts/a`: false, `/brain/artifacts/a"} {"`: false,
	} {
		payload := `{"path":"` + path + `"}`
		if _, ok := Path(payload); ok != want {
			f.Errorf("%s: got %v", payload, ok)
		}
		f.Add(payload)
	}
	f.Fuzz(func(t *testing.T, payload string) {
		path, ok := Path(payload)
		inside := strings.HasPrefix(path, "/brain/artifacts/") && fs.ValidPath(path[1:])
		if ok && !inside && path != "/brain/JOIN_PROTOCOL.md" {
			t.Fatalf("accepted %q", path)
		}
	})
}

func TestACallerMayChangeItsArguments(t *testing.T) {
	for range 3 {
		args, _ := Valid(`{"args":["claim","x"],"timeout":60}`)
		if !slices.Equal(args, []string{"claim", "x"}) {
			t.Fatalf("got %q", args)
		}
		args[1] = "changed"
	}
}
