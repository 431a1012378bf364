package generate

import (
	"strconv"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
)

// This file holds the moves of workers, and of the clock that they race.

func isLeased(job *protocol.Job) bool { return job.State == protocol.Leased }

func (g *Generator) polling(verb scenarios.Verb) scenarios.Step {
	step := scenarios.Step{Actor: g.asPoller(), Verb: verb, Name: pick(g, g.workers...)}
	if g.instances {
		step.Instance = pick(g, "", "i1", "i2")
	}
	if g.oneIn(3*g.careless) || g.theme == operating && g.oneIn(3) {
		step.Writer = string(pick(g, protocol.ValNative, protocol.HostBridge))
	}
	if g.oneIn(20 * g.oddNames) {
		*pick(g, &step.Name, &step.Instance) = g.longName("w", protocol.MaxNameBytes)
	}
	if g.oneIn(200) {
		*pick(g, &step.Name, &step.Writer) = scenarios.None
	}
	if step.Name == scenarios.None {
		step.Name = ""
	}
	return step
}

func (g *Generator) poll() { g.do(g.polling(scenarios.Poll)) }
func (g *Generator) work() { g.do(g.polling(scenarios.Work)) }

// presenting returns a step that presents a lease: mostly a current one, else an old or altered one.
func (g *Generator) presenting(verb scenarios.Verb) (scenarios.Step, bool) {
	jobs := g.w.State().Jobs
	job := find(g, jobs, isLeased)
	if g.oneIn(g.careless) {
		job = find(g, jobs, func(job *protocol.Job) bool { return job.Attempt != 0 || g.oneIn(4) })
	}
	if job == nil {
		return scenarios.Step{}, false
	}
	step := scenarios.Step{Actor: g.asPoller(), Verb: verb, Name: job.ID}
	if g.oneIn(g.careless) {
		g.breakFence(&step, job)
	}
	return step, true
}

// breakFence alters one part of the lease that a step presents.
func (g *Generator) breakFence(step *scenarios.Step, job *protocol.Job) {
	switch off := pick(g, -1, 1); g.IntN(8) {
	case 0:
		step.Worker = pick(g, "w1", "w2", "W1", scenarios.None)
	case 1, 2:
		step.Instance = pick(g, "i1", "i2", "I1")
		if job.Instance != "" && g.oneIn(2) {
			step.Instance = scenarios.None
		}
	case 3:
		step.Attempt = pick(g, off, off, -int(job.Attempt))
	case 4:
		step.Epoch = pick(g, off, off, -int(g.w.State().Epoch))
	case 5:
		step.Transport = off
	case 6:
		step.SHA256 = pick(g, "0", scenarios.None)
	default:
		step.Name, step.Expect = "never-added", []string{string(protocol.Refused)}
	}
}

// tryFences presents one lease in several wrong ways. Each is refused, so the lease lasts for the next.
func (g *Generator) tryFences() {
	job := find(g, g.w.State().Jobs, isLeased)
	if job == nil {
		g.poll()
		return
	}
	leased := *job
	for range 4 {
		step := scenarios.Step{Actor: g.asPoller(), Verb: pick(g, scenarios.Execute, scenarios.Result), Name: leased.ID}
		g.breakFence(&step, &leased)
		g.do(step)
	}
}

func (g *Generator) execute() {
	if step, ok := g.presenting(scenarios.Execute); ok {
		g.do(step)
	} else {
		g.poll()
	}
}

func (g *Generator) result() {
	step, ok := g.presenting(scenarios.Result)
	switch {
	case !ok:
		g.poll()
		return
	case step.Expect != nil:
	case g.oneIn(5):
		step.Code, step.Body = "WORKER_GAVE_UP", rarely(g, 2, "too slow")
	case g.oneIn(10 * g.oddNames):
		step.Code = g.longName("C", protocol.MaxNameBytes)
	case g.oneIn(8):
		step.Body = `{"n": 1}`
	case g.oneIn(2 * g.oddNames):
		step.Body = pick(g, `null`, `1.0`, `"é"`, `{"b":1e999,"a":"<\u0041>"}`, `"`+strings.Repeat("x", 5000)+`"`)
	case g.oneIn(4 * g.careless):
		step.Options = pick(g, scenarios.Options{State: "READY"}, scenarios.Options{State: "LEASED"},
			scenarios.Options{State: "COMPLETE", Body: "{bad"}, scenarios.Options{Code: scenarios.None})
	}
	g.do(step)
}

// timeOut takes a job, if none is leased, and reports that it timed out, whether or not it has run.
func (g *Generator) timeOut() {
	if find(g, g.w.State().Jobs, isLeased) == nil {
		g.poll()
	}
	if job := find(g, g.w.State().Jobs, isLeased); job != nil {
		g.do(scenarios.Step{Actor: g.asPoller(), Verb: scenarios.Result, Name: job.ID, Options: scenarios.Options{Code: string(protocol.CodeTimeout)}})
	}
}

// jump moves the clock, most often to within a second of a time at which something changes.
func (g *Generator) jump() {
	s, now := g.w.State(), g.w.Now()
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
	if agent := find(g, s.Agents, nil); agent != nil && g.theme == beating {
		consider(agent.SeenAt+protocol.RecentAgentSeconds, 4)
	}
	if worker := find(g, s.Workers, nil); worker != nil && g.theme == operating {
		consider(worker.PolledAt+pick[protocol.Time](g, 0, protocol.HealthyPollSeconds, protocol.HealthyPollSeconds), 8)
	}
	seconds := int(edge-now) + pick(g, -1, 0, 0, 1)
	if seconds == 0 || g.oneIn(4) || g.theme == ordering && !g.oneIn(3) {
		seconds = pick(g, 1, 1, 1, 1, 2, 30, 181, -1, -1, -2, -200)
	}
	if g.oneIn(40) { // To the edge of a day, or far enough to change the date's digits.
		seconds = pick(g, int(86400-now%86400)-1, 86400, -86400, scenarios.LongestJump)
	}
	g.do(scenarios.Step{Actor: scenarios.Clock, Verb: scenarios.Jump, Seconds: min(seconds, scenarios.LongestJump)})
}
