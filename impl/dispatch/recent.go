package dispatch

import (
	"hash/maphash"
	"sync/atomic"
)

// parsed is a payload that keeps to D2, and what it says.
type parsed struct {
	payload        string
	args           []string
	timeoutSeconds int
}

// recent holds payloads that were read lately, because the steps of one job ask for its arguments five times.
var (
	recent     [128]atomic.Pointer[parsed]
	recentSeed = maphash.MakeSeed()
)

// slotOf gives all large payloads one slot, which bounds the memory that they keep.
func slotOf(payload string) *atomic.Pointer[parsed] {
	if len(payload) > 4<<10 {
		return &recent[0]
	}
	return &recent[maphash.String(recentSeed, payload)%uint64(len(recent))]
}
