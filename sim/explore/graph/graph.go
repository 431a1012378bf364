// Package graph searches a state graph breadth first, on every core, and finds
// fair cycles in it. It knows states only as keys.
package graph

import "slices"

// Key is a whole state, not a hash of one: equal keys are equal states.
type Key [2]uint64

// Index numbers the states in the order of a sequential breadth-first search.
// The initial state is 0, and a smaller index is never further from it.
type Index uint32

const (
	// States and slots are kept in small pieces that never move. So growing needs
	// no second copy of them, and the next search can use whatever this one frees.
	blockStates = 1 << 14
	pageSlots   = 1 << 16
	stateBytes  = 16 + 4 // A key and a parent.
	slotBytes   = 4
	linkBytes   = 12
	maxStates   = 1 << 31
)

type block struct {
	keys    [blockStates]Key
	parents [blockStates]Index
}

// Graph is the states that were reached, each with the one that first led to it.
type Graph struct {
	blocks []*block
	count  int
	pages  []*[pageSlots]Index // Open addressing. A slot holds an index plus one, or zero.
	slots  int                 // How many slots of the pages are in use: a power of two.
	links  []link              // The transitions that a cycle may use, by source.

	expanded   int
	limitBytes int64
	allow      func(bytes int64) error
}

// Len is the number of states.
func (g *Graph) Len() int { return g.count }

// Progress says how many states have had all their transitions followed, and the length up to which that covers every path.
func (g *Graph) Progress() (expanded, depth int) {
	if g.count == 0 {
		return 0, 0
	}
	return g.expanded, len(g.Path(Index(min(g.expanded, g.count-1))))
}

// Key returns the state with the index.
func (g *Graph) Key(i Index) Key { return g.blocks[i/blockStates].keys[i%blockStates] }

// Parent returns the state from which the search first reached i.
func (g *Graph) Parent(i Index) Index { return g.blocks[i/blockStates].parents[i%blockStates] }

// Path returns a shortest path to i, without the initial state.
func (g *Graph) Path(i Index) []Index {
	var path []Index
	for ; i != 0; i = g.Parent(i) {
		path = append(path, i)
	}
	slices.Reverse(path)
	return path
}

// Find returns the index of a state, if it was reached.
func (g *Graph) Find(key Key) (Index, bool) {
	held := *g.slot(key)
	return held - 1, held != 0
}

// slot returns the slot that holds the key, or the empty one that would.
func (g *Graph) slot(key Key) *Index {
	for at := hash(key); ; at++ {
		if slot := g.slotAt(at); *slot == 0 || g.Key(*slot-1) == key {
			return slot
		}
	}
}

func (g *Graph) slotAt(at uint64) *Index {
	at &= uint64(g.slots - 1)
	return &g.pages[at/pageSlots][at%pageSlots]
}

// hash is the finaliser of SplitMix64 over both words.
func hash(key Key) uint64 {
	h := key[0] + key[1]*0x9e3779b97f4a7c15
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}

// add returns the index of the key, which it adds if it is new. Room must have been reserved.
func (g *Graph) add(key Key, parent Index) Index {
	slot := g.slot(key)
	if *slot == 0 {
		last, at := g.blocks[g.count/blockStates], g.count%blockStates
		last.keys[at], last.parents[at] = key, parent
		g.count++
		*slot = Index(g.count)
	}
	return *slot - 1
}

// reserve makes room for more states and links, or says why it cannot. The graph stays whole either way.
func (g *Graph) reserve(moreStates, moreLinks int) error {
	states, slots, links := g.count+moreStates, max(g.slots, 1<<10), cap(g.links)
	for states > slots/2 {
		slots *= 2
	}
	if needed := len(g.links) + moreLinks; needed > links {
		links = needed + needed/4
	}
	if states > maxStates || int64(states)*stateBytes+int64(slots)*slotBytes+int64(links)*linkBytes > g.limitBytes {
		return ErrMemory
	}
	for len(g.blocks)*blockStates < states {
		if err := g.allow(blockStates * stateBytes); err != nil {
			return err
		}
		g.blocks = append(g.blocks, new(block))
	}
	for len(g.pages)*pageSlots < slots {
		if err := g.allow(pageSlots * slotBytes); err != nil {
			return err
		}
		g.pages = append(g.pages, new([pageSlots]Index))
	}
	if slots > g.slots {
		g.rehash(slots)
	}
	if links > cap(g.links) {
		if err := g.allow(int64(links) * linkBytes); err != nil {
			return err
		}
		g.links = append(make([]link, 0, links), g.links...)
	}
	return nil
}

func (g *Graph) rehash(slots int) {
	g.slots = slots
	for _, page := range g.pages {
		clear(page[:])
	}
	for i := range Index(g.count) {
		// The keys are distinct, so there is no need to fetch others and compare.
		at := hash(g.Key(i))
		for *g.slotAt(at) != 0 {
			at++
		}
		*g.slotAt(at) = i + 1
	}
}
