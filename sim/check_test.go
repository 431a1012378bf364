package sim_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"bridgecheck/properties/laws"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim"
)

// This is also the whole of what a user writes to run the suite from a Go test.
func TestSuite(t *testing.T) {
	sim.Test(t, sim.Options{Seeds: 1500, First: new(uint64(1)), Out: t.TempDir()})
}

func TestTheRecordDoesNotDependOnHowSeedsAreSharedOut(t *testing.T) {
	check := func(first uint64, jobs, shard, shards int) *reports.Run {
		return sim.Check(t.Context(), sim.Options{Seeds: 101, First: &first, Jobs: jobs, Shard: shard, Shards: shards, Out: t.TempDir()})
	}
	whole := check(7, 1, 1, 1)
	var dirs []string
	for shard := 1; shard <= 3; shard++ {
		dirs = append(dirs, t.TempDir())
		if err := reports.Write(dirs[shard-1], check(7, 1, shard, 3)); err != nil {
			t.Fatal(err)
		}
	}
	merged, err := reports.Merge(dirs, false)
	if err != nil {
		t.Fatal(err)
	}
	for name, run := range map[string]*reports.Run{"three jobs": check(7, 3, 1, 1), "three shards": merged} {
		if diff := cmp.Diff(whole, run, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(reports.Run{}, "WallSeconds")); diff != "" || run.Seeds != 101 {
			t.Errorf("%s, %d seeds: %s", name, run.Seeds, diff)
		}
	}
	if check(8, 1, 1, 1).Digest == whole.Digest {
		t.Error("other seeds have the same digest")
	}
}

func TestAnInterruptedRunIsNoPass(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	run := sim.Check(ctx, sim.Options{Seeds: 1 << 40, Out: t.TempDir(), Progress: func(run *reports.Run) {
		if run.Seeds > 0 {
			interrupt()
		}
	}})
	if run.Verdict != reports.Inconclusive || run.Seeds == 0 || len(run.Problems) != 1 {
		t.Errorf("%s after %d seeds, with problems %q", run.Verdict, run.Seeds, run.Problems)
	}
}

func TestARunThatExercisesTooLittleIsNoPass(t *testing.T) {
	if run := sim.Check(t.Context(), sim.Options{Seeds: 1, First: new(uint64(1)), SeedsOnly: true}); run.Verdict != reports.Inconclusive {
		t.Errorf("one seed is a %s", run.Verdict)
	}
}

func TestRecordListsOnlyTheLawsThatRan(t *testing.T) {
	for name, c := range map[string]struct {
		options sim.Options
		want    int
	}{
		"by default":   {sim.Options{}, len(laws.All)},
		"only one":     {sim.Options{Subject: sim.Subject{Only: []string{"law-cap"}}}, 1},
		"only another": {sim.Options{Subject: sim.Subject{Only: []string{"single-flight"}}}, 0},
		"seeds only":   {sim.Options{SeedsOnly: true}, 0},
		"second shard": {sim.Options{Shard: 2, Shards: 2}, 0},
	} {
		c.options.Seeds, c.options.First, c.options.Jobs, c.options.Out = 2, new(uint64(1)), 1, t.TempDir()
		run := sim.Check(t.Context(), c.options)
		ran := slices.DeleteFunc(run.Properties, func(p reports.Property) bool { return !laws.Exists(p.ID) })
		if len(ran) != c.want || len(run.Failures) > 0 || len(run.Problems) > 0 {
			t.Errorf("%s: %d laws, want %d; failures %v, problems %v", name, len(ran), c.want, run.Failures, run.Problems)
		}
	}
}

func TestASlowQueryIsNoHangOfTheSubject(t *testing.T) {
	t.Parallel()
	const minutesLong = `-- never slow: It is quick only while there is no job.
		WITH RECURSIVE n(i) AS (SELECT 1 FROM brain_bridge_jobs UNION ALL SELECT length(hex(zeroblob(100000 + i % 2))) FROM n) SELECT i FROM n WHERE i < 0`
	subject := sim.Subject{Invariants: filepath.Join(t.TempDir(), "slow.sql")}
	if err := os.WriteFile(subject.Invariants, []byte(minutesLong), 0o666); err != nil {
		t.Fatal(err)
	}
	run := sim.Check(t.Context(), sim.Options{Subject: subject, Seeds: 4, First: new(uint64(1)), Jobs: 1, Out: t.TempDir()})
	if run.Verdict != reports.Inconclusive || len(run.Problems) != 1 || !strings.Contains(run.Problems[0], "your own invariants take too long") {
		t.Errorf("%s, with %+v and problems %q", run.Verdict, run.Failures, run.Problems)
	}
}

func TestOptionsThatMeanNothingAreNoPass(t *testing.T) {
	for _, options := range []sim.Options{{Seeds: -1}, {Jobs: -1}, {Shard: 3, Shards: 2}} {
		if run := sim.Check(t.Context(), options); run.Verdict != reports.Inconclusive || len(run.Problems) != 1 {
			t.Errorf("%+v: %s, with problems %q", options, run.Verdict, run.Problems)
		}
	}
}

func TestAFileIsNotReplayedUnderWeakerRulesThanFoundIt(t *testing.T) {
	kept, val := &scenarios.Scenario{FoundWith: "--val a.ts --strict"}, sim.Subject{Flags: []string{"--val", "a.ts"}}
	if err := val.CanReplay(kept); err == nil {
		t.Error("it may be replayed without --strict")
	}
	if val.Strict = true; val.CanReplay(kept) != nil {
		t.Error("it may not be replayed with --strict")
	}
}
