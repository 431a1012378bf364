package service

import (
	"reflect"
	"slices"
	"time"

	"bridgecheck/model/protocol"
)

// Call is a request over HTTP, as its caller sees it.
type Call struct {
	Caller string
	Op     protocol.Op
	Server *Process // The one at its address when it was sent, or nil.

	began    time.Time
	possible []protocol.Reply // Each answer that a committed transaction has had for it since then.
	jobEnded time.Time        // Of a read: when it could first have found its job terminal.
}

// Send says that a call begins.
func (h *History) Send(call *Call, now time.Time) {
	call.began, h.calls = now, append(h.calls, call)
	h.offerJob(call, now)
	h.checkCommit(call)
}

// offer lets a write answer each call that asks for it, and reports whether there is one.
func (h *History) offer(write *Write) (awaited bool) {
	for _, call := range h.calls {
		if reflect.DeepEqual(call.Op, write.Op) {
			call.possible, awaited = append(call.possible, write.Reply), true
		}
	}
	return awaited
}

// offerJob lets the present state answer a call that reads a job.
func (h *History) offerJob(call *Call, now time.Time) {
	read, isRead := call.Op.(*protocol.ReadJob)
	if !isRead {
		return
	}
	var reply protocol.Reply
	reply.Outcome = protocol.Missing
	if job := protocol.Find(h.state.Jobs, read.ID); job != nil {
		reply.Outcome, reply.Job, reply.Receipt = protocol.OK, &protocol.Job{Row: job.Row}, h.receipts[job.ID]
		if ended(job) && call.jobEnded.IsZero() {
			call.jobEnded = now
		}
	}
	call.possible = append(call.possible, reply)
}

func ended(job *protocol.Job) bool {
	return job.State == protocol.Complete || job.State == protocol.Failed
}

// Answered says that the caller has its reply.
func (h *History) Answered(call *Call, reply *protocol.Reply, now time.Time) {
	h.end(call, reply)
	h.noteFate(call, reply)
	if h.mustAnswer(call, now) {
		h.exercised(CalmCalls)
	}
	if call.jobEnded.After(call.began) && !h.delayedAt.After(call.jobEnded) {
		h.exercised(WaitersWake)
	}
	switch call.Op.(type) {
	case *protocol.ReadHealth, *protocol.ReadFabric: // These depend on the moment at which the clock was read.
		return
	}
	h.exercised(DurableAnswers)
	if !slices.ContainsFunc(call.possible, func(possible protocol.Reply) bool { return sameAnswer(&possible, reply) }) {
		answer := string(reply.Outcome)
		if reply.Job != nil {
			answer = reply.Job.ID + " is " + string(reply.Job.State)
		}
		h.fail(DurableAnswers, "%s was told %q for its %s, and no committed transaction says so", call.Caller, answer, call.Op.Verb())
	}
}

func sameAnswer(a, b *protocol.Reply) bool {
	if a.Polled != b.Polled || (a.Job == nil) != (b.Job == nil) || (a.Receipt == nil) != (b.Receipt == nil) {
		return false
	}
	return (a.Job == nil || a.Job.Row == b.Job.Row) &&
		(a.Receipt == nil || a.Receipt.JobID == b.Receipt.JobID && a.Receipt.Code == b.Receipt.Code && a.Receipt.Result.Summary == b.Receipt.Result.Summary)
}

// Unanswered says that the call has ended in an error.
func (h *History) Unanswered(call *Call, cause error, now time.Time) {
	h.end(call, nil)
	if h.mustAnswer(call, now) {
		h.exercised(CalmCalls)
		h.fail(CalmCalls, "the %s of %s failed, though all was calm: %v", call.Op.Verb(), call.Caller, cause)
	}
}

// Abandoned says that the caller has stopped waiting for the reply.
func (h *History) Abandoned(call *Call) { h.end(call, nil) }

// end notes that the caller of a poll knows of no lease but the one in its reply.
func (h *History) end(call *Call, reply *protocol.Reply) {
	h.calls = slices.DeleteFunc(h.calls, func(other *Call) bool { return other == call })
	for _, possible := range call.possible {
		if possible.Outcome == protocol.Granted {
			h.leases[possible.Lease.Attempt].known = reply != nil && reply.Polled == possible.Polled
		}
	}
}

// inFlight is longer than a request takes to reach a server, or the end of a connection to reach its client.
const inFlight = 100 * time.Millisecond

// A tight server may turn a request away as it arrives, but not once it has taken it on.
func (h *History) mustAnswer(call *Call, now time.Time) bool {
	s := call.Server
	return s != nil && (!s.Tight || now.Sub(call.began) > inFlight) && !s.started.IsZero() && s.started.Before(call.began) && call.began.Sub(h.delayedAt) > inFlight &&
		(s.stopping.IsZero() && !s.gone || s.stopping.Sub(call.began) > inFlight)
}
