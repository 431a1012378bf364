package queue

import "bridgecheck/model/protocol"

const sortJobs = `UPDATE brain_bridge_jobs SET lane = ?, kind = ?, pair_agent = ?, created = ? WHERE `

// sortNew classifies the rows that other programs have inserted (Q1).
func (s *selector) sortNew() {
	var jobs []entry
	for row := range s.tx.Rows(`SELECT seq, created_at, op, payload_json FROM bridge_waiting WHERE lane = 'unsorted'`) {
		job := entry{age: age{created: row.Time(1), seq: row.Int(0)}}
		job.kind, job.agent = classify(row.Text(2), row.Text(3))
		jobs = append(jobs, job)
		if len(jobs) == s.batch {
			break
		}
	}
	s.moves += len(jobs)
	for len(jobs) > 0 {
		// A bulk insert leaves runs of rows that are alike. No commit lies within one, so it shares a lane.
		job, n := jobs[0], 1
		for n < len(jobs) && jobs[n] == (entry{age{job.created, job.seq + int64(n)}, job.kind, job.agent}) {
			n++
		}
		query := sortJobs + `seq BETWEEN ? AND ?`
		if n == 1 { // SQLite changes a single row in one pass, not two.
			query = sortJobs + `seq = ?`
		}
		s.tx.Exec(query, string(s.laneOf(job)), string(job.kind), job.agent, job.created, job.seq, jobs[n-1].seq)
		jobs = jobs[n:]
	}
}

// reopenOlder moves the jobs that the barrier has passed back to the open lane.
func (s *selector) reopenOlder() {
	commit, _ := s.oldestCommit()
	var passed []int64
	for row := range s.tx.Rows(`SELECT created, seq FROM bridge_waiting WHERE lane = 'behind' ORDER BY created, seq`) {
		if commit.olderThan(age{row.Time(0), row.Int(1)}) || len(passed) == s.batch {
			break
		}
		passed = append(passed, row.Int(1))
	}
	for _, seq := range passed {
		s.move(seq, laneOpen)
	}
}

// reopenPairs moves the claims whose registrations have all ended back to the open lane.
func (s *selector) reopenPairs() {
	for !s.exhausted() {
		ended := s.tx.Row(`SELECT seq, pair_agent, created FROM bridge_ended_registrations`)
		if ended == nil {
			return
		}
		if s.reopenPair(ended.Text(1), ended.Time(2)) {
			s.tx.Exec(`DELETE FROM bridge_ended_registrations WHERE seq = ?`, ended.Int(0))
			s.moves++
		}
	}
}

// reopenEndingPairs does the same for the registrations that the sweep is about to end.
func (s *selector) reopenEndingPairs() {
	for _, seq := range s.ending {
		pair := s.tx.Row(`SELECT pair_agent, created FROM bridge_pairs WHERE seq = ? AND kind = 'register'`, seq)
		if pair != nil && !s.reopenPair(pair.Text(0), pair.Time(1)) {
			return
		}
	}
}

// reopenPair moves the claims of one pair, unless a registration still holds them. It returns false if it is exhausted first.
func (s *selector) reopenPair(agent string, created protocol.Time) bool {
	pair := entry{age: age{created: created}, agent: protocol.Text(agent)}
	for !s.exhausted() {
		claim := s.tx.Row(`SELECT seq FROM bridge_pairs WHERE pair_agent = ? AND created = ? AND kind = 'claim' AND lane = 'paired'`, pair.agent, pair.created)
		if claim == nil || s.registrationPending(pair) {
			return true
		}
		s.move(claim.Int(0), laneOpen)
	}
	return false
}

func (s *selector) move(seq int64, to lane) {
	s.tx.Exec(`UPDATE brain_bridge_jobs SET lane = ? WHERE seq = ?`, string(to), seq)
	s.moves++
}
