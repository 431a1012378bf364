package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

// queue is what an audit remembers of a file.
type queue struct {
	now     protocol.Time
	state   protocol.State // Its Jobs are the open ones, LEASED before READY. Code is what dispatch would give a READY one.
	has     map[string]bool
	unread  []string // The tables that are there but could not be read, each with the reason.
	tally   tally
	assumed []string

	rows       int64
	byState    map[protocol.JobState]int64
	newest     protocol.Time // The latest updated_at.
	unnumbered bool          // Rowids are missing, and the order of the file stands in.
	generation int64
	open       [][]openJob
	overCap    listing
	unranked   listing

	expiredTasks listing // The LEASED tasks whose lease has expired.

	unknown      []protocol.Job // The latest failures with an unknown outcome.
	unknownCount int64
	receipts     map[string]protocol.Code

	// Set by settle.
	model   model.Model
	active  []protocol.Job // The leases that the next poll leaves, by owner.
	expired listing
	health  *protocol.Health
}

func newQueue(now protocol.Time) *queue {
	return &queue{
		now: now, state: protocol.NewState(), tally: newTally(),
		has: map[string]bool{}, byState: map[protocol.JobState]int64{}, receipts: map[string]protocol.Code{},
	}
}

func (q *queue) assume(format string, args ...any) {
	q.assumed = append(q.assumed, fmt.Sprintf(format, args...))
}

var states = []protocol.JobState{protocol.Ready, protocol.Leased, protocol.Complete, protocol.Failed}

func (q *queue) absorb(c *chunk) {
	q.tally.add(c.checker, c.found)
	q.open = append(q.open, c.open)
	for i := range c.jobs {
		job := &c.jobs[i]
		if at := slices.Index(states, job.State); at >= 0 {
			q.byState[states[at]]++
		}
		if job.State == protocol.Ready && unranked(job) {
			q.unranked.add(func() string { return name(job.ID) })
		}
		if !model.Terminal(job.State) && job.Priority > protocol.PriorityCap {
			q.overCap.add(func() string { return fmt.Sprintf("%s has priority %s", name(job.ID), job.Priority) })
		}
		if model.OutcomeUnknown(job.Code) {
			q.unknownCount++
			q.unknown = append(q.unknown, protocol.Job{Row: protocol.Row{ID: strings.Clone(job.ID), UpdatedAt: job.UpdatedAt}, Code: job.Code})
		}
	}
	slices.SortStableFunc(q.unknown, func(a, b protocol.Job) int { return cmp.Compare(b.UpdatedAt, a.UpdatedAt) })
	q.unknown = q.unknown[:min(len(q.unknown), listLimit)]
}

// settle brings the queue to where the next poll would choose a job.
func (q *queue) settle() {
	leased := q.expand()
	// A poll that sees only the leases does nothing but sweep them (L1).
	poll := protocol.Poll{Worker: "audit", Writer: q.state.Writer}
	for chunk := range slices.Chunk(leased, chunkRows) {
		q.model.Step(&protocol.State{Control: q.state.Control, Jobs: chunk}, q.now, &poll)
	}
	// The leases that are left move to the front, in place, and the model ignores the rest as ended.
	q.active = leased[:0]
	for i := range leased {
		if job := &leased[i]; job.State == protocol.Leased {
			q.active = append(q.active, *job)
		} else {
			q.expired.add(func() string { return q.describeExpired(job) })
		}
	}
	for i := len(q.active); i < len(leased); i++ {
		leased[i] = protocol.Job{Row: protocol.Row{State: protocol.Failed}}
	}
	q.checkLeases()
	q.health = model.Health(&protocol.State{Control: q.state.Control, Workers: q.state.Workers, Jobs: q.doubled()}, q.now)
}

// checkLeases applies L2. The leases are sorted by owner, so chunks that overlap by one miss no pair of neighbours.
func (q *queue) checkLeases() {
	for start := 0; start < len(q.active); start += chunkRows {
		chunk := q.active[start:min(start+chunkRows+1, len(q.active))]
		checker := newChecker(true)
		q.tally.add(checker, checker.CheckSnapshot(&protocol.State{Jobs: chunk}, q.now))
		if start > 0 && chunk[0].Owner != "" {
			q.tally.of(singleFlight).Exercised-- // The chunk before counted this lease.
		}
	}
}

// doubled returns two leases of one recorded worker of the current writer, if there is such a
// worker. That is all that A3 needs, and the model counts leases anew for each worker.
func (q *queue) doubled() []protocol.Job {
	for _, worker := range q.state.Workers {
		at, found := slices.BinarySearchFunc(q.active, protocol.Text(worker.ID), func(job protocol.Job, owner protocol.Text) int {
			return cmp.Compare(job.Owner, owner)
		})
		if found && worker.Writer == q.state.Writer && at+1 < len(q.active) && q.active[at+1].Owner == q.active[at].Owner {
			return q.active[at : at+2]
		}
	}
	return nil
}
