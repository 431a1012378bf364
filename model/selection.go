package model

import (
	"cmp"
	"slices"
	"strings"

	"bridgecheck/model/protocol"
)

// Place is a READY job's place in the line.
type Place struct {
	Job    *protocol.Job
	Rule   protocol.RuleID // S3 or S4 if the job is held.
	Behind *protocol.Job   // The commit or registration that holds it.

	command protocol.Command
	agent   string
}

// Line is section S. It returns the READY jobs by rank, and what holds each.
// The result lasts until the next call on m.
func (m *Model) Line(s *protocol.State) []Place {
	m.gather(s)
	for i := range m.line {
		place := &m.line[i]
		if admission(place.command) && m.barrier != nil && older(m.barrier, place.Job) {
			place.Rule, place.Behind = "S3", m.barrier
		} else if place.command == protocol.CmdClaim && place.agent != "" {
			if at, paired := slices.BinarySearchFunc(m.registrations, *place, byPair); paired {
				place.Rule, place.Behind = "S4", m.registrations[at].Job
			}
		}
	}
	slices.SortFunc(m.line, byRank)
	return m.line
}

// gather finds the READY jobs, and the open ones that can hold them. Of the
// commits it keeps the oldest: if any holds a job, that one does.
func (m *Model) gather(s *protocol.State) {
	m.line, m.registrations, m.barrier = slices.Grow(m.line[:0], len(s.Jobs)), m.registrations[:0], nil
	for i := range s.Jobs {
		job := &s.Jobs[i]
		if Terminal(job.State) {
			continue
		}
		command, request := m.command(job)
		place := Place{Job: job, command: command, agent: request.pair}
		if job.State == protocol.Ready {
			m.line = append(m.line, place)
		}
		if command == protocol.CmdCommit && m.holds(job, NoBarrier, NoLeasedBarrier) && (m.barrier == nil || older(job, m.barrier)) {
			m.barrier = job
		}
		if command == protocol.CmdRegisterAgent && m.holds(job, NoPair, NoLeasedPair) {
			m.registrations = append(m.registrations, place)
		}
	}
	slices.SortFunc(m.registrations, byPair)
}

// holds is true of every open commit and registration, unless a waiver says otherwise.
func (m *Model) holds(job *protocol.Job, never, notOnceLeased Waiver) bool {
	return !m.hasWaiver(never) && (job.State == protocol.Ready || !m.hasWaiver(notOnceLeased))
}

// Admission reports whether the barrier applies to the job (S3).
func (p Place) Admission() bool { return admission(p.command) }

// Barrier returns the oldest open commit that the last call of Line found, or nil.
func (m *Model) Barrier() *protocol.Job { return m.barrier }

// Kind is all that Line takes from a job's op and payload: the command, if the
// job is valid, and the agent, if it can be half of a pair.
func (m *Model) Kind(job *protocol.Job) (protocol.Command, string) {
	command, request := m.command(job)
	if command != protocol.CmdRegisterAgent && command != protocol.CmdClaim {
		return command, ""
	}
	return command, request.pair
}

// Next is S5. It returns the job that a poll takes, or nil.
func (m *Model) Next(s *protocol.State) *protocol.Job {
	for _, place := range m.Line(s) {
		if place.Behind == nil {
			return place.Job
		}
	}
	return nil
}

func admission(command protocol.Command) bool {
	switch command {
	case protocol.CmdStatus, protocol.CmdVerifyChain, protocol.CmdVerifyClaimGraph,
		protocol.CmdRegisterAgent, protocol.CmdClaim:
		return true
	}
	return false
}

func older(a, b *protocol.Job) bool {
	return a.CreatedAt < b.CreatedAt || a.CreatedAt == b.CreatedAt && a.Seq < b.Seq
}

// byRank is S1 and S2.
func byRank(a, b Place) int {
	if recovery := a.command == protocol.CmdRecoverStale; recovery != (b.command == protocol.CmdRecoverStale) {
		if recovery {
			return -1
		}
		return 1
	}
	if order := cmp.Or(
		cmp.Compare(min(b.Job.Priority, protocol.PriorityCap), min(a.Job.Priority, protocol.PriorityCap)),
		cmp.Compare(a.Job.CreatedAt, b.Job.CreatedAt),
	); order != 0 {
		return order
	}
	return strings.Compare(a.Job.ID, b.Job.ID)
}

// byPair is zero for the two halves of a pair (S4).
func byPair(a, b Place) int {
	return cmp.Or(cmp.Compare(a.Job.CreatedAt, b.Job.CreatedAt), strings.Compare(a.agent, b.agent))
}

// pairAgent is the agent of S4.
func pairAgent(command protocol.Command, args []string) string {
	if command == protocol.CmdRegisterAgent && len(args) > 0 {
		return args[0]
	}
	for i, arg := range args {
		if agent, found := strings.CutPrefix(arg, "--agent="); found {
			return agent
		}
		if arg == "--agent" && i+1 < len(args) {
			return args[i+1]
		}
	}
	return ""
}
