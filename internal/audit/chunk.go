package audit

import (
	"math"
	"strings"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
)

// chunk is some rows, and all that can be said of each alone.
type chunk struct {
	jobs  []protocol.Job
	bytes int
	done  chan struct{}

	checker *properties.Checker
	found   []properties.Violation
	open    []openJob
}

func (c *chunk) start(control protocol.Control, now protocol.Time) {
	c.done = make(chan struct{})
	go func() {
		defer close(c.done)
		c.checker = newChecker(false)
		c.found = c.checker.CheckSnapshot(&protocol.State{Jobs: c.jobs}, now)
		c.condense(control)
	}()
}

// condense keeps what the explanation needs of the open jobs, and reads the codes of the failed ones.
func (c *chunk) condense(control protocol.Control) {
	var m model.Model
	kinds := map[kind]*kind{}
	var owner string
	for i := range c.jobs {
		job := &c.jobs[i]
		if job.State == protocol.Failed {
			job.Code = model.ParseFailure(job.Error).Code
		}
		if job.State != protocol.Leased && (job.State != protocol.Ready || unranked(job)) {
			continue
		}
		command, agent := m.Kind(job)
		k := kind{protocol.Ready, command, m.Dispatch(control, job)}
		if job.State == protocol.Leased {
			k = kind{protocol.Leased, command, ""}
		}
		if kinds[k] == nil {
			kinds[k] = new(k)
		}
		// Text is copied, because a cell of a CSV file holds on to its whole line.
		if owner != string(job.Owner) {
			owner = strings.Clone(string(job.Owner))
		}
		if c.open == nil {
			c.open = make([]openJob, 0, len(c.jobs)-i)
		}
		c.open = append(c.open, openJob{
			strings.Clone(job.ID), owner, kinds[k], agentHash(agent), job.Priority, job.Seq, job.CreatedAt, job.ExpiresAt,
		})
	}
	if len(c.open) < cap(c.open)/2 {
		c.open = append([]openJob(nil), c.open...)
	}
}

// unranked reports whether S2 has no place for the job.
func unranked(job *protocol.Job) bool {
	return job.CreatedAt == unreadable || math.IsNaN(float64(job.Priority))
}
