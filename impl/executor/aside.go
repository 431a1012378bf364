package executor

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"sync"

	"bridgecheck/impl/dispatch"
	"bridgecheck/model/protocol"
)

// A verification reads the whole history and changes nothing, so Run sets it aside and goes on to the next job.
// A worker ID holds one lease (L2), and that of the verification is taken. So Run goes on under the
// first free ID of a series: "w", "w+1", "w+2". To the bridge, these are so many workers.

// DefaultMaxAside is the default of Executor.MaxAside.
const DefaultMaxAside = 4096

// InSeries reports whether an executor whose own ID is first may poll under id.
func InSeries(first, id string) bool { return id == first || strings.HasPrefix(id, first+"+") }

func isVerification(polled protocol.Polled) bool {
	if polled.Outcome != protocol.Granted || polled.Lease.Op != protocol.OpBrain {
		return false
	}
	args, _, ok := dispatch.Args(polled.Lease.Payload)
	if !ok {
		return false
	}
	command := dispatch.CommandNamed(args[0])
	return command == protocol.CmdVerifyChain || command == protocol.CmdVerifyClaimGraph
}

// aside is the verifications under way.
type aside struct {
	running sync.WaitGroup
	workers sync.Map      // From the ID that holds one to its lease's attempt.
	ended   chan struct{} // It holds one signal.

	// inHand is full from a poll of Run until its job is reported. The first ID of the series is given back only in between,
	// since another process with that ID could otherwise start a job beside the one that runs under a later ID.
	inHand chan struct{}
}

// Series is a place in an executor's series of IDs. It only moves on, so take a new one for each burst of polls.
type Series struct {
	e *Executor
	n int
}

// Series returns the place of the first ID.
func (e *Executor) Series() *Series { return &Series{e: e} }

// Poll polls under the first ID from here on that holds no verification, and moves past that ID if it wins one.
// If all hold one, the last is told that it is busy, which keeps health fresh.
func (s *Series) Poll(poll func(protocol.Poll) (protocol.Polled, error)) (polled protocol.Polled, verification bool, err error) {
	for last := cmp.Or(s.e.MaxAside, DefaultMaxAside); ; s.n++ {
		worker := s.e.Worker
		if s.n > 0 {
			worker.Worker += "+" + strconv.Itoa(s.n)
		}
		if _, taken := s.e.aside.workers.Load(worker.Worker); taken && s.n < last {
			continue
		}
		polled, err = poll(worker)
		// While this process holds the first ID, a later one can be busy only with what another process has left there.
		if err == nil && polled.Outcome == protocol.Busy && s.n > 0 && s.n < last {
			continue
		}
		if verification = err == nil && isVerification(polled); verification {
			s.n = min(s.n+1, last)
		}
		return polled, verification, err
	}
}

// SetAside works on a verification in the background, and Run does not return before that has ended.
// It may be called from Run's first poll until Run's context is done.
func (e *Executor) SetAside(lease protocol.Lease) {
	ctx := context.Background()
	e.aside.workers.Store(lease.Worker, lease.Attempt)
	e.aside.running.Go(func() {
		finish, err := e.result(ctx, lease, persistent())
		if lease.Worker == e.Worker.Worker {
			e.aside.inHand <- struct{}{}
			defer func() { <-e.aside.inHand }()
		}
		if err == nil {
			err = e.report(ctx, finish, persistent())
		}
		e.warnIfLost(err)
		e.aside.workers.CompareAndDelete(lease.Worker, lease.Attempt) // The last ID may have won its next lease already.
		select {
		case e.aside.ended <- struct{}{}:
		default:
		}
	})
}
