package reports

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"bridgecheck/model/protocol"
)

// stateView is a snapshot with the rows marked that deserve a look.
type stateView struct {
	protocol.Control
	ControlDiffers bool
	Jobs           some[row[protocol.Job]]
	Tasks          some[row[protocol.Task]]
	Heartbeats     some[row[protocol.Heartbeat]]
}

type row[T any] struct {
	Row  T
	Mark string // "differs" from the other side, or "changed" by this step.
	rank int
	at   int
}

// state marks what changed since before, and what differs from other, which may be nil.
func (p *pager) state(now, before, other *Snapshot) stateView {
	if other == nil {
		other = now
	}
	return stateView{
		Control: now.Control, ControlDiffers: now.Control != other.Control,
		Jobs: mark(p, now.Jobs, before.Jobs, other.Jobs, func(j protocol.Job) (protocol.Job, bool) {
			j.Error, j.Result = "", "" // Codes are compared; the wording is each side's own.
			return j, j.State != protocol.Complete && j.State != protocol.Failed
		}),
		Tasks: mark(p, now.Tasks, before.Tasks, other.Tasks, func(t protocol.Task) (protocol.Task, bool) {
			return t, t.State != protocol.TaskDone
		}),
		Heartbeats: mark(p, now.Heartbeats, before.Heartbeats, other.Heartbeats, func(h protocol.Heartbeat) (protocol.Heartbeat, bool) {
			return h, h.State == protocol.Running
		}),
	}
}

// mark keeps the order of rows. When not all fit, it prefers those that differ,
// then the changed, then the live. look gives what is compared, and whether a row is live.
func mark[T comparable](p *pager, now, before, other []T, look func(T) (T, bool)) some[row[T]] {
	set := func(list []T) map[T]bool {
		members := make(map[T]bool, len(list))
		for _, item := range list {
			key, _ := look(item)
			members[key] = true
		}
		return members
	}
	old, agreed := set(before), set(other)
	rows := make([]row[T], len(now))
	for i, item := range now {
		rows[i] = row[T]{Row: item, at: i}
		switch key, live := look(item); {
		case !agreed[key]:
			rows[i].Mark, rows[i].rank = "differs", 3
		case !old[key]:
			rows[i].Mark, rows[i].rank = "changed", 2
		case live:
			rows[i].rank = 1
		}
	}
	slices.SortStableFunc(rows, func(a, b row[T]) int { return cmp.Compare(b.rank, a.rank) })
	shown := first(p, p.rows, rows)
	shown.Items = slices.SortedFunc(slices.Values(shown.Items), func(a, b row[T]) int { return cmp.Compare(a.at, b.at) })
	return shown
}

// gist is the command in a payload, or the payload itself if it holds none.
// It is a caption: whether dispatch would accept the payload does not matter here.
func gist(payload string) string {
	var parsed struct{ Args []string }
	if len(payload) > 4096 || json.Unmarshal([]byte(payload), &parsed) != nil || len(parsed.Args) == 0 {
		return payload
	}
	return strings.Join(parsed.Args, " ")
}
