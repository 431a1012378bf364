package reports

import (
	"fmt"
	"slices"
	"strings"
)

// timeline is a trace laid out on a grid, with a column for each frame.
// Simulated time stands still for many steps and then leaps, so the axis gives
// each step the same width, and is labelled wherever the clock moves.
type timeline struct {
	ID            int // Among the timelines of the page.
	Before, After int // Frames left out.
	Clock         clock
	Steps         []stepView
	Times         []span
	Actors        []actorLane
	Leases        some[leaseLane]
	Subjects      some[subject]

	subjects subjects
}

// span is the columns From to To, which count from 1.
type span struct {
	From, To   int
	Text, Note string
}

type stepView struct {
	*Frame
	Column          int
	Chosen, Jump    bool
	Concerns        string // The numbers of its subjects.
	Details         some[string]
	Differs         some[Difference]
	Touched, Others []tableView
}

type actorLane struct {
	Name   string
	Steps  []*stepView
	Pauses []span
}

func (p *pager) timeline(trace *Trace) *timeline {
	frames := trace.Frames
	chosen := max(0, slices.IndexFunc(frames, func(f Frame) bool { return f.Broken != "" }))
	// Of a long trace, the steps that lead up to the break matter most.
	columns := p.allow(maxFrames, len(frames))
	start := max(0, chosen+1-columns)
	p.drawn++
	p.columns = max(p.columns, columns)
	t := &timeline{
		ID: p.drawn, Before: start, After: len(frames) - start - columns, Clock: clockOf(frames),
		Steps: make([]stepView, columns), subjects: subjects{numbers: map[string][]int{}},
	}
	rows, leases := new(store), leaseChart{subjects: &t.subjects, limit: p.budget[maxLanes], leftOut: map[lease]bool{}}
	for i := range start + columns {
		frame, before := &frames[i], &frames[max(0, i-1)]
		changed := rows.apply(frame)
		if i < start {
			continue
		}
		t.subjects.add(changed)
		step := &t.Steps[i-start]
		*step = stepView{
			Frame: frame, Column: i - start + 1, Chosen: i == chosen, Jump: frame.At != before.At, Concerns: t.subjects.concerned(frame, changed),
			Details: first(p, maxItems, frame.Detail), Differs: first(p, maxItems, frame.Differences),
		}
		step.Touched, step.Others = t.tables(p, rows, frame, changed)
		leases.add(step.Column, frame.At, rows)
		t.addTime(step, before.At)
		t.addToLane(step)
	}
	slices.SortFunc(t.Actors, func(a, b actorLane) int { return strings.Compare(a.Name, b.Name) })
	t.Leases, t.Subjects = leases.finish(columns), first(p, maxItems, t.subjects.list)
	p.allow(maxLanes, len(t.Leases.Items)+t.Leases.More)
	return t
}

func (t *timeline) addTime(step *stepView, before Instant) {
	if len(t.Times) == 0 || step.Jump {
		at := span{From: step.Column, Text: t.Clock.Show(step.At)}
		if step.Jump {
			at.Note = fmt.Sprintf("%+.12g s", float64(step.At-before)/1000)
		}
		t.Times = append(t.Times, at)
	}
	t.Times[len(t.Times)-1].To = step.Column
}

func (t *timeline) addToLane(step *stepView) {
	at := slices.IndexFunc(t.Actors, func(lane actorLane) bool { return lane.Name == step.Actor })
	if at < 0 {
		at = len(t.Actors)
		t.Actors = append(t.Actors, actorLane{Name: step.Actor})
	}
	lane := &t.Actors[at]
	if n := len(lane.Steps); n > 0 && lane.Steps[n-1].Paused && lane.Steps[n-1].Column+1 < step.Column {
		lane.Pauses = append(lane.Pauses, span{From: lane.Steps[n-1].Column + 1, To: step.Column - 1})
	}
	lane.Steps = append(lane.Steps, step)
}
