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

// IsVerification reports whether a leased job is verify-chain or verify-claim-graph.
func IsVerification(lease protocol.Lease) bool {
	args, _, ok := dispatch.Args(lease.Payload)
	if !ok || lease.Op != protocol.OpBrain {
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

	// inHand is full from a poll until its job is reported. The first ID of the series is given back only in between,
	// since another process with that ID could otherwise start a job beside the one that runs under a later ID.
	inHand chan struct{}
}

// pollFree polls under the first ID that holds no verification. If all do, the last is told that it is busy, which keeps health fresh.
func (r *runner) pollFree(ctx context.Context) protocol.Polled {
	last := cmp.Or(r.MaxAside, DefaultMaxAside)
	for n := 0; ; n++ {
		worker := r.Worker.Worker
		if n > 0 {
			worker += "+" + strconv.Itoa(n)
		}
		if _, taken := r.aside.workers.Load(worker); taken && n < last {
			continue
		}
		// While this process holds the first ID, a later one can be busy only with what another process has left there.
		if polled := r.poll(ctx, worker); polled.Outcome != protocol.Busy || n == 0 || n == last {
			return polled
		}
	}
}

// setAside works on a verification in the background.
func (r *runner) setAside(ctx context.Context, lease protocol.Lease) {
	ctx = context.WithoutCancel(ctx)
	r.aside.workers.Store(lease.Worker, lease.Attempt)
	r.aside.running.Go(func() {
		finish, err := r.result(ctx, lease, persistent())
		if lease.Worker == r.Worker.Worker {
			r.aside.inHand <- struct{}{}
			defer func() { <-r.aside.inHand }()
		}
		if err == nil {
			err = r.report(ctx, finish, persistent())
		}
		r.warnIfLost(err)
		r.aside.workers.CompareAndDelete(lease.Worker, lease.Attempt) // The last ID may have won its next lease already.
		select {
		case r.aside.ended <- struct{}{}:
		default:
		}
	})
}
