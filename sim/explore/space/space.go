// Package space turns bounds into a finite state space over the model's own
// states: the moves that a state offers, its canonical key, and for each key
// one state that stands for all that have it.
//
// A key keeps what can affect a later move and drops the rest, so two states
// with one key offer moves that lead to the same keys. It is never a hash, so no
// state is missed through a collision. It drops:
//
//   - the date, since the rules only compare times;
//   - creation times, but for their order and ties, and whether the last is now;
//   - job IDs, rowids, attempts, epochs and generations, but for their order, or whether they are current;
//   - terminal jobs, but for the newest that had a lease, where late results are tried;
//   - old events, texts and the contents of receipts, by which the rules decide nothing;
//   - without Authority, the times of the last polls, and which worker has which name (symmetry).
//
// These assumptions are tested in three ways. The search must reach the same keys as a short one
// with no reduction, and as a whole one with no symmetry. Each state that is visited on SQLite, with
// its real history, must lead to the keys that the search computed. And Spin must reach as many states
// in ../queue.pml as the search does without symmetry, though it too has relative time and no terminal jobs.
package space

import (
	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/sim/explore/graph"
)

// Bounds say what exists and what may happen. They bound how much there is at
// one time, not the length of a run.
type Bounds struct {
	Tick protocol.Time // The clock moves forward by this much. It should divide the durations in play.

	Kinds      []Kind // The jobs that clients enqueue.
	Open       int    // How many are READY or LEASED at once.
	Workers    int    // Up to 8.
	Timeouts   bool   // A worker may report a timeout for a job that it has not executed.
	Late       bool   // The lease and the ID of the newest finished job are presented again.
	Forgeries  bool   // Leases are presented with each fence wrong, and a second process polls.
	HandLeases bool   // Plain SQL inserts LEASED rows.
	Authority  bool   // Workers serve the two writers in turn, operators act, and health is read.

	// Without Kinds, Brain commands run whole: enqueue, poll, execute and result are one move.
	Agents    int
	Tasks     []protocol.Task // Created in this order.
	Edits     bool            // Also facts, guards, edits and one delegation.
	Instances int             // Heartbeat IDs.
}

// Node is a state and the time.
type Node struct {
	protocol.State
	Now protocol.Time
}

// Space is the states within some bounds. Each goroutine needs its own.
type Space struct {
	Bounds
	symmetric bool
	model     model.Model // Only to spell fences.
	ids       [][]string  // By kind and rowid.
	polls     []protocol.Poll
	payloads  map[command]string
}

// New returns a space. With symmetry, states that differ only in the names of their workers have one key.
func New(bounds Bounds, symmetry bool) *Space {
	// Under Authority a worker's name decides its writer, so names matter.
	s := &Space{Bounds: bounds, symmetric: symmetry && !bounds.Authority, payloads: map[command]string{}}
	s.prepareQueue()
	return s
}

// Encode returns the key of any state that moves of this space can lead to.
func (s *Space) Encode(n *Node) graph.Key {
	var b bits
	s.encodeQueue(&b, n)
	s.encodeBrain(&b, n)
	s.encodeAuthority(&b, n)
	s.encodeHeartbeats(&b, n)
	return b.key
}

// decodedAt is the time of every decoded state. Any would do.
const decodedAt protocol.Time = 1_800_000_000

var newStore = protocol.NewState()

// Decode makes n a state with the key, reusing its memory.
func (s *Space) Decode(key graph.Key, n *Node) {
	b := bits{key: key}
	n.CopyFrom(&newStore)
	n.Now = decodedAt
	s.decodeQueue(&b, n)
	s.decodeBrain(&b, n)
	s.decodeAuthority(&b, n)
	s.decodeHeartbeats(&b, n)
}

// putDeadline keeps the ticks that are left. All deadlines that have passed are alike.
func (s *Space) putDeadline(b *bits, n *Node, deadline, duration protocol.Time) {
	b.put(s.ticks(deadline-n.Now), s.ticks(duration))
}

func (s *Space) deadline(b *bits, n *Node, duration protocol.Time) protocol.Time {
	return n.Now + protocol.Time(b.take(s.ticks(duration)))*s.Tick
}

func (s *Space) ticks(seconds protocol.Time) int {
	return int(uint32(max(0, seconds)+s.Tick-1) / uint32(s.Tick))
}
