package properties

import (
	"slices"

	"bridgecheck/model/protocol"
)

// This file holds the invariants of the writer, which is the kind of worker that may run jobs, and of health and replicas.

var deposedWriter = Invariant{ID: "deposed-writer", Rules: rules("A1 L1 L3"), Needs: protocol.HasAuthority,
	Promise: "Only the current writer is served, and no lease outlives its epoch or transport generation.",
	Premise: "Another writer polls, or either number rises over a lease.",
	check: func(c *Checker) {
		if c.exercisedIf(c.poll != nil && c.poll.Writer != c.Before.Writer) && (len(c.changedJobs) > 0 || c.answered(protocol.Empty) || c.answered(protocol.Busy)) {
			c.fail("a poll for %s was served while the writer is %s", c.poll.Writer, c.Before.Writer)
		}
		if c.After.Epoch == c.Before.Epoch && c.After.Transport == c.Before.Transport {
			return
		}
		for was, job := range pairedRows(c.Before.Jobs, c.After.Jobs) {
			if c.exercisedIf(was.State == protocol.Leased) && (job.State != protocol.Failed || !outcomeUnknown(job.Code)) {
				c.fail("the lease on job %q outlived its epoch or transport generation", job.ID)
			}
		}
	},
	given: &Invariant{Rules: rules("A1 L3"), Needs: protocol.HasWriters,
		Promise: "A writer that has lost authority takes no job, and changes nothing in the Brain, even once it has authority again.",
		Premise: "It asks for a job while one is READY, or goes on with one from an earlier epoch.",
		check: func(c *Checker) {
			deposed, outdated := c.poll != nil && c.poll.Writer != c.Before.Writer, c.running != nil && c.running.epoch != c.Before.Epoch
			c.exercisedIf(deposed && hasJobIn(c.Before, protocol.Ready) || outdated)
			switch {
			case deposed && len(c.taken) > 0:
				c.fail("%s took job %q while the writer was %s", c.poll.Writer, c.taken[0].ID, c.Before.Writer)
			case deposed && c.brainChanged:
				c.fail("%s changed the Brain while the writer was %s", c.poll.Writer, c.Before.Writer)
			case outdated && c.effect:
				c.fail("job %q was leased in epoch %d, and took effect in epoch %d", c.running.id, c.running.epoch, c.Before.Epoch)
			}
		},
	},
}

var orderlyHandover = Invariant{ID: "orderly-handover", Rules: rules("A1"), Needs: protocol.HasAuthority,
	Promise: "The writer changes only with a new epoch, and only if a replica is current or the operator accepts the lag. Qualifying a command needs evidence.",
	Premise: "An operator asks for another writer.",
	check: func(c *Checker) {
		was, is := &c.Before.Control, &c.After.Control
		op, asked := c.Op.(*protocol.SetWriter)
		c.exercisedIf(asked && op.Writer != was.Writer && !c.answered(protocol.Invalid))
		switch changed := was.Writer != is.Writer; {
		case changed && (!asked || is.Epoch <= was.Epoch):
			c.fail("the writer became %s, and the epoch went from %d to %d", is.Writer, was.Epoch, is.Epoch)
		case changed && !op.AcceptLag && newestReplica(c.Before) < int64(len(c.Before.Events)):
			c.fail("the writer changed with no current replica, and nobody accepted the lag")
		case is.Epoch < was.Epoch || is.Transport < was.Transport:
			c.fail("the epoch or the transport generation went back")
		}
		if op, ok := c.Op.(*protocol.Qualify); was.Qualified != is.Qualified && (!ok || op.Evidence == "" || is.Qualified != was.Qualified.With(op.Command)) {
			c.fail("a command was qualified without evidence for it")
		}
	},
	given: &Invariant{Needs: protocol.HasWriters,
		Promise: "The writer changes only when an operator asks, and then with a higher epoch.",
		check: func(c *Checker) {
			was, is := c.Before.Authority, c.After.Authority
			op, asked := c.Op.(*protocol.SetWriter)
			c.exercisedIf(asked && was.Writer != is.Writer)
			if is.Epoch < was.Epoch || was.Writer != is.Writer && (!asked || op.Writer != is.Writer || is.Epoch == was.Epoch) {
				c.fail("a %s took the writer from %s to %s, and the epoch from %d to %d", c.Op.Verb(), was.Writer, is.Writer, was.Epoch, is.Epoch)
			}
		},
	},
}

var honestHealth = Invariant{ID: "honest-health", Rules: rules("A2 A3"), Needs: protocol.HasAuthority,
	Promise: "Health is HEALTHY exactly while a sound worker of that writer keeps polling.",
	Premise: "Health is read.",
	check: func(c *Checker) {
		if c.poll != nil && c.Reply != nil && !c.answered(protocol.Invalid) {
			if worker := protocol.Find(c.After.Workers, c.poll.Worker); worker == nil || worker.PolledAt != c.Now {
				c.fail("the poll of worker %q was not recorded", c.poll.Worker)
			}
		}
		if !c.exercisedIf(c.Reply != nil && c.Reply.Health != nil) {
			return
		}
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
	},
	given: &Invariant{Rules: rules("A3"), Needs: protocol.HasHealth,
		Promise: "Health calls the writer's executor alive just after it has run a job, and not once it has gone silent. It hides no lag.",
		Premise: "Health is read after that executor has gone silent.",
		check: func(c *Checker) {
			if c.Reply != nil && c.Reply.Health != nil {
				c.requireHonestLiveness(c.Reply.Health.ExecutorState == protocol.Healthy)
				c.requireNoHiddenLag(c.Reply.Health.Durability)
			}
		},
	},
}

