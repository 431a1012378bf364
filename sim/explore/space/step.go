package space

import (
	"encoding/json"
	"fmt"
	"strconv"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
)

// Step spells a move of n as a line of a scenario.
func (s *Space) Step(n *Node, move Move) scenarios.Step {
	if move.Op == nil {
		return scenarios.Step{Actor: scenarios.Clock, Verb: scenarios.Jump, Seconds: int(s.Tick)}
	}
	step := scenarios.Step{Actor: "operator", Verb: scenarios.Verb(move.Op.Verb())}
	switch op := move.Op.(type) {
	case *protocol.Enqueue:
		spellJob(&step, op)
		if move.Whole {
			step.Verb, step.Name = scenarios.Run, ""
		}
	case *protocol.Insert:
		spellJob(&step, &op.Enqueue)
		step.State, step.Owner, step.Expires = string(op.State), string(op.Owner), fmt.Sprint("+", protocol.QueueLeaseSeconds)
	case *protocol.Poll:
		step.Actor, step.Name, step.Instance = op.Worker, op.Worker, op.Instance
		step.Writer = ifOther(string(op.Writer), string(n.Writer))
	case *protocol.Execute:
		s.spellFence(&step, n, op.Fence)
	case *protocol.Finish:
		s.spellFence(&step, n, op.Fence)
		step.State, step.Code = string(op.State), string(op.Failure.Code)
	case *protocol.Beat:
		spellBeat(&step, op)
	case *protocol.WriteBeat:
		spellBeat(&step, &op.Beat)
		step.Clause = op.Clause
	case *protocol.SetWriter:
		step.Name, step.AcceptLag = string(op.Writer), op.AcceptLag
	case *protocol.Qualify:
		step.Name, step.Evidence = op.Command.String(), op.Evidence
	case *protocol.VerifyReplica:
		step.Name = op.Name
	}
	return step
}

// ifOther leaves out an option that has its default value.
func ifOther(value, byDefault string) string {
	if value == byDefault {
		return ""
	}
	return value
}

func spellJob(step *scenarios.Step, job *protocol.Enqueue) {
	step.Actor, step.Name = "client", job.ID
	step.Priority = ifOther(strconv.FormatFloat(float64(job.Priority), 'f', -1, 64), "0")
	var body struct{ Args []string }
	if json.Unmarshal([]byte(job.Payload), &body) != nil {
		step.Payload = job.Payload
	}
	step.Args = body.Args
}

// spellFence states how a fence differs from the true one.
func (s *Space) spellFence(step *scenarios.Step, n *Node, fence protocol.Fence) {
	truth := s.model.Fence(&n.State, protocol.Find(n.Jobs, fence.JobID))
	step.Actor, step.Name = fence.Worker, fence.JobID
	step.Worker, step.Instance = ifOther(fence.Worker, truth.Worker), ifOther(fence.Instance, truth.Instance)
	step.SHA256 = ifOther(fence.PayloadSHA256, truth.PayloadSHA256)
	step.Attempt, step.Epoch, step.Transport = int(fence.Attempt-truth.Attempt), int(fence.Epoch-truth.Epoch), int(fence.Transport-truth.Transport)
}

func spellBeat(step *scenarios.Step, beat *protocol.Beat) {
	step.Actor, step.Name, step.Agent = "client", beat.Instance, beat.Agent
	step.State, step.Workstream = string(beat.State), beat.Workstream
}
