package service

import (
	"slices"
	"time"

	"bridgecheck/model/protocol"
)

// Check looks for what is overdue. Call it several times a second.
func (h *History) Check(now time.Time) {
	for _, call := range h.calls {
		if !call.jobEnded.IsZero() && h.calmFor(now, call.jobEnded) > WakeWithin {
			h.fail(WaitersWake, "job %q ended %v ago, and %s still waits for it", call.Op.(*protocol.ReadJob).ID, ago(now, call.jobEnded), call.Caller)
		}
	}
	for job := range h.activeLeases(now) {
		h.checkLease(job, now)
	}
	h.checkOneAtATime(now)
	if executor := h.executor(h.state.Writer); executor != nil {
		h.checkReady(executor, now)
		h.checkPolls(executor, now)
	}
	for _, p := range h.processes {
		if !p.gone && !p.stopping.IsZero() && h.calmFor(now, p.stopping) > StopWithin {
			h.fail(StopStrands, "%s was told to stop %v ago, and still runs", p.Name, ago(now, p.stopping))
		}
	}
}

func ago(now, then time.Time) time.Duration { return now.Sub(then).Round(100 * time.Millisecond) }

// executor returns the process that has been able to run the writer's jobs for longest, or nil.
func (h *History) executor(writer protocol.Writer) *Process {
	return h.find(func(p *Process) bool { return p.Writer == writer && p.running() })
}

func (h *History) find(is func(*Process) bool) *Process {
	if i := slices.IndexFunc(h.processes, is); i >= 0 {
		return h.processes[i]
	}
	return nil
}

// heldJob is a job with an active lease that a poll has granted.
type heldJob struct {
	*protocol.Job
	*lease
	holder *Process
}

func (h *History) activeLeases(now time.Time) func(yield func(heldJob) bool) {
	return func(yield func(heldJob) bool) {
		for i := range h.state.Jobs {
			job := &h.state.Jobs[i]
			if job.State != protocol.Leased || int64(job.ExpiresAt) <= now.Unix() || h.leases[job.Attempt] == nil {
				continue
			}
			holder := h.find(func(p *Process) bool { return p.Instance == job.Instance })
			if holder != nil && !yield(heldJob{job, h.leases[job.Attempt], holder}) {
				return
			}
		}
	}
}

func (h *History) checkLease(job heldJob, now time.Time) {
	if !job.holder.gone && job.known {
		if h.exercised(HeldLeasesEnd); h.calmFor(now, job.at) > WorkWithin {
			h.fail(HeldLeasesEnd, "%s was given job %q %v ago, and has not reported it", job.holder.Name, job.ID, ago(now, job.at))
		}
		if !job.holder.stopping.IsZero() || !job.grantor.stopping.IsZero() && !job.grantor.gone {
			h.exercised(StopStrands)
		}
		if job.grantor.leftInCalm && job.grantor != job.holder {
			h.fail(StopStrands, "%s stopped listening before %s had reported job %q", job.grantor.Name, job.holder.Name, job.ID)
		}
	}
	successor := h.find(func(p *Process) bool { return p.Writer == protocol.ValNative && p.stopping.IsZero() && !p.gone })
	if job.holder.gone && job.holder.IsServer && successor != nil {
		if h.exercised(Takeover); successor.running() && h.calmFor(now, successor.started, job.holder.stopping) > WorkWithin {
			h.fail(Takeover, "job %q is still leased to an executor that has gone, though %s could have taken over", job.ID, successor.Name)
		}
	}
}

func (h *History) checkReady(executor *Process, now time.Time) {
	in := func(state protocol.JobState) int {
		return slices.IndexFunc(h.state.Jobs, func(job protocol.Job) bool { return job.State == state })
	}
	if ready := in(protocol.Ready); ready >= 0 && in(protocol.Leased) < 0 {
		if h.exercised(JobsStart); h.calmFor(now, h.movedAt, executor.started) > WorkWithin {
			h.fail(JobsStart, "job %q is READY, and %s has taken no job for %v", h.state.Jobs[ready].ID, executor.Name, ago(now, h.movedAt))
		}
	}
}

func (h *History) checkPolls(executor *Process, now time.Time) {
	if h.calmFor(now, executor.started) < protocol.HealthyPollSeconds*time.Second {
		return
	}
	h.exercised(StaysHealthy)
	if !slices.ContainsFunc(h.state.Workers, func(w protocol.Worker) bool {
		return w.Writer == executor.Writer && now.Unix()-int64(w.PolledAt) < protocol.HealthyPollSeconds
	}) {
		h.fail(StaysHealthy, "%s runs, and yet no worker has polled for a minute", executor.Name)
	}
}

// StoppedListening says that a server that is stopping takes no more connections.
func (h *History) StoppedListening(server *Process, now time.Time) {
	// After a delay, a worker may rightly have needed more than its grace.
	server.leftInCalm = !server.stopping.IsZero() && server.stopping.Sub(h.delayedAt) >= WorkWithin
	h.Check(now)
}

// Exited says that a process has ended by itself.
func (h *History) Exited(p *Process, now time.Time) {
	for job := range h.activeLeases(now) {
		if job.holder == p && job.known && now.Sub(h.failedAt) > WorkWithin {
			h.fail(StopStrands, "%s has stopped, and left job %q leased", p.Name, job.ID)
		}
	}
	p.gone = true
}
