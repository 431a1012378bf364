package properties

import "bridgecheck/model/protocol"

var agentKeepsTrack = Invariant{ID: "agent-keeps-track", Rules: rules("C1 C4"), Needs: protocol.HasClient, when: afterSession,
	Promise: "An agent holds the task that its receipts last gave it, refreshes its heartbeat after each activity, and sends only its commits ahead of the line.",
	Premise: "An agent reads a receipt that gives it a task, or ends its lease.",
	check: onSession(func(c *Checker, s *session) {
		if s.Kind == Working || s.Kind == Submitting || s.Kind == Reading || s.Cut {
			return
		}
		var holds *string
		for i := range s.jobs {
			job := &s.jobs[i]
			// A commit goes stale while it waits, and so does the read of the generation that comes before it.
			ahead := job.name == protocol.CmdCommit || job.name == protocol.CmdRenewLease && job.number("--seconds") == 1
			if ahead != (job.Priority > 0) {
				c.fail("the agent gave its %s the priority %v", job.name, job.Priority)
			}
			if !job.answered() || job.lostByRestore() {
				continue
			}
			switch code := job.code(); {
			case job.name == protocol.CmdClaim && (code == "" || code == protocol.CodeAgentHoldsTask):
				holds = &job.end.Receipt.Result.Task
			case job.name == protocol.CmdCommit && code == "", code == protocol.CodeTaskLeaseLost, code == protocol.CodeTaskLeaseExpired:
				holds = new("")
			}
		}
		if c.exercisedIf(holds != nil) && *holds != s.Holds {
			c.fail("by its receipts the agent holds %q, but it says %q", *holds, s.Holds)
		}
		if moves := s.moves(); s.Succeeded && (len(moves) == 0 || moves[len(moves)-1] != "beat") {
			c.fail("the agent did not refresh its heartbeat after %v", moves)
		}
	}),
}
