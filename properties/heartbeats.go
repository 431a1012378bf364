package properties

import "bridgecheck/model/protocol"

// This file holds the invariants of section H.

// beat returns the heartbeat that the operation writes, if any.
func (c *Checker) beat() *protocol.Beat {
	switch op := c.Op.(type) {
	case *protocol.Beat:
		return op
	case *protocol.WriteBeat:
		return &op.Beat
	}
	return nil
}

func heartbeatTerms(c *Checker) {
	op, ok := c.Op.(*protocol.Beat)
	if !ok || !c.answered(protocol.OK) {
		return
	}
	c.seen()
	switch row := protocol.Find(c.After.Heartbeats, op.Instance); {
	case row == nil || row.State != op.State:
		c.fail("instance %q was acknowledged as %s, but its row does not say so", op.Instance, op.State)
	case op.State == protocol.Running && row.ExpiresAt != c.Now+protocol.HeartbeatSeconds:
		c.fail("instance %q expires in %d seconds", op.Instance, row.ExpiresAt-c.Now)
	case len(row.Metadata) > protocol.MaxMetadataBytes:
		c.fail("instance %q has %d bytes of metadata", op.Instance, len(row.Metadata))
	}
}

func endedFinal(c *Checker) {
	op := c.beat()
	if op == nil {
		return
	}
	for i := range c.Before.Heartbeats {
		a := &c.Before.Heartbeats[i]
		if a.Instance == op.Instance && !c.answered(protocol.Invalid) && (a.State == protocol.Ended && op.State == protocol.Running || a.Agent != op.Agent) {
			c.seen()
		}
		switch b := protocol.Find(c.After.Heartbeats, a.Instance); {
		case b == nil:
			c.fail("instance %q was removed, so its ID can be used again", a.Instance)
		case a.State == protocol.Ended && b.State != protocol.Ended:
			c.fail("instance %q was ENDED and is %s", a.Instance, b.State)
		case a.Agent != b.Agent:
			c.fail("instance %q passed from agent %q to %q", a.Instance, a.Agent, b.Agent)
		}
	}
}

// heartbeatNoAuthority is half of H3: a heartbeat writes nothing else. The
// simulator checks that nothing reads one, by running again without them.
func heartbeatNoAuthority(c *Checker) {
	if op := c.beat(); op != nil {
		if c.answered(protocol.OK) {
			c.seen()
		}
		if c.queueChanged() {
			c.fail("the heartbeat of instance %q changed the queue or the Brain", op.Instance)
		}
	}
}

func capacity(c *Checker) {
	if c.Reply == nil || c.Reply.Fabric == nil {
		return
	}
	agents := map[string]bool{}
	for i := range c.After.Events {
		if event := &c.After.Events[i]; event.Agent != "" && event.At+protocol.RecentAgentSeconds > c.Now {
			agents[event.Agent] = true
		}
	}
	for _, row := range c.After.Heartbeats {
		if row.State == protocol.Running && row.ExpiresAt > c.Now {
			agents[row.Agent] = true
		}
	}
	if len(agents) > 0 {
		c.seen()
	}
	if c.Reply.Fabric.Capacity != int64(len(agents)) {
		c.fail("capacity is %d, but %d agents are recent or live", c.Reply.Fabric.Capacity, len(agents))
	}
	if c.StateChanged() {
		c.fail("reading the fabric state changed the state")
	}
}
