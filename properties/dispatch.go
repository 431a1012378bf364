package properties

import (
	"strings"

	"bridgecheck/model/protocol"
)

// This file holds the invariant of dispatch, which refuses a job for its op or its payload before any worker gets it.

var invalidNeverRuns = Invariant{ID: "invalid-never-runs", Rules: rules("D1 D2 D3 D4 D5 D6"), notInTick: true,
	Promise: "A job that fails dispatch never reaches the Brain, and no other is rejected.",
	Premise: "A poll takes such a job.",
	check: func(c *Checker) {
		for _, job := range c.taken {
			code := c.refusal(job, c.Before.Control)
			c.exercisedIf(code != "")
			if job.State == protocol.Leased && code != "" {
				c.fail("job %q was leased, but dispatch must refuse it with %s", job.ID, code)
			} else if job.State == protocol.Failed && job.Code != code {
				c.fail("job %q was rejected with %s, but dispatch gives %q", job.ID, job.Code, code)
			}
		}
		for _, job := range c.changedJobs {
			if job.after.State == protocol.Complete && !c.plainSQL {
				c.requireRunnable(job.after)
			}
		}
	},
	// A job may be refused when it is inserted, when a poll takes it, or after it has been leased.
	given: &Invariant{Rules: rules("D1 D2 D3 D4 D5"),
		Promise: "A job that fails dispatch is never handed out, and no other is rejected.",
		check: func(c *Checker) {
			c.exercisedIf(c.refusesNewJob())
			for _, job := range c.changedJobs {
				was, is := job.before, job.after
				resultOrExpiry := isLeased(was) && (c.poll == nil || is.Code == protocol.CodeLeaseExpired)
				if is.State != protocol.Failed || c.plainSQL || was != nil && terminal(was.State) || resultOrExpiry {
					continue
				}
				// Only two codes are given, and a job with two faults may be refused for either.
				code := c.refusal(is, c.Before.Control)
				named := code == protocol.CodeNotQualified || code == protocol.CodeValNativeOp && c.runnable(jobOf(protocol.OpBrain, is.Payload))
				c.exercisedIf(code != "")
				// A tick also fails a job that the Brain refuses, or that it has had to give up.
				excused := c.tick && (!c.undisturbed() || code == "" && c.commandOf(is).takesFlags())
				if excused || c.poll != nil && c.poll.Writer != c.Before.Writer {
					continue
				}
				if code == "" && (!isLeased(was) || c.isOwn(is.ID)) {
					c.fail("job %q is valid, and was rejected with %s", is.ID, is.Error)
				} else if named && is.Code != code && (!c.tick || c.isOwn(is.ID)) {
					c.fail("job %q was rejected without the code %s", is.ID, code)
				}
			}
			if job := c.grantedJob(c.After); job != nil && !c.runnable(job) {
				c.fail("job %q was handed out, but dispatch must refuse it (%s)", job.ID, c.refusal(job, c.Before.Control))
			}
			if job := c.finished(); job != nil && job.State == protocol.Complete && !c.runnable(job) {
				c.fail("job %q is COMPLETE, but dispatch must refuse it (%s)", job.ID, c.refusal(job, c.Before.Control))
			}
		},
	},
	// No row records who the writer was when a job ran.
	snapshot: &Invariant{Rules: rules("D1 D2 D3 D4 D6"),
		Promise: "No COMPLETE job is one that dispatch refuses under every writer.",
		Premise: "The file has a row that it applies to.",
		check: func(c *Checker) {
			for _, job := range c.changedJobs {
				if c.exercisedIf(job.after.State == protocol.Complete) {
					c.requireRunnable(job.after)
				}
			}
		},
	},
}

// requireRunnable fails if a COMPLETE job is one that even host_bridge, which runs the most, must refuse.
func (c *Checker) requireRunnable(job *protocol.Job) {
	if code := c.refusal(job, protocol.Control{Authority: protocol.Authority{Writer: protocol.HostBridge}}); code != "" {
		c.fail("job %q is COMPLETE, but dispatch must refuse it with %s", job.ID, code)
	}
}

// refusal returns the code with which dispatch must refuse the job, or none.
func (c *Checker) refusal(job *protocol.Job, control protocol.Control) protocol.Code {
	switch cmd, native := c.parseRow(job), control.Writer == protocol.ValNative; {
	case len(job.ID) > protocol.MaxJobIDBytes || strings.ToValidUTF8(job.ID, "") != job.ID:
		return protocol.CodeInvalidJobID
	case native && job.Op != protocol.OpBrain:
		return protocol.CodeValNativeOp
	case native && cmd.fault == "" && !control.Qualified.Has(cmd.name):
		return protocol.CodeNotQualified
	case job.Op == protocol.OpBrain:
		return cmd.fault
	case job.Op != protocol.OpReadText:
		return protocol.CodeUnsupportedOp
	case !cmd.readable:
		return protocol.CodeInvalidPayload
	}
	return ""
}

// runnable reports whether dispatch lets the job run under the current writer.
func (c *Checker) runnable(job *protocol.Job) bool { return c.refusal(job, c.Before.Control) == "" }

// jobOf returns as much of a job as dispatch looks at.
func jobOf(op, payload string) *protocol.Job {
	return &protocol.Job{Row: protocol.Row{Op: op, Payload: payload}}
}
