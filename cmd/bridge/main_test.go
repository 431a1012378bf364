package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/rogpeppe/go-internal/testscript"

	"bridgecheck/impl/sqlite"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"bridge": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("BRIDGE_LISTEN", "127.0.0.1:0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE ARGS... runs bridge, and checks its exit code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if err := ts.Exec("bridge", args[1:]...); err == nil || err.Error() != "exit status "+args[0] {
					ts.Fatalf("got %v, want exit status %s", err, args[0])
				}
			},
			// changes FILE OLD waits until FILE differs from the file OLD.
			"changes": func(ts *testscript.TestScript, _ bool, args []string) {
				for deadline := time.Now().Add(time.Minute); ts.ReadFile(args[0]) == ts.ReadFile(args[1]); time.Sleep(5 * time.Millisecond) {
					if time.Now().After(deadline) {
						ts.Fatalf("%s did not change", args[0])
					}
				}
			},
			// lock FILE holds a database's write lock until the script ends.
			"lock": func(ts *testscript.TestScript, _ bool, args []string) {
				conn, err := sqlite.Open(ts.MkAbs(args[0]))
				ts.Check(err)
				ts.Defer(func() { _ = conn.Close() })
				ts.Check(conn.Exec("PRAGMA busy_timeout = 30000; BEGIN IMMEDIATE"))
			},
			// capture NAME PATTERN sets a variable to the pattern's group in the last output.
			"capture": func(ts *testscript.TestScript, _ bool, args []string) {
				match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
				if match == nil {
					ts.Fatalf("no match for %s", args[1])
				}
				ts.Setenv(args[0], match[1])
			},
		},
	})
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, command := range kong.Must(new(cli)).Model.Leaves(false) {
		if !strings.Contains(command.Detail, "Example:") || !strings.Contains(command.Detail, "bridge "+command.Path()) {
			t.Errorf("%s has no example", command.Path())
		}
	}
}

// Building a transport connects to nothing.
func TestTheTokenFileIsOnlyForThisMachine(t *testing.T) {
	t.Setenv("BRIDGE_TOKEN", "")
	g := &globals{DB: filepath.Join(t.TempDir(), "bridge.db")}
	if err := os.WriteFile(g.DB+".token", []byte("secret\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if local, err := (address{"http://127.0.0.1:7340"}).transport(g); err != nil || local.Token != "secret" {
		t.Errorf("for loopback: %v, %v", local, err)
	}
	for _, url := range []string{"https://bridge.invalid", "http://192.168.0.2", "http://localhost.invalid"} { // None is contacted.
		if _, err := (address{url}).transport(g); err == nil {
			t.Errorf("the token would go to %s", url)
		}
	}
}

// A slower machine only makes the reply later still.
func TestReadingAJobWithoutWaitOutlastsASlowServer(t *testing.T) {
	t.Setenv("BRIDGE_TOKEN", "secret")
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(1200 * time.Millisecond)
		_, _ = io.WriteString(w, `{"id":"a","state":"COMPLETE","receipt":{"job_id":"a"}}`)
	}))
	defer slow.Close()
	g := &globals{ctx: t.Context(), stdout: io.Discard, stderr: io.Discard}
	if err := (jobCmd{address: address{slow.URL}, ID: "a"}).Run(g); err != nil {
		t.Error(err)
	}
}

func TestAWaitOutlastsOneRequest(t *testing.T) {
	t.Setenv("BRIDGE_TOKEN", "secret")
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reply := `{"id":"a","state":"COMPLETE","receipt":{"job_id":"a"}}`
		if requests.Add(1) == 1 { // As after the longest wait that a server grants.
			reply = `{"id":"a","state":"READY"}`
		}
		_, _ = io.WriteString(w, reply)
	}))
	defer server.Close()
	g := &globals{ctx: t.Context(), stdout: io.Discard, stderr: io.Discard}
	if err := (jobCmd{address: address{server.URL}, ID: "a", Wait: 600}).Run(g); err != nil {
		t.Error(err)
	}
}
