package properties

import (
	"slices"

	"bridgecheck/model/protocol"
)

// Property is one invariant.
type Property struct {
	ID        string
	Rules     []protocol.RuleID
	Promise   string
	Premise   string // What must happen for the promise to be put to the test.
	Stateless bool   // It can also judge a state with no history, as an audit must.

	step    func(*Checker)
	session func(*Checker, *Session)
}

// The properties that the simulator judges itself, wholly or in part.
const (
	Agreement            = "model"
	NoCrash              = "no-crash"
	Expectations         = "expected-replies"
	Drains               = "queue-drains"
	HeartbeatNoAuthority = "heartbeat-no-authority"
)

// Index returns the place of a property in Table, or -1.
func Index(id string) int {
	for i := range Table {
		if Table[i].ID == id {
			return i
		}
	}
	return -1
}

func rules(ids ...protocol.RuleID) []protocol.RuleID { return ids }

// Table is every invariant. When a step breaks several, the first is reported,
// so the particular ones stand before the general.
var Table []Property

// The checks refer to Table, so it cannot be initialised where it is declared.
func init() { Table = slices.Concat(queueTable, brainTable, fleetTable, clientTable, generalTable) }

var queueTable = []Property{
	{ID: "single-flight", Rules: rules("L2"), step: singleFlight, Stateless: true,
		Promise: "No poll gives a worker ID a second active lease.",
		Premise: "A worker that holds an active lease polls while a job is READY."},
	{ID: "no-redelivery", Rules: rules("L2", "Q3"), step: noRedelivery,
		Promise: "A job is handed out once, and never returns to READY.",
		Premise: "A poll comes while a job is LEASED."},
	{ID: "duplicates-fail-closed", Rules: rules("L1"), step: duplicatesFailClosed,
		Promise: "A worker with two active leases gets a conflict, and no job.",
		Premise: "Such a worker polls."},
	{ID: "pair-selection", Rules: rules("S4"), step: pairSelection,
		Promise: "No claim is taken while its agent's registration of the same second is open.",
		Premise: "A poll leaves such a claim, which it would have taken by rank."},
	{ID: "pair-execution", Rules: rules("S4"), step: pairExecution,
		Promise: "No claim reaches the Brain ahead of its agent's registration of the same second.",
		Premise: "A claim is executed that a poll left, against its rank, before the registration had run."},
	{ID: "commit-barrier", Rules: rules("S3"), step: commitBarrier,
		Promise: "No admission job is taken while an older commit is open.",
		Premise: "A poll leaves such a job, which it would have taken by rank."},
	{ID: "barrier-execution", Rules: rules("S3"), step: barrierExecution,
		Promise: "No admission job reaches the Brain ahead of an older commit.",
		Premise: "A job is executed that a poll left, against its rank, before the commit had run."},
	{ID: "recovery-first", Rules: rules("S2"), step: recoveryFirst,
		Promise: "A valid recover-stale is taken before any other job.",
		Premise: "A poll takes a recover-stale, and leaves a job that would otherwise have run first."},
	{ID: "priority-order", Rules: rules("S1", "S2", "S5"), step: priorityOrder,
		Promise: "Jobs that are not held run by capped priority, then first come, then ID.",
		Premise: "A poll takes one job, and leaves another that it could have taken."},
	{ID: "no-idle-poll", Rules: rules("S5", "Q1"), step: noIdlePoll,
		Promise: "A free worker gets nothing only if every READY job is held.",
		Premise: "A free worker polls while some job is READY and not held."},
	{ID: "no-queue-resurrection", Rules: rules("T2", "L4", "L5"), step: noQueueResurrection,
		Promise: "An expired queue lease can neither execute nor finish.",
		Premise: "A worker presents its own lease after the expiry."},
	{ID: "result-fence", Rules: rules("L3", "L4"), step: resultFence,
		Promise: "A result is accepted from the current owner, and from nobody else.",
		Premise: "A result for an actively leased job has a wrong fence."},
	{ID: "result-kept", Rules: rules("L4"), step: resultKept,
		Promise: "An accepted result is stored as it was sent, and an accepted error with its code and message.",
		Premise: "A result or an error is accepted."},
	{ID: "execute-fence", Rules: rules("L3", "L5"), step: executeFence,
		Promise: "A job executes for the current owner, and for nobody else.",
		Premise: "A request to execute an actively leased job has a wrong fence."},
	{ID: "expiry-sweep", Rules: rules("T2", "L1"), step: expirySweep,
		Promise: "A poll fails every expired lease as an unknown outcome, and no active one.",
		Premise: "A poll meets an expired lease."},
	{ID: "lease-terms", Rules: rules("L1", "L3"), step: leaseTerms,
		Promise: "A lease goes to the poller, for 180 seconds, under a new attempt.",
		Premise: "A poll leases a job."},
	{ID: "terminal-final", Rules: rules("Q3"), step: terminalFinal,
		Promise: "States only move forward, and a terminal row never changes.",
		Premise: "Plain SQL, or a result under its own lease, tries to write a terminal job."},
	{ID: "unique-id", Rules: rules("Q2", "T1"), step: uniqueID,
		Promise: "A used ID or a malformed row is refused.",
		Premise: "A client submits one."},
	{ID: "payload-identity", Rules: rules("Q4"), step: payloadIdentity,
		Promise: "A job is stored and handed out as it was sent, and never deleted.",
		Premise: "A job's row is written."},
	{ID: "invalid-never-runs", Rules: rules("D1", "D2", "D3", "D4", "D5", "D6"), step: invalidNeverRuns, Stateless: true,
		Promise: "A job that fails dispatch never reaches the Brain, and no other is rejected.",
		Premise: "A poll takes such a job."},
	{ID: "consistent-rows", Rules: rules("Q3", "T1"), step: consistentRows, Stateless: true,
		Promise: "A row's columns agree with its state, and its times are the operation's, in UTC.",
		Premise: "The bridge writes a row."},
	{ID: "at-most-one-effect", Rules: rules("L5"), step: atMostOneEffect,
		Promise: "A job takes effect at most once, with its receipt, and never after it is terminal.",
		Premise: "A command that writes is executed under its own lease, after it has run or ended."},
	{ID: Drains, Rules: rules("S5", "L1"),
		Promise: "Once faults stop, every job becomes terminal within a bounded number of steps.",
		Premise: "A run ends with open jobs."},
}

