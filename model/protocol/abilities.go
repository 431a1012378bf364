package protocol

// Abilities is what a program under test supports, beyond the queue's table, its poll and its result.
// That alone selects the operations that are generated for it, and the invariants that judge it.
type Abilities uint

// The abilities.
const (
	HasBrain      Abilities = 1 << iota // It executes a leased job in a call of its own, and keeps a receipt.
	HasHeartbeats                       // It has heartbeats and the fabric state.
	HasAuthority                        // It has a health report, and its writer and qualified commands can be changed.
	HasReplicas                         // It can be copied and restored.
	HasClient                           // It serves this project's client library and executor.
	// HasRemoteSQL says that it sends its SQL over a network. An operation may then be many
	// transactions, with other actors in between, and a transaction may be sent twice.
	HasRemoteSQL

	// HasEverything is every part of the protocol, as the built-in bridge has them.
	HasEverything = HasBrain | HasHeartbeats | HasAuthority | HasReplicas | HasClient
)

// Has reports whether a includes every one of the others.
func (a Abilities) Has(others Abilities) bool { return a&others == others }
