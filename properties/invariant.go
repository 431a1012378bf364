// Package properties holds the invariants: what must never happen. They look
// only at states, operations and replies, and share no logic with the model or
// the implementation, so they also catch a mistake that those two have in common.
package properties

import (
	"cmp"
	"slices"
	"strings"

	"bridgecheck/model/protocol"
)

// Invariant is a promise, with the check that judges it. It is written in its strict form, with its other forms inside.
type Invariant struct {
	ID      string
	Needs   protocol.Abilities // What a subject must support for it to apply.
	Rules   []protocol.RuleID
	Promise string
	Premise string // A situation in which a system that lacked the rule would be seen to break it.

	// check calls exercised when the premise holds, and fail with the names of the rows. It is nil if the simulator is the judge.
	check func(*Checker)
	when  occasion // The default is afterStep.

	notInTick bool // Whether its strict form takes a poll for a whole operation, and so cannot judge a tick.

	// Each of these is nil if there is no such form, and sets only what differs from the strict one.
	given, snapshot *Invariant
}

// occasion is when a check runs. One transaction can be several occasions.
type occasion uint8

const (
	afterStep    occasion = 1 << iota // After each transaction.
	afterPoll                         // After a transaction of a poll.
	afterBrain                        // After one that stored a receipt, or changed a row of the Brain.
	afterSession                      // After each call of the client or the executor.
	afterDrain                        // At the end of a run, when fair workers have had their turns.
)

// Form is a way to state an invariant.
type Form string

// The forms.
const (
	Strict   Form = "strict"   // With the choices that this project made where the original system leaves a gap.
	Given    Form = "given"    // Only as far as the original system states it.
	Snapshot Form = "snapshot" // As far as one state can show it, with no history.
)

// The IDs of the invariants that the simulator judges itself, wholly or in part.
const (
	Agreement            = "model"
	NoCrash              = "no-crash"
	Expectations         = "expected-replies"
	Drains               = "queue-drains"
	HeartbeatNoAuthority = "heartbeat-no-authority"
)

// All returns every invariant that has the form, in that form. When a step breaks several, the first is reported,
// so the particular ones stand before the general. Rows are compared by place, so a deleted row comes first of all.
func All(form Form) (all []Invariant) {
	for _, invariant := range []Invariant{
		uniqueID, payloadIdentity, singleFlight, noRedelivery, duplicatesFailClosed,
		pairSelection, pairExecution, commitBarrier, barrierExecution, recoveryFirst, priorityOrder, noIdlePoll,
		noQueueResurrection, resultFence, resultKept, executeFence, expirySweep, leaseTerms,
		terminalFinal, invalidNeverRuns, consistentRows, atMostOneEffect, queueDrains,
		generationGuard, noTaskResurrection, exactRecovery, oneHolder, bestReadyTask, honestWaiting, blocksFollowGuards, acyclicTasks,
		definitionsStand, soundFacts, workstreamGenerations, chainIntegrity,
		deposedWriter, orderlyHandover, honestHealth, honestDurability, safeRestore,
		heartbeatNoAuthority, endedFinal, heartbeatTerms, capacity,
		reportsReceipt, joinOrder, safeRetry, causalSubmission, checkedBeforeInsert, finishOrder, honestFinish, agentKeepsTrack, finishOutlastsProducers, abandonedTaskReturns,
		refusalChangesNothing, atomicOperation, noCrash, agreement, expectations,
	} {
		if invariant, has := invariant.in(form); has {
			all = append(all, invariant)
		}
	}
	return all
}

// Has reports whether the list has the invariant with this ID.
func Has(list []Invariant, id string) bool {
	return slices.ContainsFunc(list, func(invariant Invariant) bool { return invariant.ID == id })
}

// in returns a strict invariant in the form, if it has that form.
func (i Invariant) in(form Form) (Invariant, bool) {
	other := map[Form]*Invariant{Strict: sameAsStrict, Given: i.given, Snapshot: i.snapshot}[form]
	if other == nil {
		return Invariant{}, false
	}
	i.Needs, i.Promise, i.Premise = cmp.Or(other.Needs, i.Needs), cmp.Or(other.Promise, i.Promise), cmp.Or(other.Premise, i.Premise)
	i.notInTick = i.notInTick && form == Strict
	if other.Rules != nil {
		i.Rules = other.Rules
	}
	if other.check != nil {
		i.check, i.when = other.check, cmp.Or(other.when, i.when)
	}
	return i, true
}

var sameAsStrict = &Invariant{}

func rules(ids string) (list []protocol.RuleID) {
	for id := range strings.FieldsSeq(ids) {
		list = append(list, protocol.RuleID(id))
	}
	return list
}
