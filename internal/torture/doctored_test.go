package torture

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"bridgecheck/model/protocol"
)

// record plays one call after another, so that each has a known index.
func record(t *testing.T) round {
	m := newMachine(t, "")
	defer m.discard()
	r := round{before: new(protocol.NewState())}
	do := func(op protocol.Op) protocol.Reply {
		c := perform(0, direct(m.db), op)
		must(t, c.err)
		r.calls = append(r.calls, c)
		return c.reply
	}
	poll := &protocol.Poll{Worker: "w", Writer: protocol.ValNative}
	do(&protocol.Enqueue{ID: "a", Op: protocol.OpBrain, Payload: payload("ensure-task t --workstream w --success s --value 1")})
	fence := do(poll).Lease.Fence
	do(poll)
	do(&protocol.Execute{Fence: fence})
	do(&protocol.Execute{Fence: fence})
	do(&protocol.Finish{Fence: fence, State: protocol.Complete, Result: "{}"})
	do(&protocol.ReadJob{ID: "a"})
	do(&protocol.Enqueue{ID: "b", Op: protocol.OpBrain, Payload: payload("status")})
	var err error
	r.after, err = inspect(m.conn)
	must(t, err)
	return r
}

func TestTheCheckerJudgesDoctoredHistories(t *testing.T) {
	const leased, busy, repeat, finish, read, last = 1, 2, 4, 5, 6, 7
	loseLast := func(r *round) { r.after.Jobs = r.after.Jobs[:1] }
	cutLast := func(r *round) { r.calls[last].err = errNoPower }
	for _, test := range []struct {
		name   string
		doctor func(*round)
		want   error
	}{
		{"untouched", func(*round) {}, nil},
		{"a cut call happened", cutLast, nil},
		{"a cut call did not happen", func(r *round) { cutLast(r); loseLast(r) }, nil},
		{"an acknowledged job is lost", loseLast, errIllegal},
		{"an acknowledged result is undone", func(r *round) { r.after.Jobs[0].State = protocol.Leased }, errIllegal},
		{"a row that nobody wrote", func(r *round) { r.calls = r.calls[:last] }, errIllegal},
		{"one lease is granted twice", func(r *round) { r.calls[busy].reply = r.calls[leased].reply }, errIllegal},
		{"a repeat gets a new receipt", func(r *round) { r.calls[repeat].reply.Receipt.Result.Generation++ }, errIllegal},
		{"a job takes effect twice", func(r *round) { r.after.Events = slices.Repeat(r.after.Events, 2) }, errIllegal},
		{"a time outside its call", func(r *round) { r.after.Jobs[1].CreatedAt -= 3600 }, errIllegal},
		{"a read sees the future", func(r *round) {
			a, b := r.calls[finish], r.calls[read]
			a.op, a.reply, b.op, b.reply = b.op, b.reply, a.op, a.reply
		}, errIllegal},
	} {
		r := record(t)
		test.doctor(&r)
		if err := r.check(checkTimeout); !errors.Is(err, test.want) {
			t.Errorf("%s: got %v, not %v", test.name, err, test.want)
		}
	}
}

func TestAnUnfinishedCheckIsNoPass(t *testing.T) {
	r := record(t)
	for i := range 60 { // Any subset of these may have happened, and none explains the rows.
		op := &protocol.Beat{Instance: fmt.Sprint(i), Agent: "a", State: protocol.Running}
		r.calls = append(r.calls, &call{op: op, err: errNoPower, began: r.calls[0].began, ended: r.calls[0].ended})
	}
	r.after.Epoch++
	if err := r.check(20 * time.Millisecond); !errors.Is(err, errUndecided) {
		t.Errorf("got %v", err)
	}
}
