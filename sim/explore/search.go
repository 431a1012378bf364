package explore

import (
	"context"
	"errors"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/scenarios"
	"bridgecheck/sim/explore/graph"
	"bridgecheck/sim/explore/space"
)

// search is the exploration of one configuration.
type search struct {
	Configuration
	symmetry bool
	newModel func() stepper

	graph              *graph.Graph
	tallies            tallies
	transitions, steps int64
	cycle              []graph.Index // In which a commit starves.
	moves              int           // If the longer runs were left out on purpose, the length up to which all were tried.
}

// tally is how a property fared.
type tally struct {
	exercised, violations int64
	first                 graph.Index // The nearest state that has a violating move.
}

// tallies holds them by the ID of the property.
type tallies map[string]tally

func (all tallies) add(id string, other tally) {
	t := all[id]
	if other.violations > 0 && (t.violations == 0 || other.first < t.first) {
		t.first = other.first
	}
	t.exercised += other.exercised
	t.violations += other.violations
	all[id] = t
}

func initial() *space.Node { return &space.Node{State: protocol.NewState(), Now: scenarios.Start} }

// run searches to the end or to options.Enough, unless it returns why not. It goes on past a
// violation, because one broken rule often shows its worst harm only later.
func (s *search) run(ctx context.Context, goroutines int, options graph.Options) (err error) {
	expanders := make([]*expander, goroutines)
	for i := range expanders {
		expanders[i] = s.newExpander()
		options.Expanders = append(options.Expanders, expanders[i].expand)
	}
	s.graph, err = graph.Search(ctx, expanders[0].space.Encode(initial()), options)
	if errors.Is(err, graph.ErrEnough) {
		_, s.moves = s.graph.Progress()
		err = nil
	}
	s.tallies = tallies{}
	for _, e := range expanders {
		s.transitions += e.transitions
		s.steps += e.steps
		for id, t := range e.tallies {
			s.tallies.add(id, t)
		}
		for _, count := range e.checker.TakeCounts() {
			s.tallies.add(count.ID, tally{exercised: count.Exercised})
		}
	}
	if s.Streams && err == nil {
		if s.cycle, err = s.graph.FairCycle(); s.cycle != nil {
			s.tallies.add(starvation.ID, tally{violations: 1, first: s.cycle[0]})
		}
	}
	return err
}

// expander is one goroutine's share of a search.
type expander struct {
	*machine
	space   *space.Space
	streams bool

	from        space.Node
	moves       space.Moves
	tallies     tallies
	transitions int64
}

func (s *search) newExpander() *expander {
	return &expander{
		machine: newMachine(s.newModel()), space: space.New(s.Bounds, s.symmetry), streams: s.Streams,
		tallies: tallies{},
	}
}

func (e *expander) expand(at graph.Index, key graph.Key, emit func(graph.Key, graph.Label)) {
	e.space.Decode(key, &e.from)
	e.space.Fill(&e.moves, &e.from)
	e.transitions += int64(len(e.moves.List))
	left, watched := backlog(&e.from), e.streams && waitingCommit(&e.from) != nil
	var drains, swells bool
	for _, move := range e.moves.List {
		e.start(&e.from)
		outcome := e.space.Play(e.machine, e.from.Writer, move).Outcome
		for _, violation := range e.broken {
			e.tallies.add(violation.Property, tally{violations: 1, first: at})
		}
		label := graph.Outside
		if watched {
			label = starving(move, outcome)
			if label == graph.Fair {
				e.tallies.add(starvation.ID, tally{exercised: 1})
			}
		}
		if e.changed {
			emit(e.space.Encode(e.node), label)
		} else if label == graph.Fair {
			emit(key, label)
		}
		if move.Role == space.Work && e.changed {
			after := backlog(e.node)
			drains, swells = drains || after < left, swells || after > left
		}
	}
	if left > 0 {
		e.tallies.add(properties.Drains, tally{exercised: 1})
	}
	if left > 0 && !drains || swells {
		e.tallies.add(properties.Drains, tally{violations: 1, first: at})
	}
}
