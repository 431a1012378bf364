package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"bridgecheck/scenarios"
)

// A pause or a fault is placed by a count, as in "after two transactions". Add one harmless
// SELECT to a racy poll, and the count in a saved failure points at a place where nothing goes wrong.
// So a scenario that passes is played again with its pauses and faults at the other places of their steps.

// position is where one pause or fault of a scenario strikes.
type position struct {
	step  int
	fault bool // Or else the step's pause.
}

func (p position) in(steps []scenarios.Step) *int {
	if p.fault {
		return &steps[p.step].Fault.At
	}
	return &steps[p.step].Pause.After
}

// lowest is the first place: before any transaction, or at the first statement.
func (p position) lowest() int {
	if p.fault {
		return 1
	}
	return 0
}

// struck reports whether the pause or fault is still there in the steps as they took effect.
func (p position) struck(taken []scenarios.Step) bool {
	return slices.ContainsFunc(taken, func(s scenarios.Step) bool {
		return s.Line == p.step+1 && (p.fault && s.Fault.Kind != "" || !p.fault && s.Pause.Set)
	})
}

// variants searches outward from the written positions: first those that move
// one pause or fault, and then those that move several, the nearest first.
type variants struct {
	written   []scenarios.Step
	positions []position
	one, many [][]int // The counts that are yet to be tried.
	seen      map[string]bool
}

func newVariants(written []scenarios.Step) *variants {
	v := &variants{written: written, seen: map[string]bool{}}
	var counts []int
	for i, step := range written {
		for _, p := range []position{{i, false}, {i, true}} {
			if p.fault && step.Fault.Kind != "" || !p.fault && step.Pause.Set {
				v.positions, counts = append(v.positions, p), append(counts, *p.in(written))
			}
		}
	}
	if counts != nil {
		v.add(counts)
	}
	return v
}

func (v *variants) add(counts []int) {
	key := fmt.Sprint(counts)
	switch {
	case v.seen[key]:
	case len(v.moved(counts)) <= 1:
		v.one = append(v.one, counts)
	default:
		v.many = append(v.many, counts)
	}
	v.seen[key] = true
}

// moved describes each count that is not the written one.
func (v *variants) moved(counts []int) (changes []string) {
	for i, p := range v.positions {
		if step := v.written[p.step]; counts[i] != *p.in(v.written) {
			name := "pause"
			if p.fault {
				name = string(step.Fault.Kind)
			}
			changes = append(changes, fmt.Sprintf("!%s=%d on line %d", name, counts[i], step.Line))
		}
	}
	return changes
}

// next returns the counts to try, or nil.
func (v *variants) next() (counts []int) {
	for _, queue := range []*[][]int{&v.one, &v.many} {
		if len(*queue) > 0 {
			counts, *queue = (*queue)[0], (*queue)[1:]
			return counts
		}
	}
	return nil
}

// steps returns a variant, numbered from 1. The written replies need not hold for it, so only the invariants judge it.
func (v *variants) steps(counts []int) []scenarios.Step {
	steps := slices.Clone(v.written)
	for i := range steps {
		steps[i].Expect, steps[i].Line = nil, i+1
	}
	for i, p := range v.positions {
		*p.in(steps) = counts[i]
	}
	return steps
}

// maxCombined bounds the pauses and faults of a scenario that are also moved together.
const maxCombined = 16

// addNeighbours adds the counts that differ by one. Beyond a place that was not reached there is none.
// It stops once more are waiting than can be tried, since each is as long as the scenario.
func (v *variants) addNeighbours(counts []int, taken []scenarios.Step, tries int) {
	alone := len(v.positions) > maxCombined && len(v.moved(counts)) > 0
	for i, p := range v.positions {
		if len(v.one) > tries || alone && counts[i] == *p.in(v.written) {
			continue
		}
		for _, count := range []int{counts[i] + 1, counts[i] - 1} {
			if count >= p.lowest() && (count < counts[i] || p.struck(taken)) {
				v.add(slices.Replace(slices.Clone(counts), i, i+1, count))
			}
		}
	}
}

// moveDisturbances plays variants of a scenario until one fails, or they have taken so many steps in all.
// It returns the one that failed, and whether every pause and fault was at least tried by itself in every place.
func (p *process) moveDisturbances(ctx context.Context, written []scenarios.Step, budget int) (failed *result, whole bool, err error) {
	v := newVariants(written)
	for ; budget >= len(written); budget -= len(written) {
		counts := v.next()
		if counts == nil {
			break
		}
		req := request{Script: write(v.steps(counts)), Uncounted: true}
		answer, err := p.ask(ctx, req)
		if err != nil {
			return nil, false, err
		}
		// A variant in which a step does not apply says nothing about the subject.
		if first := answer.failed(); first != nil && first.Failure.Invariant != ExpectedReplies {
			req.Trace = true
			if answer, err = p.run(ctx, req); err != nil {
				return nil, false, err
			}
			if failed = answer.failed(); failed != nil {
				if failed.Failure.Line > 0 {
					failed.Failure.Line = written[failed.Failure.Line-1].Line
				}
				if moved := v.moved(counts); moved != nil {
					failed.Failure.Message = fmt.Sprintf("with %s, %s", strings.Join(moved, " and "), failed.Failure.Message)
				}
				return failed, true, nil
			}
		}
		taken, err := answer.Results[0].Script.read(p.Grammar)
		if err != nil {
			return nil, false, err
		}
		v.addNeighbours(counts, taken, budget/len(written))
	}
	return nil, len(v.one) == 0, nil
}
