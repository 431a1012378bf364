package properties

import "bridgecheck/model/protocol"

// This file holds the invariants of heartbeats, with which a running instance of an agent shows that it is alive.

// This check shows that a heartbeat writes nothing else. The simulator shows that nothing reads one, by running again without them.
var heartbeatNoAuthority = Invariant{ID: HeartbeatNoAuthority, Rules: rules("H3"), Needs: protocol.HasHeartbeats,
	Promise: "Heartbeats change no outcome in the queue or the Brain.",
	Premise: "A heartbeat is written.",
	check: func(c *Checker) {
		c.exercisedIf(c.beat != nil && c.answered(protocol.OK))
		if c.beat != nil && c.queueChanged() {
			c.fail("the heartbeat of instance %q changed the queue or the Brain", c.beat.Instance)
		}
	},
}

var endedFinal = Invariant{ID: "ended-final", Rules: rules("H2"), Needs: protocol.HasHeartbeats,
	Promise: "Nothing undoes ENDED, or gives an instance ID to another agent.",
	Premise: "A write would revive an ended instance, or names another agent's.",
	check: func(c *Checker) {
		if c.beat == nil {
			return
		}
		for was := range each(c.Before.Heartbeats) {
			forbidden := was.State == protocol.Ended && c.beat.State == protocol.Running || was.Agent != c.beat.Agent
			c.exercisedIf(was.Instance == c.beat.Instance && forbidden && !c.answered(protocol.Invalid))
			switch is := protocol.Find(c.After.Heartbeats, was.Instance); {
			case is == nil:
				c.fail("instance %q was removed, so its ID can be used again", was.Instance)
			case was.State == protocol.Ended && is.State != protocol.Ended:
				c.fail("instance %q was ENDED and is %s", was.Instance, is.State)
			case was.Agent != is.Agent:
				c.fail("instance %q passed from agent %q to %q", was.Instance, was.Agent, is.Agent)
			}
		}
	},
}

var heartbeatTerms = Invariant{ID: "heartbeat-terms", Rules: rules("H1"), Needs: protocol.HasHeartbeats,
	Promise: "A start or refresh lasts exactly five minutes, with bounded metadata.",
	Premise: "A heartbeat is accepted.",
	check: onOperation(func(c *Checker, op *protocol.Beat) {
		switch row := protocol.Find(c.After.Heartbeats, op.Instance); {
		case !c.exercisedIf(c.answered(protocol.OK)):
		case row == nil || row.State != op.State:
			c.fail("instance %q was acknowledged as %s, but its row does not say so", op.Instance, op.State)
		case op.State == protocol.Running && row.ExpiresAt != c.Now+protocol.HeartbeatSeconds:
			c.fail("instance %q expires in %d seconds", op.Instance, row.ExpiresAt-c.Now)
		case len(row.Metadata) > protocol.MaxMetadataBytes:
			c.fail("instance %q has %d bytes of metadata", op.Instance, len(row.Metadata))
		}
	}),
}

var capacity = Invariant{ID: "capacity", Rules: rules("H4"), Needs: protocol.HasHeartbeats,
	Promise: "Capacity counts every agent that is recent or has a live instance, once.",
	Premise: "The fabric state is read while there is such an agent.",
	check: func(c *Checker) {
		if c.Reply == nil || c.Reply.Fabric == nil {
			return
		}
		agents := map[string]bool{}
		for event := range each(c.After.Events) {
			if event.Agent != "" && event.At+protocol.RecentAgentSeconds > c.Now {
				agents[event.Agent] = true
			}
		}
		for _, row := range c.After.Heartbeats {
			if row.State == protocol.Running && row.ExpiresAt > c.Now {
				agents[row.Agent] = true
			}
		}
		c.exercisedIf(len(agents) > 0)
		if c.Reply.Fabric.Capacity != int64(len(agents)) {
			c.fail("capacity is %d, but %d agents are recent or live", c.Reply.Fabric.Capacity, len(agents))
		}
		if c.StateChanged() {
			c.fail("reading the fabric state changed the state")
		}
	},
}
