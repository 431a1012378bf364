package properties

import (
	"slices"

	"bridgecheck/model/protocol"
)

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
	given: &Invariant{Needs: protocol.HasHeartbeats,
		Promise: "A heartbeat changes nothing in the queue or the Brain.",
		check: onOperation(func(c *Checker, op *protocol.Beat) {
			c.exercisedIf(c.answered(protocol.OK))
			// A program may sweep expired queue leases on every request.
			if c.brainChanged || slices.ContainsFunc(c.changedJobs, func(job change[protocol.Job]) bool { return job.after.Code != protocol.CodeLeaseExpired }) {
				c.fail("the heartbeat of instance %q changed the queue or the Brain", op.Instance)
			}
		}),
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
	// A program may delete the row instead, but a refresh that was under way must not bring it back.
	given: &Invariant{Needs: protocol.HasHeartbeats,
		Promise: "Nothing makes an ENDED instance RUNNING again.",
		Premise: "A beat would revive an ended instance.",
		check: func(c *Checker) {
			ended := func(id string) bool {
				if was := protocol.Find(c.Before.Heartbeats, id); was != nil {
					return was.State == protocol.Ended
				}
				return c.endedAt[id] > c.Now-protocol.HeartbeatSeconds
			}
			op := c.beat
			c.exercisedIf(op != nil && op.State == protocol.Running && ended(op.Instance))
			for is := range each(c.After.Heartbeats) {
				if is.State == protocol.Running && ended(is.Instance) {
					c.fail("instance %q was ENDED and is %s", is.Instance, is.State)
				}
			}
		},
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
	given: &Invariant{Needs: protocol.HasHeartbeats,
		Promise: "A start or refresh lasts four to six minutes, and an end takes effect.",
		check: onOperation(func(c *Checker, op *protocol.Beat) {
			const slack = 60
			row := protocol.Find(c.After.Heartbeats, op.Instance)
			switch running := row != nil && row.State == protocol.Running; {
			case !c.exercisedIf(c.answered(protocol.OK)):
			case op.State == protocol.Ended && running && c.operation.sawNoOtherBeat(), op.State == protocol.Running && row == nil && c.endedAt[op.Instance] == 0:
				c.fail("instance %q was acknowledged as %s, but its row does not say so", op.Instance, op.State)
			case op.State == protocol.Running && running &&
				(row.ExpiresAt < c.operation.began+protocol.HeartbeatSeconds-slack || row.ExpiresAt > c.Now+protocol.HeartbeatSeconds+slack):
				c.fail("instance %q expires in %d seconds", op.Instance, row.ExpiresAt-c.Now)
			}
		}),
	},
}

var capacity = Invariant{ID: "capacity", Rules: rules("H4"), Needs: protocol.HasHeartbeats | protocol.HasFabric | protocol.HasBrain,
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
	given: &Invariant{Needs: protocol.HasFabric,
		Promise: "The fabric state counts just the live instances, and also the recent agents that send no heartbeat.",
		Premise: "It is read while an instance has ended or lapsed.",
		check:   countsLiveAndRecent,
	},
}

func countsLiveAndRecent(c *Checker) {
	if c.Reply == nil || c.Reply.Fabric == nil || !c.operation.sawNoOtherBeat() {
		return
	}
	var surelyLive, perhapsLive, surelyRecent int64
	for row := range each(c.After.Heartbeats) {
		if row.State == protocol.Running && row.ExpiresAt > c.Now {
			surelyLive++
		}
		if !c.exercisedIf(row.State != protocol.Running || row.ExpiresAt < c.operation.began) {
			perhapsLive++
		}
	}
	for agent := range each(c.After.Agents) {
		// How long an agent stays recent is not given, but it is surely a minute from its registration.
		if agent.SeenAt > c.Now-60 && !c.operation.interleaved() {
			surelyRecent++
		}
	}
	if fabric := c.Reply.Fabric; fabric.LiveInstanceCount < surelyLive || fabric.LiveInstanceCount > perhapsLive {
		c.fail("the fabric state counts %d live instances, but %d are RUNNING and unexpired", fabric.LiveInstanceCount, surelyLive)
	} else if fabric.RecentAgentCount != protocol.Unreported && fabric.RecentAgentCount < surelyRecent {
		c.fail("the fabric state counts %d recent agents, but %d have registered within a minute", fabric.RecentAgentCount, surelyRecent)
	}
}
