// Package jobhistory judges any queue with leases by what can be seen from outside it: the calls
// of its handlers, and the state of each job after each commit. It needs no model of the queue.
package jobhistory

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// State is where a job stands.
type State string

// The states. A job is Absent until it has a row or is acknowledged.
const (
	Absent State = ""
	Ready  State = "ready"
	Held   State = "held"
	Done   State = "done"
	Dead   State = "dead" // The queue has given up on it.
)

// History is the events of one run so far. The zero value with a Lease is an empty one.
type History struct {
	Lease time.Duration
	// LeaseLastsWhileRunning says that a lease which is active when its handler is called stays so until that returns.
	LeaseLastsWhileRunning bool

	Exercised func(ID)                    // Is called whenever an invariant's premise holds.
	Broken    func(id ID, message string) // The history stays usable, so the caller may overlook a waived invariant.

	Jobs []*Job
}

// Job is a job that somebody has tried to enqueue.
type Job struct {
	Key          string
	State        State
	Created      time.Time
	Acknowledged bool
	Attempts     []*Attempt

	succeeded bool
	claims    []claim
}

// Attempt is one call of a handler.
type Attempt struct {
	Process string
	Running bool

	until   time.Time // The earliest time at which its lease may end.
	lost    bool      // Whether its lease is no longer to be relied on, whatever the time.
	crashed bool
}

// Job returns the job with the key, or nil.
func (h *History) Job(key string) *Job {
	for _, job := range h.Jobs {
		if job.Key == key {
			return job
		}
	}
	return nil
}

func (h *History) fail(id ID, format string, args ...any) { h.Broken(id, fmt.Sprintf(format, args...)) }

// Enqueue records that a process sets out to add a job.
func (h *History) Enqueue(key string, now time.Time) *Job {
	h.Jobs = append(h.Jobs, &Job{Key: key, Created: now})
	return h.Jobs[len(h.Jobs)-1]
}

// Acknowledge records that the queue has accepted the job.
func (h *History) Acknowledge(job *Job) {
	job.Acknowledged = true
	switch job.State {
	case Absent:
		job.State = Done
		h.fail(NothingLost, "job %s was acknowledged, and has no row", job.Key)
	case Done:
		h.checkSucceeded(job)
	}
}

func (h *History) checkSucceeded(job *Job) {
	h.Exercised(NothingLost)
	if !job.succeeded {
		h.fail(NothingLost, "job %s is done, but no handler has succeeded", job.Key)
	}
}

// Call records that a process calls the job's handler.
func (h *History) Call(job *Job, process string, now time.Time) *Attempt {
	began, claimed := h.takeClaim(job, process, now)
	attempt := &Attempt{Process: process, Running: true, until: began.Add(h.Lease - slack)}
	attempt.lost = !claimed || !now.Before(attempt.until)
	holder := h.holder(job, now)
	job.Attempts = append(job.Attempts, attempt)
	switch {
	// A process that claimed the job and then stalled may well call its handler after another has finished it.
	case job.State == Done && !claimed:
		h.fail(DoneIsFinal, "%s runs job %s, which is done", process, job.Key)
	case !claimed && holder != nil:
		h.fail(ExclusiveLease, "%s runs job %s without having claimed it, while %s", process, job.Key, h.describe(holder, now))
	case !attempt.lost:
		h.Exercised(ExclusiveLease)
		if holder != nil {
			h.fail(ExclusiveLease, "%s runs job %s under a new lease, while %s", process, job.Key, h.describe(holder, now))
		}
	}
	return attempt
}

// Return records that a handler returns.
func (h *History) Return(job *Job, attempt *Attempt, succeeded bool, now time.Time) {
	attempt.Running = false
	job.succeeded = job.succeeded || succeeded
	if h.holder(job, now) != nil {
		h.Exercised(StaleHolder)
	}
}

// Crash records that a process has gone, with its handlers and all that it had claimed.
func (h *History) Crash(process string) {
	for _, job := range h.Jobs {
		job.claims = slices.DeleteFunc(job.claims, func(c claim) bool { return c.process == process })
		for _, attempt := range job.Attempts {
			if attempt.Process == process {
				attempt.Running, attempt.crashed = false, true
			}
		}
	}
}

// Change is a new sight of the rows.
type Change struct {
	States map[string]State // By key. A job that has no row is left out.
	Now    time.Time
	// Process is the one that has just committed. It is empty if only time has passed.
	Process string
	// Since is the earliest time that the process may have taken for the present, if it was held up.
	Since time.Time
	// WroteJobs says that the commit may have renewed or taken over a lease, which shows in no state.
	WroteJobs bool
}

// Next returns the state that the rows would give the job.
func (j *Job) Next(states map[string]State) State {
	if state, hasRow := states[j.Key]; hasRow {
		return state
	}
	if j.State == Absent || j.State == Dead { // To clear away a job that was given up on does not finish it.
		return j.State
	}
	return Done
}

// Observe records the state of every job.
func (h *History) Observe(c Change) {
	for _, job := range h.Jobs {
		before := job.State
		job.State = job.Next(c.States)
		if job.State == Held && c.Process != "" && (c.WroteJobs || before != Held) {
			job.claims = append(job.claims, claim{c.Process, c.Since, before != Held})
		}
		if before == Done && c.Process != "" {
			h.Exercised(DoneIsFinal)
		}
		if job.State != before {
			h.judgeChange(job, before, c)
		}
	}
}

func (h *History) judgeChange(job *Job, before State, c Change) {
	if before == Done {
		h.fail(DoneIsFinal, "job %s was done, and is %s again", job.Key, job.State)
	}
	if before == Held {
		h.checkRelease(job, c)
	}
	if job.State == Done && job.Acknowledged {
		h.checkSucceeded(job)
	}
}

// checkRelease blames a process that takes a job from its holder, if that process has run it before.
// One that has not is a sweeper that came too early, which breaks exclusive-lease once the job runs again.
func (h *History) checkRelease(job *Job, c Change) {
	holder := h.holder(job, c.Now)
	if !slices.ContainsFunc(job.Attempts, func(a *Attempt) bool { return a != holder && a.Process == c.Process && !a.crashed }) {
		return
	}
	// If this is waived, what follows from it is no second violation. So the leases that it cuts short count as ended.
	for i := range job.claims {
		job.claims[i].since = c.Now.Add(-h.Lease)
	}
	if holder != nil {
		h.Exercised(StaleHolder)
		message := h.describe(holder, c.Now)
		holder.lost = true
		h.fail(StaleHolder, "an earlier attempt on %s has made job %s %s, while %s", c.Process, job.Key, job.State, message)
	}
}

// Unfinished lists the acknowledged jobs that are neither done nor dead.
func (h *History) Unfinished() (jobs []*Job) {
	for _, job := range h.Jobs {
		if job.Acknowledged && job.State != Done && job.State != Dead {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// StopFaults records that from now on nothing fails.
func (h *History) StopFaults() {
	if len(h.Unfinished()) > 0 {
		h.Exercised(Drains)
	}
}

// End records that the queue has had its time, which is so long, to work off its jobs.
func (h *History) End(waited time.Duration) {
	var left []string
	for _, job := range h.Unfinished() {
		left = append(left, fmt.Sprintf("job %s is still %s", job.Key, job.State))
	}
	if left != nil {
		h.fail(Drains, "%s, %v after the faults stopped", strings.Join(left, " and "), waited)
	}
}
