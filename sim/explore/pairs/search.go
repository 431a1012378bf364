package pairs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/engine"
)

// search is the exploration of one configuration.
type search struct {
	*explorer
	configuration
	row   reports.Configuration
	verbs []string // Those that are in some pair.
}

// violation is the error of a run that broke an invariant.
type violation struct{ *engine.Played }

func (v violation) Error() string { return v.Failure.Message }

// start is a pair of operations, and the steps that come before it.
type start struct {
	path []scenarios.Step
	pair [2]scenarios.Step
}

func (s *search) run(ctx context.Context) error {
	states, err := s.findStates(ctx)
	s.row.States = int64(len(states))
	if err != nil {
		return err
	}
	var starts []start
	for _, state := range states {
		for _, pair := range state.pairs() {
			starts = append(starts, start{state.beforePair(), pair})
			s.addVerbs(pair)
		}
	}
	return s.interleaveAll(ctx, starts)
}

func (s *search) addVerbs(pair [2]scenarios.Step) {
	for _, step := range pair {
		verb := step.Action.Verb()
		if scenarios.Is[*scenarios.Jump](step) {
			verb = scenarios.Clock
		}
		if !slices.Contains(s.verbs, verb) {
			s.verbs = append(s.verbs, verb)
		}
	}
}

// findStates searches breadth first, with one whole operation after another on the subject itself.
func (s *search) findStates(ctx context.Context) ([]*state, error) {
	first, err := s.reach(ctx, s.open(), true)
	if err == nil && s.nearExpiry {
		if wait := int(first.lastDeadline()-first.Now) - nearExpirySeconds; wait > 0 {
			first, err = s.reach(ctx, append(first.path, scenarios.JumpBy(wait)), false)
		}
	}
	if err != nil {
		return nil, err
	}
	states, seen := []*state{first}, map[string]bool{first.key(): true}
	for i := 0; i < len(states); i++ {
		for _, path := range states[i].successors() {
			next, err := s.reach(ctx, path, false)
			if err != nil {
				return states, err
			}
			if key := next.key(); !seen[key] {
				states, seen[key] = append(states, next), true
			}
		}
	}
	return states, nil
}

func (s *search) reach(ctx context.Context, path []scenarios.Step, twice bool) (*state, error) {
	played, err := s.players[0].Reach(ctx, path)
	if err == nil {
		err = s.judge(ctx, s.players[0], played, twice)
	}
	if err != nil {
		return nil, err
	}
	snapshot, err := bridge.ReadSnapshot(played.Snapshot)
	return &state{configuration: &s.configuration, Snapshot: snapshot, offer: s.offer, path: path}, err
}

// interleaveAll shares the starts among the players. It returns the error of the earliest start that has one, however many players there are.
func (s *search) interleaveAll(ctx context.Context, starts []start) (earliest error) {
	var mu sync.Mutex
	next, end := 0, len(starts)
	var group sync.WaitGroup
	for _, player := range s.players {
		group.Go(func() {
			mu.Lock()
			defer mu.Unlock()
			for next < end {
				index := next
				next++
				mu.Unlock()
				interleavings, err := s.interleaveOne(ctx, player, starts[index], index)
				mu.Lock()
				s.row.Interleavings += interleavings
				if err == nil {
					s.row.Pairs++
				} else if index < end {
					end, earliest = index, err
				}
				s.showProgress(&s.row, len(starts))
			}
		})
	}
	group.Wait()
	return earliest
}

func (s *search) interleaveOne(ctx context.Context, player *engine.Player, from start, index int) (interleavings int64, err error) {
	err = interleave(from.path, from.pair, s.Preemptions, func(steps []scenarios.Step) ([]scenarios.Step, error) {
		played, err := player.Play(ctx, steps)
		if err != nil {
			return nil, err
		}
		twice := (uint64(index)+uint64(interleavings))%s.description.RepeatEvery == 0
		interleavings++
		return played.Steps, s.judge(ctx, player, played, twice)
	})
	if errors.Is(err, errOtherRequests) {
		err = fmt.Errorf("%w: %s", err, s.description.Unrepeatable)
	}
	return interleavings, err
}

// judge returns why the search cannot go on after a run, which it may first play a second time.
func (s *search) judge(ctx context.Context, player *engine.Player, played *engine.Played, twice bool) error {
	switch failure := played.Failure; {
	case failure == nil:
	case failure.Fatality == engine.Hung || failure.Invariant == engine.ExpectedReplies:
		// The run was not judged to its end, which shows neither that the subject is right nor that it is wrong.
		return fmt.Errorf("after the steps %s, %s", quote(played.Steps), failure.Message)
	default:
		return violation{played}
	}
	if !twice {
		return nil
	}
	again, err := player.Repeat(ctx, played)
	switch {
	case err != nil:
		return err
	case again.Failure != nil:
		return s.judge(ctx, player, again, false)
	case again.Digest != played.Digest:
		return fmt.Errorf("the steps %s ran differently the second time: %s", quote(played.Steps), s.description.Unrepeatable)
	}
	return nil
}

func quote(steps []scenarios.Step) string {
	var lines []string
	for _, step := range steps {
		lines = append(lines, step.String())
	}
	return "[" + strings.Join(lines, "; ") + "]"
}
