package impl

import (
	"errors"
	"math"
	"sync"

	"bridgecheck/impl/brain"
	"bridgecheck/model/protocol"
)

// scans lets the verifications of one command share their scans. One scan runs at a time. A verification never joins
// it, since its snapshot may be older than some tampering: it shares the next one with all others that came meanwhile.
// So each sees all that was stored before it began, and waits for two scans at most, however large the crowd.
type scans struct {
	mu      sync.Mutex
	running *scan // The scan that began last. It may have ended.
	next    *scan // It has not begun.
}

type scan struct {
	done     chan struct{}
	verifier *brain.Verifier
	err      error
}

var errScanAbandoned = errors.New("the scan that this verification shared did not end")

// share returns the outcome of a call of run that begins after this call does. The first to ask for it makes that call.
func (s *scans) share(run func() (*brain.Verifier, error)) (*brain.Verifier, error) {
	s.mu.Lock()
	previous, mine := s.running, s.next
	if mine != nil {
		s.mu.Unlock()
		<-mine.done
		return mine.verifier, mine.err
	}
	mine = &scan{done: make(chan struct{}), err: errScanAbandoned}
	defer close(mine.done) // Also if run panics.
	s.next = mine
	s.mu.Unlock()

	if previous != nil {
		<-previous.done
	}
	s.mu.Lock()
	s.running, s.next = mine, nil
	s.mu.Unlock()
	mine.verifier, mine.err = run()
	return mine.verifier, mine.err
}

// scan does the long part of a verification, on snapshots. Events keep coming meanwhile, and each job that shares
// the scan would check them under the write lock. So it follows them until few are left, or until it stops gaining.
func (b *Bridge) scan(command protocol.Command) (*brain.Verifier, error) {
	return b.scans[command].share(func() (*brain.Verifier, error) {
		v := brain.VerifierFor(command)
		err := b.db.Read(v.Scan)
		for before, covered := int64(math.MaxInt64), v.Reached(); err == nil && covered > b.FollowBatch && covered < before; {
			from := v.Reached()
			err = b.db.Read(v.Follow)
			before, covered = covered, v.Reached()-from
		}
		return v, err
	})
}
