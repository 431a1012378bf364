package explore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/explore/graph"
	"bridgecheck/sim/lockstep"
)

func newStore(t *testing.T) world.Subject {
	t.Helper()
	system, err := lockstep.NewBridge()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(system.Close)
	return system
}

// small returns the options of the small preset, with only the named configurations if there are any.
func small(t *testing.T, only ...string) Options {
	preset := Presets["small"]
	preset.Configurations = slices.DeleteFunc(slices.Clone(preset.Configurations), func(c Configuration) bool {
		return len(only) > 0 && !slices.Contains(only, c.Name)
	})
	return Options{Name: "small", Preset: preset, Goroutines: 2, MemoryBytes: 1 << 30, Out: t.TempDir(), Progress: func(string) {}}
}

func readFailure(t *testing.T, failure reports.Failure) *scenarios.Scenario {
	t.Helper()
	file, err := os.Open(failure.File)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	scenario, err := bridge.Grammar.Parse(failure.File, file)
	if err != nil || len(scenario.Steps) != failure.Steps {
		t.Fatalf("%s does not hold its %d steps: %v", failure.File, failure.Steps, err)
	}
	return scenario
}

// replay returns what a failure's file breaks on the system, if anything.
func replay(t *testing.T, system world.Subject, failure reports.Failure) *engine.Failure {
	t.Helper()
	w := bridge.New(system, properties.Selection{Strict: true})
	defer w.World.Close()
	w.Start(readFailure(t, failure).Steps)
	return w.Failure
}

func lengths(run *reports.Run) map[string]int {
	steps := map[string]int{}
	for _, failure := range run.Failures {
		steps[failure.Property] = failure.Steps
	}
	return steps
}

func TestSmallPassesWithEveryTransitionOnSQLite(t *testing.T) {
	run := Run(t.Context(), small(t), newStore(t))
	if run.Verdict != reports.Pass || !run.Complete {
		t.Fatalf("%s: problems %q, failures %v", run.Verdict, run.Problems, lengths(run))
	}
	pinned := map[string][2]int64{
		"queue": {2271, 11263}, "leases": {1064, 21545}, "barrier": {1555, 12222}, "pair": {2861, 22521}, "stream": {1095, 3956},
		"tasks": {113, 1265}, "guards": {134, 1750}, "authority": {1398, 12419}, "heartbeats": {128, 1664},
	}
	for _, c := range run.Configurations {
		if got := [2]int64{c.States, c.Transitions}; got != pinned[c.Name] || c.TransitionsOnSQLite != c.Transitions {
			t.Errorf("%s: states and transitions %v, %d on SQLite; want %v, all on SQLite", c.Name, got, c.TransitionsOnSQLite, pinned[c.Name])
		}
	}
}

