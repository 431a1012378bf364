package graph

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
)

// ErrMemory says that the graph would have outgrown its limit.
var ErrMemory = errors.New("the memory budget ran out")

// ErrEnough says that the search stopped between two depths, at Options.Enough.
var ErrEnough = errors.New("the longer runs were left out")

// Expander reports each successor of a state. It runs on one goroutine only.
type Expander func(from Index, key Key, emit func(Key, Label))

// Options are the means of a search.
type Options struct {
	Expanders   []Expander // One for each goroutine.
	MemoryBytes int64
	Enough      int                         // If set, no depth is begun that would bring the expanded states above this many.
	Allow       func(bytes int64) error     // If set, it is asked before each allocation that grows with the graph.
	Progress    func(expanded, reached int) // Called between batches.
}

// A batch is the states that are expanded between two merges. Goroutines take it a chunk at a time.
const (
	chunkStates        = 64
	chunksPerGoroutine = 64
)

type successor struct {
	key   Key
	from  Index
	label Label
}

// Search visits every state that initial leads to. If it must stop early, it
// returns what it has, and why.
//
// Goroutines expand a batch side by side while the graph is only read. Their
// findings are then added in the order of the batch, so indexes and parents are
// those of a sequential search, however many goroutines there are.
func Search(ctx context.Context, initial Key, options Options) (*Graph, error) {
	g := &Graph{limitBytes: options.MemoryBytes, allow: options.Allow}
	if g.allow == nil {
		g.allow = func(int64) error { return nil }
	}
	if err := g.reserve(1, 0); err != nil {
		return g, err
	}
	g.add(initial, 0)
	chunks := make([][]successor, chunksPerGoroutine*len(options.Expanders))
	for depthEnd := 0; g.expanded < g.count; {
		if ctx.Err() != nil {
			return g, context.Cause(ctx)
		}
		if g.expanded == depthEnd {
			if depthEnd = g.count; options.Enough > 0 && depthEnd > options.Enough {
				return g, ErrEnough
			}
		}
		end := min(depthEnd, g.expanded+len(chunks)*chunkStates)
		batch := chunks[:(end-g.expanded+chunkStates-1)/chunkStates]
		g.expand(batch, g.expanded, end, options.Expanders)
		for _, chunk := range batch {
			links := 0
			for _, next := range chunk {
				if next.label != Outside {
					links++
				}
			}
			if err := g.reserve(len(chunk), links); err != nil {
				return g, err
			}
			for _, next := range chunk {
				if to := g.add(next.key, next.from); next.label != Outside {
					g.links = append(g.links, link{next.from, to, next.label})
				}
			}
		}
		g.expanded = end
		if options.Progress != nil {
			options.Progress(g.expanded, g.count)
		}
	}
	return g, nil
}

// expand fills the batch with those successors of the states first to end-1 that the merge needs.
func (g *Graph) expand(batch [][]successor, first, end int, expanders []Expander) {
	var taken atomic.Int64
	var group sync.WaitGroup
	for _, expander := range expanders {
		group.Go(func() {
			var found []successor
			var from Index
			emit := func(key Key, label Label) { found = append(found, successor{key, from, label}) }
			for chunk := int(taken.Add(1)) - 1; chunk < len(batch); chunk = int(taken.Add(1)) - 1 {
				found = found[:0]
				start := first + chunk*chunkStates
				for from = Index(start); from < Index(min(end, start+chunkStates)); from++ {
					expander(from, g.Key(from), emit)
				}
				// In a loop of their own, the lookups wait for memory side by side.
				kept := batch[chunk][:0]
				for _, next := range found {
					if next.label != Outside || *g.slot(next.key) == 0 {
						kept = append(kept, next)
					}
				}
				batch[chunk] = kept
			}
		})
	}
	group.Wait()
}
