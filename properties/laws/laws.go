// Package laws holds the stateless laws. Each builds a case whose right answers
// follow from how it was built, so it needs neither the model nor the invariants.
package laws

import (
	"slices"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
	"github.com/leanovate/gopter/prop"

	"bridgecheck/model/protocol"
)

// Move is an operation at a time, and the answer that the law demands.
// An Execute or a Finish names only its job, and stands for that job's true lease.
// A Poll names only its worker, and stands for one under the current writer.
type Move struct {
	At int // Seconds from the start.
	Op protocol.Op

	Outcome protocol.Outcome
	JobID   string        // Of a poll.
	Code    protocol.Code // Of a ReadJob, whose job must have FAILED with it.
}

// Play makes the moves on a new store, and reports whether each got its answer.
type Play func([]Move) bool

// Law is a promise about every case of some shape.
type Law struct {
	ID      string // It starts with "law-", which tells a merge that only one shard has it.
	Rules   []protocol.RuleID
	Promise string
	Premise string

	cases func(try func(moves []Move, premise bool) bool) gopter.Prop
}

// All is every law.
var All = []Law{
	{"law-order", []protocol.RuleID{"S2", "S5"},
		"Jobs that nothing holds are served recovery first, then by priority, time and ID.",
		"That order is not the order of insertion.", forAll(unheldJobs, order)},
	{"law-cap", []protocol.RuleID{"S1"},
		"All priorities from the cap up are equal, and beat any below it.",
		"A job at or over the cap is served before one with a larger number.", forAll(greedyJobs, capped)},
	{"law-barrier", []protocol.RuleID{"S3"},
		"A commit holds exactly the admission jobs that are younger, until it ends.",
		"There is such a job, and it outranks the commit.", forAll(jobsAroundCommit, barrier)},
	{"law-pair", []protocol.RuleID{"S4"},
		"A registration holds exactly its agent's claims of the same second, until it ends.",
		"There is such a claim, and it outranks the registration.", forAll(claimsAroundRegistration, pair)},
	{"law-dispatch", []protocol.RuleID{"D1", "D2", "D3", "D4", "D5"},
		"A job fails with the code of its first defect, and is leased if it has none.",
		"A job has a defect.", forAll(submissions, dispatch)},
	{"law-lease-edges", []protocol.RuleID{"T2", "L1", "L4", "L5"},
		"A queue lease serves a poll, an execution and a result for 179 seconds, and not for 180.",
		"One of them comes within a second of the expiry.", forAll(probes, leaseEdges)},
}

// Exists reports whether id names a law.
func Exists(id string) bool {
	return slices.ContainsFunc(All, func(law Law) bool { return law.ID == id })
}

// Result is how a law fared.
type Result struct {
	Exercised int64  // The cases in which the premise held. Tries at shrinking do not count.
	Original  []Move // The first case that broke the law, if any.
	Shrunk    []Move
	Err       error // A fault of the law itself.
}

// The number of cases, and the bounds on the items in one.
const casesPerLaw, fewestItems, mostItems = 50, 3, 8

// Check tries the law on cases that depend only on the seed.
func (l *Law) Check(seed uint64, play Play) (result Result) {
	parameters := gopter.DefaultTestParametersWithSeed(int64(seed))
	parameters.MinSuccessfulTests, parameters.MinSize, parameters.MaxSize = casesPerLaw, fewestItems, mostItems
	parameters.Workers = 1 // More would draw from one source in an order that no seed fixes.
	result.Err = l.cases(func(moves []Move, premise bool) bool {
		if premise && result.Original == nil {
			result.Exercised++
		}
		if play(moves) {
			return true
		}
		result.Shrunk = moves
		if result.Original == nil {
			result.Original = moves
		}
		return false
	}).Check(parameters).Error
	return result
}

// forAll makes cases from lists of items. It is the list that shrinks, and the
// answers are worked out anew: dropping a move instead would make the others' answers wrong.
func forAll[T any](item gopter.Gen, build func([]T) ([]Move, bool)) func(func([]Move, bool) bool) gopter.Prop {
	return func(try func([]Move, bool) bool) gopter.Prop {
		return prop.ForAll(func(items []T) bool { return try(build(items)) }, gen.SliceOf(item))
	}
}

// mostly draws the usual value in weight cases out of weight+1, and else one of the others.
func mostly[T any](weight int, usual T, others ...T) gopter.Gen {
	return gen.Weighted([]gen.WeightedGen{{Weight: weight, Gen: gen.Const(usual)}, {Weight: 1, Gen: oneOf(others...)}})
}

func oneOf[T any](values ...T) gopter.Gen {
	choices := make([]gen.WeightedGen, len(values))
	for i, value := range values {
		choices[i] = gen.WeightedGen{Weight: 1, Gen: gen.Const(value)}
	}
	return gen.Weighted(choices)
}

func poll(at int, worker string, outcome protocol.Outcome, id string) Move {
	return Move{At: at, Op: &protocol.Poll{Worker: worker}, Outcome: outcome, JobID: id}
}

func enqueue(at int, job protocol.Enqueue) Move { return Move{At: at, Op: &job, Outcome: protocol.OK} }

func finish(at int, id string, outcome protocol.Outcome) Move {
	return Move{At: at, Op: &protocol.Finish{Fence: protocol.Fence{JobID: id}}, Outcome: outcome}
}

func failed(at int, id string, code protocol.Code) Move {
	return Move{At: at, Op: &protocol.ReadJob{ID: id}, Outcome: protocol.OK, Code: code}
}

func payload(args string) string { return `{"args":[` + args + `],"timeout":60}` }
