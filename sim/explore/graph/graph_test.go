package graph

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

type edge struct {
	to    uint64
	label Label
}

// The second word is used too, so that keys which share one word must stay apart.
func keyOf(state uint64) Key { return Key{state % 7, state / 7} }
func stateOf(key Key) uint64 { return key[0] + 7*key[1] }

func searchOf(ctx context.Context, edges func(uint64) []edge, goroutines int, memory int64) (*Graph, error) {
	expand := func(_ Index, key Key, emit func(Key, Label)) {
		for _, e := range edges(stateOf(key)) {
			emit(keyOf(e.to), e.label)
		}
	}
	return Search(ctx, Key{}, Options{Expanders: slices.Repeat([]Expander{expand}, goroutines), MemoryBytes: memory})
}

func tangle(state uint64) []edge {
	const size = 50_021
	return []edge{{to: (state*3 + 1) % size}, {to: state * state % size}, {to: (state + 977) % size}}
}

func TestSearchEqualsSequentialSearch(t *testing.T) {
	order, parents := []uint64{0}, map[uint64]Index{0: 0}
	for i := 0; i < len(order); i++ {
		for _, e := range tangle(order[i]) {
			if _, seen := parents[e.to]; !seen {
				order, parents[e.to] = append(order, e.to), Index(i)
			}
		}
	}
	for _, goroutines := range []int{1, 2, 5} {
		g, err := searchOf(t.Context(), tangle, goroutines, 1<<30)
		if err != nil || g.Len() != len(order) {
			t.Fatalf("%d goroutines: %d states of %d, error %v", goroutines, g.Len(), len(order), err)
		}
		for i, state := range order {
			if at, found := g.Find(keyOf(state)); !found || at != Index(i) || g.Parent(at) != parents[state] {
				t.Fatalf("%d goroutines: state %d is at %d, want %d with parent %d", goroutines, state, at, i, parents[state])
			}
		}
		if _, found := g.Find(Key{9, 9}); found {
			t.Error("found a state that was never reached")
		}
	}
}

func TestSearchStopsAndSaysWhy(t *testing.T) {
	if g, err := searchOf(t.Context(), tangle, 2, 100_000); !errors.Is(err, ErrMemory) || g.Len()*stateBytes > 100_000 {
		t.Errorf("with little memory: %d states, error %v", g.Len(), err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := searchOf(ctx, tangle, 2, 1<<30); !errors.Is(err, context.Canceled) {
		t.Errorf("when cancelled: error %v", err)
	}
}

func TestARefusedAllocationLeavesTheGraphWhole(t *testing.T) {
	const states = 3 * pageSlots / 2
	refused := errors.New("refused")
	// State n of this binary tree leads to 2n+1 and 2n+2, so it has the index n.
	tree := func(_ Index, key Key, emit func(Key, Label)) {
		for child := 2*key[0] + 1; child <= 2*key[0]+2 && child < states; child++ {
			emit(Key{child}, Inside)
		}
	}
	for allowed := 0; ; allowed++ {
		left := allowed
		g, err := Search(t.Context(), Key{}, Options{Expanders: []Expander{tree}, MemoryBytes: 1 << 30, Allow: func(int64) error {
			if left--; left < 0 {
				return refused
			}
			return nil
		}})
		if err == nil {
			_, err = g.FairCycle()
		}
		if (left < 0) != errors.Is(err, refused) {
			t.Fatalf("with %d allocations: error %v", allowed, err)
		}
		for n := range g.Len() {
			if at, found := g.Find(Key{uint64(n)}); !found || at != Index(n) {
				t.Fatalf("with %d allocations, state %d is lost", allowed, n)
			}
		}
		if expanded, depth := g.Progress(); expanded > g.Len() || min(states, 2<<depth-1) > max(1, g.Len()) || expanded >= 2<<depth-1 {
			t.Fatalf("with %d allocations: %d states, %d expanded, depth %d", allowed, g.Len(), expanded, depth)
		}
		if err == nil {
			break
		}
	}
}

func TestFairCycleAgreesWithBruteForce(t *testing.T) {
	const size, far = 9, 100
	random, cycles := rand.New(rand.NewPCG(1, 2)), 0
	for round := range 500 {
		var edges [size][]edge
		var distance [size][size]int
		for from := range size {
			for to := range size {
				distance[from][to] = far
			}
			for range 2 {
				e := edge{random.Uint64N(size), []Label{Outside, Outside, Inside, Inside, Fair}[random.IntN(5)]}
				edges[from] = append(edges[from], e)
				if e.label != Outside {
					distance[from][e.to] = 1
				}
			}
			distance[from][from] = 0
		}
		for via := range size {
			for from := range size {
				for to := range size {
					distance[from][to] = min(distance[from][to], distance[from][via]+distance[via][to])
				}
			}
		}
		g, _ := searchOf(t.Context(), func(state uint64) []edge { return edges[state] }, 1, 1<<30)
		var start Index
		var length int
		for i := Index(0); int(i) < g.Len() && length == 0; i++ {
			for _, e := range edges[stateOf(g.Key(i))] {
				if back := distance[e.to][stateOf(g.Key(i))]; e.label == Fair && back < far && length == 0 {
					start, length = i, back+2
				}
			}
		}
		cycle, err := g.FairCycle()
		if err != nil || len(cycle) != length || length > 0 && (cycle[0] != start || cycle[length-1] != start) {
			t.Fatalf("round %d: cycle %v, want %d states from %d", round, cycle, length, start)
		}
		cycles += min(length, 1)
	}
	if cycles < 100 || cycles > 400 {
		t.Errorf("%d graphs of 500 had a cycle, so one of the answers was hardly tested", cycles)
	}
}
