package pairs_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim"
	"bridgecheck/sim/explore/pairs"
	"bridgecheck/sim/valtown"
)

// example copies the example vals, and returns one of them as a subject. An edit is a file, a text in it, and its replacement.
func example(t *testing.T, file string, edit ...string) sim.Subject {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../valtown/examples")); err != nil {
		t.Fatal(err)
	}
	if edit != nil {
		path := filepath.Join(dir, edit[0])
		source, err := os.ReadFile(path)
		if err != nil || !strings.Contains(string(source), edit[1]) {
			t.Fatalf("%s does not hold %q: %v", edit[0], edit[1], err)
		}
		if err := os.WriteFile(path, []byte(strings.Replace(string(source), edit[1], edit[2], 1)), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	program, err := valtown.Program(filepath.Join(dir, file))
	if errors.Is(err, valtown.ErrNoDeno) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	return sim.Subject{Target: program, Flags: []string{"--val", file}}
}

func explore(ctx context.Context, t *testing.T, subject sim.Subject, options pairs.Options) (*reports.Run, string) {
	options.Out, options.Jobs = t.TempDir(), max(1, options.Jobs)
	run := sim.Explore(ctx, subject, options)
	var text strings.Builder
	reports.Text(&text, run)
	return run, text.String()
}

func TestASoundValIsProvedWhateverTheJobs(t *testing.T) {
	subject, options := example(t, "whole/adapter.ts"), pairs.Options{Configurations: []string{"pair"}, Preemptions: 1}
	one, text := explore(t.Context(), t, subject, options)
	for _, want := range []string{"PASS", "every interleaving of the SQL requests of target --val whole/adapter.ts", "pair-execution  ", "pairs of tick, enqueue, clock"} {
		if !strings.Contains(text, want) {
			t.Fatalf("want %q in:\n%s", want, text)
		}
	}
	// Up to two of three jobs make 1+3+3 states. In each, a tick meets a tick and the clock, and there are 3+2+1 arrivals in all.
	if one.States != 7 || one.Pairs != 7*2+6 {
		t.Errorf("got %d states and %d pairs", one.States, one.Pairs)
	}
	options.Jobs = 2
	if two, _ := explore(t.Context(), t, subject, options); two.Digest != one.Digest || two.Interleavings != one.Interleavings || two.Steps != one.Steps {
		t.Errorf("two jobs give %d interleavings and the digest %v, and one job %d and %v", two.Interleavings, two.Digest, one.Interleavings, one.Digest)
	}
}

func TestARaceIsFoundAndItsFileFailsInAReplay(t *testing.T) {
	for _, c := range []struct {
		invariant, configuration, file string
		edit                           []string
	}{
		{"single-flight", "leases", "racy.ts", nil},
		{"deposed-writer", "authority", "whole/adapter.ts", []string{"whole/queue.ts", "AND ${nativeWriterAt(epoch)}\n        AND NOT EXISTS", "AND NOT EXISTS"}},
	} {
		subject := example(t, c.file, c.edit...)
		run, text := explore(t.Context(), t, subject, pairs.Options{Configurations: []string{c.configuration}, Preemptions: 1})
		if run.Verdict != reports.Violation || len(run.Failures) != 1 || run.Failures[0].Property != c.invariant || strings.Contains(text, "every interleaving") {
			t.Fatalf("want a failure of %s:\n%s", c.invariant, text)
		}
		saved, err := os.ReadFile(run.Failures[0].File)
		if err != nil {
			t.Fatal(err)
		}
		scenario, err := subject.Grammar().Parse(run.Failures[0].File, strings.NewReader(string(saved)))
		if err != nil || !strings.Contains(string(saved), "!pause=") {
			t.Fatalf("want a scenario with a pause, and got %v:\n%s", err, saved)
		}
		replayed := sim.Replay{Subject: subject, Scenarios: []*scenarios.Scenario{scenario}, Out: t.TempDir()}.Run(t.Context())
		if len(replayed.Failures) != 1 || replayed.Failures[0].Property != c.invariant {
			t.Errorf("the replay of %s gives %s", c.invariant, replayed.Verdict)
		}
	}
}

func TestWhatIsNoProofIsInconclusive(t *testing.T) {
	// Only the results of the search are changed, so that the val starts as a sound one does.
	withResult := func(code string) sim.Subject {
		return example(t, "racy.ts", "racy.ts", "{ ...sound, poll }",
			`{ ...sound, async result(request) { if (request.body === '{"answer":1}') { `+code+` } return sound.result(request); } }`)
	}
	hanging := withResult("for (;;);")
	if err := hanging.Probe(); err != nil {
		t.Fatal(err)
	}
	hanging.Target.Patience = 500 * time.Millisecond
	interrupted, interrupt := context.WithCancel(t.Context())
	for want, c := range map[string]struct {
		ctx     context.Context
		subject sim.Subject
		options pairs.Options
	}{
		"the time budget ran out":            {t.Context(), example(t, "bridge.ts"), pairs.Options{Time: time.Nanosecond}},
		"claims stopped: it was interrupted": {interrupted, example(t, "whole/adapter.ts"), pairs.Options{Configurations: []string{"health", "claims"}, Preemptions: 1, Progress: onLine("health", interrupt)}},
		"the target hangs":                   {t.Context(), hanging, pairs.Options{}},
		"is not deterministic":               {t.Context(), withResult("globalThis.calls = (globalThis.calls ?? 0) + 1; await sqlite.execute(`SELECT ${globalThis.calls}`);"), pairs.Options{}},
	} {
		run, text := explore(c.ctx, t, c.subject, c.options)
		if run.Verdict != reports.Inconclusive || run.Complete || !strings.Contains(text, want) || strings.Contains(text, "every interleaving") {
			t.Errorf("want no proof, since %s:\n%s", want, text)
		}
	}
}

// onLine calls do when a configuration has ended.
func onLine(configuration string, do func()) func(string) {
	return func(line string) {
		if strings.HasPrefix(line, configuration) && strings.HasSuffix(line, "interleavings") {
			do()
		}
	}
}
