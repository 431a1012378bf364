package valtown_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim"
	"bridgecheck/sim/valtown"
)

// These tests are of what an adapter offers. The planted bugs of the whole val are run by make val-mutants.

// whole copies the whole example val, replaces a text in its adapter, and returns that file.
func whole(t *testing.T, old, replacement string) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("examples/whole")); err != nil || !strings.Contains(valtown.Adapter, old) {
		t.Fatalf("the adapter has no %q, or the val cannot be copied: %v", old, err)
	}
	file := filepath.Join(dir, "adapter.ts")
	if err := os.WriteFile(file, []byte(strings.Replace(valtown.Adapter, old, replacement, 1)), 0o666); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestAWrongAdapterIsNamedBeforeTheRun(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ old, replacement, want string }{
		{"async health()", "async helth()", "an adapter has no helth"},
		{"workers: 3,", "", "workers must say"},
		{"aliveSeconds: 180", `aliveSeconds: "180"`, "aliveSeconds must be a whole number"},
		{"    authority: ", "    writer: ", "set-writer needs views.authority"},
		{`"renew-lease": `, `"renew": `, "the Brain needs commands.renew-lease"},
		{"generation {generation}", "generation {gen}", "commands.commit has no {gen}"},
		{"AS holder", "AS agent", "no such column: holder"},
		{"--result done", "--outcome done", `"--outcome","done"],"timeout":60} must succeed, but after one tick it is FAILED`},
		{"body ->> 'state' AS state", "lower(body ->> 'state') AS state", "views.tasks must have t LEASED"},
		{"'$.task.id' AS task", "'$.task.workstream' AS task", `views.results gives its task as "w"`},
		{"capabilities: [] })).ok", "capabilities: [] }))", "adapter.beat must return true or false"},
		{"accept_lag_generations: 1_000_000", "accept_lag_generations: 0", "whatever the replicas' lag"},
	} {
		t.Run(c.want, func(t *testing.T) {
			t.Parallel()
			s, err := subject(t, whole(t, c.old, c.replacement), false)
			if err == nil {
				err = s.Probe()
			}
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestTheScopeNamesWhatWasOffered(t *testing.T) {
	t.Parallel()
	const start = "export const adapter = {"
	for offered, want := range map[string]string{
		"...all":                     "the entry point, the Brain, heartbeats, the fabric state, health, changes of writer, its own operations; not our choices",
		"workers: 1, tick: all.tick": "the entry point; not our choices; not the commit barrier",
		"workers: 2, tick: all.tick, commands: all.commands, health: all.health": "the entry point, health; not our choices",
	} {
		file := whole(t, start, "export let adapter; const all = {")
		if err := os.WriteFile(file, []byte(read(t, file)+"adapter = { "+offered+" };"), 0o666); err != nil {
			t.Fatal(err)
		}
		if run, text := check(t, file, false, 10); run.Scope != "the given rules of "+want || len(run.Failures)+len(run.Problems) > 0 {
			t.Errorf("{ %s } gives\n%s", offered, text)
		}
	}
}

const everyVerb = `scenario 1
client run register-agent a --workstream w => COMPLETE
client run ensure-task t --workstream w => COMPLETE
client enqueue c claim --agent a --lease-seconds 1800 => ok
worker tick w1 => ok
client read c => COMPLETE
client beat i agent=a => ok
client fabric => ok live=1 recent=1
client run commit --agent a --task t --lease-generation {lease} --expected-workstream-generation {generation-1} => FAILED STALE_WORKSTREAM_WRITE
client health => HEALTHY
operator set-writer host_bridge => ok
client health => DOWN
client own hostHeartbeat => ok
client health => HEALTHY
`

func TestAScenarioUsesEveryVerbThatIsOffered(t *testing.T) {
	t.Parallel()
	for lines, want := range map[string]string{
		"":                        "PASS",
		"worker poll w1":          "this subject has no poll",
		"client own sweep":        "only [hostHeartbeat submit]",
		"client run commit --x 1": "its commit takes {task}, so the step needs --task",
	} {
		s, err := subject(t, "examples/whole/adapter.ts", false)
		if err != nil {
			t.Fatal(err)
		}
		scenario, err := s.Grammar().Parse("test", strings.NewReader(everyVerb+lines))
		if err != nil {
			t.Fatal(err)
		}
		var text strings.Builder
		reports.Text(&text, sim.Replay{Subject: s, Scenarios: []*scenarios.Scenario{scenario}, Out: t.TempDir()}.Run(t.Context()))
		if !strings.Contains(text.String(), want) {
			t.Errorf("want %q in\n%s", want, &text)
		}
	}
}

// Neither val says anything of itself: each has an adapter of only a poll and a result.
func TestWhatATransportCannotDoIsLeftOutAndNamed(t *testing.T) {
	t.Parallel()
	for want, edits := range map[string][]string{
		"only one lease at a time":              {" AND (${HELD}) = 0", " AND NOT EXISTS (SELECT 1 FROM leases WHERE active)"},
		"the flags of its commit are not known": {" THEN 'UNKNOWN_COMMAND'", " OR payload_json LIKE '%--result%' THEN 'UNKNOWN_COMMAND'"},
	} {
		if run, text := check(t, patched(t, edits...), false, *soundSeeds); run.Verdict != reports.Pass || !strings.Contains(text, want) {
			t.Errorf("want a pass that says %q:\n%s", want, text)
		}
	}
}

func TestStrictnessIsChosenRuleByRule(t *testing.T) {
	t.Parallel()
	file := patched(t, sound["holds behind READY jobs only"]...)
	for id, fails := range map[string]bool{"commit-barrier": true, "lease-terms": false} {
		s, err := subject(t, file, false)
		if err != nil {
			t.Fatal(err)
		}
		s.StrictFor = []string{id}
		run := sim.Check(t.Context(), sim.Options{Subject: s, First: new(uint64(1)), Seeds: 60, Jobs: 1, Out: t.TempDir()})
		if len(run.Failures) > 0 != fails || fails && run.Failures[0].Property != id || !strings.HasSuffix(run.Scope, "strict for "+id) {
			t.Errorf("strict for %s, the scope is %q, and the failures are %v", id, run.Scope, run.Failures)
		}
	}
}
