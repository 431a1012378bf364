package plain

import (
	"fmt"
	"time"

	"github.com/google/go-cmp/cmp"

	"bridgecheck/internal/bench/sample"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/lockstep"
)

// testCase is one case: a fresh in-memory store beside the model. It borrows the
// simulator's code to call the implementation and to read its tables.
type testCase struct {
	*machine
	system  *lockstep.Store
	perform func(protocol.Op) (protocol.Reply, error)
	steps   *sample.Steps
}

func newTestCase(m *model.Model, steps *sample.Steps) (*testCase, error) {
	system, err := lockstep.NewStore()
	if err != nil {
		return nil, err
	}
	l := &testCase{machine: newMachine(m), system: system, steps: steps}
	l.perform = system.Connect(l)
	return l, nil
}

// step returns the model's reply, and an error if the implementation's reply or rows differ.
func (l *testCase) step(op protocol.Op) (protocol.Reply, error) {
	l.steps.Count(op)
	want := l.model.Step(&l.state, l.now, op)
	got, err := l.perform(op)
	if err != nil {
		return want, err
	}
	rows, err := l.system.ReadState()
	if err != nil {
		return want, err
	}
	if diff := cmp.Diff(world.PlainReply(want), world.PlainReply(got)); diff != "" {
		return want, fmt.Errorf("the reply to %s differs:\n%s", op.Verb(), diff)
	}
	if diff := cmp.Diff(world.PlainState(&l.state), world.PlainState(rows)); diff != "" {
		return want, fmt.Errorf("the rows differ after %s:\n%s", op.Verb(), diff)
	}
	return want, nil
}

// A plain test has no pauses or faults. Its clock is between two seconds, and not in UTC.

var zone = time.FixedZone("", 19800)

func (l *testCase) Now() time.Time       { return time.Unix(int64(l.now), 6e8).In(zone) }
func (*testCase) Begin() error           { return nil }
func (*testCase) Statement(string) error { return nil }
func (*testCase) Commit() error          { return nil }
func (*testCase) Committed() error       { return nil }
