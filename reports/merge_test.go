package reports

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func shard(i, n int) *Run { return passing(Plan{First: 7, Seeds: 10, Shard: i, Shards: n}) }

func merge(t *testing.T, dirs ...string) *Run {
	t.Helper()
	run, err := Merge(dirs, false)
	must(t, err)
	return run
}

func TestMergeEqualsTheUnsplitRun(t *testing.T) {
	// Most shards are inconclusive alone, and with 13 some have no seed.
	for _, n := range []int{1, 2, 3, 10, 13} {
		var dirs []string
		for i := n; i >= 1; i-- {
			run := shard(i, n)
			if i == 1 {
				run.NotChecked = []string{"the Brain"}
			}
			dirs = append(dirs, save(t, run))
		}
		got, want := merge(t, dirs...), whole()
		want.NotChecked = []string{"the Brain"}
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%d shards:\n%s", n, diff)
		}
	}
}

func TestMergeNamesABadShard(t *testing.T) {
	changed := func(change func(*Run)) string {
		run := shard(3, 3)
		change(run)
		return save(t, run)
	}
	cut := save(t, shard(3, 3))
	must(t, os.Truncate(filepath.Join(cut, recordName), 300))
	future := t.TempDir()
	must(t, os.WriteFile(filepath.Join(future, recordName), []byte(`{"format": 3, "seeds": "many"}`), 0o600))
	third := save(t, shard(3, 3))

	for want, dirs := range map[string][]string{
		"shard 3/3 is missing":              nil,
		"is repeated":                       {third, third},
		"run.json is truncated":             {cut},
		"has format 3":                      {future},
		"absent":                            {third, filepath.Join(third, "absent")},
		"it ran 2 of its 3 seeds":           {changed(func(r *Run) { r.Seeds-- })},
		"it ran 4 seeds":                    {changed(func(r *Run) { r.Seeds++ })},
		"first seed 8, not 7":               {changed(func(r *Run) { r.Plan.First++ })},
		"planned seeds 11, not 10":          {changed(func(r *Run) { r.Plan.Seeds++ })},
		"shard count 4, not 3":              {changed(func(r *Run) { r.Plan.Shards++ })},
		"there is no shard 3/0":             {changed(func(r *Run) { r.Plan.Shards = 0 })},
		"build b2, not b1":                  {changed(func(r *Run) { r.Build = "b2" })},
		"subject val, not impl":             {changed(func(r *Run) { r.Subject = "val" })},
		"revision of the subject r2":        {changed(func(r *Run) { r.Revision = "r2" })},
		"scope half, not everything":        {changed(func(r *Run) { r.Scope = "half" })},
		"--only rare, not unset":            {changed(func(r *Run) { r.Only = []string{"rare"} })},
		"another list of invariants":        {changed(func(r *Run) { r.Properties = r.Properties[1:] })},
		"a count is negative":               {changed(func(r *Run) { r.Properties[0].Violations = -1 })},
		"): interrupted":                    {changed(func(r *Run) { r.Problems = []string{"interrupted"} })},
		"gives the verdict violation":       {changed(func(r *Run) { r.Verdict = Violation })},
		"does not say which seeds":          {changed(func(r *Run) { r.Plan = nil })},
		"record of audit cannot be merged":  {third, changed(func(r *Run) { r.Command = "audit" })},
		"is mismatched: build old, not b1":  {third, changed(func(r *Run) { r.Command, r.Build = "explore", "old" })},
		"did not pass: its verdict is viol": {third, changed(func(r *Run) { r.Command, r.Properties[0].Violations = "explore", 1 })},
	} {
		// The odd one comes first, so that it cannot be taken for the standard.
		run := merge(t, append(dirs, save(t, shard(1, 3)), save(t, shard(2, 3)))...)
		if run.Verdict != Inconclusive || !strings.Contains(strings.Join(run.Problems, "\n"), want) {
			t.Errorf("%s: got %s with %q", want, run.Verdict, run.Problems)
		}
		if again := merge(t, save(t, run)); again.Verdict != Inconclusive {
			t.Errorf("%s: merging the merged record gives %s", want, again.Verdict)
		}
	}
	if _, err := Merge([]string{cut}, false); err == nil || !strings.Contains(err.Error(), cut) {
		t.Errorf("with nothing to read: %v", err)
	}
}

func TestMergeNamesMissingShardsInRanges(t *testing.T) {
	want := []string{"shard 1/1000000000 is missing", "shards 3/1000000000 to 1000000000/1000000000 are missing"}
	if diff := cmp.Diff(want, merge(t, save(t, shard(2, 1e9))).Problems); diff != "" {
		t.Error(diff)
	}
}

func TestMergeKeepsTheFailureOfAMismatchedShard(t *testing.T) {
	odd := shard(3, 3)
	odd.Build, odd.Failures = "b2", []Failure{{Property: "rare"}}
	if run := merge(t, save(t, shard(1, 3)), save(t, shard(2, 3)), save(t, odd)); run.Verdict != Violation || run.Seeds != 7 || strings.Contains(strings.Join(run.Problems, "\n"), "is missing") {
		t.Errorf("%s after %d seeds, with %q", run.Verdict, run.Seeds, run.Problems)
	}
}

