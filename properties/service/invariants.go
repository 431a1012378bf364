// Package service holds what the whole bridge promises beyond its single operations: that answers are true, and that things happen in time.
//
// A promise about time holds only while all is calm, which means that no process is stalled, no packet is held up and nothing has just failed.
package service

import (
	"time"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
)

// The IDs of the invariants.
const (
	DurableAnswers = "answers-are-durable"
	CalmCalls      = "calm-calls-succeed"
	WaitersWake    = "waiters-wake"
	JobsStart      = "jobs-start"
	HeldLeasesEnd  = "held-leases-end"
	Takeover       = "takeover-ends-stall"
	StopStrands    = "stop-strands-no-lease"
	StaysHealthy   = "executor-stays-healthy"
	SessionResumes = "session-resumes"
	OneAtATime     = "one-job-at-a-time"
)

// The bounds. Each is shorter than the ten seconds after which an idle executor polls in any case, or that poll would hide a lost wake-up.
const (
	WakeWithin = 2 * time.Second
	WorkWithin = 4 * time.Second // It outlasts the two seconds that an executor may wait after a failure.
)

// StopWithin outlasts the graces of a server's stop.
const StopWithin = 20 * time.Second

// Invariants lists them all. A History judges them.
var Invariants = []properties.Invariant{
	{ID: DurableAnswers, Rules: []protocol.RuleID{"T3"},
		Promise: "Every answer, a refusal too, comes from a transaction that has committed, so every acknowledged write survives.",
		Premise: "A write or a read of a job is answered over HTTP."},
	{ID: CalmCalls, Rules: []protocol.RuleID{"T3"},
		Promise: "While all is calm, a running server answers every request, also those that it has in hand when it is told to stop.",
		Premise: "Such a request ends."},
	{ID: WaitersWake, Rules: []protocol.RuleID{"C2"},
		Promise: "A request that waits for a job is answered within 2 calm seconds of the job's end.",
		Premise: "A job ends while a request waits for it."},
	{ID: JobsStart, Rules: []protocol.RuleID{"L1"},
		Promise: "While the writer has an executor and no job is LEASED, a READY job is taken within 4 calm seconds.",
		Premise: "A commit leaves a READY job for such an executor."},
	{ID: HeldLeasesEnd, Rules: []protocol.RuleID{"L6"},
		Promise: "An executor that was told of a lease reports its job within 4 calm seconds.",
		Premise: "A lease outlasts the commit that granted it."},
	{ID: OneAtATime, Rules: []protocol.RuleID{"L6"},
		Promise: "Executors that share a worker ID run one job at a time between them, apart from verifications.",
		Premise: "An executor holds a job beside a verification."},
	{ID: Takeover, Rules: []protocol.RuleID{"L3"},
		Promise: "A lease of a server that has gone ends within 4 calm seconds, if another server can run the executor.",
		Premise: "Such a lease meets such a server."},
	{ID: StopStrands, Rules: []protocol.RuleID{"L6"},
		Promise: "A graceful stop ends within 20 calm seconds. It leaves no lease of its own, and a server waits for those that it gave to remote workers.",
		Premise: "A process has such a lease after it was told to stop."},
	{ID: StaysHealthy, Rules: []protocol.RuleID{"A3"},
		Promise: "An executor that has had a calm minute has polled in it.",
		Premise: "The writer's executor has had a calm minute."},
	{ID: SessionResumes, Rules: []protocol.RuleID{"C4"},
		Promise: "An agent's command starts where its last one ended, commits only the task that it names, and sends no commit beside one that may take effect.",
		Premise: "A command resumes a saved session."},
}
