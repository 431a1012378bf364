package reports

import (
	"slices"
	"strings"
)

// leaseLane holds leases of one owner that do not overlap. A second lane for
// the same owner therefore shows two leases at once.
type leaseLane struct {
	Owner string
	Bars  []bar
}

type bar struct {
	lease
	Kind, Name string
	Subject    int
	Tone       int // Tells the leases of one table from those of the next.
	From, To   int
	Expired    bool
	End        string // The state that ended it, in the next column.
}

// lease is a Lease with the row that it is on.
type lease struct {
	Lease
	row *storedRow
}

func (lane *leaseLane) last() *bar { return &lane.Bars[len(lane.Bars)-1] }

// prolong draws next, a bar of one column, in the lane whose lease it continues. It reports whether there is one.
func prolong(lanes []leaseLane, next bar) bool {
	for i := range lanes {
		b := lanes[i].last()
		if b.To != next.From-1 || b.row != next.row || b.Owner != next.Owner {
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

// leaseChart lays out the leases of a timeline, a column at a time.
type leaseChart struct {
	subjects *subjects
	limit    int // Of lanes.
	lanes    []leaseLane
	leftOut  map[lease]bool
}

// add draws the leases that the rows hold at a time.
func (c *leaseChart) add(column int, now Instant, rows *store) {
	var fresh []bar
	for _, table := range rows.tables {
		for _, row := range table.rows {
			for _, l := range row.Leases {
				next := bar{
					lease: lease{l, row}, Kind: table.Name, Name: row.name(), Subject: c.subjects.find(row), Tone: table.place % 2,
					From: column, To: column, Expired: l.Until != 0 && now >= l.Until,
				}
				if !prolong(c.lanes, next) {
					fresh = append(fresh, next)
				}
			}
		}
	}
	for _, lane := range c.lanes {
		if b := lane.last(); b.To == column-1 {
			b.End = b.row.State
		}
	}
	for _, next := range fresh {
		switch {
		case reuse(c.lanes, next):
		case len(c.lanes) < c.limit:
			c.lanes = append(c.lanes, leaseLane{next.Owner, []bar{next}})
		default:
			c.leftOut[next.lease] = true
		}
	}
}

func (c *leaseChart) finish(columns int) some[leaseLane] {
	slices.SortStableFunc(c.lanes, func(a, b leaseLane) int { return strings.Compare(a.Owner, b.Owner) })
	for _, lane := range c.lanes {
		// A lease that is still held runs on into the margin, where its label has room.
		if b := lane.last(); b.To == columns {
			b.To++
		}
	}
	return some[leaseLane]{c.lanes, len(c.leftOut)}
}
