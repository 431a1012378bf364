package queue

import (
	"slices"

	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// A lane keeps held jobs out of a poll's way. It is only a hint of where a job
// stood when it was last looked at: laneOf judges each candidate afresh. What
// must hold is that no free job is hidden, and each lane has its way back.
type lane string

const (
	laneOpen   lane = "open"
	laneBehind lane = "behind" // Held by S3. Ranked too, so the end of a barrier moves no row.
	lanePaired lane = "paired" // Held by S4. Reopened when the pair's registrations have ended.
)

type age struct {
	created protocol.Time
	seq     int64
}

func (a age) olderThan(b age) bool {
	return a.created < b.created || a.created == b.created && a.seq < b.seq
}

// entry is a job as selection sees it.
type entry struct {
	age
	kind  kind
	agent protocol.Text
}

type candidate struct {
	entry
	lane            lane
	id, op, payload string
}

// laneOf says what holds a job now.
func (s *selector) laneOf(job entry) lane {
	if job.kind == kindClaim && s.registrationPending(job) { // S4
		return lanePaired
	}
	if job.kind.admission() {
		if commit, ok := s.oldestCommit(); ok && commit.olderThan(job.age) { // S3
			return laneBehind
		}
	}
	return laneOpen
}

func (s *selector) registrationPending(claim entry) bool {
	return s.firstHolder(`SELECT seq FROM bridge_pairs WHERE pair_agent = ? AND created = ? AND kind = 'register'`, claim.agent, claim.created) != nil
}

func (s *selector) oldestCommit() (age, bool) {
	row := s.firstHolder(`SELECT seq, created FROM bridge_commits ORDER BY created, seq`)
	return age{row.Time(1), row.Int(0)}, row != nil
}

// firstHolder returns the first job of a query that will outlast the sweep, or nil. The first column is the rowid.
func (s *selector) firstHolder(query string, args ...any) store.Row {
	for row := range s.tx.Rows(query, args...) {
		if _, ends := slices.BinarySearch(s.ending, row.Int(0)); !ends {
			return row
		}
	}
	return nil
}

const (
	ranked    = `SELECT seq, created, kind, pair_agent, lane, id, op, payload_json, recovery, effective_priority FROM bridge_ranked WHERE lane = `
	bestFirst = ` ORDER BY recovery DESC, effective_priority DESC, created, id LIMIT 1` // S2

	bestOpen         = ranked + `'open'` + bestFirst
	bestOpenOrBehind = ranked + `'open' UNION ALL ` + ranked + `'behind'` + bestFirst
)

// A selector finds the next job within one transaction.
type selector struct {
	tx     *store.Tx
	ending []int64 // The sorted rowids of the jobs that the sweep is about to fail. They hold nothing back.
	batch  int     // How many rows it may move between lanes.
	moves  int
}

func (s *selector) exhausted() bool { return s.moves >= s.batch }

// next returns the best-ranked READY job that is not held (S5). It returns nil
// if there is none, or if the selector is exhausted before it knows.
func (s *selector) next(backlog backlog) *candidate {
	if backlog.unsorted {
		s.sortNew()
	}
	if backlog.unpaired {
		s.reopenPairs()
	}
	s.reopenEndingPairs()
	query := bestOpen
	if backlog.behind { // A job that has only just been put there is still held.
		query = bestOpenOrBehind
	}
	for !s.exhausted() {
		row := s.tx.Row(query)
		if row == nil {
			return nil
		}
		job := &candidate{
			entry: entry{age{row.Time(1), row.Int(0)}, kind(row.Text(2)), protocol.Text(row.Text(3))},
			lane:  lane(row.Text(4)), id: row.Text(5), op: row.Text(6), payload: row.Text(7),
		}
		switch due := s.laneOf(job.entry); due {
		case laneOpen:
			return job
		case job.lane: // The best job behind the barrier is still held, but a worse one may not be.
			s.reopenOlder()
			query = bestOpen
		default:
			s.move(job.seq, due)
		}
	}
	return nil
}
