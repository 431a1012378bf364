package server

import (
	"time"

	"bridgecheck/impl"
	"bridgecheck/impl/executor"
	"bridgecheck/model/protocol"
)

const (
	// A payload at its limit may grow sixfold as a JSON string. One past it must get in too, and fail by D2.
	maxBodyBytes   = 8 * protocol.MaxPayloadBytes
	maxHeaderBytes = 4 * protocol.MaxJobIDBytes // So that any job can be read back, with each byte of its ID escaped.
)

// Limits are the sizes and times of a server. Each must be positive, so start from DefaultLimits.
type Limits struct {
	ClientRequests int // Requests on client routes at one time. One more gets a 503.
	Connections    int // One more closes the longest unused. It must exceed ClientRequests, to leave room for health and workers.

	// One transaction of the built-in executor takes no further job once it has run this many, or for this long.
	RoundJobs int
	RoundTime time.Duration

	SortBatch   int   // See impl.Bridge.
	FollowBatch int64 // See impl.Bridge.
	MaxAside    int   // See executor.Executor.

	Watch        time.Duration // Between two looks for other processes' writes.
	IdlePoll     time.Duration // Between two polls with nothing to do. Each is a sync, which keeps health fresh and sweeps expired leases.
	StandbyRetry time.Duration // Between two tries for the executor lock.
	FirstPoll    time.Duration // How long the start waits for the executor's first poll, so that health does not begin with a 503.

	ReadHeader, ReadRequest, WriteReply, IdleConnection time.Duration

	WorkerGrace  time.Duration // For remote workers to report, at a stop.
	RequestGrace time.Duration // For requests to end, after that.
}

// DefaultLimits returns the limits of bridge serve.
func DefaultLimits() Limits {
	return Limits{
		ClientRequests: 2048, Connections: 2304,
		RoundJobs: 128, RoundTime: 10 * time.Millisecond,
		SortBatch: impl.DefaultSortBatch, FollowBatch: impl.DefaultFollowBatch, MaxAside: executor.DefaultMaxAside,
		Watch:    40 * time.Millisecond, // A job that plain SQL inserts then starts within 100 ms, even on a busy machine.
		IdlePoll: 10 * time.Second, StandbyRetry: 100 * time.Millisecond, FirstPoll: 2 * time.Second,
		ReadHeader: 10 * time.Second, ReadRequest: time.Minute, WriteReply: protocol.QueueLeaseSeconds * time.Second, IdleConnection: time.Minute,
		WorkerGrace: 5 * time.Second, RequestGrace: 10 * time.Second,
	}
}
