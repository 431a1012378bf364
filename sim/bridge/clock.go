package bridge

import (
	"strconv"
	"strings"
	"time"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
)

// The clock's steps are the engine's own, so only their moves are here.
var clockOperations = []operation{{moves: []move{jumpMove}}}

var jumpMove = move{strict: (*generator).jump, given: (*generator).jumpForward,
	weights: weights{ordering: 6, leases: 12, inputs: 1, tasks: 10, facts: 2, heartbeats: 12, authority: 10, agents: 5, replicas: 1}}

// jump moves the clock, most often to within a second of a time at which something changes.
func (g *generator) jump() {
	s, now := g.w.State(), g.w.Time()
	edge, edges := now+1, 0
	consider := func(t protocol.Time, weight int) {
		edges += weight
		if t > now-200 && g.IntN(edges) < weight {
			edge = t
		}
	}
	for i := range s.Jobs {
		if job := &s.Jobs[i]; isLeased(job) {
			consider(job.ExpiresAt, 4)
			_, timeout, _ := strings.Cut(job.Payload, `"timeout":`)
			if seconds, err := strconv.Atoi(strings.TrimSuffix(timeout, "}")); err == nil {
				consider(job.UpdatedAt+protocol.Time(seconds), pick(g, 1, 3))
			}
		}
	}
	for i := range s.Tasks {
		if task := &s.Tasks[i]; task.State == protocol.TaskLeased {
			consider(task.ExpiresAt, 6)
		}
	}
	if row := find(g, s.Heartbeats, nil); row != nil {
		consider(row.ExpiresAt, 4)
	}
	if agent := find(g, s.Agents, nil); agent != nil && g.theme == heartbeats {
		consider(agent.SeenAt+protocol.RecentAgentSeconds, 4)
	}
	if worker := find(g, s.Workers, nil); worker != nil && g.theme == authority {
		consider(worker.PolledAt+pick[protocol.Time](g, 0, protocol.HealthyPollSeconds, protocol.HealthyPollSeconds), 8)
	}
	seconds := int(edge-now) + pick(g, -1, 0, 0, 1)
	if seconds == 0 || g.oneIn(4) || g.theme == ordering && !g.oneIn(3) {
		seconds = pick(g, 1, 1, 1, 1, 2, 30, 181, -1, -1, -2, -200)
	}
	if g.oneIn(40) { // To the edge of a day, or far enough to change the date's digits.
		seconds = pick(g, int(86400-now%86400)-1, 86400, -86400, scenarios.LongestJump)
	}
	g.schedule.Propose(scenarios.JumpBy(seconds))
}

func (g *generator) jumpForward() {
	seconds := pick(g, 1, 1, 1, 2, 30, protocol.QueueLeaseSeconds+1)
	if job := find(g, g.w.State().Jobs, isLeased); job != nil && g.theme != ordering && !g.oneIn(4) {
		seconds = int(job.ExpiresAt-g.w.Time()) + pick(g, -1, 0, 1, 1)
	}
	if task := find(g, g.w.State().Tasks, taskIsLeased); task != nil && g.theme != leases && !g.oneIn(4) {
		seconds = int(task.ExpiresAt-g.w.Time()) + pick(g, -200, -1, 1, 1, 1)
	}
	if row := find(g, g.w.State().Heartbeats, nil); row != nil && g.theme == heartbeats && g.oneIn(2) {
		seconds = int(row.ExpiresAt-g.w.Time()) + pick(g, -100, -1, 1, 1)
	}
	g.schedule.Propose(scenarios.JumpBy(max(1, seconds)))
}

// spellings are the ways to write a time that the protocol allows (T1), beside SQLite's own.
var spellings = []string{"iso", "zulu", "fraction", "east", "west"}

// spellTime writes a signed number of seconds from now as a time. Other text stays as it is.
func spellTime(now protocol.Time, option, spelling string) string {
	seconds, err := strconv.Atoi(option)
	if err != nil || option[0] != '+' && option[0] != '-' {
		return option
	}
	t := time.Unix(int64(now)+int64(seconds), 0).UTC()
	switch spelling {
	case "iso":
		return t.Format("2006-01-02T15:04:05")
	case "zulu":
		return t.Format(time.RFC3339)
	case "fraction":
		return t.Format("2006-01-02T15:04:05") + ".750Z"
	case "east":
		return t.In(time.FixedZone("", 5*3600+1800)).Format(time.RFC3339)
	case "west":
		return t.In(time.FixedZone("", -13*3600)).Format("2006-01-02 15:04:05.000-07:00")
	}
	return t.Format(time.DateTime)
}

// oddTimes are close to what T1 allows.
var oddTimes = []string{
	"now", "12:30", "2026", "2027-01-01", "2027-01-01 12:00", "2027-02-30 12:00:00", "2027-01-01 24:00:00", "2027-01-01 12:00:60",
	"2027-01-01t12:00:00", "2027-01-01 12:00:00z", "2027-01-01 12:00:00.", "2027-01-01 12:00:00+15:00", "2027-01-01 12:00:00+0100",
	"2027-01-01 12:00:00 ", "1798804800", "2027-01-01 12:00:00.9999", "2027-01-02T02:00:00+14:00", "2027-01-01 12:00:00-00:00",
}
