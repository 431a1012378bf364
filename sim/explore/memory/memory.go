// Package memory tells a program that the system is about to run out of memory for it.
// Go cannot recover from an allocation that fails, nor from being killed, so the program must ask first.
package memory

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// The system is asked again after this much growth, because other programs take memory too.
	checkEvery = 4 << 20
	// A larger piece may fit in no gap of the heap, however much of the heap is free.
	largestGap = 1 << 20
	// The collector needs this much room for garbage, or it would run all the time.
	garbage = 16 << 20
)

// Guard answers for the whole process, whose garbage collector it steers. It is not safe for concurrent use.
type Guard struct {
	root      string
	heapBytes int64
	unchecked int64
}

// NewGuard also has the collector keep the heap below heapBytes, as far as it can. Left alone, it lets garbage grow as large as what is kept.
func NewGuard(heapBytes int64) *Guard {
	debug.SetMemoryLimit(heapBytes)
	return &Guard{root: "/", heapBytes: heapBytes}
}

// Allow is called before allocating one piece that will be kept. It returns an error that names the limit, if the piece may not fit.
func (g *Guard) Allow(bytes int64) error {
	if g.unchecked += bytes; g.unchecked < checkEvery {
		return nil
	}
	g.unchecked = 0
	if g.check(bytes) == nil {
		return nil
	}
	runtime.GC() // What is in the way may be garbage.
	return g.check(bytes)
}

func (g *Guard) check(bytes int64) error {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	mapped := int64(samples[0].Value.Uint64())
	held := mapped - int64(samples[1].Value.Uint64())
	used := held - int64(samples[2].Value.Uint64())

	bounds, resident := limits(g.root)
	heapBytes := g.heapBytes
	for _, bound := range bounds {
		ceiling := min(held, resident) + bound.left // A page that Go holds is resident only once it is written.
		if bound.mapped {
			ceiling = mapped + bound.left
		}
		if used+bytes+garbage > ceiling || bound.mapped && bytes > largestGap && bytes > bound.left {
			return fmt.Errorf("%s leaves no room for more, with %d MiB in use", bound.name, used>>20)
		}
		heapBytes = min(heapBytes, ceiling)
	}
	debug.SetMemoryLimit(heapBytes)
	return nil
}
