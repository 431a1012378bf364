// Package bridge is the bridge protocol as a workload of the engine.
//
// Each operation has a file, or shares one with its close kin, which says how it is written,
// carried out, generated and simplified. Package world checks what it does against the model and the invariants.
package bridge

import (
	"cmp"
	"slices"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine/shrink"
)

// action is the step of one operation. Its fields are the words of its line, and each zero value is a default.
type action interface {
	scenarios.Action
	// perform runs on the actor's coroutine. It fills in the defaults from the state at that moment.
	perform(*world.Process) (protocol.Reply, error)
}

// operation is what the harness knows of one verb, beside the methods of its action.
type operation struct {
	action   action
	needs    protocol.Abilities // What a subject must support.
	role     string             // The name of its actor in a shrunk run. Empty if the actor's earlier steps matter to it.
	calls    int                // About how many it makes. Zero if it takes no pause or fault.
	outcomes []protocol.Outcome // All that it can end in, so that a report can show those that no run reached.
	moves    []move
}

// move is one way in which the generator makes steps.
type move struct {
	// strict is for a subject that is held to our choices. given tries nothing
	// on which the given rules are silent, and is nil if that leaves nothing to try.
	strict, given func(*generator)
	needs         protocol.Abilities // Beyond those of its operation.
	weights       weights
}

// weights says how often a move is made under each theme.
type weights [themes]int

// The order of the moves decides what each seed means.
var operations = slices.Concat(
	enqueueOperations, plainSQLOperations, readOperations, pollOperations, executeOperations, resultOperations, workOperations,
	clockOperations, runOperations, heartbeatOperations, authorityOperations, replicaOperations, clientOperations, tickOperations,
	limitOperations,
)

var (
	onlyOK           = []protocol.Outcome{protocol.OK}
	okOrRefused      = []protocol.Outcome{protocol.OK, protocol.Refused}
	okRefusedInvalid = []protocol.Outcome{protocol.OK, protocol.Refused, protocol.Invalid}
	okRefusedMissing = []protocol.Outcome{protocol.OK, protocol.Refused, protocol.Missing}
)

// Grammar reads the scenarios of this workload.
var Grammar = &scenarios.Grammar{}

var byVerb = map[string]*operation{}

func init() {
	for i, op := range operations {
		if op.action != nil {
			Grammar.Actions, byVerb[op.action.Verb()] = append(Grammar.Actions, op.action), &operations[i]
		}
	}
	for _, rule := range protocol.Rules {
		Grammar.Rules = append(Grammar.Rules, string(rule.ID))
	}
}

// operationOf returns an empty operation for the engine's own actions.
func operationOf(a scenarios.Action) *operation { return cmp.Or(byVerb[a.Verb()], &engineOperation) }

var engineOperation operation

// The things that steps name.
var (
	jobNames    = &shrink.Kind{Merges: true}
	workerNames = &shrink.Kind{Prefix: "w", Options: []string{"owner", "worker"}}
	agentNames  = &shrink.Kind{InCommand: true, Options: []string{"agent"}, Merges: true}
	taskNames   = &shrink.Kind{Prefix: "t", InCommand: true, Merges: true}
	factNames   = &shrink.Kind{Prefix: "f", InCommand: true, Merges: true}
)

// Shrinking makes the runs of this workload simpler.
var Shrinking = shrink.Rules{
	Kinds: []*shrink.Kind{jobNames, workerNames, agentNames, taskNames, factNames},
	Folds: []func([]scenarios.Step, int) []scenarios.Step{foldIntoRun, foldIntoWork},
	Unfold: func(steps []scenarios.Step) [][]scenarios.Step {
		return append(unfoldRuns(steps), unfoldAgents(steps)...)
	},
	Role: func(a scenarios.Action) string { return operationOf(a).role },
}

// None is the value of a text option that is empty, where leaving it out would give a default.
const None = "-"

// or returns the value of a text option.
func or[T ~string](option string, byDefault T) T {
	if option == None {
		return ""
	}
	return cmp.Or(T(option), byDefault)
}

// maxNumber bounds an option that has no bound of its own.
const maxNumber = 1_000_000_000

// texts converts constants to the values that an option allows.
func texts[T ~string](values ...T) (list []string) {
	for _, value := range values {
		list = append(list, string(value))
	}
	return list
}
