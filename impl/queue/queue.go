// Package queue is the job table: enqueueing, selection and leases (sections Q, S and L).
// The guards of Q2 to Q4 are the table's own, in store/migrations.
package queue

import (
	"encoding/json"
	"fmt"
	"math"

	jsonv2 "github.com/go-json-experiment/json"

	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// Enqueue adds a READY job. The table refuses a used ID (Q2).
func Enqueue(tx *store.Tx, now protocol.Time, job protocol.Enqueue) {
	e := entry{age: age{created: now, seq: math.MaxInt64}}
	e.kind, e.agent = classify(job.Op, job.Payload)
	at, selector := now.String(), selector{tx: tx}
	tx.Exec(`INSERT INTO brain_bridge_jobs (id, priority, op, payload_json, state, created_at, updated_at, lane, kind, pair_agent, created)
		VALUES (?, ?, ?, ?, 'READY', ?, ?, ?, ?, ?, ?)`,
		job.ID, float64(job.Priority), job.Op, job.Payload, at, at, string(selector.laneOf(e)), string(e.kind), e.agent, e.created)
}

// Read returns a job's public columns and its receipt, which may be the known one.
func Read(tx *store.Tx, id string, known protocol.Receipt) (protocol.JobView, error) {
	row := tx.Row(`SELECT priority, op, payload_json, state, lease_owner, lease_expires_at, result_json, error_json, created_at, updated_at
		FROM brain_bridge_jobs WHERE id = ?`, id)
	if row == nil {
		return protocol.JobView{}, &protocol.Refusal{Outcome: protocol.Missing, Reason: fmt.Sprintf("there is no job %.80q", id)}
	}
	receipt := &known
	if known.JobID != id {
		receipt = Receipt(tx, id)
	}
	return protocol.JobView{Receipt: receipt, Row: protocol.Row{
		ID: id, Priority: protocol.Priority(row.Float(0)), Op: row.Text(1), Payload: row.Text(2), State: protocol.JobState(row.Text(3)),
		Owner: protocol.Text(row.Text(4)), ExpiresAt: row.Time(5), Result: protocol.Text(row.Text(6)), Error: protocol.Text(row.Text(7)),
		CreatedAt: row.Time(8), UpdatedAt: row.Time(9),
	}}, nil
}

// Receipt returns the stored receipt of a job, or nil (L5).
func Receipt(tx *store.Tx, id string) *protocol.Receipt {
	row := tx.Row(`SELECT code, message, result FROM bridge_receipts WHERE job_id = ?`, id)
	if row == nil {
		return nil
	}
	receipt := &protocol.Receipt{JobID: id, Code: protocol.Code(row.Text(0)), Message: row.Text(1)}
	if err := jsonv2.Unmarshal([]byte(row.Text(2)), &receipt.Result); err != nil {
		tx.Fail(fmt.Errorf("the receipt of job %.80q is damaged: %w", id, err))
	}
	return receipt
}

// SaveReceipt stores the one receipt of a job (L5).
func SaveReceipt(tx *store.Tx, receipt *protocol.Receipt) {
	result, err := json.Marshal(&receipt.Result)
	tx.Fail(err)
	tx.Exec(`INSERT INTO bridge_receipts (job_id, code, message, result) VALUES (?, ?, ?, ?)`,
		receipt.JobID, string(receipt.Code), receipt.Message, string(result))
}

// failJobs starts every statement that fails jobs. They keep their lease columns (Q3).
const failJobs = `UPDATE brain_bridge_jobs SET state = 'FAILED', error_json = ?, updated_at = ? WHERE `

func failJob(tx *store.Tx, now protocol.Time, seq int64, failure protocol.Failure) {
	tx.Exec(failJobs+`seq = ?`, errorJSON(failure), now.String(), seq)
}

// VoidLeases fails every LEASED job, because the epoch or the transport generation has risen (L3).
func VoidLeases(tx *store.Tx, now protocol.Time) {
	tx.Exec(failJobs+`state = 'LEASED'`, errorJSON(protocol.Failure{
		Code: protocol.CodeLeaseVoided, Message: "the writer or the transport changed during the lease; the receipt says whether the job ran",
	}), now.String())
}

// FailUnfinished fails every job that may have run after this copy of the store was made (A5).
func FailUnfinished(tx *store.Tx, now protocol.Time) {
	tx.Exec(failJobs+`state IN ('READY', 'LEASED')`, errorJSON(protocol.Failure{
		Code: protocol.CodeRestored, Message: "the store was restored from a replica; what happened after that copy was made is lost",
	}), now.String())
}

func errorJSON(failure protocol.Failure) string {
	text, _ := json.Marshal(failure) // Two strings always encode.
	return string(text)
}
