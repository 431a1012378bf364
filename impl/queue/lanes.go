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
		if len(jobs) == maxMoves {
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
		s.tx.Exec(query, string(laneOf(s.tx, job)), string(job.kind), job.agent, job.created, job.seq, jobs[n-1].seq)
		jobs = jobs[n:]
	}
}

// reopenOlder moves the jobs that the barrier has passed back to the open lane.
func (s *selector) reopenOlder() {
	commit, _ := oldestCommit(s.tx)
	var passed []int64
	for row := range s.tx.Rows(`SELECT created, seq FROM bridge_waiting WHERE lane = 'behind' ORDER BY created, seq`) {
		if commit.olderThan(age{row.Time(0), row.Int(1)}) || len(passed) == maxMoves {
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
	for ; !s.exhausted(); s.moves++ {
		ended := s.tx.Row(`SELECT seq, pair_agent, created FROM bridge_ended_registrations`)
		if ended == nil {
			return
		}
		pair := entry{age: age{created: ended.Time(2)}, agent: protocol.Text(ended.Text(1))}
		claim := s.tx.Row(`SELECT seq FROM bridge_pairs WHERE pair_agent = ? AND created = ? AND kind = 'claim' AND lane = 'paired'`, pair.agent, pair.created)
		if claim == nil || registrationPending(s.tx, pair) {
			s.tx.Exec(`DELETE FROM bridge_ended_registrations WHERE seq = ?`, ended.Int(0))
		} else {
			s.move(claim.Int(0), laneOpen)
		}
	}
}

func (s *selector) move(seq int64, to lane) {
	s.tx.Exec(`UPDATE brain_bridge_jobs SET lane = ? WHERE seq = ?`, string(to), seq)
	s.moves++
}
