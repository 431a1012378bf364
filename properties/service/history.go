package service

import (
	"fmt"
	"slices"
	"time"

	"bridgecheck/model/protocol"
)

// History follows one run, and judges it as it goes.
type History struct {
	exercised func(id string)
	broken    func(id, message string)

	state     protocol.State // As committed.
	movedAt   time.Time      // When a job or the authority last changed.
	delayedAt time.Time      // The latest moment at which all was not calm.
	failedAt  time.Time      // The latest at which something failed, and was not only slow.

	processes []*Process
	calls     []*Call                      // Those under way.
	leases    map[int64]*lease             // By attempt.
	receipts  map[string]*protocol.Receipt // By job. A state has only their codes.
	agents    map[string]*agent
}

// NewHistory starts with a new store.
func NewHistory(exercised func(id string), broken func(id, message string)) *History {
	return &History{
		exercised: exercised, broken: broken, state: protocol.NewState(),
		leases: map[int64]*lease{}, receipts: map[string]*protocol.Receipt{}, agents: map[string]*agent{},
	}
}

func (h *History) fail(id, format string, args ...any) { h.broken(id, fmt.Sprintf(format, args...)) }

// Process is a server or a remote worker.
type Process struct {
	Name     string
	Instance string          // Of its executor.
	Writer   protocol.Writer // That of its executor, or empty if it has none.
	IsServer bool
	Tight    bool // Whether its limits are so small that it may turn a request away.

	started, stopping time.Time // Each is zero until then.
	leftInCalm        bool      // Whether it has stopped listening, with nothing to keep its workers from reporting.
	gone              bool
}

func (p *Process) running() bool { return !p.started.IsZero() && p.stopping.IsZero() && !p.gone }

// lease is what a row does not say about one.
type lease struct {
	grantor *Process
	at      time.Time
	known   bool // Whether its holder has been told of it, or is about to be.
}

// Add brings in a process that is starting.
func (h *History) Add(p *Process, now time.Time) {
	h.processes = append(h.processes, p)
	h.Check(now)
}

// Started says that the process is ready.
func (h *History) Started(p *Process, now time.Time) { p.started = now }

// Stopping says that the process has been told to stop.
func (h *History) Stopping(p *Process, now time.Time) {
	if p.stopping.IsZero() {
		p.stopping = now
		h.Check(now)
	}
}

// Crashed says that the process has ended abruptly.
func (h *History) Crashed(p *Process, now time.Time) {
	p.gone = true
	h.Failed(now)
	h.Check(now)
}

// Delayed says that all is not calm, because something is held up.
func (h *History) Delayed(now time.Time) { h.delayedAt = now }

// Failed says that all is not calm, because something has failed.
func (h *History) Failed(now time.Time) { h.delayedAt, h.failedAt = now, now }

// calmFor returns how long all has been calm, counting from the latest of the times at the earliest.
func (h *History) calmFor(now time.Time, since ...time.Time) time.Duration {
	return now.Sub(slices.MaxFunc(append(since, h.delayedAt), time.Time.Compare))
}

// Write is an operation that a process has run in a transaction, with its answer.
type Write struct {
	Op    protocol.Op
	Reply protocol.Reply
}

// Committed says that the writes of a process are durable, and have left this state. Unless heard, the process got an error all the same.
func (h *History) Committed(by *Process, writes []Write, state *protocol.State, heard bool, now time.Time) {
	if !slices.Equal(h.state.Jobs, state.Jobs) || h.state.Authority != state.Authority {
		h.movedAt = now
	}
	h.state.CopyFrom(state)
	for i := range writes {
		write := &writes[i]
		awaited := h.offer(write)
		if receipt := write.Reply.Receipt; receipt != nil {
			h.receipts[receipt.JobID] = receipt
		}
		if granted := write.Reply.Lease; write.Reply.Outcome == protocol.Granted {
			h.leases[granted.Attempt] = &lease{grantor: by, at: now, known: heard && (awaited || granted.Instance == by.Instance)}
		}
	}
	for _, call := range h.calls {
		h.offerJob(call, now)
	}
	if h.movedAt.Equal(now) {
		h.Check(now)
	}
}
