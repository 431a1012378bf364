package leasequeue

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"bridgecheck/properties/jobhistory"
	"bridgecheck/reports"
	"bridgecheck/sim/goroutines"
	"bridgecheck/sim/sqldriver"
)

// This file makes the frames between the steps of a trace.

// note adds an event to the digest and the trace. The reply may hold an error, with any ID in it, so it stays out of the digest.
func (s *Simulation) note(actor, action, reply string) {
	s.run.Hash(actor, action)
	if frame := s.run.Note(actor, action); frame != nil {
		frame.Reply = reply
	}
}

// shown is the latest statement of a process in the trace.
type shown struct {
	hash  uint32
	reply string
}

// statementWidth is how much of a statement a frame shows.
const statementWidth = 90

// show leaves out idle polling: a statement that neither found nor changed a job, and a read or an error that only repeats itself.
func (s *Simulation) show(p *goroutines.Process, st *sqldriver.Statement, changed bool) {
	if !s.run.Tracing() || !st.Progress && st.Err == nil && !changed {
		return
	}
	var reply []string
	switch {
	case st.Err != nil:
		reply = append(reply, st.Err.Error())
	case st.Changed > 0:
		reply = append(reply, english.Plural(st.Changed, "row", "")+" written")
	case st.Returned > 0:
		reply = append(reply, english.Plural(st.Returned, "row", "")+" read")
	}
	if changed {
		reply = append(reply, s.describeChanges())
	}
	this := shown{st.Hash, strings.Join(reply, ", ")}
	if this == s.shown[p.Name] && st.Changed == 0 && !st.Committed && st.Fault == "" {
		return
	}
	if st.Committed { // The same read now sees other rows.
		clear(s.shown)
	}
	s.shown[p.Name] = this
	sql := []rune(strings.Join(strings.Fields(st.SQL), " "))
	if len(sql) > statementWidth {
		sql = append(sql[:statementWidth], '…')
	}
	frame := s.run.Note(p.Name, string(sql))
	frame.Reply, frame.Fault = this.reply, string(st.Fault)
}

// describeChanges compares the rows that were read last with the history, which has yet to be told of them.
func (s *Simulation) describeChanges() string {
	var changes []string
	for _, job := range s.history.Jobs {
		if state := job.Next(s.states); state != job.State {
			changes = append(changes, fmt.Sprintf("%s is %s", job.Key, state))
		}
	}
	return strings.Join(changes, ", ")
}

// jobRow is a job as a timeline shows it.
type jobRow struct {
	key   string
	state jobhistory.State
	calls int
	// The leases of its running handlers. A row must be comparable, so any beyond these are not drawn.
	leases [4]reports.Lease
}

func (r *jobRow) running() []reports.Lease {
	return slices.DeleteFunc(slices.Clone(r.leases[:]), func(l reports.Lease) bool { return l.Owner == "" })
}

var jobLayout = &reports.Layout[jobRow]{
	Table: reports.Table{Name: "job", Columns: []reports.Column{{Name: "job"}, {Name: "state"}, {Name: "running on"}, {Name: "handler calls"}}},
	Key:   func(r *jobRow) string { return r.key },
	Cells: func(r *jobRow) []string {
		var owners []string
		for _, lease := range r.running() {
			owners = append(owners, lease.Owner)
		}
		return []string{r.key, string(r.state), strings.Join(owners, ", "), strconv.Itoa(r.calls)}
	},
	Status: func(r *jobRow) reports.Status {
		return reports.Status{State: string(r.state), Ended: r.state == jobhistory.Done || r.state == jobhistory.Dead, Leases: r.running()}
	},
}

func (s *Simulation) draw(frame *reports.Frame) {
	var rows []jobRow
	for _, job := range s.history.Jobs {
		row := jobRow{key: job.Key, state: job.State, calls: len(job.Attempts)}
		var leases []reports.Lease
		for _, attempt := range job.Attempts {
			if attempt.Running {
				leases = append(leases, reports.Lease{Owner: attempt.Process, Until: reports.Instant(max(0, s.history.Expiry(attempt).UnixMilli()))})
			}
		}
		if copy(row.leases[:], leases); job.State != jobhistory.Absent {
			rows = append(rows, row)
		}
	}
	s.sheet.Draw(frame, jobLayout, rows)
}
