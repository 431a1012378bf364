package properties

import (
	"slices"
	"strings"
	"testing"

	"bridgecheck/model/protocol"
)

// directCase is a history that the invariant must accept and count as exercised, in each of the forms.
// Played with its mistakes, it is one that the invariant must reject, with these words.
type directCase struct {
	id      string
	forms   []Form
	words   string
	history []act
}

var (
	strict   = []Form{Strict}
	given    = []Form{Given}
	both     = []Form{Strict, Given}
	snapshot = []Form{Snapshot}

	directCases = slices.Concat(queueCases, tickCases, brainCases, authorityCases, clientCases, progressCases)
)

func find(t *testing.T, id string, form Form) Invariant {
	t.Helper()
	all := All(form)
	i := slices.IndexFunc(all, func(invariant Invariant) bool { return invariant.ID == id })
	if i < 0 {
		t.Fatalf("there is no %s form of %s", form, id)
	}
	return all[i]
}

func TestEachInvariantAcceptsOneHistoryAndRejectsAnother(t *testing.T) {
	for _, c := range directCases {
		for _, form := range c.forms {
			t.Run(c.id+"/"+string(form), func(t *testing.T) {
				invariant := find(t, c.id, form)
				if found, exercised := play(invariant, c.history, false); len(found) > 0 || exercised == 0 {
					t.Errorf("the sound history is exercised %d times, and breaks %v", exercised, found)
				}
				if found, _ := play(invariant, c.history, true); len(found) == 0 || found[0].Property != c.id || !strings.Contains(found[0].Message, c.words) {
					t.Errorf("the history with mistakes breaks %v; want %q", found, c.words)
				}
			})
		}
	}
}

func TestEveryFormOfEveryInvariantHasADirectCase(t *testing.T) {
	// These have no check in this package. The tests of sim/bridge show a run that breaks each.
	judgedBySimulator := []string{NoCrash, Agreement, Expectations}
	for _, form := range []Form{Strict, Given, Snapshot} {
		for _, invariant := range All(form) {
			tested := slices.ContainsFunc(directCases, func(c directCase) bool { return c.id == invariant.ID && slices.Contains(c.forms, form) })
			if !tested && !slices.Contains(judgedBySimulator, invariant.ID) {
				t.Errorf("the %s form of %s has no direct case", form, invariant.ID)
			}
		}
	}
}

// In each of these histories, a system without the rule would have done just the same.
func TestWhatCouldNotHaveFailedIsNotExercised(t *testing.T) {
	serve := []act{poll("w"), execute, complete}
	serially := func(first, second string) []act {
		return slices.Concat([]act{enqueue("a", 0, first)}, serve, []act{enqueue("b", 9, second)}, serve)
	}
	byRank := func(first, second string) []act {
		return slices.Concat([]act{enqueue("a", 9, first), enqueue("b", 0, second)}, serve, serve)
	}
	for _, c := range []struct {
		ids     string
		history []act
	}{
		{"pair-selection pair-execution", serially(register, claim)},
		{"pair-selection pair-execution", byRank(register, claim)},
		{"commit-barrier barrier-execution", serially(commit, "status")},
		{"commit-barrier barrier-execution", byRank(commit, "status")},
		{"barrier-execution", slices.Concat([]act{enqueue("a", 0, commit), poll("w"), execute, enqueue("b", 9, "status"), poll("v"), complete}, serve)},
		{"recovery-first priority-order", byRank("recover-stale", "status")[:3]},
		{"priority-order", []act{enqueue("a", 0, commit), enqueue("b", 9, "status"), poll("w")}},
		{"single-flight expiry-sweep", []act{enqueue("a", 0, "status"), poll("w"), poll("w")}},
		{"no-idle-poll no-redelivery", []act{poll("w")}},
		{"result-fence execute-fence terminal-final", serially("status", "status")},
		{"no-queue-resurrection result-fence", []act{enqueue("a", 0, "status"), poll("w"), wait(181), completeAs("other", "{}")}},
		{"at-most-one-effect", []act{enqueue("a", 0, "status"), poll("w"), execute, execute}},
		{"generation-guard no-task-resurrection one-holder exact-recovery", holding(run("recover-stale"), run(commit))},
		{"best-ready-task workstream-generations", []act{run(register), run(claim)}},
		{"acyclic-tasks", []act{run(task("t", 1)), run(task("u", 1) + ` --depends-on ["t"]`)}},
		{"sound-facts", []act{toHost, run(register), run(fact), run(invalidate)}},
		{"ended-final", []act{do(beat(protocol.Ended)), do(beat(protocol.Ended))}},
		{"checked-before-insert", []act{calls(&protocol.ReadHealth{}), ends(Session{Kind: Joining})}},
	} {
		for _, invariant := range slices.Concat(All(Strict), All(Given)) {
			if slices.Contains(strings.Fields(c.ids), invariant.ID) && !invariant.Needs.Has(protocol.HasTick) {
				if found, exercised := play(invariant, c.history, false); len(found) > 0 || exercised > 0 {
					t.Errorf("%q is exercised %d times, and finds %v", invariant.Promise, exercised, found)
				}
			}
		}
	}
}

// Each mistake here settles one of this project's choices in another way.
func TestTheGivenFormAllowsWhatOnlyTheStrictOneForbids(t *testing.T) {
	for id, history := range map[string][]act{
		"expiry-sweep":          leased(wait(180), poll("v").or(changesNothing)),
		"no-queue-resurrection": leased(wait(180), complete.or(makes(protocol.Complete), answers(protocol.OK))),
		"commit-barrier":        {enqueue("a", 0, commit), poll("w"), enqueue("b", 0, "status"), poll("v").or(takes("b"))},
		"recovery-first":        {enqueue("a", 9, "status"), enqueue("b", 0, "recover-stale"), poll("w").or(takes("a"))},
		"result-kept":           leased(completeAs("", `{"k":["caf\u00e9 x",1.0]}`).or(storesResult(`{"out":"[\"café x\",1]"}`))),
	} {
		if found, _ := play(find(t, id, Given), history, true); len(found) > 0 {
			t.Errorf("the given form finds %v", found)
		}
		if found, _ := play(find(t, id, Strict), history, true); len(found) == 0 {
			t.Errorf("the strict form of %s finds nothing", id)
		}
	}
}
