package bridge

import (
	"encoding/json"
	"slices"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
)

// serial returns steps that give the Brain the same commands at the same times
// as the run that left this state, one after another. Removing steps cannot undo
// the detours of jobs that waited in the queue, and a fault of the Brain needs none.
func serial(s *protocol.State, now protocol.Time) []scenarios.Step {
	steps := []scenarios.Step{{Actor: "operator", Action: toHostBridge}}
	clock := protocol.Time(scenarios.Start)
	run := func(job *protocol.Job, at protocol.Time) {
		var payload struct{ Args []string }
		if job == nil || json.Unmarshal([]byte(job.Payload), &payload) != nil || len(payload.Args) == 0 {
			return
		}
		for at != clock {
			jump := scenarios.JumpBy(int(at - clock))
			steps, clock = append(steps, jump), clock+protocol.Time(jump.Action.(*scenarios.Jump).Seconds)
		}
		steps = append(steps, scenarios.Step{Actor: "client", Action: &Run{payload.Args}})
	}
	for _, event := range s.Events {
		run(protocol.Find(s.Jobs, event.JobID), event.At)
	}
	// The command that failed may have made no event. Its job is still LEASED.
	for i := range s.Jobs {
		job := &s.Jobs[i]
		if job.State == protocol.Leased && !slices.ContainsFunc(s.Events, func(event protocol.Event) bool { return event.JobID == job.ID }) {
			run(job, now)
		}
	}
	return steps
}
