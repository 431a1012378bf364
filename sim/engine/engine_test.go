package engine_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/engine"
)

func search(t *testing.T) engine.Check {
	return engine.Check{Seeds: 40, First: new(uint64(1)), Jobs: 1, Out: t.TempDir()}
}

func parse(t *testing.T, text string) *scenarios.Scenario {
	t.Helper()
	scenario, err := counterGrammar.Parse("kept.scenario", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return scenario
}

func read(t *testing.T, file string) *scenarios.Scenario {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, string(text))
}

func replay(t *testing.T, suite counterSuite, scenario *scenarios.Scenario) *reports.Run {
	return engine.Replay{Scenarios: []*scenarios.Scenario{scenario}}.Run(t.Context(), suite)
}

// onlyFailure returns the run's one failure, which must be the only file that it left.
func onlyFailure(t *testing.T, run *reports.Run, invariant string) reports.Failure {
	t.Helper()
	if run.Verdict != reports.Violation || len(run.Failures) != 1 || run.Failures[0].Property != invariant {
		t.Fatalf("want one failure of %s, but the run is a %s with %+v and problems %q", invariant, run.Verdict, run.Failures, run.Problems)
	}
	if files, _ := os.ReadDir(filepath.Dir(run.Failures[0].File)); len(files) != 1 {
		t.Errorf("the folder of failures holds %v", files)
	}
	return run.Failures[0]
}

func TestASoundSubjectPasses(t *testing.T) {
	if run := search(t).Run(t.Context(), counterSuite{}); run.Verdict != reports.Pass || run.Seeds != 40 {
		t.Errorf("%s after %d seeds, with problems %q", run.Verdict, run.Seeds, run.Problems)
	}
}

func TestARaceIsShrunkToAFileThatFailsUntilItIsFixed(t *testing.T) {
	failure := onlyFailure(t, search(t).Run(t.Context(), counterSuite{Racy: true}), noLostUpdate)
	saved := read(t, failure.File)
	if len(saved.Steps) != 3 || len(failure.Trace.Frames) != 3 || failure.Trace.Frames[2].Broken != failure.Message {
		t.Errorf("want a pause, a rival and a resume, with their trace, but got:\n%s%+v", saved, failure.Trace)
	}
	for suite, want := range map[counterSuite]reports.Verdict{{Racy: true}: reports.Violation, {}: reports.Pass} {
		if got := replay(t, suite, saved).Verdict; got != want {
			t.Errorf("on %+v the file is a %s", suite, got)
		}
	}
}

func TestASavedFailureStillGuardsWhenItsPausesHaveShifted(t *testing.T) {
	for steps, want := range map[string]string{
		"a add !pause=1\nb add\na resume": "kept.scenario:4: with !pause=3 on line 2, the counter is 1 after 2 additions",
		// The expected replies are those of the written places, and must not stop the search.
		"a add !pause=1 => paused\nb add => ok\na resume => ok": "with !pause=3 on line 2",
		"a add !pause=9\nb add\na resume":                       "with !pause=3 on line 2",
	} {
		scenario := parse(t, "scenario 1\n"+steps)
		run := replay(t, counterSuite{Racy: true, ReadFirst: 2}, scenario)
		if len(run.Failures) != 1 || !strings.Contains(run.Failures[0].Message, want) || run.Failures[0].Trace == nil {
			t.Errorf("%q: want %q, but got %+v", steps, want, run.Failures)
		}
		if fixed := replay(t, counterSuite{ReadFirst: 2}, scenario); fixed.Verdict != reports.Pass {
			t.Errorf("%q fails on the fixed subject: %+v", steps, fixed.Failures)
		}
	}
}

func TestAnInterruptWhileShrinkingKeepsTheShortestRunSoFar(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	check, shortest := search(t), 0
	check.First = new(uint64(3))
	check.Shrinking = func(f reports.Failure) {
		if saved := read(t, f.File); len(saved.Steps) != f.ShrunkFrom {
			t.Errorf("while it is shrunk from %d steps, the failure's file holds:\n%s", f.ShrunkFrom, saved)
		}
		if f.Steps < f.ShrunkFrom && shortest == 0 {
			shortest = f.Steps
			interrupt()
		}
	}
	failure := onlyFailure(t, check.Run(ctx, counterSuite{DiesAt: 8}), engine.NoCrash)
	saved := read(t, failure.File)
	if shortest == 0 || len(saved.Steps) != shortest || replay(t, counterSuite{DiesAt: 8}, saved).Verdict != reports.Violation {
		t.Errorf("it was interrupted at %d steps, and saved:\n%s", shortest, saved)
	}
}

func TestADeathOrHangOfTheWorkerIsAShrunkFailure(t *testing.T) {
	t.Parallel()
	for suite, want := range map[counterSuite]string{{DiesAt: 2}: "the process died", {HangsAt: 2}: "the step hangs (at engine/"} {
		failure := onlyFailure(t, search(t).Run(t.Context(), suite), engine.NoCrash)
		if !strings.Contains(failure.Message, want) || failure.Steps != 2 || len(failure.Trace.Frames) != 2 {
			t.Errorf("%+v: %+v", suite, failure)
		}
	}
}

func TestAHangThatDoesNotHappenAgainIsNoViolation(t *testing.T) {
	t.Parallel()
	suite := counterSuite{HangsAt: 2, HangsOnce: filepath.Join(t.TempDir(), "hung")}
	run, undisturbed := search(t).Run(t.Context(), suite), search(t).Run(t.Context(), counterSuite{})
	if _, err := os.Stat(suite.HangsOnce); err != nil || run.Verdict != reports.Pass || run.Digest != undisturbed.Digest {
		t.Errorf("%s, with %+v and problems %q: %v", run.Verdict, run.Failures, run.Problems, err)
	}
}

func TestAFailureThatNeedsEarlierRunsSaysThatItsFileMayPass(t *testing.T) {
	run := search(t).Run(t.Context(), counterSuite{Leaks: true})
	onlyFailure(t, run, noLostUpdate)
	if len(run.Problems) != 1 || !strings.Contains(run.Problems[0], "does not happen in a new process, so its file may pass: look for a package variable") {
		t.Errorf("problems: %q", run.Problems)
	}
}

func TestAPanicOfTheHarnessIsNoViolation(t *testing.T) {
	for _, part := range []string{"step", "generator"} {
		check := search(t)
		run := check.Run(t.Context(), counterSuite{HarnessPanics: part})
		if run.Verdict != reports.Inconclusive || len(run.Problems) != 1 || !strings.Contains(run.Problems[0], "seed 1: fault of the harness") || !strings.Contains(run.Problems[0], "(at syntax.go:") {
			t.Errorf("in the %s: %s, with %+v and problems %q", part, run.Verdict, run.Failures, run.Problems)
		}
	}
}

func TestAWrongReplyIsNotShrunkToAStepThatDoesNotApply(t *testing.T) {
	saved := read(t, onlyFailure(t, search(t).Run(t.Context(), counterSuite{Misreports: true}), engine.ExpectedReplies).File)
	if run := replay(t, counterSuite{}, saved); run.Verdict != reports.Pass {
		t.Errorf("this fails on a sound subject:\n%s", saved)
	}
}
