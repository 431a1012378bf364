package explore

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/layout"
	"bridgecheck/sim/explore/graph"
	"bridgecheck/sim/explore/space"
)

// counterexample is a run that breaks a property.
type counterexample struct {
	properties.Violation
	steps  []scenarios.Step
	frames []reports.Frame
	onCode bool // The implementation broke it. Otherwise the model did.
}

// cycleTurns is how often a counterexample goes round its cycle.
const cycleTurns = 2

var errNoMove = errors.New("a fault of the explorer: a path of the search cannot be followed with real names and times")

// tracer turns a path of keys into a run from a new store. The keys have lost
// names and times, so at each step it tries the moves until one fits.
type tracer struct {
	*machine
	space   *space.Space
	at      *space.Node
	drawing layout.Drawing
	counterexample
}

// take makes the first move that fits, as judged with the machine in the state after it.
func (t *tracer) take(fits func(space.Move, space.Answer) bool) error {
	var moves space.Moves
	t.space.Fill(&moves, t.at)
	for _, move := range moves.List {
		t.start(t.at)
		answer := t.space.Play(t.machine, t.at.Writer, move)
		if !fits(move, answer) {
			continue
		}
		step := t.space.Step(t.at, move)
		t.at, t.counterexample.steps = clone(t.node), append(t.counterexample.steps, step)
		t.frames = append(t.frames, reports.Frame{
			Step: len(t.frames) + 1, At: reports.Unix(t.at.Now), Actor: step.Actor, Action: scenarios.Text(step.Action),
			Reply: strings.TrimSpace(cmp.Or(string(answer.Code), string(answer.Outcome)) + " " + answer.JobID),
		})
		t.drawing.Draw(&t.frames[len(t.frames)-1], &t.at.State)
		return nil
	}
	return errNoMove
}

// follow moves to the state with the key, by a move whose label is at least the given one.
func (t *tracer) follow(key graph.Key, least graph.Label) error {
	return t.take(func(move space.Move, answer space.Answer) bool {
		return starving(move, answer.Outcome) >= least && t.space.Encode(t.node) == key
	})
}

// explain returns a shortest run that breaks the property.
func (s *search) explain(id string) (_ *counterexample, err error) {
	t := &tracer{machine: newMachine(s.newModel()), space: space.New(s.Bounds, s.symmetry), at: initial()}
	for _, state := range s.graph.Path(s.tallies[id].first) {
		if err := t.follow(s.graph.Key(state), graph.Outside); err != nil {
			return nil, err
		}
	}
	switch id {
	case starvation.ID:
		err = t.starve(s.graph, s.cycle)
	case properties.Drains:
		t.stall()
	default:
		err = t.violate(id)
	}
	if err != nil {
		return nil, err
	}
	t.frames[len(t.frames)-1].Broken = t.Message
	return &t.counterexample, nil
}

func (t *tracer) violate(property string) error {
	return t.take(func(space.Move, space.Answer) bool {
		i := slices.IndexFunc(t.broken, func(v properties.Violation) bool { return v.Property == property })
		if i >= 0 {
			t.Violation = t.broken[i]
		}
		return i >= 0
	})
}

func (t *tracer) stall() {
	left := backlog(t.at)
	t.Violation = properties.Violation{Property: properties.Drains, Message: "this step undoes progress, so fair workers may never drain the queue"}
	if t.take(func(move space.Move, _ space.Answer) bool { return move.Role == space.Work && backlog(t.node) > left }) != nil {
		open := slices.IndexFunc(t.at.Jobs, func(job protocol.Job) bool { return !model.Terminal(job.State) })
		t.Message = fmt.Sprintf("job %q is %s, and from here neither a worker nor the clock brings any job nearer its end",
			t.at.Jobs[open].ID, t.at.Jobs[open].State)
	}
}

func (t *tracer) starve(g *graph.Graph, cycle []graph.Index) error {
	prefix, length := len(t.frames), len(cycle)-1
	t.Violation = starved(t.at, prefix, length)
	for turn := range cycleTurns * length {
		least := graph.Inside
		if turn%length == 0 {
			least = graph.Fair
		}
		if err := t.follow(g.Key(cycle[turn%length+1]), least); err != nil {
			return err
		}
	}
	return nil
}

// starved describes a cycle of so many steps, which follows so many others and starts in a state.
func starved(at *space.Node, prefix, length int) properties.Violation {
	return properties.Violation{Property: starvation.ID, Message: fmt.Sprintf(
		"commit %q stays READY for ever: steps %d to %d can repeat without end, with new job IDs; %d turns are shown",
		waitingCommit(at).ID, prefix+1, prefix+length, cycleTurns)}
}
