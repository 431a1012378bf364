package server

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"bridgecheck/impl/wire"
	"bridgecheck/model/protocol"
)

// await returns a job once it is terminal, or as it is when the wait is over.
// The caller listens before this reads, so that an end between the two is not missed.
func (s *Server) await(ctx context.Context, id string, ended ending, wait time.Duration) (protocol.JobView, error) {
	if len(ended) > 0 {
		return s.read(id, <-ended)
	}
	job, err := s.bridge.Job(id)
	if err != nil || wire.Terminal(job.State) || wait == 0 {
		return job, err
	}
	s.metrics.waiting.Inc()
	defer s.metrics.waiting.Dec()
	var told *protocol.JobView
	select {
	case told = <-ended:
	case <-time.After(wait):
	case <-s.closing:
	case <-s.serving.Done():
	case <-ctx.Done():
	}
	return s.read(id, told)
}

func (s *Server) read(id string, told *protocol.JobView) (protocol.JobView, error) {
	if told != nil {
		return *told, nil
	}
	return s.bridge.Job(id)
}

// An ending receives word that a job has ended: the job itself, or nil if it has to be read.
type ending chan *protocol.JobView

// waiters is the requests that wait, by job ID.
type waiters struct {
	mu    sync.Mutex
	byJob map[string][]ending
}

func (w *waiters) add(id string) (ended ending, leave func()) {
	mine := make(ending, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byJob == nil {
		w.byJob = map[string][]ending{}
	}
	w.byJob[id] = append(w.byJob[id], mine)
	return mine, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.byJob[id] = slices.DeleteFunc(w.byJob[id], func(c ending) bool { return c == mine })
		if len(w.byJob[id]) == 0 {
			delete(w.byJob, id)
		}
	}
}

func (w *waiters) has(id string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.byJob[id]) > 0
}

func (w *waiters) notify(id string, job *protocol.JobView) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, ended := range w.byJob[id] {
		select {
		case ended <- job:
		default:
		}
	}
}

func (w *waiters) jobs() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.byJob))
}