var brainTable = []Property{
	{ID: "generation-guard", Rules: rules("B3"), step: generationGuard,
		Promise: "A task is committed once, at the current generation, on valid guards.",
		Premise: "A holder commits at another generation, or on an invalid guard."},
	{ID: "no-task-resurrection", Rules: rules("B5", "T2"), step: noTaskResurrection,
		Promise: "A task lease serves only its holder, at its generation, until it expires.",
		Premise: "A command presents a task lease that is lost or expired."},
	{ID: "exact-recovery", Rules: rules("B5"), step: exactRecovery,
		Promise: "recover-stale frees the expired task leases, and touches nothing else.",
		Premise: "It runs while a task lease has expired."},
	{ID: "one-holder", Rules: rules("B4"), step: oneHolder,
		Promise: "A task and a write resource have one holder, and an agent has one task.",
		Premise: "A task lease stands between a claim and a task of its workstream."},
	{ID: "best-ready-task", Rules: rules("B4"), step: bestReadyTask,
		Promise: "A claim gets the best task that is ready for the agent, if there is one.",
		Premise: "A claim succeeds while a task is FREE."},
	{ID: "blocks-follow-guards", Rules: rules("B4"), step: blocksFollowGuards,
		Promise: "After reconciling, an unfinished task is BLOCKED exactly if a guard is invalid.",
		Premise: "Reconciling meets an unfinished task with an invalid guard."},
	{ID: "acyclic-tasks", Rules: rules("B1"), step: acyclicTasks,
		Promise: "Dependencies exist, and form no cycle.",
		Premise: "A command names a dependency that is missing, or that would close a cycle."},
	{ID: "definitions-stand", Rules: rules("B1"), step: definitionsStand,
		Promise: "No agent or task is redefined, and none registers human authority.",
		Premise: "A command tries either."},
	{ID: "sound-facts", Rules: rules("B1", "B3"), step: soundFacts,
		Promise: "A valid fact rests on valid facts, and an invalid one stays invalid.",
		Premise: "A premise of a valid fact becomes invalid, or a new fact names an invalid one."},
	{ID: "workstream-generations", Rules: rules("B2"), step: workstreamGenerations,
		Promise: "A workstream's generation rises by one when its tasks change, and only then.",
		Premise: "The Brain changes while it has a task."},
	{ID: "chain-integrity", Rules: rules("B2"), step: chainIntegrity,
		Promise: "Each change to the Brain appends one event to an unbroken hash chain.",
		Premise: "An event is appended."},
}

