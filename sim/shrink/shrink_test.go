package shrink

import (
	"slices"
	"strings"
	"testing"

	"bridgecheck/scenarios"
)

func parse(t *testing.T, text string) []scenarios.Step {
	t.Helper()
	scenario, err := scenarios.Parse("test", strings.NewReader("scenario 1\n"+text))
	if err != nil {
		t.Fatal(err)
	}
	return scenario.Steps
}

// failsLate fails at the first result that comes 180 seconds or more after a poll, for a job that exists.
func failsLate(steps []scenarios.Step) []scenarios.Step {
	var jobs []string
	polled, waited := false, 0
	for i, step := range steps {
		switch step.Verb {
		case scenarios.Enqueue, scenarios.Insert:
			jobs = append(jobs, step.Name)
		case scenarios.Poll, scenarios.Work:
			polled = true
		case scenarios.Jump:
			if polled {
				waited += step.Seconds
			}
		case scenarios.Result:
			if waited >= 180 && slices.Contains(jobs, step.Name) {
				return slices.Clone(steps[:i+1])
			}
		}
	}
	return nil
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
	for _, step := range Shrink(parse(t, noisy), failsLate, 1000) {
		got = append(got, step.String())
	}
	if want := []string{"client enqueue a status", "worker poll w1", "clock +180", "worker result a"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestShrinkKeepsToItsBudget(t *testing.T) {
	tries := 0
	shrunk := Shrink(parse(t, noisy), func(steps []scenarios.Step) []scenarios.Step {
		tries++
		return failsLate(steps)
	}, 3)
	if tries > 7 || failsLate(shrunk) == nil {
		t.Errorf("%d tries gave %v", tries, shrunk)
	}
}

func TestShrinkDropsAPauseThatOnlyReorders(t *testing.T) {
	// A poll takes effect where it stands, or else at its resume.
	pollsAfterEnqueue := func(steps []scenarios.Step) []scenarios.Step {
		enqueued := false
		for _, step := range steps {
			enqueued = enqueued || step.Verb == scenarios.Enqueue
			if enqueued && (step.Verb == scenarios.Resume || step.Verb == scenarios.Poll && !step.Pause.Set) {
				return slices.Clone(steps)
			}
		}
		return nil
	}
	got := Shrink(parse(t, "p poll w1 !pause\nc enqueue a status\np resume\n"), pollsAfterEnqueue, 1000)
	if len(got) != 2 || slices.ContainsFunc(got, troubled) {
		t.Errorf("got %v", got)
	}
}

func TestFolds(t *testing.T) {
	for _, c := range []struct {
		fold        func([]scenarios.Step, int) []scenarios.Step
		steps, want string
	}{
		{foldResume, "p poll w !pause\nc health\np resume", "c health\np poll w"},
		{foldResume, "p work w !pause=1\nc health\np resume !pause=2", "p work w !pause=3\nc health"},
		{foldResult, "p poll w\np execute a\np execute b\np execute a\np result a", "p work w\np execute b"},
	} {
		steps := parse(t, c.steps)
		got, want := scenarios.Scenario{Steps: c.fold(steps, len(steps)-1)}, scenarios.Scenario{Steps: parse(t, c.want)}
		if got.String() != want.String() {
			t.Errorf("%q folds to:\n%s", c.steps, &got)
		}
	}
}

func TestNoBudgetMeansNoTry(t *testing.T) {
	Shrink(parse(t, noisy), func([]scenarios.Step) []scenarios.Step {
		t.Fatal("it made a try")
		return nil
	}, 0)
}
