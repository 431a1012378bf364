package explore

import (
	"bridgecheck/model/protocol"
	"bridgecheck/reports"
	"bridgecheck/sim/explore/graph"
	"bridgecheck/sim/explore/space"
)

// starvation is the one property that is not in package properties: no finite run can break it.
var starvation = reports.Property{
	ID: "commit-not-starved", Rules: []string{"S3"},
	Promise: "No endless stream of admission jobs keeps a commit READY while workers keep polling.",
	Premise: "A free worker polls while a commit is READY.",
}

// backlog measures the work that is left. It is zero only for a drained queue.
// If no Work move raises it, and some Work move lowers it in every state where
// it is not zero, then fair workers drain the queue from every state.
func backlog(n *space.Node) (sum protocol.Time) {
	for i := range n.Jobs {
		switch job := &n.Jobs[i]; job.State {
		case protocol.Ready:
			sum += 2 + protocol.QueueLeaseSeconds
		case protocol.Leased:
			sum += 1 + max(0, job.ExpiresAt-n.Now)
		}
	}
	return sum
}

// waitingCommit returns the oldest READY commit, if any.
func waitingCommit(n *space.Node) *protocol.Job {
	for i := range n.Jobs {
		if job := &n.Jobs[i]; job.State == protocol.Ready && job.Payload == space.Commit.Payload {
			return job
		}
	}
	return nil
}

// starving labels a move from a state with a READY commit. Only admission jobs
// arrive in a cycle, so no commit leaves READY in it either: none could replace it.
// Workers are fair to the commit if one that is free to take it polls.
func starving(move space.Move, outcome protocol.Outcome) graph.Label {
	switch {
	case move.Role == space.Arrival:
		return graph.Outside
	case outcome == protocol.Granted || outcome == protocol.Rejected || outcome == protocol.Empty:
		return graph.Fair
	}
	return graph.Inside
}
