package properties

import (
	"math"
	"regexp"
	"time"

	"bridgecheck/model/protocol"
)

// This file holds the invariants of the table of jobs: what may be inserted, and how a row may change.

var uniqueID = Invariant{ID: "unique-id", Rules: rules("Q2 T1"),
	Promise: "A used ID or a malformed row is refused.",
	Premise: "A client submits one.",
	check:   refusesUsedOrMalformed,
	// A table may turn a job away at once if dispatch would refuse it.
	given: &Invariant{Rules: rules("Q1 Q2"),
		Promise: "The public INSERT adds a valid job, unless its ID is used.",
		Premise: "A client submits a used ID.",
		check: func(c *Checker) {
			refusesUsedOrMalformed(c)
			if op := c.submitted; c.refusesNewJob() && c.runnable(jobOf(op.Op, op.Payload)) {
				c.fail("the table refused job %q, which is valid and new; does a column of its own lack a default?", op.ID)
			}
		},
	},
}

// refusesNewJob reports whether the table refused a job whose ID was not used.
func (c *Checker) refusesNewJob() bool {
	return c.submitted != nil && c.answered(protocol.Refused) && protocol.Find(c.Before.Jobs, c.submitted.ID) == nil
}

func refusesUsedOrMalformed(c *Checker) {
	op := c.submitted
	if op == nil {
		return
	}
	insert, inserts := c.Op.(*protocol.Insert)
	malformed := op.ID == "" || math.IsNaN(float64(op.Priority)) || inserts && !isTime(insert.CreatedAt)
	if c.exercisedIf(malformed || protocol.Find(c.Before.Jobs, op.ID) != nil) && (len(c.changedJobs) > 0 || c.answered(protocol.OK)) {
		c.fail("job %q was accepted, though its ID is used or its row malformed", op.ID)
	}
}

var payloadIdentity = Invariant{ID: "payload-identity", Rules: rules("Q4"),
	Promise: "A job is stored and handed out as it was sent, and never deleted.",
	Premise: "A job's row is written.",
	check:   keepsFixedColumns,
	given: &Invariant{check: func(c *Checker) {
		keepsFixedColumns(c)
		if c.answered(protocol.Granted) && c.grantedJob(c.After) == nil {
			c.fail("a poll handed out job %q, and there is none", c.Reply.JobID)
		}
	}},
}

func keepsFixedColumns(c *Checker) {
	if len(c.After.Jobs) < len(c.Before.Jobs) {
		c.fail("a job was deleted")
	}
	for _, job := range c.changedJobs {
		c.exercised()
		if was, is := job.before, job.after; was != nil &&
			(was.ID != is.ID || was.Seq != is.Seq || was.Op != is.Op || was.Payload != is.Payload || was.CreatedAt != is.CreatedAt) {
			c.fail("a fixed column of job %q changed", was.ID)
		}
	}
	if op := c.submitted; op != nil && c.answered(protocol.OK) {
		if job := protocol.Find(c.After.Jobs, op.ID); job == nil || job.Op != op.Op || job.Payload != op.Payload {
			c.fail("job %q was acknowledged, but is not stored as it was sent", op.ID)
		}
	}
	if job := c.grantedJob(c.After); job != nil && c.Reply.Lease.Payload != job.Payload {
		c.fail("the lease on job %q carries another payload than its row", job.ID)
	}
}

