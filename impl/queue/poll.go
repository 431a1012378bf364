package queue

import (
	"slices"

	"bridgecheck/impl/authority"
	"bridgecheck/impl/dispatch"
	"bridgecheck/impl/limit"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// expired is T2 for a row of bridge_leases, given the time.
const expired = `expires <= ?`

// backlog says which of a poll's steps have anything to do.
type backlog struct{ expired, unsorted, behind, unpaired bool }

// Poll is the one atomic step of L1. If it has to move batch rows between lanes
// before it knows which job is next, it returns false: commit, and poll again.
// It has then changed only lanes, which no client can observe (T3). That is why
// it chooses the job first, and only then records the poll and sweeps.
func Poll(tx *store.Tx, now protocol.Time, batch int, poll protocol.Poll) (reply protocol.Polled, done bool) {
	// Most polls find nothing to sweep or sort, and one statement tells them so.
	row := tx.Row(`SELECT writer, epoch, transport_generation, attempts,
			EXISTS (SELECT 1 FROM bridge_leases WHERE `+expired+`),
			EXISTS (SELECT 1 FROM bridge_waiting WHERE lane = 'unsorted'),
			EXISTS (SELECT 1 FROM bridge_waiting WHERE lane = 'behind'),
			EXISTS (SELECT 1 FROM bridge_ended_registrations)
		FROM brain_control_plane_authority_v1, bridge_counters`, now)
	writer, epoch, transport, attempts := protocol.Writer(row.Text(0)), row.Int(1), row.Int(2), row.Int(3)
	backlog := backlog{expired: row.Bool(4), unsorted: row.Bool(5), behind: row.Bool(6), unpaired: row.Bool(7)}

	if poll.Writer != writer { // L1, step 1
		authority.RecordPoll(tx, now, poll)
		return protocol.Polled{Outcome: protocol.NotWriter}, true
	}
	var job *candidate
	held := leasesOf(tx, now, poll.Worker)
	if held == 0 {
		selector := selector{tx: tx, batch: batch}
		if backlog.expired {
			selector.ending = expiredLeases(tx, now)
		}
		if job = selector.next(backlog); selector.exhausted() {
			return protocol.Polled{}, false
		}
	}
	authority.RecordPoll(tx, now, poll)
	if backlog.expired { // L1, step 2
		sweep(tx, now)
	}
	switch { // L1, steps 3 to 5; L2
	case held > 1:
		return protocol.Polled{Outcome: protocol.Conflict}, true
	case held == 1:
		return protocol.Polled{Outcome: protocol.Busy}, true
	case job == nil:
		return protocol.Polled{Outcome: protocol.Empty}, true
	}
	if err := limit.JobID(job.id); err != nil { // L1, step 6; Q2
		unusable := protocol.Failure{Code: protocol.CodeInvalidJobID, Message: err.Error()}
		failJob(tx, now, job.seq, unusable)
		return protocol.Polled{Outcome: protocol.Rejected}, true
	}
	if failure := check(tx, job, writer); failure.Code != "" { // L1, step 6
		failJob(tx, now, job.seq, failure)
		return protocol.Polled{Outcome: protocol.Rejected, JobID: job.id}, true
	}
	lease := protocol.Lease{ // L1, step 7; L3
		ExpiresAt: now + protocol.QueueLeaseSeconds, Op: job.op, Payload: job.payload,
		Fence: protocol.Fence{
			JobID: job.id, Worker: poll.Worker, Instance: poll.Instance, Attempt: attempts + 1,
			Transport: transport, Epoch: epoch, PayloadSHA256: payloadIdentity(job.payload),
		},
	}
	tx.Exec(`UPDATE brain_bridge_jobs SET state = 'LEASED', lease_owner = ?, lease_instance = ?, lease_attempt = ?, lease_expires_at = ?, updated_at = ?
		WHERE seq = ?`, lease.Worker, protocol.Text(lease.Instance), lease.Attempt, lease.ExpiresAt.String(), now.String(), job.seq)
	tx.Exec(`UPDATE bridge_counters SET attempts = ?`, lease.Attempt)
	return protocol.Polled{Outcome: protocol.Granted, JobID: job.id, Lease: lease}, true
}

var leaseExpired = errorJSON(protocol.Failure{
	Code: protocol.CodeLeaseExpired, Message: "the lease expired before a result came; the receipt says whether the job ran",
})

func sweep(tx *store.Tx, now protocol.Time) {
	tx.Exec(failJobs+`seq IN (SELECT seq FROM bridge_leases WHERE `+expired+`)`, leaseExpired, now.String(), now)
}

// expiredLeases returns the rowids of the jobs that the sweep will fail, in order.
func expiredLeases(tx *store.Tx, now protocol.Time) (jobs []int64) {
	for row := range tx.Rows(`SELECT seq FROM bridge_leases WHERE `+expired, now) {
		jobs = append(jobs, row.Int(0))
	}
	slices.Sort(jobs)
	return jobs
}

// leasesOf counts a worker's active leases.
func leasesOf(tx *store.Tx, now protocol.Time, worker string) int64 {
	return tx.Row(`SELECT count(*) FROM bridge_leases WHERE lease_owner = ? AND NOT `+expired, worker, now).Int(0)
}

// check applies section D. The qualified set only grows, so it is read only for a command outside the first.
func check(tx *store.Tx, job *candidate, writer protocol.Writer) protocol.Failure {
	failure := dispatch.Check(job.op, job.payload, writer, protocol.FirstQualified)
	if failure.Code == protocol.CodeNotQualified {
		return dispatch.Check(job.op, job.payload, writer, authority.Qualified(tx))
	}
	return failure
}
