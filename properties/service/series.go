package service

import (
	"slices"
	"strings"
	"time"

	"bridgecheck/model/protocol"
)

// checkOneAtATime looks at the jobs of each series of worker IDs, such as "w" and "w+1".
func (h *History) checkOneAtATime(now time.Time) {
	// An executor that has lost a lease, and does not know it yet, goes on under a later ID while another takes the first.
	if slices.ContainsFunc(h.state.Jobs, func(job protocol.Job) bool {
		return job.Code == protocol.CodeLeaseExpired || job.Code == protocol.CodeLeaseVoided
	}) {
		return
	}
	series := func(job heldJob) string {
		first, _, _ := strings.Cut(string(job.Owner), "+")
		return first
	}
	verifies := func(job heldJob) bool { return strings.Contains(job.Payload, `["verify-`) }
	for job := range h.activeLeases(now) {
		for other := range h.activeLeases(now) {
			if job.Job == other.Job || series(job) != series(other) || verifies(job) || !job.known || !other.known || job.holder.gone || other.holder.gone {
				continue
			}
			if h.exercised(OneAtATime); !verifies(other) {
				h.fail(OneAtATime, "%s runs job %q as %s, while %s runs job %q as %s", job.holder.Name, job.ID, job.Owner, other.holder.Name, other.ID, other.Owner)
			}
		}
	}
}
