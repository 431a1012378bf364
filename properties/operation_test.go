package properties

import (
	"testing"

	"bridgecheck/model/protocol"
)

func TestAPollIsExcusedOnlyByAFaultOrALostRace(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile        []act
		faulted, excused bool
	}{
		"undisturbed":       {},
		"a read":            {meanwhile: []act{do(&protocol.ReadJob{ID: "a"})}},
		"another poll wins": {meanwhile: []act{poll("rival")}, excused: true},
		"a fault":           {faulted: true, excused: true},
	} {
		p := &player{checker: NewChecker([]Invariant{find(t, "no-idle-poll", Given)}), state: protocol.NewState()}
		enqueue("a", 0, "status").do(p)
		enqueue("b", 0, "status").do(p)
		operation := p.checker.Begin(&p.state, 0)
		operation.Faulted = c.faulted
		for _, a := range c.meanwhile {
			a.do(p)
		}
		step := Step{Before: &p.state, After: &p.state, Op: &protocol.Poll{Worker: "w", Writer: protocol.ValNative}}
		if operation.MayFail(step) != c.excused {
			t.Errorf("%s: whether it may end in an error is not %t", name, c.excused)
		}
		step.Reply = &protocol.Reply{Polled: protocol.Polled{Outcome: protocol.Empty}}
		if found := operation.Check(step); (len(found) == 0) != c.excused {
			t.Errorf("%s: getting no job breaks %v", name, found)
		}
	}
}
