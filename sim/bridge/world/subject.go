package world

import (
	"time"

	"bridgecheck/model/protocol"
	"bridgecheck/sim/sqlite"
)

// Gate is the simulator's side of one actor's connection. Every transaction passes it, so an operation that someone
// splits in two is interleaved with no hook added to it. An error from any method becomes the error of the statement.
type Gate interface {
	// Begin comes before each transaction or lone statement. Other actors may run before it returns.
	Begin() error
	// Statement comes before each statement, BEGIN and COMMIT too.
	Statement(sql string) error
	// Commit comes just before a commit, and Committed just after.
	Commit() error
	Committed() error
	// Now is the actor's clock.
	Now() time.Time
}

// Subject is a bridge under test, with its database.
type Subject interface {
	Offer() protocol.Offer
	// Connect returns a function that performs operations through the gate. A
	// refusal is a reply; an error means that the outcome is unknown.
	Connect(Gate) func(protocol.Op) (protocol.Reply, error)
	// State is the committed rows. It is the same pointer on every call.
	State() *protocol.State
	// Reread reads State afresh from every table.
	Reread() error
	// Inspect runs a user's query between two transactions. It cannot write, and is bounded; see [sqlite.Conn.Inspect].
	Inspect(query sqlite.Query) (sqlite.Rows, error)
	// Reset returns to a new store.
	Reset() error
	// Mark saves the database, and Rewind returns to the latest mark. Unmark forgets that mark.
	Mark() error
	Rewind() error
	Unmark() error
	Close()
}

// LocalGate is the Gate of a program that holds a connection itself, in the simulator's process.
type LocalGate interface {
	Gate
	// Began comes once BEGIN has taken effect, and Rollback before each ROLLBACK of an open transaction.
	Began() error
	Rollback() error
	// ShowFailure adds to the trace the statement at which the gate returned an error.
	ShowFailure(sql string, err error)
	// Broke fails the run, whatever fault has struck it.
	Broke(error)
	// Crashes counts how often the program has lost its memory.
	Crashes() int
	Limits() Limits
}

// Limits are batch sizes and the like, on which no reply may depend. Zero is production's default.
type Limits struct {
	SortBatch   int
	FollowBatch int
	// VerifyBudget is how much of its history an agent verifies for each commit, on average. Here zero means all of it.
	VerifyBudget int
}

// RemoteGate is the Gate of a program that sends its SQL over a network, and
// has no clock but the one that it is told.
type RemoteGate interface {
	Gate
	Time() protocol.Time
	// Sleep moves the clock on.
	Sleep(seconds int)
	// Retries reports whether the transaction that has just committed is sent again, as by an SDK that missed its answer.
	Retries() bool
	// Unanswered says that the program will never see the answer to the transaction that has just committed.
	Unanswered()
	// Halted reports whether the actor has crashed, or the run has ended.
	Halted() bool
	// Said adds a line from the program to the run's digest.
	Said(line []byte)
	// Broke fails the run, because the program has left the protocol.
	Broke(error)
	// Show adds a line to the trace, if Tracing.
	Show(text string)
	Tracing() bool
}
