package properties

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"bridgecheck/model/protocol"
)

func ids(invariants []Invariant) (list []string) {
	for _, invariant := range invariants {
		list = append(list, invariant.ID)
	}
	return list
}

func TestEachAbilityAddsItsInvariants(t *testing.T) {
	selection := Selection{Strict: true}
	for ability, want := range map[protocol.Abilities]string{
		protocol.HasRemoteSQL:  "",
		protocol.HasTransport:  "duplicates-fail-closed commit-barrier result-fence",
		protocol.HasHeartbeats: "heartbeat-no-authority ended-final heartbeat-terms",
		protocol.HasAuthority:  "deposed-writer orderly-handover honest-health",
		protocol.HasReplicas:   "safe-restore",
		protocol.HasClient: "reports-receipt join-order safe-retry causal-submission checked-before-insert finish-order honest-finish agent-keeps-track " +
			"finish-outlasts-producers abandoned-task-returns",
		protocol.HasBrain: "pair-execution barrier-execution execute-fence at-most-one-effect generation-guard no-task-resurrection exact-recovery " +
			"one-holder best-ready-task honest-waiting blocks-follow-guards acyclic-tasks definitions-stand sound-facts workstream-generations chain-integrity",
	} {
		added := slices.DeleteFunc(ids(selection.Invariants(ability)), func(id string) bool { return Has(selection.Invariants(0), id) })
		if got := strings.Join(added, " "); got != want {
			t.Errorf("the ability %b adds %q, not %q", ability, got, want)
		}
	}
	has := protocol.HasEverything
	if len(selection.Invariants(has)) != len(All(Strict)) || selection.Summary(has) != "" || selection.Omissions(has) != nil {
		t.Errorf("a subject with every ability is checked on %q, without %q", selection.Summary(has), selection.Omissions(has))
	}
}

func TestStrictnessIsChosenForEachInvariant(t *testing.T) {
	selection := Selection{
		StrictFor: []string{"no-queue-resurrection", "atomic-operation"},
		Only:      []string{"no-queue-resurrection", "result-fence", "atomic-operation", "consistent-rows"},
	}
	var got []string
	for _, invariant := range selection.Invariants(protocol.HasTransport) {
		got = append(got, fmt.Sprint(invariant.ID, invariant.Rules))
	}
	// The first is strict, though without the Brain's rule L5. The second is given, and consistent-rows has no such form.
	if want := []string{"no-queue-resurrection[T2 L4]", "result-fence[L4]", "atomic-operation[T3]"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnInvariantThatIsLeftOutForItsFormIsNamed(t *testing.T) {
	selection := Selection{StrictFor: []string{"atomic-operation"}}
	omissions := strings.Join(selection.Omissions(protocol.HasEverything), "\n")
	for _, id := range ids(All(Strict)) {
		if selected := Has(selection.Invariants(protocol.HasEverything), id); selected == strings.Contains(omissions, id) {
			t.Errorf("%s is selected: %t, and the omissions are %q", id, selected, omissions)
		}
	}
}
