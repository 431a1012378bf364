package properties

import (
	"iter"
	"slices"
	"strings"

	"bridgecheck/model/protocol"
)

// Step is one transaction, as seen from outside.
type Step struct {
	Before, After  *protocol.State
	Now            protocol.Time
	Op             protocol.Op
	Reply          *protocol.Reply // Nil unless the operation ended here with an answer.
	ChangedEarlier bool            // Whether an earlier transaction of the same operation changed the state.
}

// stepFacts is what many invariants ask of a step, worked out once.
type stepFacts struct {
	operation    *Operation
	occasions    occasion
	changedJobs  []change[protocol.Job]
	changedTasks []change[protocol.Task]
	brainChanged bool
	plainSQL     bool           // Whether a client wrote to the table of jobs with SQL of its own.
	poll         *protocol.Poll // That of a tick too.
	tick         bool
	running      *attempt          // The job that the tick has taken, if any.
	effect       bool              // Whether the step changed the Brain as only a job may.
	submitted    *protocol.Enqueue // The job that the operation tries to add, if any.
	presented    *protocol.Fence   // The lease that it presents, if any.
	namedJob     *protocol.Job     // The job of that lease, or the one that plain SQL updates, as it was before.
	beat         *protocol.Beat    // The heartbeat that it writes, if any.
	taken        []*protocol.Job   // The jobs that a poll leased or rejected, as they are now.
	receipt      *protocol.Receipt // The receipt that the step stored, if any.
	command      *command          // The command that this receipt answers, or else noCommand.
}

// change is a row that differs. A new row has no before.
type change[T any] struct{ before, after *T }

// look makes the step the one that the checks see.
func (c *Checker) look(step Step, operation *Operation) {
	before, after := step.Before, step.After
	c.Step, c.stepFacts = step, stepFacts{
		operation: operation, occasions: afterStep, taken: c.taken[:0], command: &noCommand,
		changedJobs:  appendChanges(c.changedJobs[:0], before.Jobs, after.Jobs),
		changedTasks: appendChanges(c.changedTasks[:0], before.Tasks, after.Tasks),
	}
	c.brainChanged = len(c.changedTasks) > 0 || len(before.Tasks) != len(after.Tasks) || !slices.Equal(before.Agents, after.Agents) ||
		!slices.Equal(before.Facts, after.Facts) || !slices.Equal(before.Workstreams, after.Workstreams)
	switch op := step.Op.(type) {
	case *protocol.Enqueue:
		c.submitted = op
	case *protocol.Insert:
		c.plainSQL, c.submitted = true, &op.Enqueue
	case *protocol.Edit:
		c.plainSQL, c.namedJob = true, protocol.Find(before.Jobs, op.ID)
	case *protocol.DeleteJob:
		c.plainSQL = true
	case *protocol.Execute:
		c.presented, c.namedJob = &op.Fence, protocol.Find(before.Jobs, op.JobID)
	case *protocol.Finish:
		c.presented, c.namedJob = &op.Fence, protocol.Find(before.Jobs, op.JobID)
	case *protocol.Beat:
		c.beat = op
	case *protocol.WriteBeat:
		c.beat = &op.Beat
	case *protocol.Poll:
		c.poll, c.occasions = op, afterStep|afterPoll
	case *protocol.Tick:
		c.poll, c.tick, c.occasions = &op.Poll, true, afterStep|afterPoll
	}
	for _, job := range c.changedJobs {
		if job.before == nil { // A rowid comes again in each run, and is then another job's.
			c.heldBack = slices.DeleteFunc(c.heldBack, func(h heldBack) bool { return h.job >= job.after.Seq })
		} else if c.poll != nil && job.before.State == protocol.Ready && job.after.State != protocol.Ready {
			c.taken = append(c.taken, job.after)
		}
	}
	if c.brainChanged || len(after.Receipts) > len(before.Receipts) {
		c.occasions |= afterBrain
	}
	if len(after.Receipts) > len(before.Receipts) {
		i := 0
		for i < len(before.Receipts) && before.Receipts[i].JobID == after.Receipts[i].JobID {
			i++
		}
		c.receipt = &after.Receipts[i]
		if job := protocol.Find(after.Jobs, c.receipt.JobID); job != nil {
			c.command = c.commandOf(job)
		}
	}
}

