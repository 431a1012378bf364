// Package field checks job queues that other people wrote, with the bridgecheck program as a user would run it.
// `make field` runs it. docs/reference/findings.md explains each case.
package field

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// record is the part of run.json that the tests read, and what the command cost.
type record struct {
	Verdict      string
	Seeds, Steps int
	Digest       string
	WallSeconds  float64 `json:"wall_seconds"`
	Failures     []struct {
		Property, File string
		Steps          int
	}

	output string
	cpu    time.Duration
}

// bridgecheck runs a command. With a release of River, that takes the place of the one in go.mod.
func bridgecheck(t *testing.T, river string, args ...string) record {
	t.Helper()
	out := t.TempDir()
	command := exec.CommandContext(t.Context(), "../bin/bridgecheck", append(args, "--out", out)...)
	if river != "" {
		work, err := filepath.Abs("versions/river-" + river + ".work")
		if err != nil {
			t.Fatal(err)
		}
		command.Env = append(os.Environ(), "GOWORK="+work)
	}
	output, exit := command.CombinedOutput()
	var r record
	if text, err := os.ReadFile(filepath.Join(out, "run.json")); err != nil || json.Unmarshal(text, &r) != nil {
		t.Fatalf("bridgecheck %s left no record: %v\n%s", strings.Join(args, " "), exit, output)
	}
	r.output, r.cpu = string(output), command.ProcessState.UserTime()+command.ProcessState.SystemTime()
	return r
}

func (r record) mustPass(t *testing.T) {
	t.Helper()
	if r.Verdict != "pass" {
		t.Fatalf("want a pass:\n%s", r.output)
	}
}

func (r record) mustBreak(t *testing.T, invariant string) {
	t.Helper()
	const longest = 15
	if len(r.Failures) == 0 || r.Failures[0].Property != invariant || r.Failures[0].Steps > longest {
		t.Fatalf("want %s broken in at most %d steps:\n%s", invariant, longest, r.output)
	}
}

func unlessShort(t *testing.T, keep bool) {
	if testing.Short() && !keep {
		t.Skip("it is only in the long form")
	}
}

func TestFixedBugs(t *testing.T) {
	for _, bug := range []struct {
		name, adapter, invariant, before, after string
		short                                   bool
	}{
		{"river-1302", "river", "done-is-final", "v0.47.0", "v0.48.0", true},
		{"river-1390", "river/shortretention", "nothing-lost", "v0.47.0", "v0.48.0", false},
		{"river-1331", "river/noclienttimeout", "exclusive-lease", "v0.39.0", "v0.47.0", false},
		{"river-1288", "river/noworkertimeout", "exclusive-lease", "v0.39.0", "v0.47.0", false},
		{"river-deleted-job", "river/shortretention", "no-crash", "v0.39.0", "v0.47.0", false},
	} {
		t.Run(bug.name, func(t *testing.T) {
			unlessShort(t, bug.short)
			check := func(river, seeds string) record {
				return bridgecheck(t, river, "check", "--go", bug.adapter, "--only", bug.invariant, "--seed", "1", "--seeds", seeds)
			}
			found := check(bug.before, "5000")
			found.mustBreak(t, bug.invariant)
			t.Logf("found at %s in %d seeds and shrunk to %d steps, in %.1f s", bug.before, found.Seeds, found.Failures[0].Steps, found.WallSeconds)
			bridgecheck(t, bug.after, "replay", "--html", "--go", bug.adapter, "--only", bug.invariant, found.Failures[0].File).mustPass(t)
			if !testing.Short() {
				check(bug.after, "500").mustPass(t)
			}
		})
	}
}

// A finding's file is named for its adapter and its invariant.
func TestFindings(t *testing.T) {
	files, err := filepath.Glob("findings/*.scenario")
	if err != nil || len(files) == 0 {
		t.Fatal("there are no findings", err)
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".scenario")
		adapter, invariant, _ := strings.Cut(name, "-")
		t.Run(name, func(t *testing.T) {
			unlessShort(t, adapter == "goqite" || adapter == "backlite")
			bridgecheck(t, "", "replay", "--html", "--go", adapter, "--only", invariant, file).mustBreak(t, invariant)
		})
	}
}

// With only no-crash, every run goes to its end. The digest is a sum over all seeds, so it differs if any one of them does.
func TestEverySeedRepeats(t *testing.T) {
	for _, adapter := range []string{"goqite", "backlite", "river", "workflows"} {
		t.Run(adapter, func(t *testing.T) {
			unlessShort(t, adapter == "goqite" || adapter == "backlite")
			check := func(seeds, jobs string) record {
				r := bridgecheck(t, "", "check", "--go", adapter, "--only", "no-crash", "--seed", "1", "--seeds", seeds, "--jobs", jobs)
				r.mustPass(t)
				return r
			}
			shared, alone := check("1000", "3"), check("1000", "1")
			if alone.Digest != shared.Digest {
				t.Error("the seeds ran differently in three workers")
			}
			seconds := (alone.cpu - check("1", "1").cpu).Seconds() // The difference leaves out the build.
			t.Logf("%d statements a seed; %.0f seeds and %.0f statements a CPU second", alone.Steps/1000, 1000/seconds, float64(alone.Steps)/seconds)
		})
	}
}

func TestTheControlQueuePasses(t *testing.T) {
	unlessShort(t, false)
	bridgecheck(t, "", "check", "--go", "../sim/goqueue/template", "--seed", "1", "--seeds", "100000").mustPass(t)
}
