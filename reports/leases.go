package reports

import (
	"slices"
	"strings"

	"bridgecheck/model/protocol"
)

// leaseLane holds leases of one owner that do not overlap. A second lane for
// the same owner therefore shows two leases at once.
type leaseLane struct {
	Owner string
	Bars  []bar
}

type bar struct {
	lease
	From, To int
	Expired  bool
	End      string // The state that ended it, in the next column.
}

// lease is a hold on a job or a task.
type lease struct {
	Kind, ID, Owner string
	Until           protocol.Time
}

func (s *Snapshot) leases() (leases []lease) {
	for _, job := range s.Jobs {
		if job.State == protocol.Leased {
			leases = append(leases, lease{"job", job.ID, string(job.Owner), job.ExpiresAt})
		}
	}
	for _, task := range s.Tasks {
		if task.State == protocol.TaskLeased {
			leases = append(leases, lease{"task", task.ID, task.Holder, task.ExpiresAt})
		}
	}
	return leases
}

// stateOf is the state of the job or task that l was a hold on.
func (s *Snapshot) stateOf(l lease) string {
	if at := slices.IndexFunc(s.Jobs, func(j protocol.Job) bool { return j.ID == l.ID }); at >= 0 && l.Kind == "job" {
		return string(s.Jobs[at].State)
	}
	if at := slices.IndexFunc(s.Tasks, func(t protocol.Task) bool { return t.ID == l.ID }); at >= 0 && l.Kind == "task" {
		return string(s.Tasks[at].State)
	}
	return "gone"
}

func (lane *leaseLane) last() *bar { return &lane.Bars[len(lane.Bars)-1] }

// prolong draws next, a bar of one column, in the lane whose lease it continues. It reports whether there is one.
func prolong(lanes []leaseLane, next bar) bool {
	for i := range lanes {
		b := lanes[i].last()
		if b.To != next.From-1 || b.Kind != next.Kind || b.ID != next.ID || b.Owner != next.Owner {
			continue
		}
		if b.Until == next.Until && b.Expired == next.Expired {
			b.To = next.To
		} else { // Renewed or expired, or revived by a clock that went back.
			lanes[i].Bars = append(lanes[i].Bars, next)
		}
		return true
	}
	return false
}

// reuse draws next in a free lane of its owner. It reports whether there is one.
func reuse(lanes []leaseLane, next bar) bool {
	for i := range lanes {
		if b := lanes[i].last(); b.Owner == next.Owner && b.To < next.From {
			if b.To == next.From-1 {
				b.End = "" // The new bar needs the column.
			}
			lanes[i].Bars = append(lanes[i].Bars, next)
			return true
		}
	}
	return false
}

func (p *pager) leaseLanes(frames []Frame) some[leaseLane] {
	var lanes []leaseLane
	leftOut := map[lease]bool{}
	for i := range frames {
		frame, column := &frames[i], i+1
		var fresh []bar
		for _, l := range frame.State.leases() {
			if next := (bar{lease: l, From: column, To: column, Expired: frame.At >= l.Until}); !prolong(lanes, next) {
				fresh = append(fresh, next)
			}
		}
		for _, lane := range lanes {
			if b := lane.last(); b.To == column-1 {
				b.End = frame.State.stateOf(b.lease)
			}
		}
		for _, next := range fresh {
			switch {
			case reuse(lanes, next):
			case len(lanes) < p.rows:
				lanes = append(lanes, leaseLane{next.Owner, []bar{next}})
			default:
				leftOut[next.lease], p.cut = true, true
			}
		}
	}
	slices.SortStableFunc(lanes, func(a, b leaseLane) int { return strings.Compare(a.Owner, b.Owner) })
	for _, lane := range lanes {
		// A lease that is still held runs on into the margin, where its label has room.
		if b := lane.last(); b.To == len(frames) {
			b.To++
		}
	}
	return some[leaseLane]{lanes, len(leftOut)}
}
