package jobhistory

import (
	"fmt"
	"slices"
	"time"
)

// This file works out which leases are certainly active. A lease does not begin when its handler is called, and the rows do not
// say when it ends. Suppose that p1 claims a job at 0 s and stalls, p2 takes it over at 31 s, and both handlers are called at 32 s.
// Counted from the calls, both 30-second leases would be active, though the queue did nothing wrong.
// So a lease counts from the commit that made the job held or, failing that, from the process's earliest commit that could have taken it over.

// slack allows for a queue that keeps whole seconds.
const slack = time.Second

// claim is a commit that left a job held, and whose handler has not been called yet.
type claim struct {
	process string
	since   time.Time
	certain bool // Whether the job was not held before. Otherwise the commit may have been about another job.
}

// takeClaim returns when the process's lease began at the earliest, if it may have one.
func (h *History) takeClaim(job *Job, process string, now time.Time) (began time.Time, claimed bool) {
	first := slices.IndexFunc(job.claims, func(c claim) bool { return c.process == process && c.certain })
	if first < 0 {
		first = slices.IndexFunc(job.claims, func(c claim) bool { return c.process == process })
	}
	if first < 0 {
		return now, false
	}
	began = job.claims[first].since
	job.claims = slices.Delete(job.claims, first, first+1)
	return began, true
}

// Expiry returns about when the attempt's lease ends, unless it is renewed. It is the zero time for a lease that never does.
func (h *History) Expiry(attempt *Attempt) time.Time {
	if h.LeaseLastsWhileRunning && !attempt.lost {
		return time.Time{}
	}
	return attempt.until.Add(slack)
}

// holder returns the latest attempt that is running under a lease which has certainly not ended, or nil.
func (h *History) holder(job *Job, now time.Time) *Attempt {
	for _, attempt := range slices.Backward(job.Attempts) {
		if attempt.Running && !attempt.lost && (h.LeaseLastsWhileRunning || now.Before(attempt.until)) {
			return attempt
		}
	}
	return nil
}

func (h *History) describe(holder *Attempt, now time.Time) string {
	if h.LeaseLastsWhileRunning {
		return "a handler on " + holder.Process + " is still running it"
	}
	return fmt.Sprintf("a handler on %s is running it with %v of its lease left", holder.Process, h.Expiry(holder).Sub(now).Round(time.Second))
}
