package store

import "time"

// Limits are the sizes and times of a File. Each must be positive, except that Busy may be zero. No reply depends on them.
type Limits struct {
	Batch   int           // The writes that may share a commit. It bounds how long the first of them waits.
	Readers int           // The connections for reads.
	Busy    time.Duration // How long SQLite waits for a lock that another process holds.

	// SQLite has no queue for its write lock: a waiting process sleeps, for up to 100 ms at a time, and tries again.
	// Batches that follow each other without a gap would starve it. So a Group that has kept the lock for most of a
	// turn pauses. The pause of Alone outlasts any waiter's sleep. Once another process has been seen to write, the
	// short and frequent pauses of Shared serve it sooner, until it has not been seen for RememberOthers.
	// A waiter can miss every short pause, so RememberOthers and a turn of Alone must together fit in its busy timeout.
	Alone, Shared  Turn
	RememberOthers time.Duration
}

// Turn is a length of time, and the pause that follows it if the write lock was held for most of it.
type Turn struct{ Length, Pause time.Duration }

// DefaultLimits returns the limits of Open and Batch.
func DefaultLimits() Limits {
	return Limits{
		Batch: 128, Readers: 16, Busy: busyTimeout,
		Alone:          Turn{2 * time.Second, 110 * time.Millisecond},
		Shared:         Turn{15 * time.Millisecond, 5 * time.Millisecond},
		RememberOthers: 2 * time.Second,
	}
}
