package model

import (
	"math"

	"bridgecheck/model/protocol"
)

// This file is section Q: what the table accepts.

func wellFormed(job *protocol.Enqueue) bool {
	return job.ID != "" && !math.IsNaN(float64(job.Priority))
}

func add(s *protocol.State, job *protocol.Enqueue, state protocol.JobState, at protocol.Time) *protocol.Job {
	s.Jobs = append(s.Jobs, protocol.Job{
		Seq: int64(len(s.Jobs) + 1),
		Row: protocol.Row{
			ID: job.ID, Priority: job.Priority, Op: job.Op, Payload: job.Payload,
			State: state, CreatedAt: at, UpdatedAt: at,
		},
	})
	return &s.Jobs[len(s.Jobs)-1]
}

// enqueue is Q2.
func enqueue(s *protocol.State, now protocol.Time, op *protocol.Enqueue) protocol.Outcome {
	switch {
	case !wellFormed(op) || !usableID(op.ID):
		return protocol.Invalid
	case protocol.Find(s.Jobs, op.ID) != nil:
		return protocol.Refused
	}
	add(s, op, protocol.Ready, now)
	return protocol.OK
}

func nullableTime(text protocol.Text) (protocol.Time, bool) {
	if text == "" {
		return 0, true
	}
	return ParseTime(string(text))
}

// insert is Q1 and Q2. No conflict clause gets past them (Q4).
func insert(s *protocol.State, op *protocol.Insert) protocol.Outcome {
	createdAt, createdOK := ParseTime(op.CreatedAt)
	expiresAt, expiryOK := nullableTime(op.ExpiresAt)
	used := protocol.Find(s.Jobs, op.ID) != nil || op.Clause == protocol.ReplaceRowid && len(s.Jobs) > 0
	known := op.State == protocol.Ready || op.State == protocol.Leased || Terminal(op.State)
	if used || !known || !wellFormed(&op.Enqueue) || !createdOK || !expiryOK {
		return protocol.Refused
	}
	job := add(s, &op.Enqueue, op.State, createdAt)
	job.Owner, job.ExpiresAt = op.Owner, expiresAt
	return protocol.OK
}

// Terminal reports whether a job in this state has ended (Q3).
func Terminal(state protocol.JobState) bool {
	return state == protocol.Complete || state == protocol.Failed
}

// OutcomeUnknown reports whether a job that failed with this code may have taken effect (L5).
func OutcomeUnknown(code protocol.Code) bool {
	return code == protocol.CodeLeaseExpired || code == protocol.CodeLeaseVoided || code == protocol.CodeRestored ||
		code == protocol.CodeResultTooLarge || code == protocol.CodeTimeout
}

// mayBecome is Q3.
func mayBecome(from, to protocol.JobState) bool {
	return to == from || to == protocol.Failed ||
		from == protocol.Ready && to == protocol.Leased ||
		from == protocol.Leased && to == protocol.Complete
}

// edit is Q1, Q3 and Q4.
func edit(s *protocol.State, op *protocol.Edit) protocol.Outcome {
	job := protocol.Find(s.Jobs, op.ID)
	if job == nil {
		return protocol.Missing
	}
	edited, ok := *job, true
	switch op.Column {
	case protocol.ColumnPriority:
		edited.Priority = ParsePriority(string(op.Value))
		ok = !math.IsNaN(float64(edited.Priority))
	case protocol.ColumnState:
		edited.State = protocol.JobState(op.Value)
		ok = mayBecome(job.State, edited.State)
	case protocol.ColumnOwner:
		edited.Owner = op.Value
	case protocol.ColumnExpiresAt:
		edited.ExpiresAt, ok = nullableTime(op.Value)
	case protocol.ColumnResult:
		edited.Result = op.Value
	default:
		ok = false
	}
	if !ok || Terminal(job.State) {
		return protocol.Refused
	}
	*job = edited
	return protocol.OK
}

// deleteJob is Q4: a deleted ID could be used again.
func deleteJob(s *protocol.State, op *protocol.DeleteJob) protocol.Outcome {
	if protocol.Find(s.Jobs, op.ID) == nil {
		return protocol.Missing
	}
	return protocol.Refused
}

func readJob(s *protocol.State, op *protocol.ReadJob) (reply protocol.Reply) {
	job := protocol.Find(s.Jobs, op.ID)
	if job == nil {
		reply.Outcome = protocol.Missing
		return reply
	}
	reply.Outcome, reply.Job = protocol.OK, &protocol.Job{Row: job.Row, Code: job.Code}
	row, cut := &reply.Job.Row, &reply.Cut
	row.Op, row.Owner = shown(row.Op, protocol.MaxNameBytes, cut), shown(row.Owner, protocol.MaxNameBytes, cut)
	row.Payload, row.Result = shown(row.Payload, protocol.MaxPayloadBytes, cut), shown(row.Result, protocol.MaxResultBytes, cut)
	if receipt := protocol.Find(s.Receipts, op.ID); receipt != nil {
		reply.Receipt = new(*receipt)
	}
	return reply
}

func fail(job *protocol.Job, now protocol.Time, code protocol.Code) {
	job.State, job.Code, job.UpdatedAt = protocol.Failed, code, now
}