var fleetTable = []Property{
	{ID: "deposed-writer", Rules: rules("A1", "L1", "L3"), step: deposedWriter,
		Promise: "Only the current writer is served, and no lease outlives its epoch or transport generation.",
		Premise: "Another writer polls, or either number rises over a lease."},
	{ID: "orderly-handover", Rules: rules("A1"), step: orderlyHandover,
		Promise: "A new writer needs a new epoch and accounted lag; a new mutator needs evidence.",
		Premise: "An operator asks for another writer."},
	{ID: "honest-health", Rules: rules("A2", "A3"), step: honestHealth,
		Promise: "Health is HEALTHY exactly while a sound worker of that writer keeps polling.",
		Premise: "Health is read."},
	{ID: "honest-durability", Rules: rules("A4"), step: honestDurability,
		Promise: "Only a sound replica counts, and lag is never hidden.",
		Premise: "A replica is verified, or health is read after that."},
	{ID: "safe-restore", Rules: rules("A5"), step: safeRestore,
		Promise: "A restore fails every unfinished job, and fences off every lost lease.",
		Premise: "A replica is restored."},
	{ID: HeartbeatNoAuthority, Rules: rules("H3"), step: heartbeatNoAuthority,
		Promise: "Heartbeats change no outcome in the queue or the Brain.",
		Premise: "A heartbeat is written."},
	{ID: "ended-final", Rules: rules("H2"), step: endedFinal,
		Promise: "Nothing undoes ENDED, or gives an instance ID to another agent.",
		Premise: "A write would revive an ended instance, or names another agent's."},
	{ID: "heartbeat-terms", Rules: rules("H1"), step: heartbeatTerms,
		Promise: "A start or refresh lasts exactly five minutes, with bounded metadata.",
		Premise: "A heartbeat is accepted."},
	{ID: "capacity", Rules: rules("H4"), step: capacity,
		Promise: "Capacity counts every agent that is recent or has a live instance, once.",
		Premise: "The fabric state is read while there is such an agent."},
}

var clientTable = []Property{
	{ID: "reports-receipt", Rules: rules("L6", "D6"), session: reportsReceipt,
		Promise: "The executor reports the receipt, the whole file, or a timeout, and nothing else.",
		Premise: "The executor reports a job."},
	{ID: "join-order", Rules: rules("C1"), session: joinOrder,
		Promise: "Joining takes its steps in order, each after the last has succeeded.",
		Premise: "An agent joins."},
	{ID: "safe-retry", Rules: rules("C4"), session: safeRetry,
		Promise: "Only a job that ended without effect is retried, one that the queue dropped is, and a lost task lease is recovered.",
		Premise: "A job ends with an unknown outcome, a stale write or a lost task lease."},
	{ID: "causal-submission", Rules: rules("C2"), session: causalSubmission,
		Promise: "The client waits for each job, and reports only what its receipt shows.",
		Premise: "The client submits one job after another."},
	{ID: "checked-before-insert", Rules: rules("C3"), session: checkedBeforeInsert,
		Promise: "The client inserts no job that dispatch or the Brain's syntax would refuse.",
		Premise: "The client is asked to submit such a job."},
	{ID: "finish-order", Rules: rules("C5"), session: finishOrder,
		Promise: "Finishing is hashes, reconcile, commit, verify, claim; leaving ends the heartbeat.",
		Premise: "An agent commits."},
}

var generalTable = []Property{
	{ID: "refusal-changes-nothing", Rules: rules("Q2", "L4", "B1"), step: refusalChangesNothing,
		Promise: "What is refused changes nothing.",
		Premise: "An operation or a command is refused."},
	{ID: "atomic-operation", Rules: rules("T3"), step: atomicOperation,
		Promise: "An operation makes all its changes in one transaction.",
		Premise: "An operation changes the state."},
	{ID: NoCrash, Rules: rules("T3"),
		Promise: "No operation panics, hangs, or fails unless a fault was injected.",
		Premise: "An operation runs."},
	{ID: Agreement,
		Promise: "The implementation gives the model's replies, and keeps the model's rows.",
		Premise: "An operation ends."},
	{ID: Expectations,
		Promise: "A written scenario gets the replies that it expects.",
		Premise: "A step of a scenario states its reply."},
}
