package protocol

// Abilities is what a program under test supports, beyond the queue's table.
// That alone selects the operations that are generated for it, and the invariants that judge it.
type Abilities uint

// The abilities.
const (
	HasBrain      Abilities = 1 << iota // It executes a leased job in a call of its own, and keeps a receipt.
	HasHeartbeats                       // It takes heartbeats.
	HasAuthority                        // Its health report, its changes of writer and its qualified commands are as this project has them.
	HasReplicas                         // It can be copied and restored.
	HasClient                           // It serves this project's client library and executor.
	// HasRemoteSQL says that it sends its SQL over a network. An operation may then be many
	// transactions, with other actors in between, and a transaction may be sent twice.
	HasRemoteSQL
	HasPoll           // It leases a job in one call, and takes the result in another.
	HasTick           // It leases, executes and finishes a job in one call.
	HasExecution      // It executes jobs, in a tick or in a call of its own.
	HasCommit         // The harness can spell a commit that it takes for valid.
	HasParallelLeases // Two of its workers can hold a lease at the same time.
	HasTasks          // The harness can read the agents, the tasks and the workstreams of its Brain.
	HasFabric         // It reports the fabric state.
	HasHealth         // It reports whether the writer's executor is alive.
	HasWriters        // Its writer can be changed.
	HasOwn            // It has operations that the protocol does not name.

	// HasTransport is a queue that any number of workers poll, with nothing behind it.
	HasTransport = HasPoll | HasCommit | HasParallelLeases
	// HasEverything is every part of the protocol, as the built-in bridge has them.
	HasEverything = HasTransport | HasExecution | HasBrain | HasHeartbeats | HasAuthority | HasReplicas | HasClient | HasTasks | HasFabric | HasHealth | HasWriters
)

// Has reports whether a includes every one of the others.
func (a Abilities) Has(others Abilities) bool { return a&others == others }

// Offer is what a program under test supports, with the details that differ from one program to the next.
type Offer struct {
	Abilities
	Workers      int                  // How many worker IDs it runs, or zero if it has not said.
	Own          []string             // The names of its own operations.
	Unspelled    Commands             // The commands whose flags the harness does not know, and so does not send.
	Unsent       map[Command][]string // The flags of ours for which its spelling of a command has no place.
	AliveSeconds int                  // For how long after a tick its health may call the executor alive.
	TickRequests int                  // The most requests that a tick was seen to make for one job.
	TickWrites   []int                // How many it had made before each of those that changed a job or the Brain.
}