func TestEachWaiverBreaksSomething(t *testing.T) {
	system := newStore(t)
	for rules, want := range map[string]map[string]int{
		"S3":        {"commit-barrier": 3, "barrier-execution": 4, starvation.ID: 10},
		"s4":        {"pair-selection": 3, "pair-execution": 4},
		"S3, S4":    {"pair-execution": 4, starvation.ID: 10},
		"S3-leased": {"commit-barrier": 4, "barrier-execution": 5},
		"S4-LEASED": {"pair-selection": 4, "pair-execution": 5},
		"L2":        {"single-flight": 3},
		"L4":        {"result-fence": 3, "no-queue-resurrection": 4},
		"B3":        {"generation-guard": 4},
	} {
		options := small(t)
		var err error
		if options.Without, err = ParseWaivers(strings.Split(rules, ",")); err != nil {
			t.Fatal(err)
		}
		run := Run(t.Context(), options, system)
		if run.Verdict != reports.Violation || len(run.Problems) > 0 {
			t.Errorf("without %s: %s, problems %q", rules, run.Verdict, run.Problems)
		}
		for property, steps := range want {
			if got := lengths(run)[property]; got != steps {
				t.Errorf("without %s: %s breaks in %d steps, want %d", rules, property, got, steps)
			}
		}
		for _, failure := range run.Failures {
			if broken := replay(t, system, failure); broken != nil {
				t.Errorf("without %s: the file for %s fails on the real code: %v", rules, failure.Property, broken)
			}
			again, err := Replay([]*scenarios.Scenario{readFailure(t, failure)}, options.Without)
			if err != nil || !slices.ContainsFunc(again.Failures, func(f reports.Failure) bool { return reflect.DeepEqual(f, failure) }) {
				t.Errorf("without %s: the file for %s does not give the steps that were drawn: %v", rules, failure.Property, err)
			}
			if !slices.ContainsFunc(run.Configurations, func(c reports.Configuration) bool { return slices.Contains(c.Violated, failure.Property) }) {
				t.Errorf("without %s: no search is marked as breaking %s", rules, failure.Property)
			}
		}
		for _, property := range run.Properties {
			if property.Exercised < property.Violations {
				t.Errorf("without %s: %s broke %d times, and was exercised %d", rules, property.ID, property.Violations, property.Exercised)
			}
		}
	}
}

func TestLeavingOutLongRunsKeepsTheCounterexamplesAndSaysSo(t *testing.T) {
	options := small(t, "queue", "stream")
	options.Without = model.NoBarrier
	whole := Run(t.Context(), options, newStore(t))
	options.Enough, options.Out = 900, t.TempDir()
	cut := Run(t.Context(), options, newStore(t))
	if len(cut.Failures) != len(whole.Failures) || len(cut.Failures) < 3 || cut.Complete || !whole.Complete || len(cut.Problems) > 0 {
		t.Fatalf("the whole search breaks %v, and the short one %v, with the problems %q", lengths(whole), lengths(cut), cut.Problems)
	}
	for i, failure := range cut.Failures {
		if !reflect.DeepEqual(failure.Trace, whole.Failures[i].Trace) {
			t.Errorf("the counterexamples of %s differ", failure.Property)
		}
	}
	for i, row := range cut.Configurations {
		s := &search{Configuration: options.Configurations[i], symmetry: true, newModel: func() stepper { return &model.Model{Without: options.Without} }}
		if err := s.run(t.Context(), 1, graph.Options{MemoryBytes: 1 << 30}); err != nil {
			t.Fatal(err)
		}
		note := fmt.Sprintf("runs of more than %d moves in %s", row.Moves, row.Name)
		if within := len(keysWithin(s.graph, row.Moves)); row.Complete || row.States != int64(within) || !strings.Contains(strings.Join(cut.NotChecked, ""), note) {
			t.Errorf("%s has %d states within %d moves, and the record has %d, with the notes %q", row.Name, within, row.Moves, row.States, cut.NotChecked)
		}
	}
}

// buggy is the model with a planted bug.
type buggy func(*model.Model, *protocol.State, protocol.Time, protocol.Op) protocol.Reply

type buggyModel struct {
	model.Model
	bug buggy
}

func (m *buggyModel) Step(s *protocol.State, now protocol.Time, op protocol.Op) protocol.Reply {
	return m.bug(&m.Model, s, now, op)
}