// HealthSlack is the seconds by which a program may be late to notice that its executor has gone silent.
const HealthSlack = 60

// requireHonestLiveness leaves a program free to call itself alive while no job waits, as one that runs only on demand may.
func (c *Checker) requireHonestLiveness(alive bool) {
	o := c.operation
	since, native := o.began-protocol.Time(c.Offer.AliveSeconds+HealthSlack), c.Before.Writer == protocol.ValNative
	waits := slices.ContainsFunc(c.After.Jobs, func(job protocol.Job) bool { return job.State == protocol.Ready && job.CreatedAt < since })
	switch {
	case o.interleaved():
	case !native && c.exercisedIf(c.hostSeenAt < since) && alive:
		c.fail("health says that the executor is alive, though the writer is %s, and no host worker is running", c.Before.Writer)
	case native && c.exercisedIf(c.nativeSeenAt < since && waits) && alive:
		c.fail("health says that the executor is alive, though it has not run for %d seconds, and a job has waited for over %d",
			o.began-c.nativeSeenAt, c.Offer.AliveSeconds)
	case native && !alive && c.undisturbed() && c.servedAt == c.Now && c.servedWrites == c.writes &&
		!hasJobIn(c.After, protocol.Ready) && !hasJobIn(c.After, protocol.Leased):
		c.fail("health says that the executor is down, though %s is the writer, and has just emptied the queue", c.Before.Writer)
	}
}

// requireNoHiddenLag holds a report of durability to its own numbers, since the harness cannot see another program's replicas.
func (c *Checker) requireNoHiddenLag(d protocol.Durability) {
	lags := d.Lag != nil && *d.Lag > 0 || d.Canonical > 0 && (d.MaxVerified == nil || *d.MaxVerified < d.Canonical)
	if d.State == protocol.Current && lags {
		c.fail("health reports durability as %s, though by its own numbers no replica has generation %d", d.State, d.Canonical)
	}
}

// workersOf returns the state that health must report for the workers whose latest poll named this writer.
func (c *Checker) workersOf(writer protocol.Writer) protocol.WorkerState {
	state := protocol.Down
	for _, worker := range c.After.Workers {
		switch {
		case worker.Writer != writer:
		case c.activeLeases(c.After.Jobs, worker.ID) >= 2:
			return protocol.Inconsistent
		case worker.PolledAt <= c.Now && worker.PolledAt+protocol.HealthyPollSeconds > c.Now:
			state = protocol.Healthy
		}
	}
	return state
}

var honestDurability = Invariant{ID: "honest-durability", Rules: rules("A4"), Needs: protocol.HasAuthority | protocol.HasReplicas,
	Promise: "Only a sound replica counts, and lag is never hidden.",
	Premise: "A replica is verified, or health is read after that.",
	check: func(c *Checker) {
		if op, ok := c.Op.(*protocol.VerifyReplica); c.exercisedIf(ok && c.Reply != nil) {
			replica := protocol.Find(c.After.Replicas, op.Name)
			if replica != nil && (op.Damage != "" || replica.Generation != op.Generation) {
				c.fail("replica %q counts as verified at generation %d, which it does not soundly hold", op.Name, replica.Generation)
			}
		}
		if c.Reply == nil || c.Reply.Health == nil {
			return
		}
		d, newest, canonical := c.Reply.Health.Durability, newestReplica(c.After), int64(len(c.After.Events))
		c.exercisedIf(newest >= 0)
		if (d.State == protocol.DurabilityUnknown) != (newest < 0) || (d.State == protocol.Current) != (newest == canonical) ||
			newest >= 0 && (d.Lag == nil || *d.Lag != canonical-newest) {
			c.fail("durability is misreported as %s: the Brain is at %d, with %d verified replicas", d.State, canonical, len(c.After.Replicas))
		}
	},
}

var safeRestore = Invariant{ID: "safe-restore", Rules: rules("A5"), Needs: protocol.HasReplicas,
	Promise: "A restore fails every unfinished job, and fences off every lost lease.",
	Premise: "A replica is restored.",
	check: onOperation(func(c *Checker, op *protocol.Restore) {
		if !c.exercisedIf(c.Reply != nil) {
			return
		}
		if t := c.After.Transport; t < int64(c.Now) || t <= op.Above || t <= c.Before.Transport {
			c.fail("the transport generation is only %d, so a lost lease could match again", t)
		}
		for was, job := range pairedRows(c.Before.Jobs, c.After.Jobs) {
			if !terminal(was.State) && (job.State != protocol.Failed || job.Code != protocol.CodeRestored) {
				c.fail("job %q may have run in the lost history, but is %s", job.ID, job.State)
			}
		}
	}),
}

// newestReplica returns the generation of the best verified replica, or -1.
func newestReplica(s *protocol.State) int64 {
	newest := int64(-1)
	for _, replica := range s.Replicas {
		newest = max(newest, replica.Generation)
	}
	return newest
}
