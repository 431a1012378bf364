package space

import (
	"encoding/json"
	"fmt"
	"strconv"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
)

// Step spells a move of n as a line of a scenario.
func (s *Space) Step(n *Node, move Move) scenarios.Step {
	by := func(actor string, action scenarios.Action) scenarios.Step {
		return scenarios.Step{Actor: actor, Action: action}
	}
	switch op := move.Op.(type) {
	case nil:
		return scenarios.JumpBy(int(s.Tick))
	case *protocol.Enqueue:
		if move.Whole {
			return by("client", &bridge.Run{Command: spellJob(op).Command})
		}
		return by("client", &bridge.Enqueue{Job: spellJob(op)})
	case *protocol.Insert:
		return by("client", &bridge.Insert{Job: spellJob(&op.Enqueue), State: string(op.State), Owner: string(op.Owner), Expires: fmt.Sprint("+", protocol.QueueLeaseSeconds)})
	case *protocol.Poll:
		return by(op.Worker, &bridge.Poll{Worker: op.Worker, Instance: op.Instance, Writer: ifOther(string(op.Writer), string(n.Writer))})
	case *protocol.Execute:
		return by(op.Worker, &bridge.Execute{Lease: s.spellLease(n, op.Fence)})
	case *protocol.Finish:
		return by(op.Worker, &bridge.Result{Lease: s.spellLease(n, op.Fence), State: string(op.State), Code: string(op.Failure.Code)})
	case *protocol.Beat:
		return by("client", new(spellBeat(op)))
	case *protocol.WriteBeat:
		return by("client", &bridge.SQLBeat{Beat: spellBeat(&op.Beat), Clause: op.Clause})
	case *protocol.SetWriter:
		return by("operator", &bridge.SetWriter{Writer: string(op.Writer), AcceptLag: op.AcceptLag})
	case *protocol.Qualify:
		return by("operator", &bridge.Qualify{Command: op.Command.String(), Evidence: op.Evidence})
	case *protocol.VerifyReplica:
		return by("operator", &bridge.Replicate{Name: op.Name})
	}
	step, err := bridge.Grammar.ParseStep("operator " + move.Op.Verb())
	if err != nil {
		panic(fmt.Sprintf("the explorer cannot spell %s: %v", move.Op.Verb(), err))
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

func spellJob(op *protocol.Enqueue) bridge.Job {
	job := bridge.Job{ID: op.ID, Priority: ifOther(strconv.FormatFloat(float64(op.Priority), 'f', -1, 64), "0")}
	var body struct{ Args []string }
	if json.Unmarshal([]byte(op.Payload), &body) != nil {
		job.Payload = op.Payload
	}
	job.Command = body.Args
	return job
}

// spellLease states how a fence differs from the true one.
func (s *Space) spellLease(n *Node, f protocol.Fence) bridge.Lease {
	truth := s.model.Fence(&n.State, protocol.Find(n.Jobs, f.JobID))
	return bridge.Lease{
		Job: f.JobID, Worker: ifOther(f.Worker, truth.Worker), Instance: ifOther(f.Instance, truth.Instance), SHA256: ifOther(f.PayloadSHA256, truth.PayloadSHA256),
		Attempt: int(f.Attempt - truth.Attempt), Epoch: int(f.Epoch - truth.Epoch), Transport: int(f.Transport - truth.Transport),
	}
}

func spellBeat(b *protocol.Beat) bridge.Beat {
	return bridge.Beat{Instance: b.Instance, Agent: b.Agent, State: string(b.State), Workstream: b.Workstream}
}
