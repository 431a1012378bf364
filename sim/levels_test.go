package sim_test

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"bridgecheck/properties/commandline"
	"bridgecheck/properties/planted"
	"bridgecheck/properties/service"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim"
	"bridgecheck/sim/goroutines/build"
	"bridgecheck/sim/program"
	"bridgecheck/sim/whole"
)

// compile compiles what a level runs, with the planted bug of that name if there is one.
func compile(t *testing.T, level sim.Level, bug string) string {
	t.Helper()
	workspace, err := build.Open(t.Context(), "")
	must(t, err)
	t.Cleanup(func() { must(t, workspace.Remove()) })
	bugs, err := planted.Catalogue()
	must(t, err)
	if bug != "" {
		workspace.Changed, err = bugs[slices.IndexFunc(bugs, func(b planted.Bug) bool { return b.Name == bug })].Apply(os.DirFS(".."))
		must(t, err)
	}
	path, err := level.Compile(t.Context(), workspace)
	must(t, err)
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ids(run *reports.Run) (ids []string) {
	for _, property := range run.Properties {
		ids = append(ids, property.ID)
	}
	return ids
}

func TestOneSeedOfAllLevelsPasses(t *testing.T) {
	run := sim.Test(t, sim.Options{Subject: sim.Subject{Level: sim.All}, Seeds: 1, First: new(uint64(1)), Out: t.TempDir()})
	if want := []reports.Count{{Name: whole.Title, Count: 1}, {Name: program.Title, Count: 1}}; run.Seeds != 1 || !slices.Equal(run.FurtherSeeds, want) || run.Scope != "" || !slices.Contains(ids(run), service.Takeover) {
		t.Errorf("%d and %v seeds, with the scope %q", run.Seeds, run.FurtherSeeds, run.Scope)
	}
}

func TestWithoutGoTheWholeBridgeIsNoPass(t *testing.T) {
	t.Setenv("PATH", "")
	run := sim.Check(t.Context(), sim.Options{Subject: sim.Subject{Level: sim.All}, Seeds: 1})
	if run.Verdict != reports.Inconclusive || !strings.Contains(run.Problems[0], "needs Go") {
		t.Errorf("%s: %q", run.Verdict, run.Problems)
	}
}

func TestLevels(t *testing.T) {
	sound, binary := compile(t, sim.Whole, ""), compile(t, sim.Program, "")
	check := func(subject sim.Subject, seeds int64, shard, shards int) *reports.Run {
		subject.Worker, subject.Binary = cmp.Or(subject.Worker, sound), cmp.Or(subject.Binary, binary)
		return sim.Check(t.Context(), sim.Options{Subject: subject, Seeds: seeds, First: new(uint64(1)), Shard: shard, Shards: shards, SeedsOnly: true, Out: t.TempDir()})
	}

	t.Run("shards add up", func(t *testing.T) {
		all, dirs := sim.Subject{Level: sim.All}, []string{t.TempDir(), t.TempDir()}
		for i, dir := range dirs {
			must(t, reports.Write(dir, check(all, 501, i+1, len(dirs))))
		}
		merged, err := reports.Merge(dirs, false)
		must(t, err)
		if diff := gocmp.Diff(check(all, 501, 1, 1), merged, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(reports.Run{}, "WallSeconds")); diff != "" || merged.FurtherSeeds[0].Count != 21 {
			t.Errorf("%v: %s", merged.FurtherSeeds, diff)
		}
		must(t, reports.Write(dirs[1], check(sim.Subject{}, 501, 2, len(dirs))))
		if merged, err = reports.Merge(dirs, false); err != nil || !strings.Contains(strings.Join(merged.Problems, " "), "not the whole bridge") {
			t.Errorf("with a shard in lockstep only: %v, %v", merged, err)
		}
	})

	t.Run("only runs the levels that have the invariant", func(t *testing.T) {
		for id, want := range map[string]string{
			service.DurableAnswers: "not the lockstep search, not the program", commandline.RouteTokens: "not the lockstep search, not the whole bridge",
			"safe-restore": "not the whole bridge, not the program", "model": "not the program",
		} {
			if run := check(sim.Subject{Level: sim.All, Only: []string{id}}, 3, 1, 1); run.Scope != want || !slices.Equal(ids(run), []string{id}) {
				t.Errorf("%s: %v, with the scope %q", id, ids(run), run.Scope)
			}
		}
		if err := (sim.Subject{Only: []string{service.Takeover}}).Probe(); err == nil {
			t.Error("the lockstep search takes an invariant of the whole bridge")
		}
	})

	t.Run("own invariants judge the whole bridge", func(t *testing.T) {
		file := t.TempDir() + "/own.sql"
		must(t, os.WriteFile(file, []byte("-- never built-in: The built-in executor gets no job.\nSELECT id FROM brain_bridge_jobs WHERE lease_owner = 'bridge-executor';"), 0o666))
		run := check(sim.Subject{Level: sim.All, Invariants: file}, 100, 1, 1)
		if len(run.Failures) == 0 || run.Failures[0].Property != "built-in" || !strings.Contains(run.Failures[0].Replay, "--level whole --invariants") {
			t.Errorf("%+v, %q", run.Failures, run.Problems)
		}
	})

	t.Run("a failure of the program is shrunk, and replays", func(t *testing.T) {
		faulty := compile(t, sim.Program, "database-open-to-others")
		run := check(sim.Subject{Level: sim.Program, Binary: faulty}, 1, 1, 1)
		if len(run.Failures) != 1 || run.Failures[0].Steps != 1 {
			t.Fatalf("%+v, %q", run.Failures, run.Problems)
		}
		text, err := os.ReadFile(run.Failures[0].File)
		must(t, err)
		saved, err := sim.Subject{}.Grammar().Parse("saved", strings.NewReader(string(text)))
		must(t, err)
		for path, want := range map[string]reports.Verdict{faulty: reports.Violation, binary: reports.Pass} {
			if replayed := (sim.Replay{Subject: sim.Subject{Binary: path}, Scenarios: []*scenarios.Scenario{saved}, Out: t.TempDir()}).Run(t.Context()); replayed.Verdict != want {
				t.Errorf("%s, not %s: %q", replayed.Verdict, want, replayed.Problems)
			}
		}
	})

	t.Run("a failure replays beside a run in lockstep", func(t *testing.T) {
		faulty := compile(t, sim.Whole, "told-before-durable")
		run := check(sim.Subject{Level: sim.Whole, Worker: faulty}, 200, 1, 1)
		if len(run.Failures) == 0 {
			t.Fatal("the bug was not found")
		}
		file, err := os.Open(run.Failures[0].File)
		must(t, err)
		defer file.Close()
		saved, err := sim.Subject{}.Grammar().Parse(file.Name(), file)
		must(t, err)
		for worker, want := range map[string]reports.Verdict{faulty: reports.Violation, sound: reports.Pass} {
			replayed := sim.Replay{Subject: sim.Subject{Worker: worker}, Seeds: []uint64{1}, Scenarios: []*scenarios.Scenario{saved}, Out: t.TempDir()}.Run(t.Context())
			if replayed.Verdict != want || replayed.Seeds != 1 || len(replayed.FurtherSeeds) > 0 || len(replayed.Scenarios) != 1 {
				t.Errorf("%s, not %s: %q", replayed.Verdict, want, replayed.Problems)
			}
		}
	})
}
