package bridge_test

import (
	"slices"
	"testing"

	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/bridge/bridgetest"
	"bridgecheck/sim/engine/shrink"
)

// failsLate fails at the first result that comes 180 seconds or more after a poll, for a job that exists.
func failsLate(steps []scenarios.Step) []scenarios.Step {
	var jobs []string
	polled, waited := false, 0
	for i, step := range steps {
		switch a := step.Action.(type) {
		case *bridge.Enqueue:
			jobs = append(jobs, a.ID)
		case *bridge.Insert:
			jobs = append(jobs, a.ID)
		case *bridge.Poll, *bridge.Work:
			polled = true
		case *scenarios.Jump:
			if polled {
				waited += a.Seconds
			}
		case *bridge.Result:
			if waited >= 180 && slices.Contains(jobs, a.Job) {
				return slices.Clone(steps[:i+1])
			}
		}
	}
	return nil
}

func shrunk(t *testing.T, lines string, try shrink.Try, budget int) []scenarios.Step {
	return shrink.Shrink(t.Context(), bridgetest.Steps(t, lines), bridge.Shrinking, try, budget)
}

const noisy = `
h beat i1
sql insert z9 priority=1e18 spelling=east commit --agent a
c enqueue k2 status !lose-reply
p work w1 instance=i !pause=1
c health
p resume
clock +100
c fabric
clock +80
q result z9 code=X !repeat
c read z9
`

func TestShrinkLeavesOnlyWhatTheFailureNeeds(t *testing.T) {
	var got []string
	for _, step := range shrunk(t, noisy, failsLate, 1000) {
		got = append(got, step.String())
	}
	if want := []string{"client enqueue a status", "worker poll w1", "clock +180", "worker result a"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestShrinkKeepsToItsBudget(t *testing.T) {
	tries := 0
	got := shrunk(t, noisy, func(steps []scenarios.Step) []scenarios.Step {
		tries++
		return failsLate(steps)
	}, 3)
	if tries > 7 || failsLate(got) == nil {
		t.Errorf("%d tries gave %v", tries, got)
	}
}

func TestShrinkDropsAPauseThatOnlyReorders(t *testing.T) {
	// A poll takes effect where it stands, or else at its resume.
	pollsAfterEnqueue := func(steps []scenarios.Step) []scenarios.Step {
		enqueued := false
		for _, step := range steps {
			enqueued = enqueued || scenarios.Is[*bridge.Enqueue](step)
			if enqueued && (scenarios.Is[*scenarios.Resume](step) || scenarios.Is[*bridge.Poll](step) && !step.Pause.Set) {
				return slices.Clone(steps)
			}
		}
		return nil
	}
	got := shrunk(t, "p poll w1 !pause\nc enqueue a status\np resume\n", pollsAfterEnqueue, 1000)
	if len(got) != 2 || slices.ContainsFunc(got, scenarios.Step.Disturbed) {
		t.Errorf("got %v", got)
	}
}

// Each run fails only as it stands, or in its folded form.
func TestShrinkFoldsSeveralStepsIntoOne(t *testing.T) {
	for steps, want := range map[string]string{
		"p poll w !pause\nc health\np resume":                         "c health\np poll w",
		"p work w !pause=1\nc health\np resume !pause=2":              "p work w !pause=3\nc health",
		"p poll w\np execute a\np execute b\np execute a\np result a": "p work w\np execute b",
		"c enqueue a commit\nc health\np execute a\np result a":       "c health\nclient run commit",
		"clock +100\nclock +80":                                       "clock +180",
	} {
		text := func(steps []scenarios.Step) string { return (&scenarios.Scenario{Steps: steps}).String() }
		folded := text(bridgetest.Steps(t, want))
		got := shrunk(t, steps, func(tried []scenarios.Step) []scenarios.Step {
			if text(tried) == folded {
				return tried
			}
			return nil
		}, 1000)
		if text(got) != folded {
			t.Errorf("%q folds to:\n%s", steps, text(got))
		}
	}
}

func TestNoBudgetMeansNoTry(t *testing.T) {
	shrunk(t, noisy, func([]scenarios.Step) []scenarios.Step {
		t.Fatal("it made a try")
		return nil
	}, 0)
}
