package properties

import (
	"testing"

	"bridgecheck/model/protocol"
)

func TestAClientThatSucceedsWithoutACallIsCaught(t *testing.T) {
	state := protocol.NewState()
	for kind, want := range map[SessionKind]string{Joining: "join-order", Finishing: "finish-order", Leaving: "finish-order"} {
		found := NewChecker().CheckSession(&Session{Kind: kind, Succeeded: true}, &state)
		if len(found) != 1 || found[0].Property != want {
			t.Errorf("%s: got %v, not a violation of %s", kind, found, want)
		}
	}
}
