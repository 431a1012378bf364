package space

import (
	"fmt"
	mathbits "math/bits"

	"bridgecheck/sim/explore/graph"
)

// bits writes small numbers into a key, or reads them back in the same order.
type bits struct {
	key  graph.Key
	used uint
}

// put writes a number from 0 to most. Anything else would merge distinct states, so it panics.
func (b *bits) put(value, most int) {
	word, shift := b.claim(most)
	if uint(value) > uint(most) {
		panic(fmt.Sprintf("a state is out of bounds: it needs %d where 0 to %d fit", value, most))
	}
	b.key[word] |= uint64(value) << shift
}

func (b *bits) take(most int) int {
	word, shift := b.claim(most)
	return int(b.key[word] >> shift & (1<<mathbits.Len(uint(most)) - 1))
}

// claim returns the place of the next number. None straddles two words.
func (b *bits) claim(most int) (word, shift uint) {
	width := uint(mathbits.Len(uint(most)))
	if b.used < 64 && b.used+width > 64 {
		b.used = 64
	}
	word, shift = b.used/64, b.used%64
	b.used += width
	if b.used >= 128 {
		panic("these bounds need more bits than a key has")
	}
	return word, shift
}

func (b *bits) putFlag(set bool) {
	if set {
		b.put(1, 1)
	} else {
		b.put(0, 1)
	}
}

func (b *bits) flag() bool { return b.take(1) == 1 }
