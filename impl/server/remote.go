package server

import (
	"sync"
	"time"

	"bridgecheck/model/protocol"
)

// remoteLeases tracks the jobs that this server has leased over HTTP, so that a stop can wait for them.
type remoteLeases struct {
	mu      sync.Mutex
	closed  bool
	polling int
	jobs    map[protocol.Fence]protocol.Time // When each expires.
}

// grant runs a poll, unless the server is stopping.
func (r *remoteLeases) grant(poll func() (protocol.Polled, error)) (protocol.Polled, error) {
	r.mu.Lock()
	if r.closed {
		r.mu.Unlock()
		return protocol.Polled{}, errStopping
	}
	r.polling++
	r.mu.Unlock()

	polled, err := poll()

	r.mu.Lock()
	defer r.mu.Unlock()
	r.polling--
	if err == nil && polled.Outcome == protocol.Granted {
		if r.jobs == nil {
			r.jobs = map[protocol.Fence]protocol.Time{}
		}
		r.jobs[polled.Lease.Fence] = polled.Lease.ExpiresAt
		r.forgetExpired()
	}
	return polled, err
}

func (r *remoteLeases) forgetExpired() {
	now := protocol.Time(time.Now().Unix())
	for fence, expiry := range r.jobs {
		if expiry <= now {
			delete(r.jobs, fence)
		}
	}
}

func (r *remoteLeases) release(fence protocol.Fence) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.jobs, fence)
}

func (r *remoteLeases) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
}

// open counts the leases that have no result yet, and the polls that may become one.
func (r *remoteLeases) open() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forgetExpired()
	return len(r.jobs) + r.polling
}

func (s *Server) drainWorkers() {
	for deadline := time.Now().Add(s.limits.WorkerGrace); s.remote.open() > 0; time.Sleep(s.limits.Watch) {
		if time.Now().After(deadline) {
			s.log.Warn("remote workers still hold leases; they can report to the next server", "leases", s.remote.open())
			return
		}
	}
}
