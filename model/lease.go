package model

import (
	"encoding/json"

	"bridgecheck/model/protocol"
)

// poll is L1.
func (m *Model) poll(s *protocol.State, now protocol.Time, op *protocol.Poll) protocol.Polled {
	if op.Worker == "" || !short(op.Worker, op.Instance) || !knownWriter(op.Writer) {
		return protocol.Polled{Outcome: protocol.Invalid}
	}
	s.Workers = protocol.Put(s.Workers, protocol.Worker{ID: op.Worker, Writer: op.Writer, Instance: op.Instance, PolledAt: now})
	if op.Writer != s.Writer {
		return protocol.Polled{Outcome: protocol.NotWriter}
	}
	sweep(s, now)
	switch held := activeLeases(s, now, op.Worker); {
	case m.hasWaiver(NoSingleFlight):
	case held > 1:
		return protocol.Polled{Outcome: protocol.Conflict}
	case held == 1:
		return protocol.Polled{Outcome: protocol.Busy}
	}
	job := m.Next(s)
	if job == nil {
		return protocol.Polled{Outcome: protocol.Empty}
	}
	if code := m.Dispatch(s.Control, job); code != "" {
		fail(job, now, code)
		if code == protocol.CodeInvalidJobID {
			return protocol.Polled{Outcome: protocol.Rejected}
		}
		return protocol.Polled{Outcome: protocol.Rejected, JobID: job.ID}
	}
	s.Attempts++
	job.State, job.UpdatedAt, job.ExpiresAt = protocol.Leased, now, now+protocol.QueueLeaseSeconds
	job.Owner, job.Instance, job.Attempt = protocol.Text(op.Worker), op.Instance, s.Attempts
	return protocol.Polled{Outcome: protocol.Granted, JobID: job.ID, Lease: protocol.Lease{
		Fence: m.Fence(s, job), ExpiresAt: job.ExpiresAt, Op: job.Op, Payload: job.Payload,
	}}
}

func sweep(s *protocol.State, now protocol.Time) {
	for i := range s.Jobs {
		if job := &s.Jobs[i]; job.State == protocol.Leased && !active(now, job.ExpiresAt) {
			fail(job, now, protocol.CodeLeaseExpired)
		}
	}
}

func activeLeases(s *protocol.State, now protocol.Time, worker string) (count int) {
	for i := range s.Jobs {
		if job := &s.Jobs[i]; job.State == protocol.Leased && string(job.Owner) == worker && active(now, job.ExpiresAt) {
			count++
		}
	}
	return count
}

// Fence is L3: what the holder of job must present. The epoch and transport
// generation can be the current ones, because raising either ends every lease.
func (m *Model) Fence(s *protocol.State, job *protocol.Job) protocol.Fence {
	return protocol.Fence{
		JobID: job.ID, Worker: string(job.Owner), Instance: job.Instance, Attempt: job.Attempt,
		Transport: s.Transport, Epoch: s.Epoch, PayloadSHA256: m.request(job.Payload).sha256,
	}
}

// honours is L4. A lease with no attempt was made by hand (Q1).
func (m *Model) honours(s *protocol.State, now protocol.Time, job *protocol.Job, fence protocol.Fence) bool {
	return job.State == protocol.Leased && active(now, job.ExpiresAt) && job.Attempt != 0 && fence == m.Fence(s, job)
}

// execute is L5.
func (m *Model) execute(s *protocol.State, now protocol.Time, fence protocol.Fence) (protocol.Outcome, *protocol.Receipt) {
	job := protocol.Find(s.Jobs, fence.JobID)
	if job == nil || !m.honours(s, now, job, fence) || job.Op != protocol.OpBrain {
		return protocol.Refused, nil
	}
	if stored := protocol.Find(s.Receipts, job.ID); stored != nil {
		return protocol.OK, new(*stored)
	}
	receipt := m.run(s, now, job)
	s.Receipts = protocol.Put(s.Receipts, *receipt)
	return protocol.OK, receipt
}

// finish is L4.
func (m *Model) finish(s *protocol.State, now protocol.Time, op *protocol.Finish) protocol.Outcome {
	complete := op.State == protocol.Complete && json.Valid([]byte(op.Result))
	failed := op.State == protocol.Failed && op.Failure.Code != ""
	if !complete && !failed {
		return protocol.Invalid
	}
	job := protocol.Find(s.Jobs, op.JobID)
	if job == nil || !m.hasWaiver(NoResultFence) && !m.honours(s, now, job, op.Fence) {
		return protocol.Refused
	}
	switch {
	case complete && len(op.Result) > protocol.MaxResultBytes, failed && !short(string(op.Failure.Code)):
		fail(job, now, protocol.CodeResultTooLarge)
	case complete:
		job.State, job.Result, job.UpdatedAt = protocol.Complete, op.Result, now
	default:
		fail(job, now, op.Failure.Code)
	}
	return protocol.OK
}

// voidLeases is the end of L3.
func voidLeases(s *protocol.State, now protocol.Time) {
	for i := range s.Jobs {
		if job := &s.Jobs[i]; job.State == protocol.Leased {
			fail(job, now, protocol.CodeLeaseVoided)
		}
	}
}