func appendChanges[T comparable](into []change[T], before, after []T) []change[T] {
	for i := range after {
		if i >= len(before) {
			into = append(into, change[T]{nil, &after[i]})
		} else if before[i] != after[i] {
			into = append(into, change[T]{&before[i], &after[i]})
		}
	}
	return into
}

// each yields a pointer to each row, since a row is too large to copy.
func each[T any](rows []T) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for i := range rows {
			if !yield(&rows[i]) {
				return
			}
		}
	}
}

// pairedRows yields each row that is in both states, changed or not, as it was and as it is.
func pairedRows[T any](before, after []T) iter.Seq2[*T, *T] {
	return func(yield func(*T, *T) bool) {
		for i := range min(len(before), len(after)) {
			if !yield(&before[i], &after[i]) {
				return
			}
		}
	}
}

// answered reports whether the operation is known to have ended with outcome.
func (c *Checker) answered(outcome protocol.Outcome) bool {
	return c.Reply != nil && c.Reply.Outcome == outcome
}

// onOperation returns a check that looks only at the operations of one type.
func onOperation[T protocol.Op](check func(*Checker, T)) func(*Checker) {
	return func(c *Checker) {
		if op, is := c.Op.(T); is {
			check(c, op)
		}
	}
}

// onSuccessOf returns a check that looks only at the steps in which the Brain accepted the command.
func onSuccessOf(name protocol.Command, check func(*Checker)) func(*Checker) {
	return func(c *Checker) {
		if c.succeeded(name) {
			check(c)
		}
	}
}

// succeeded reports whether the Brain ran this command in the step, and accepted it.
func (c *Checker) succeeded(name protocol.Command) bool {
	return c.command.name == name && c.receipt.Code == ""
}

// refusedWith reports whether the Brain refused a command in the step with this code.
func (c *Checker) refusedWith(code protocol.Code) bool {
	return c.receipt != nil && c.receipt.Code == code
}

// pollIsServed reports whether the step is a poll that gets as far as the jobs: it names a worker, and the current writer.
func (c *Checker) pollIsServed() bool {
	return c.poll != nil && c.poll.Worker != "" && c.poll.Writer == c.Before.Writer
}

// pollSelects reports whether the step is a poll that has chosen a job, or has found none to choose.
func (c *Checker) pollSelects() bool { return len(c.taken) > 0 || c.answered(protocol.Empty) }

// grantedJob returns the job that the reply hands out, as it is in the given state, or nil.
func (c *Checker) grantedJob(s *protocol.State) *protocol.Job {
	if !c.answered(protocol.Granted) {
		return nil
	}
	return protocol.Find(s.Jobs, c.Reply.JobID)
}

// activelyLeased reports whether the job is LEASED, and the second of its expiry has not yet come.
func (c *Checker) activelyLeased(job *protocol.Job) bool {
	return job.State == protocol.Leased && job.ExpiresAt > c.Now
}

// activeLeases counts a worker's active leases.
func (c *Checker) activeLeases(jobs []protocol.Job, worker string) (count int) {
	for job := range each(jobs) {
		if c.activelyLeased(job) && string(job.Owner) == worker {
			count++
		}
	}
	return count
}

func isLeased(job *protocol.Job) bool { return job != nil && job.State == protocol.Leased }

// queueChanged reports whether anything but a heartbeat changed.
func (c *Checker) queueChanged() bool {
	was, is := c.Before, c.After
	return len(c.changedJobs) > 0 || c.brainChanged || was.Control != is.Control || len(was.Jobs) != len(is.Jobs) ||
		len(was.Receipts) != len(is.Receipts) || len(was.Events) != len(is.Events) ||
		!slices.Equal(was.Workers, is.Workers) || !slices.Equal(was.Replicas, is.Replicas)
}

// StateChanged reports whether the step that was last checked changed anything.
func (c *Checker) StateChanged() bool {
	return c.queueChanged() || !slices.Equal(c.Before.Heartbeats, c.After.Heartbeats)
}

// terminal reports whether a job in this state has ended.
func terminal(state protocol.JobState) bool {
	return state == protocol.Complete || state == protocol.Failed
}

// outcomeUnknown reports whether a job that failed with this code may have taken effect.
func outcomeUnknown(code protocol.Code) bool {
	return strings.HasSuffix(string(code), "_OUTCOME_UNKNOWN") || code == protocol.CodeTimeout
}
