package plain

import (
	"fmt"
	"time"

	"github.com/google/go-cmp/cmp"

	"bridgecheck/internal/bench/sample"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/seam"
)

// lockstep is one case: a fresh in-memory store beside the model. It borrows the
// simulator's code to call the implementation and to read its tables.
type lockstep struct {
	*machine
	system  *seam.Store
	perform func(protocol.Op) (protocol.Reply, error)
	steps   *sample.Steps
}

func newLockstep(m *model.Model, steps *sample.Steps) (*lockstep, error) {
	system, err := seam.NewStore()
	if err != nil {
		return nil, err
	}
	l := &lockstep{machine: newMachine(m), system: system, steps: steps}
	l.perform = system.Connect(l)
	return l, nil
}

// step returns the model's reply, and an error if the implementation's reply or rows differ.
func (l *lockstep) step(op protocol.Op) (protocol.Reply, error) {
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

func (l *lockstep) Now() time.Time       { return time.Unix(int64(l.now), 6e8).In(zone) }
func (*lockstep) Begin() error           { return nil }
func (*lockstep) Statement(string) error { return nil }
func (*lockstep) Commit() error          { return nil }
func (*lockstep) Committed() error       { return nil }