var terminalFinal = Invariant{ID: "terminal-final", Rules: rules("Q3"),
	Promise: "States only move forward, and a terminal row never changes.",
	Premise: "Plain SQL, or a result under its own lease, tries to write a terminal job.",
	check: func(c *Checker) {
		c.exercisedIf(c.namedJob != nil && terminal(c.namedJob.State) && (c.plainSQL || c.Op.Verb() == "result" && c.presentsOwnLease(c.namedJob)))
		for _, job := range c.changedJobs {
			switch was, is := job.before, job.after; {
			case was == nil:
			case terminal(was.State):
				c.fail("job %q was %s and changed; it is now %s", was.ID, was.State, is.State)
			case was.State == protocol.Ready && is.State == protocol.Complete:
				c.fail("job %q went from READY to COMPLETE without a lease", was.ID)
			}
		}
	},
	// The operation that ends a job may write its result in a later transaction than its state.
	given: &Invariant{
		Promise: "States only move forward, and a terminal job keeps its state and result.",
		check: func(c *Checker) {
			c.exercisedIf(c.namedJob != nil && terminal(c.namedJob.State) && c.operation.PresentsGrantedLease || c.outlivedJob())
			for _, job := range c.changedJobs {
				switch was, is := job.before, job.after; {
				case was == nil || c.plainSQL:
				case terminal(was.State) && (was.State != is.State || (was.Result != is.Result || was.Error != is.Error) && !c.operation.wrote(was.ID)):
					c.fail("job %q was %s, and was written again as %s", was.ID, was.State, is.State)
				case was.State == protocol.Ready && is.State == protocol.Complete && !c.tick: // One batch of a tick may lease and finish.
					c.fail("job %q went from READY to COMPLETE without a lease", was.ID)
				case is.State != protocol.Ready && is.State != protocol.Leased && !terminal(is.State):
					c.fail("job %q is %q, which is not a state", was.ID, is.State)
				}
			}
		},
	},
}

var consistentRows = Invariant{ID: "consistent-rows", Rules: rules("Q3 T1"),
	Promise: "A row's columns agree with its state, and its times are the operation's, in UTC.",
	Premise: "The bridge writes a row.",
	check: func(c *Checker) {
		for _, job := range c.changedJobs {
			if !c.plainSQL && c.requireConsistent(job) && (job.after.UpdatedAt != c.Now || job.before == nil && job.after.CreatedAt != c.Now) {
				c.fail("job %q changed at %s, but its times say %s", job.after.ID, c.Now, job.after.UpdatedAt)
			}
		}
	},
	snapshot: &Invariant{Rules: rules("Q3"),
		Promise: "A row's columns agree with its state.",
		Premise: "The file has a row that it applies to.",
		check: func(c *Checker) {
			for _, job := range c.changedJobs {
				c.requireConsistent(job)
			}
		},
	},
}

// requireConsistent fails, and returns false, if the columns of a row contradict its state.
func (c *Checker) requireConsistent(job change[protocol.Job]) bool {
	c.exercised()
	problem := contradiction(job.before, job.after)
	if problem != "" {
		c.fail("job %q is %s but %s", job.after.ID, job.after.State, problem)
	}
	return problem == ""
}

// contradiction returns what is wrong with a row. Plain SQL may have left
// anything in the row as it was, so only a new row must be free of leftovers.
func contradiction(was, is *protocol.Job) string {
	failed := is.Error != "" || is.Code != ""
	switch {
	case is.State != protocol.Ready && is.State != protocol.Leased && !terminal(is.State):
		return "that is not a state"
	case is.State == protocol.Leased && (is.Owner == "" || is.ExpiresAt == 0):
		return "has no lease owner or no expiry"
	case is.State == protocol.Complete && is.Result == "":
		return "has no result"
	case is.State == protocol.Failed && !failed:
		return "has no error"
	case was != nil && terminal(is.State) && (was.Owner != is.Owner || was.ExpiresAt != is.ExpiresAt):
		return "did not keep its lease columns"
	case was != nil:
		return ""
	case is.State == protocol.Ready && (is.Owner != "" || is.ExpiresAt != 0):
		return "has lease columns"
	case is.State != protocol.Failed && failed:
		return "has an error"
	case !terminal(is.State) && is.Result != "":
		return "has a result"
	}
	return ""
}

var timeSpelling = regexp.MustCompile(`^(.{10})[ T]([01]\d|2[0-3])(:[0-5]\d){2}(\.\d+)?(Z|[+-](0\d|1[0-4]):[0-5]\d)?$`)

// isTime reports whether the text is a real date and time of day, with an optional fraction and zone.
func isTime(text string) bool {
	_, err := time.Parse(time.DateOnly, text[:min(len(text), 10)])
	return err == nil && timeSpelling.MatchString(text)
}
