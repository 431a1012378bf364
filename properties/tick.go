package properties

import (
	"slices"

	"bridgecheck/model/protocol"
)

// This file works out what a tick is doing. A tick is one call that leases, executes and finishes a job, and
// its reply says nothing. So whatever it changes in the Brain is put down to the job that it took last.

// runFacts is what the given forms remember of a run, beyond its latest state.
type runFacts struct {
	attempts   map[string]*attempt        // By job.
	taskLeases map[string][]protocol.Task // Each lease that a task has had, as it began.
	endedAt    map[string]protocol.Time   // When each instance was last seen to be ENDED.

	// The latest moments at which an executor of each writer may have shown a sign of life.
	nativeSeenAt, hostSeenAt protocol.Time
	// When a tick last completed a job, with nothing in its way, and how many writes the run had had by then.
	servedAt     protocol.Time
	servedWrites int
}

// Reset forgets the last run. The next begins now, just after the subject's setup.
func (c *Checker) Reset(now protocol.Time) { c.runFacts = runFacts{nativeSeenAt: now} }

// attempt is a job that a poll or a tick has taken.
type attempt struct {
	id      string
	command *command
	epoch   int64
	queued  int // How many jobs there were by then.

	// The Brain as the tick found it.
	tasks       []protocol.Task
	workstreams []protocol.Workstream

	// How many transactions have changed the Brain in its name, a task, and the generation of a workstream.
	effects, taskWrites, generationWrites int
	// The workstreams before it first changed one. A commit may raise the generation first, and end its task afterwards.
	unraised []protocol.Workstream
}

// follow adds the step to what is known of its operation and of the run. It comes before the checks.
func (c *Checker) follow() {
	o := c.operation
	if c.attempts == nil {
		c.attempts, c.taskLeases, c.endedAt = map[string]*attempt{}, map[string][]protocol.Task{}, map[string]protocol.Time{}
	}
	for _, job := range c.taken {
		taken := &attempt{
			id: job.ID, command: c.commandOf(job), epoch: c.Before.Epoch, queued: len(c.Before.Jobs),
			tasks: slices.Clone(c.Before.Tasks), workstreams: slices.Clone(c.Before.Workstreams),
		}
		c.attempts[job.ID] = taken
		// A tick may reject some jobs in the transaction in which it leases another.
		if o.took = append(o.took, taken); c.tick && (c.running == nil || job.State != protocol.Failed) {
			c.running = taken
		}
	}
	if c.running != nil {
		o.running = c.running
	}
	c.running = o.running
	c.findEffect()
}

// findEffect works out whether the step changed the Brain. To free a task whose
// lease has expired does not count, since a program may do that whenever it meets one.
func (c *Checker) findEffect() {
	if !c.brainChanged {
		return
	}
	frees := func(task change[protocol.Task]) bool {
		return holdsLease(task.before) && task.before.ExpiresAt <= c.Now && task.after.State == protocol.TaskFree
	}
	tasks := slices.ContainsFunc(c.changedTasks, func(task change[protocol.Task]) bool { return !frees(task) })
	generations := (tasks || len(c.changedTasks) == 0) &&
		slices.ContainsFunc(c.Before.Workstreams, func(w protocol.Workstream) bool { return generationOf(c.After, w.ID) != w.Generation })
	c.effect = tasks || generations || len(c.Before.Agents) != len(c.After.Agents)
	if job := c.running; job != nil && c.effect {
		job.effects++
		if tasks {
			job.taskWrites++
		}
		if generations {
			if job.generationWrites++; job.unraised == nil {
				job.unraised = slices.Clone(c.Before.Workstreams)
			}
		}
	}
}

// remember adds what only later steps need to know. It comes after the checks.
func (c *Checker) remember() {
	c.operation.previous = c.Now
	for _, task := range c.changedTasks {
		if isNewLease(task) {
			c.taskLeases[task.after.ID] = append(c.taskLeases[task.after.ID], *task.after)
		}
	}
	for row := range each(c.Before.Heartbeats) {
		if beat := c.beat; row.State == protocol.Ended || beat != nil && beat.Instance == row.Instance && beat.State == protocol.Ended &&
			protocol.Find(c.After.Heartbeats, row.Instance) == nil {
			c.endedAt[row.Instance] = c.Now
		}
	}
	switch c.Op.(type) {
	case *protocol.Own: // It may be anything, such as the heartbeat of a host worker.
		c.nativeSeenAt, c.hostSeenAt = c.Now, c.Now
	case *protocol.Poll, *protocol.Tick, *protocol.Finish, *protocol.SetWriter:
		if c.nativeSeenAt = c.Now; c.poll != nil && c.poll.Writer == protocol.HostBridge {
			c.hostSeenAt = c.Now
		}
	}
	if job := c.runningJob(c.After); job != nil && job.State == protocol.Complete && c.Reply != nil && c.undisturbed() {
		c.servedAt, c.servedWrites = c.Now, c.writes
	}
}

// runningJob returns the row of the job that the tick has taken, or nil.
func (c *Checker) runningJob(s *protocol.State) *protocol.Job {
	if c.running == nil {
		return nil
	}
	return protocol.Find(s.Jobs, c.running.id)
}

// runs reports whether the tick has taken a job with this command.
func (c *Checker) runs(name protocol.Command) bool {
	return c.running != nil && c.running.command.name == name
}

// isOwn reports whether the step is a tick that took this job.
func (c *Checker) isOwn(id string) bool {
	return c.tick && slices.ContainsFunc(c.operation.took, func(a *attempt) bool { return a.id == id })
}

// finished returns the tick's job if this step ended it with a verdict of its own, and else nil.
func (c *Checker) finished() *protocol.Job {
	job := c.runningJob(c.After)
	if job == nil || !terminal(job.State) || terminal(c.runningJob(c.Before).State) || job.Code == protocol.CodeLeaseExpired {
		return nil
	}
	return job
}

// outlivedJob reports whether the tick goes on, though another operation has ended its job.
func (c *Checker) outlivedJob() bool {
	job := c.runningJob(c.Before)
	return job != nil && job.Code == protocol.CodeLeaseExpired
}

// reportsSuccess reports whether this step stored a result for the tick's job, and that result does not say no.
func (c *Checker) reportsSuccess(name protocol.Command) bool {
	return c.runs(name) && c.receipt != nil && c.receipt.JobID == c.running.id && c.receipt.Code == ""
}

// reportsRefusal reports whether this step failed the tick's job, or stored a result that says no.
func (c *Checker) reportsRefusal(name protocol.Command) bool {
	job := c.finished()
	return c.runs(name) && (job != nil && job.State == protocol.Failed || c.receipt != nil && c.receipt.JobID == c.running.id && c.receipt.Code != "")
}

// undisturbed reports whether nothing can excuse the operation: no fault, no write
// by another, no time in which to run out, and no duplicate lease for which to fail closed.
func (c *Checker) undisturbed() bool {
	o := c.operation
	return !o.Faulted && !o.interleaved() && c.Now == o.began &&
		!slices.ContainsFunc(o.jobsAtStart, func(job protocol.Job) bool { return isLeased(&job) && sharesOwner(o.jobsAtStart, &job) })
}

// sent reports whether the subject's spelling of the tick's command has a place for this flag.
func (c *Checker) sent(flag string) bool {
	return !slices.Contains(c.Offer.Unsent[c.running.command.name], flag)
}
