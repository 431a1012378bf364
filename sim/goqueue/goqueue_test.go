package goqueue_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim"
	"bridgecheck/sim/goqueue"
)

// module writes a user's module, whose adapter is the template with each old text replaced by a new one.
func module(t *testing.T, oldAndNew ...string) (dir string) {
	t.Helper()
	text := goqueue.Template
	for pair := range slices.Chunk(oldAndNew, 2) {
		if strings.Count(text, pair[0]) != 1 {
			t.Fatalf("the template does not have %q once", pair[0])
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	root := t.TempDir()
	dir = filepath.Join(root, "internal", "adapter")
	if err := os.MkdirAll(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	for path, text := range map[string]string{filepath.Join(root, "go.mod"): "module example.com/shop\n\ngo 1.22\n", filepath.Join(dir, "adapter.go"): text} {
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func subject(t *testing.T, dir string) sim.Subject {
	t.Helper()
	program, err := goqueue.Build(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	s := sim.Subject{Go: program, Flags: []string{"--go", dir}}
	t.Cleanup(s.Close)
	return s
}

func check(t *testing.T, s sim.Subject, seeds int64, jobs int) *reports.Run {
	return sim.Check(t.Context(), sim.Options{Subject: s, Seeds: seeds, First: new(uint64(1)), Jobs: jobs, Out: t.TempDir()})
}

func replay(t *testing.T, s sim.Subject, text string) *reports.Run {
	t.Helper()
	scenario, err := s.Grammar().Parse("test.scenario", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return sim.Replay{Subject: s, Scenarios: []*scenarios.Scenario{scenario}, Out: t.TempDir()}.Run(t.Context())
}

func text(run *reports.Run) string {
	var b strings.Builder
	for i := range run.Traces {
		reports.TraceText(&b, &run.Traces[i])
	}
	reports.Text(&b, run)
	return b.String()
}

func want(t *testing.T, run *reports.Run, verdict reports.Verdict, parts ...string) {
	t.Helper()
	all := text(run)
	if missing := slices.DeleteFunc(parts, func(part string) bool { return strings.Contains(all, part) }); run.Verdict != verdict || len(missing) > 0 {
		t.Errorf("want a verdict of %s, and %q too, in:\n%s", verdict, missing, all)
	}
}

func files(t *testing.T, root string) map[string]string {
	found := map[string]string{}
	err := filepath.WalkDir(root, func(path string, _ os.DirEntry, err error) error {
		content, _ := os.ReadFile(path) // A folder has none.
		found[path] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func TestTheControlQueue(t *testing.T) {
	dir := module(t)
	before := files(t, filepath.Join(dir, "..", ".."))
	s := subject(t, dir)
	run := check(t, s, 500, 1)
	want(t, run, reports.Pass)
	for _, count := range slices.Concat(run.Faults, run.Outcomes) {
		if count.Count == 0 {
			t.Errorf("no run had a %s", count.Name)
		}
	}
	if again := check(t, s, 500, 2); again.Digest != run.Digest {
		t.Error("the seeds ran differently in two workers")
	}
	if !maps.Equal(before, files(t, filepath.Join(dir, "..", ".."))) {
		t.Error("the user's module has changed")
	}

	own := s
	own.Invariants = filepath.Join(t.TempDir(), "own.sql")
	for sql, wanted := range map[string]string{
		"-- never third: No job runs three times.\nSELECT key FROM jobs WHERE attempt > 2;": "FAIL third",
		"-- finally tidy: No row is left.\nSELECT key FROM jobs;":                           "FAIL tidy",
		"-- never typo: It cannot run.\nSELECT key FROM job;":                               "no such table: job",
	} {
		if err := os.WriteFile(own.Invariants, []byte(sql), 0o666); err != nil {
			t.Fatal(err)
		}
		if err := own.Probe(); err == nil {
			want(t, check(t, own, 500, 1), reports.Violation, wanted)
		} else if !strings.Contains(err.Error(), wanted) {
			t.Errorf("got %v, want %s", err, wanted)
		}
	}

	const started = "scenario 1\np1 start\np1 enqueue a\n"
	for name, c := range map[string]struct {
		steps string
		shown []string
	}{
		"a stale snapshot":           {"p1 continue !pause=1\nclock +4\np2 start\np1 resume", []string{"(517)"}},
		"a lock held during a stall": {"p1 continue !pause=2\nclock +4\np2 start\np2 enqueue b\nclock +6", []string{"12:00:09.03", "refuses b", "SQLITE_BUSY"}},
		"a lock freed in time":       {"p1 continue !pause=2\nclock +4\np2 start\np2 enqueue b\nclock +2\np1 crash\nclock +1", []string{"12:00:06.058", "acknowledges b"}},
		"a failed statement":         {"p1 enqueue b !fail", []string{"refuses b", "disk I/O error"}},
		"a commit with an error":     {"p1 enqueue b !commit-error", []string{"refuses b", "b is ready"}},
		"a crash after a commit":     {"p1 enqueue b !crash-after\np1 enqueue c => skipped", []string{"b is ready", "p1 is not running"}},
	} {
		t.Run(name, func(t *testing.T) { want(t, replay(t, s, started+c.steps), reports.Pass, c.shown...) })
	}
	// The job of a process that dies before its commit, or while it waits for a lock, must never appear.
	for _, steps := range []string{
		"p1 enqueue b !crash-before", "p1 enqueue b !fail",
		"p1 continue !pause=2\nclock +4\np2 start\np2 enqueue b\np2 crash\np1 resume",
	} {
		if shown := text(replay(t, s, started+steps)); strings.Contains(shown, "b is") || !strings.Contains(shown, "a is done") {
			t.Errorf("job b exists, or job a has not ended:\n%s", shown)
		}
	}
	if shown := text(replay(t, s, "scenario 1\np1 start\nclock +60\np1 enqueue a")); strings.Count(shown, "SELECT") != 1 {
		t.Errorf("want only the poll that found the job:\n%s", shown)
	}
}

const (
	fence   = "AND attempt = ?`"
	noFence = "AND ? > 0`"
	setup   = "// Setup creates"
)

func TestEachInvariantCatchesItsPlantedBug(t *testing.T) {
	for invariant, edits := range map[string][]string{
		"exclusive-lease": {"tx.QueryRow(", "db.QueryRow("},
		"stale-holder":    {fence, noFence},
		"done-is-final":   {"WHERE NOT done AND until", "WHERE until"},
		"nothing-lost":    {"return err\n\t}, nil", "_ = err\n\t\treturn nil\n\t}, nil"},
		"drains":          {"until <= unixepoch()", "until = 0"},
		"no-crash":        {"return key, attempt, tx.Commit()", "if println(\"a log line\"); tx.Commit() != nil { panic(\"no commit\") }\nreturn key, attempt, nil"},
	} {
		t.Run(invariant, func(t *testing.T) {
			t.Parallel()
			s := subject(t, module(t, edits...))
			s.Only = []string{invariant}
			run := check(t, s, 5000, 1)
			if len(run.Failures) == 0 || run.Failures[0].Property != invariant || run.Failures[0].Steps > 10 || len(run.Problems) > 0 {
				t.Fatalf("want a short failure of %s:\n%s", invariant, text(run))
			}
			if invariant == "no-crash" {
				want(t, run, reports.Violation, "panic: no commit (at example.com/shop/internal/adapter/adapter.go:")
			}
			saved, err := os.ReadFile(run.Failures[0].File)
			if err != nil {
				t.Fatal(err)
			}
			want(t, replay(t, s, string(saved)), reports.Violation, run.Failures[0].Message)
		})
	}
}

func TestAWaiverIsNamedAndHidesNothingElse(t *testing.T) {
	t.Parallel()
	s := subject(t, module(t, fence, noFence, setup, `var Waives = map[string]string{"stale-holder": "at least once", "done-is-final": "see above"}`+"\n//"))
	want(t, check(t, s, 500, 1), reports.Pass, "waived: done-is-final, stale-holder", "stale-holder, which the adapter waives: at least once")
	for id, applies := range map[string]bool{"stale-holder": false, "single-flight": false, "drains": true} {
		if s.Only = []string{id}; (s.Probe() == nil) != applies {
			t.Errorf("--only %s gives %v", id, s.Probe())
		}
	}
}

func TestAnExitIsACrashIfThatIsWaived(t *testing.T) {
	t.Parallel()
	s := subject(t, module(t, `"context"`, `"context"; "log"`, setup, `var Waives = map[string]string{"no-crash": "crash-only"}`+"\n//",
		"return key, attempt, tx.Commit()", "if err := tx.Commit(); err != nil { log.Fatal(err) }\nreturn key, attempt, nil"))
	want(t, check(t, s, 300, 1), reports.Pass, "waived: no-crash")
	want(t, replay(t, s, "scenario 1\np1 start\np1 enqueue a\np1 continue !fail=3\nclock +4"), reports.Pass, "dies", "starts again")
}

func TestALeaseThatLastsIsHeldToThat(t *testing.T) {
	t.Parallel()
	s := subject(t, module(t, setup, "const LeaseLastsWhileRunning = true\n//"))
	want(t, check(t, s, 500, 1), reports.Violation, "is still running it", "a running handler's lease never ends")
}

func TestAQueueThatOpensTheDatabaseItself(t *testing.T) {
	t.Parallel()
	s := subject(t, module(t, "insert, err := db.Prepare", `db, _ = sql.Open("sqlite3", "file:/no/such/folder/jobs.db?_txlock=immediate")
		if _, err := db.Exec("PRAGMA busy_timeout = 100; CREATE TABLE IF NOT EXISTS later (x)"); err != nil { return nil, err }
		insert, err := db.Prepare`))
	run := check(t, s, 2500, 1) // It never closes the pool, so workers must be replaced too.
	want(t, run, reports.Pass)
	for _, count := range run.Outcomes {
		if stale := strings.HasSuffix(count.Name, "SNAPSHOT"); stale != (count.Count == 0) {
			t.Errorf("with BEGIN IMMEDIATE, there are %d of: %s", count.Count, count.Name)
		}
	}
}

func TestAQueueThatIsNotDeterministicDoesNotPass(t *testing.T) {
	t.Parallel()
	s := subject(t, module(t, setup, "var starts time.Duration\n//", "time.Tick(3 * time.Second)", "time.Tick(3*time.Second + starts)", "insert, err :=", "starts++\ninsert, err :="))
	want(t, check(t, s, 50, 1), reports.Inconclusive, "ran differently the second time")
}

func TestABadAdapterIsToldWhy(t *testing.T) {
	for message, edits := range map[string][]string{
		"does not declare Rows":     {"const Rows", "const rows"},
		"package main":              {"package adapter\n", "package main\n"},
		"adapter.go:17":             {"const Rows = ", "const Rows = 1; const _ = "},
		"the Lease is 30ns":         {"const Lease = 30 * time.Second", "const Lease = time.Duration(30)"},
		"no such table: job":        {"END FROM jobs", "END FROM job"},
		`the state "waiting"`:       {"ELSE 'ready'", "ELSE 'waiting'"},
		`Waives names "fast"`:       {setup, `var Waives = map[string]string{"fast": "no"}` + "\n//"},
		"Start does not return":     {"\tgo func() {\n", "\tfunc() {\n"},
		"work is not called":        {"WHERE NOT done", "WHERE done"},
		"enqueue failed: SQL logic": {"INSERT INTO jobs (key) VALUES (?)", "INSERT INTO jobs (key) VALUES (json(?))"},
	} {
		t.Run(message, func(t *testing.T) {
			t.Parallel()
			if _, err := goqueue.Build(t.Context(), module(t, edits...)); err == nil || !strings.Contains(err.Error(), message) {
				t.Errorf("got %v", err)
			}
		})
	}
}
