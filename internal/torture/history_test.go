package torture

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"

	"bridgecheck/impl"
	"bridgecheck/impl/brain"
	"bridgecheck/impl/sqlite"
	"bridgecheck/impl/store"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/lockstep"
)

var (
	errIllegal   = errors.New("no order of the calls gives their replies and the stored rows")
	errUndecided = errors.New("porcupine ran out of time, so the round is unchecked")
	errDamaged   = errors.New("the database is damaged")
)

const checkTimeout = time.Minute

// call is one operation, as its caller saw it.
type call struct {
	actor        int
	op           protocol.Op
	reply        protocol.Reply
	err          error // If set, the call was cut: it may or may not have happened.
	began, ended time.Time
}

func (c *call) String() string {
	op, _ := json.Marshal(c.op)
	reply, _ := json.Marshal(c.reply)
	return fmt.Sprintf("actor %d: %s %s -> %s", c.actor, c.op.Verb(), op, reply)
}

// round is the calls between two moments at which none was under way, and the rows at both.
type round struct {
	before, after *protocol.State
	calls         []*call
}

// check looks for an order of the calls in which the model gives every reply, and ends with the rows.
func (r round) check(timeout time.Duration) error {
	var history []porcupine.Operation
	origin := r.calls[0].began
	for _, c := range r.calls {
		operation := porcupine.Operation{ClientId: c.actor, Input: c, Call: int64(c.began.Sub(origin)), Return: int64(c.ended.Sub(origin))}
		if c.err != nil {
			// Recovery can bring a commit to light long after its process died.
			// And a call that is placed after the rows were read never happened.
			operation.Return = math.MaxInt64
		}
		history = append(history, operation)
	}
	history = append(history, porcupine.Operation{Input: r.after, Call: math.MaxInt64 - 2, Return: math.MaxInt64 - 1})

	var rules model.Model
	spec := porcupine.NondeterministicModel{
		Init:  func() []any { return []any{r.before} },
		Step:  func(s, input, _ any) []any { return r.step(&rules, s.(*protocol.State), input) },
		Equal: func(a, b any) bool { return same(a.(*protocol.State), b.(*protocol.State)) },
	}
	switch verdict, info := porcupine.CheckOperationsVerbose(spec.ToModel(), history, timeout); verdict {
	case porcupine.Ok:
		return nil
	case porcupine.Illegal:
		return fmt.Errorf("%w: %s", errIllegal, r.obstacle(info))
	}
	return errUndecided
}

// step returns the states that can follow s. The state is nil once the rows have been read.
func (r round) step(rules *model.Model, s *protocol.State, input any) (next []any) {
	c, isCall := input.(*call)
	if s == nil || !isCall && same(s, r.after) {
		return []any{(*protocol.State)(nil)}
	} else if !isCall {
		return nil
	}
	for now := c.began.Unix(); now <= c.ended.Unix(); now++ {
		after := new(protocol.State)
		after.CopyFrom(s)
		reply := rules.Step(after, protocol.Time(now), c.op)
		if (c.err != nil || world.SameReply(&reply, &c.reply)) && canReach(after, r.after) {
			next = append(next, after)
		}
	}
	return next
}

func same(a, b *protocol.State) bool {
	if a == nil || b == nil {
		return a == b
	}
	return world.SameState(a, b) && reflect.DeepEqual(a.Receipts, b.Receipts)
}

// canReach compares what the model never changes again. Without it, a wrong guess
// at the order of two inserts would show only at the end, and the search would be
// exponential. It only ever rejects, so it cannot make a bad history pass.
func canReach(s, end *protocol.State) bool {
	if len(s.Jobs) > len(end.Jobs) || len(s.Events) > len(end.Events) || s.Transport > end.Transport {
		return false
	}
	for i := range s.Jobs {
		job, last := &s.Jobs[i], &end.Jobs[i]
		if job.ID != last.ID || job.CreatedAt != last.CreatedAt || model.Terminal(job.State) && *job != *last ||
			job.Attempt != 0 && (job.Attempt != last.Attempt || job.ExpiresAt != last.ExpiresAt) {
			return false
		}
	}
	return slices.Equal(s.Events, end.Events[:len(s.Events)])
}

// obstacle names the first answered call that the longest legal order leaves out.
func (r round) obstacle(info porcupine.LinearizationInfo) string {
	var longest []int
	for _, order := range info.PartialLinearizations()[0] {
		if len(order) > len(longest) {
			longest = order
		}
	}
	var first *call
	for i, c := range r.calls {
		if c.err == nil && !slices.Contains(longest, i) && (first == nil || c.ended.Before(first.ended)) {
			first = c
		}
	}
	if first == nil {
		return "every reply fits, but the rows do not"
	}
	return fmt.Sprintf("%d of %d calls fit, but not %v", len(longest), len(r.calls), first)
}

// inspect checks the file and the chain of an idle database, and returns its rows as the model would hold them.
func inspect(conn *sqlite.Conn) (*protocol.State, error) {
	db := store.On(conn)
	err := db.Read(func(tx *store.Tx) error {
		if verdict := tx.Row("PRAGMA integrity_check(1)").Text(0); verdict != "ok" {
			return errors.New(verdict)
		}
		if row := tx.Row("SELECT job_id FROM brain_events GROUP BY job_id HAVING count(*) > 1"); row != nil {
			return fmt.Errorf("job %q took effect twice", row.Text(0))
		}
		return brain.CheckChain(tx)
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	rows, err := lockstep.ReadState(conn)
	if err != nil {
		return nil, err
	}
	s, bridge := world.PlainState(rows), impl.New(db, time.Now)
	for i := range s.Receipts {
		job, err := bridge.Job(s.Receipts[i].JobID)
		if err != nil {
			return nil, err
		}
		s.Receipts[i].Result = job.Receipt.Result
	}
	return &s, nil
}

// tally is what the checked rounds held. A run that saw too little has shown nothing.
type tally struct{ rounds, calls, cut, events, commits int }

func (t *tally) add(r round) {
	t.rounds++
	t.calls += len(r.calls)
	for _, c := range r.calls {
		if c.err != nil {
			t.cut++
		}
	}
	for _, event := range r.after.Events[len(r.before.Events):] {
		t.events++
		if event.Command == protocol.CmdCommit {
			t.commits++
		}
	}
}

func (t tally) telling() bool { return t.cut > 0 && t.commits > 0 }

func (t tally) String() string {
	return fmt.Sprintf("%d rounds, %d calls (%d cut), %d events (%d commits)", t.rounds, t.calls, t.cut, t.events, t.commits)
}
