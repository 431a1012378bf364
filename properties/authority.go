package properties

import "bridgecheck/model/protocol"

// This file holds the invariants of section A.

func deposedWriter(c *Checker) {
	if c.poll != nil && c.poll.Writer != c.Before.Writer {
		if c.seen(); len(c.jobs) > 0 || c.answered(protocol.Empty) || c.answered(protocol.Busy) {
			c.fail("a poll for %s was served while the writer is %s", c.poll.Writer, c.Before.Writer)
		}
	}
	if c.After.Epoch == c.Before.Epoch && c.After.Transport == c.Before.Transport {
		return
	}
	for was, job := range both(c.Before.Jobs, c.After.Jobs) {
		if was.State == protocol.Leased {
			if c.seen(); job.State != protocol.Failed || !outcomeUnknown(job.Code) {
				c.fail("the lease on job %q outlived its epoch or transport generation", job.ID)
			}
		}
	}
}

// newestReplica returns the generation of the best verified replica, or -1.
func newestReplica(s *protocol.State) int64 {
	newest := int64(-1)
	for _, replica := range s.Replicas {
		newest = max(newest, replica.Generation)
	}
	return newest
}

func orderlyHandover(c *Checker) {
	a, b := &c.Before.Control, &c.After.Control
	op, asked := c.Op.(*protocol.SetWriter)
	if asked && op.Writer != a.Writer && !c.answered(protocol.Invalid) {
		c.seen()
	}
	switch changed := a.Writer != b.Writer; {
	case changed && (!asked || b.Epoch <= a.Epoch):
		c.fail("the writer became %s, and the epoch went from %d to %d", b.Writer, a.Epoch, b.Epoch)
	case changed && !op.AcceptLag && newestReplica(c.Before) < int64(len(c.Before.Events)):
		c.fail("the writer changed with no current replica, and nobody accepted the lag")
	case b.Epoch < a.Epoch || b.Transport < a.Transport:
		c.fail("the epoch or the transport generation went back")
	}
	if a.Qualified != b.Qualified {
		if op, ok := c.Op.(*protocol.Qualify); !ok || op.Evidence == "" || b.Qualified != a.Qualified.With(op.Command) {
			c.fail("a command was qualified without evidence for it")
		}
	}
}

func (c *Checker) workersOf(writer protocol.Writer) protocol.WorkerState {
	var fresh, doubled bool
	for _, worker := range c.After.Workers {
		if worker.Writer == writer {
			fresh = fresh || worker.PolledAt <= c.Now && worker.PolledAt+protocol.HealthyPollSeconds > c.Now
			doubled = doubled || c.leasesOf(c.After, worker.ID) >= 2
		}
	}
	if doubled {
		return protocol.Inconsistent
	}
	if fresh {
		return protocol.Healthy
	}
	return protocol.Down
}

func honestHealth(c *Checker) {
	if c.poll != nil && c.Reply != nil && !c.answered(protocol.Invalid) {
		if worker := protocol.Find(c.After.Workers, c.poll.Worker); worker == nil || worker.PolledAt != c.Now {
			c.fail("the poll of worker %q was not recorded", c.poll.Worker)
		}
	}
	if c.Reply == nil || c.Reply.Health == nil {
		return
	}
	c.seen()
	health := c.Reply.Health
	if want := c.workersOf(c.After.Writer); health.ExecutorState != want {
		c.fail("executor_state is %s, but the workers of %s are %s", health.ExecutorState, c.After.Writer, want)
	}
	if want := c.workersOf(protocol.HostBridge); health.WorkerState != want {
		c.fail("worker_state is %s, but the host workers are %s", health.WorkerState, want)
	}
	if health.Authority != c.After.Authority || health.Scope != protocol.WorkerHealthScope {
		c.fail("health names the wrong authority or scope")
	}
}

func honestDurability(c *Checker) {
	if op, ok := c.Op.(*protocol.VerifyReplica); ok && c.Reply != nil {
		c.seen()
		replica := protocol.Find(c.After.Replicas, op.Name)
		if replica != nil && (op.Damage != "" || replica.Generation != op.Generation) {
			c.fail("replica %q counts as verified at generation %d, which it does not soundly hold", op.Name, replica.Generation)
		}
	}
	if c.Reply == nil || c.Reply.Health == nil {
		return
	}
	d, newest, canonical := c.Reply.Health.Durability, newestReplica(c.After), int64(len(c.After.Events))
	if newest >= 0 {
		c.seen()
	}
	if (d.State == protocol.DurabilityUnknown) != (newest < 0) || (d.State == protocol.Current) != (newest == canonical) ||
		newest >= 0 && (d.Lag == nil || *d.Lag != canonical-newest) {
		c.fail("durability is misreported as %s: the Brain is at %d, with %d verified replicas", d.State, canonical, len(c.After.Replicas))
	}
}

func safeRestore(c *Checker) {
	op, ok := c.Op.(*protocol.Restore)
	if !ok || c.Reply == nil {
		return
	}
	c.seen()
	if t := c.After.Transport; t < int64(c.Now) || t <= op.Above || t <= c.Before.Transport {
		c.fail("the transport generation is only %d, so a lost lease could match again", t)
	}
	for was, job := range both(c.Before.Jobs, c.After.Jobs) {
		if !terminal(was.State) && (job.State != protocol.Failed || job.Code != protocol.CodeRestored) {
			c.fail("job %q may have run in the lost history, but is %s", job.ID, job.State)
		}
	}
}
