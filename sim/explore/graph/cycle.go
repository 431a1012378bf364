package graph

import "slices"

// Label says what part a transition can play in a cycle.
type Label uint8

// The labels.
const (
	Outside Label = iota // No cycle may use it.
	Inside
	Fair // A cycle counts only if it has one of these.
)

type link struct {
	from, to Index
	label    Label
}

// FairCycle returns a cycle of labelled transitions, or nil if there is none.
// It lists states, the first one again at the end, and its first transition is
// Fair. No other fair transition on a cycle is nearer to the initial state, and
// no other cycle through that one is shorter.
func (g *Graph) FairCycle() ([]Index, error) {
	const bytesPerState = 8 + 24 + 8 // For starts, components and route.
	if err := g.allow(int64(g.count) * bytesPerState); err != nil {
		return nil, err
	}
	starts := make([]int, g.count+1)
	for _, l := range g.links {
		starts[l.from+1]++
	}
	for i := range g.count {
		starts[i+1] += starts[i]
	}
	leaving := func(i Index) []link { return g.links[starts[i]:starts[i+1]] }
	component := components(g.count, leaving)
	for _, l := range g.links {
		if l.label == Fair && component[l.from] == component[l.to] {
			return append([]Index{l.from}, route(g.count, l.to, l.from, leaving)...), nil
		}
	}
	return nil, nil
}

// components numbers the strongly connected components, by Tarjan's algorithm.
// The search keeps its own stack, since a path can be as long as the graph is large.
func components(count int, leaving func(Index) []link) []uint32 {
	type frame struct {
		state Index
		next  uint32 // Of the state's links, the one to follow next.
		low   uint32 // The earliest visit that it is known to lead back to.
	}
	order, component := make([]uint32, count), make([]uint32, count)
	var visited uint32
	open := make([]Index, 0, count) // Visited, and in no component yet.
	frames := make([]frame, 0, count)
	enter := func(state Index) {
		visited++
		order[state] = visited
		open = append(open, state)
		frames = append(frames, frame{state: state, low: visited})
	}
	for root := range Index(count) {
		if order[root] == 0 {
			enter(root)
		}
		for len(frames) > 0 {
			top := &frames[len(frames)-1]
			if links := leaving(top.state); int(top.next) < len(links) {
				to := links[top.next].to
				top.next++
				if order[to] == 0 {
					enter(to)
				} else if component[to] == 0 {
					top.low = min(top.low, order[to])
				}
				continue
			}
			frames = frames[:len(frames)-1]
			if top.low < order[top.state] {
				frames[len(frames)-1].low = min(frames[len(frames)-1].low, top.low)
				continue
			}
			for component[top.state] == 0 {
				component[open[len(open)-1]], open = top.low, open[:len(open)-1]
			}
		}
	}
	return component
}

// route returns a shortest path, with both its ends. There must be one.
func route(count int, from, to Index, leaving func(Index) []link) []Index {
	previous := make([]Index, count) // An index plus one, or zero for a state that is not reached.
	previous[from] = from + 1
	for queue := append(make([]Index, 0, count), from); queue[0] != to; queue = queue[1:] {
		for _, l := range leaving(queue[0]) {
			if previous[l.to] == 0 {
				previous[l.to], queue = queue[0]+1, append(queue, l.to)
			}
		}
	}
	path := []Index{to}
	for ; to != from; to = previous[to] - 1 {
		path = append(path, previous[to]-1)
	}
	slices.Reverse(path)
	return path
}