func TestDrainCheckFindsPlantedBugs(t *testing.T) {
	for want, bug := range map[string]buggy{
		// Two READY jobs hold each other.
		"neither a worker nor the clock": func(m *model.Model, s *protocol.State, now protocol.Time, op protocol.Op) protocol.Reply {
			if _, polls := op.(*protocol.Poll); polls && len(m.Line(s)) == 2 {
				return protocol.Reply{Polled: protocol.Polled{Outcome: protocol.Empty}}
			}
			return m.Step(s, now, op)
		},
		// An expired job is queued again.
		"undoes progress": func(m *model.Model, s *protocol.State, now protocol.Time, op protocol.Op) protocol.Reply {
			for i := range s.Jobs {
				if job := &s.Jobs[i]; job.State == protocol.Leased && job.ExpiresAt <= now {
					job.State = protocol.Ready
				}
			}
			return m.Step(s, now, op)
		},
	} {
		options := small(t, "queue")
		options.StatesOnSQLite = 0
		run := run(t.Context(), options, newStore(t), func() stepper { return &buggyModel{bug: bug} })
		if !slices.ContainsFunc(run.Failures, func(f reports.Failure) bool {
			return f.Property == properties.Drains && strings.Contains(f.Message, want)
		}) {
			t.Errorf("no failure to drain says %q; broken: %v", want, lengths(run))
		}
	}
}

// forgetful is an implementation that ignores the instance of a lease.
type forgetful struct{ world.Subject }

func (f forgetful) Connect(gate world.Gate) func(protocol.Op) (protocol.Reply, error) {
	call := f.Subject.Connect(gate)
	return func(op protocol.Op) (protocol.Reply, error) {
		if finish, ok := op.(*protocol.Finish); ok {
			mended := *finish
			mended.Instance, op = protocol.Find(f.State().Jobs, finish.JobID).Instance, &mended
		}
		return call(op)
	}
}

func TestABugInTheImplementationAloneIsFoundAndReplays(t *testing.T) {
	system := forgetful{newStore(t)}
	run := Run(t.Context(), small(t, "leases"), system)
	if run.Verdict != reports.Violation || len(run.Failures) != 1 || run.Failures[0].Property != "result-fence" {
		t.Fatalf("%s: broken %v", run.Verdict, lengths(run))
	}
	if broken := replay(t, system, run.Failures[0]); broken == nil || broken.Invariant != "result-fence" {
		t.Errorf("the replay gives %v", broken)
	}
}

func TestWhatIsNotFinishedIsInconclusive(t *testing.T) {
	for want, change := range map[string]func(*Options, context.CancelFunc){
		"memory budget":    func(o *Options, _ context.CancelFunc) { o.MemoryBytes = 20_000 },
		"0 moves: no room": func(o *Options, _ context.CancelFunc) { o.Allow = func(int64) error { return errors.New("no room") } },
		"time budget":      func(o *Options, _ context.CancelFunc) { o.Time = time.Nanosecond },
		"canceled":         func(_ *Options, cancel context.CancelFunc) { cancel() },
		"never exercised":  func(o *Options, _ context.CancelFunc) { o.Configurations[0].Covers = []string{"capacity"} },
		"no invariant":     func(o *Options, _ context.CancelFunc) { o.Without = model.NoGenerationGuard },
	} {
		options := small(t, "queue")
		options.StatesOnSQLite = 10
		ctx, cancel := context.WithCancel(t.Context())
		change(&options, cancel)
		run := Run(ctx, options, newStore(t))
		cancel()
		if run.Verdict != reports.Inconclusive || !strings.Contains(strings.Join(run.Problems, "\n"), want) {
			t.Errorf("%s: %s, problems %q", want, run.Verdict, run.Problems)
		}
	}
}

func TestResultsDoNotDependOnGoroutines(t *testing.T) {
	var files []string
	var digests []reports.Digest
	for _, goroutines := range []int{1, 7} {
		options := small(t, "queue", "stream")
		options.Goroutines, options.Without = goroutines, model.NoBarrier|model.NoPair
		run, all := Run(t.Context(), options, newStore(t)), ""
		for _, failure := range run.Failures {
			text, err := os.ReadFile(failure.File)
			if err != nil {
				t.Fatal(err)
			}
			all += string(text)
		}
		files, digests = append(files, all), append(digests, run.Digest)
	}
	if files[0] == "" || files[0] != files[1] || digests[0] != digests[1] {
		t.Errorf("the runs differ:\n%s\n%s", files[0], files[1])
	}
}