func TestMergeTakesASearchAndPlantedBugs(t *testing.T) {
	search, mutants := whole(), whole()
	search.Command, search.Exploration = "explore", &Exploration{
		Complete: true, Configurations: []Configuration{{Name: "two-workers", Rules: []string{"L2"}, Complete: true}},
	}
	mutants.Command, mutants.Bugs = "mutants", []Bug{{Name: "split-poll", CaughtBy: "model", Alone: []string{"single-flight"}}}
	run := merge(t, save(t, mutants), save(t, search), save(t, whole()))
	if run.Verdict != Pass || run.Steps != whole().Steps || run.Digest != whole().Digest {
		t.Errorf("%s after %d steps: %q", run.Verdict, run.Steps, run.Problems)
	}
	v := (&pager{allowance: allowance{budget: budgets[0]}, run: run}).view()
	l2 := v.Matrix.Items[slices.IndexFunc(v.Matrix.Items, func(r ruleView) bool { return r.ID == "L2" })]
	if !slices.Equal(l2.Searches, []string{"two-workers"}) || !slices.Equal(v.Invariants.Items[1].Caught, []string{"split-poll"}) {
		t.Errorf("L2 was searched by %q, and single-flight caught %q", l2.Searches, v.Invariants.Items[1].Caught)
	}

	val, replay := whole(), whole()
	val.Subject, replay.Command = "target --val a.ts", "replay"
	for _, other := range []*Run{search, mutants} {
		for i, dirs := range [][]string{{save(t, other)}, {save(t, other), save(t, replay)}, {save(t, other), save(t, val)}} {
			if run := merge(t, dirs...); run.Verdict != Inconclusive {
				t.Errorf("%s with no check of the built-in bridge, case %d: %s", other.Command, i, run.Verdict)
			}
		}
	}

	ofVal, ofEdited := whole(), whole()
	for _, run := range []*Run{ofVal, ofEdited} {
		run.Command, run.Subject, run.Exploration = "explore", val.Subject, &Exploration{Complete: true, Preemptions: 2}
	}
	ofEdited.Revision = "edited"
	for i, c := range []struct {
		check, search *Run
		want          Verdict
	}{{val, ofVal, Pass}, {val, ofEdited, Inconclusive}, {whole(), ofVal, Inconclusive}} {
		if run := merge(t, save(t, c.check), save(t, c.search)); run.Verdict != c.want {
			t.Errorf("the search of a val beside a check, case %d: %s, want %s: %q", i, run.Verdict, c.want, run.Problems)
		}
	}

	search.Complete, mutants.Bugs[0].CaughtBy = false, ""
	for dir, want := range map[string]Verdict{save(t, search): Inconclusive, save(t, mutants): Violation} {
		if got := merge(t, save(t, whole()), dir).Verdict; got != want {
			t.Errorf("%s, want %s", got, want)
		}
	}
}

func TestCollect(t *testing.T) {
	dir, out := save(t, failing()), filepath.Join(t.TempDir(), "it's here")
	source := filepath.Join(dir, failuresDir, "single-flight-8841.scenario")
	lost := func() bool {
		run := merge(t, dir)
		return run.Verdict == Violation && run.Failures[0].Replay == "" && strings.Contains(strings.Join(run.Problems, ""), source)
	}
	if !lost() {
		t.Error("a missing failure file is not named")
	}
	must(t, os.Mkdir(filepath.Dir(source), 0o700))
	if os.Symlink(filepath.Join(dir, recordName), source) == nil {
		if !lost() {
			t.Error("a link is followed")
		}
		must(t, os.Remove(source))
	}

	must(t, os.WriteFile(source, []byte("steps"), 0o600))
	run := merge(t, dir)
	must(t, Collect(out, run))
	copied := filepath.Join(out, failuresDir, filepath.Base(source))
	content, err := os.ReadFile(copied)
	must(t, err)
	wantReplay := "bridgecheck replay '" + strings.ReplaceAll(copied, "'", `'\''`) + "'"
	if failure := run.Failures[0]; string(content) != "steps" || failure.File != copied || failure.Replay != wantReplay {
		t.Errorf("%s holds %q, and is replayed by: %s", failure.File, content, failure.Replay)
	}
}

func BenchmarkMerge1000Shards(b *testing.B) {
	dirs := make([]string, 1000)
	for i := range dirs {
		run := passing(Plan{Seeds: 10_000, Shard: i + 1, Shards: len(dirs)})
		for seed := range failuresKept {
			run.Failures = append(run.Failures, Failure{Property: "rare", Seed: uint64(i + 1000*seed), Trace: race("a", "b")})
		}
		run.Judge()
		dirs[i] = save(b, run)
	}
	for b.Loop() {
		if run, err := Merge(dirs, false); err != nil || run.Seeds != 10_000 {
			b.Fatal(run, err)
		}
	}
}

func TestAFailureOfTheModelIsNotBlamedOnTheSubject(t *testing.T) {
	search := whole()
	search.Command, search.Failures = "explore", []Failure{{Property: "single-flight", FoundIn: "the model without L2"}}
	search.Exploration = &Exploration{Complete: true, Without: "L2", Configurations: []Configuration{
		{Name: "two-workers", Rules: []string{"A1"}, Violated: []string{"single-flight"}, Complete: true},
	}}
	search.Judge()
	run := merge(t, save(t, whole()), save(t, search))
	summary := rendered(t, markdown, run)
	for _, want := range []string{
		"bridgecheck: violation", "broke in the model without L2: single-flight", "search of the model without L2; 4 of 6 rules",
		"found in the model without L2", "| complete, VIOLATED single-flight |", "| single-flight | L2 | 55 | held |",
	} {
		if !strings.Contains(summary, want) {
			t.Errorf("%q is not in:\n%s", want, summary)
		}
	}
}
