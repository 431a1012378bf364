//go:build unix

package target_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim"
	"bridgecheck/sim/target"
)

func tiny(habit string) sim.Subject {
	command := reports.ShellWord(os.Args[0]) + " tiny " + habit
	return sim.Subject{Target: target.Shell(command), Flags: []string{"--target", command}}
}

func check(t *testing.T, options sim.Options) (*reports.Run, string) {
	options.First, options.Out = new(uint64(1)), t.TempDir()
	run := sim.Check(t.Context(), options)
	var text strings.Builder
	reports.Text(&text, run)
	return run, text.String()
}

func TestASoundProgramPassesHoweverItsSeedsAreShared(t *testing.T) {
	whole, text := check(t, sim.Options{Subject: tiny(""), Seeds: 80, Jobs: 1})
	if whole.Verdict != reports.Pass || !strings.Contains(text, "not checked: our choices") {
		t.Fatal(text)
	}
	var shards reports.Run
	for shard := range 2 {
		part, _ := check(t, sim.Options{Subject: tiny(""), Seeds: 80, Jobs: 2, Shard: shard + 1, Shards: 2})
		shards.Add(part)
	}
	if shards.Digest != whole.Digest || shards.Steps != whole.Steps {
		t.Errorf("two shards ran %d steps with digest %v, and one run %d with %v", shards.Steps, shards.Digest, whole.Steps, whole.Digest)
	}
}

func TestAFailureIsShrunkAndReplays(t *testing.T) {
	subject := tiny("ignores-row-count")
	run, text := check(t, sim.Options{Subject: subject, Seeds: 80, Jobs: 1})
	if len(run.Failures) != 1 || run.Failures[0].Steps > 5 || !strings.Contains(text, "=> 0 changed") || !strings.Contains(text, "replay --target '") {
		t.Fatal(text)
	}
	file, err := os.Open(run.Failures[0].File)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	scenario, err := subject.Grammar().Parse("failure", file)
	if err != nil || !strings.Contains(scenario.FoundWith, "ignores-row-count") {
		t.Fatalf("%v, %v", scenario, err)
	}
	replay := sim.Replay{Subject: subject, Scenarios: []*scenarios.Scenario{scenario}}
	if again := replay.Run(t.Context()); len(again.Failures) != 1 || again.Failures[0].Property != run.Failures[0].Property {
		t.Errorf("the replay gives %+v", again.Failures)
	}
	if replay.Subject = tiny(""); replay.Run(t.Context()).Verdict != reports.Pass {
		t.Error("the mended program fails the replay")
	}
}

// misbehave is what the tiny target does on a result.
func misbehave(habit string, sql func(string, ...any) ([][]any, bool)) {
	if habit != "" {
		fmt.Fprintln(os.Stderr, "last words")
	}
	switch habit {
	case "crashes":
		os.Exit(7)
	case "hangs":
		time.Sleep(time.Hour)
	case "logs":
		fmt.Println("hello")
	case "misspells":
		fmt.Println(`{"outcom":"ok"}`)
	case "invents":
		fmt.Println(`{"outcome":"fine"}`)
	case "loops":
		for {
			sql("SELECT 1")
		}
	case "wavers":
		sql("SELECT ?", time.Now().UnixNano())
	case "drops":
		sql("DROP TABLE brain_bridge_jobs")
	}
}

func TestAProgramThatLeavesTheProtocolNeverPasses(t *testing.T) {
	for habit, want := range map[string]string{
		"crashes": "ended before it had answered (exit status 7)", "hangs": "hangs: it wrote no whole line", "logs": "logs belong on stderr): hello",
		"misspells": "/outcom is unknown", "invents": "is one of [ok refused invalid]", "loops": "floods", "wavers": "not deterministic",
		"drops": "can no longer be read",
	} {
		t.Run(habit, func(t *testing.T) {
			t.Parallel()
			subject := tiny(habit)
			if habit == "hangs" {
				subject.Target.Patience = 2 * time.Second
			}
			run, text := check(t, sim.Options{Subject: subject, Seeds: 40, Jobs: 1})
			if run.Verdict == reports.Pass || !strings.Contains(text, want) || !strings.Contains(text, "last words") {
				t.Errorf("want %q and the tail of stderr in:\n%s", want, text)
			}
		})
	}
}

func TestAProgramThatCannotStartIsExplained(t *testing.T) {
	const ok = `echo '{"outcome":"ok"}'`
	for command, want := range map[string]string{
		"./no-such-program":          "no-such-program",
		"true":                       "ended before it had answered",
		"cat":                        "/op is unknown",
		"head -c 40000000 /dev/zero": "floods: it wrote a line of over 32 MiB",
		"read l; " + ok + "; read l; " + ok + `; read l; echo '{"outcome":"empty"}'; read l`:                 "must create brain_bridge_jobs",
		"read l; " + ok + `; read l; echo '{"error":"no luck"}'; read l`:                                     "setup failed: no luck",
		"read l; " + `echo '{"batch":[{"sql":"SELECT ?","args":[[1]]}]}'`:                                    "a value is null, a boolean",
		"read l; " + `echo '{"batch":[{"sql":"SELECT :n","args":{"n":{"integer":"9223372036854775808"}}}]}'`: "within 64 bits",
		"read l; " + `echo '{"batch":[{"sql":"SELECT ?","args":1}]}'`:                                        "/batch/0/args is unknown or has the wrong type",
	} {
		if err := (sim.Subject{Target: target.Shell(command)}).Probe(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", command, err, want)
		}
	}
}

func TestNoProcessOutlivesTheRun(t *testing.T) {
	// The reader of a pipe sees its end only when every process that holds it has gone.
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error)
	go func() {
		pipe, err := os.Open(fifo)
		if err == nil {
			defer pipe.Close()
			_, err = io.Copy(io.Discard, pipe)
		}
		ended <- err
	}()
	subject := tiny("")
	subject.Target.Args[2] = "exec 3>" + reports.ShellWord(fifo) + "; sleep 60 & " + subject.Target.Args[2]
	if run, text := check(t, sim.Options{Subject: subject, Seeds: 1, Jobs: 1}); run.Seeds != 1 {
		t.Fatal(text)
	}
	select {
	case err := <-ended:
		if err != nil {
			t.Fatal(err)
		}
	case <-time.After(30 * time.Second):
		t.Error("a process of the target is still running")
	}
}
