package bridge

import (
	"cmp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/engine/shrink"
)

// Job is what Enqueue and Insert both say of a new job.
type Job struct {
	ID       string
	Priority string // Any text, to try a bad one.
	Op       string
	Timeout  int
	Payload  string // Used when there is no Command.
	Pad      int    // Spaces fill the payload to this many bytes.
	Command  Command
}

func (j *Job) Syntax(s *scenarios.Syntax) {
	s.Takes("a job ID", &j.ID)
	s.Text("priority", &j.Priority)
	s.Text("op", &j.Op)
	s.Number("timeout", &j.Timeout, -maxNumber, maxNumber)
	s.Text("payload", &j.Payload).ReplacesCommand = true
	s.Number("pad", &j.Pad, 0, 2*protocol.MaxPayloadBytes)
	j.Command.syntax(s)
}

func (j *Job) Defines(kind *shrink.Kind) string {
	if kind == jobNames {
		return j.ID
	}
	return j.Command.Defines(kind)
}

// row returns the job as the protocol has it.
func (j *Job) row(s *protocol.State) protocol.Enqueue {
	job := protocol.Enqueue{ID: j.ID, Op: or(j.Op, protocol.OpBrain), Payload: j.Payload}
	if j.Priority != "" {
		job.Priority = model.ParsePriority(j.Priority)
	}
	if len(j.Command) > 0 {
		payload := append(make([]byte, 0, 256), `{"args":[`...)
		for i, arg := range j.Command.filled(s) {
			if i > 0 {
				payload = append(payload, ',')
			}
			payload, _ = jsontext.AppendQuote(payload, arg) // It replaces invalid UTF-8, as a client's encoder would.
		}
		job.Payload = string(payload) + `],"timeout":` + strconv.Itoa(cmp.Or(j.Timeout, 60)) + "}"
	}
	job.Payload += strings.Repeat(" ", max(0, j.Pad-len(job.Payload)))
	return job
}

// simpler returns the job with each plainer command.
func (j Job) simpler() (jobs []Job) {
	commands := j.Command.simpler(false)
	if j.Payload != "" {
		commands = []Command{plainestCommand}
	}
	for _, command := range commands {
		j.Command, j.Payload = command, ""
		jobs = append(jobs, j)
	}
	return jobs
}

// draft is a job that the generator is about to add, through the API or by plain SQL.
type draft struct {
	Insert
	client string // Empty for plain SQL. Otherwise only Job counts.
}

func (g *generator) draftJob(command Command) *draft {
	d := &draft{client: g.asClient()}
	d.Job = Job{ID: g.newID(), Command: command, Priority: pick(g, g.priorities...), Timeout: rarely(g, 4, 1, 2, protocol.MaxTimeoutSeconds)}
	if g.oneIn(g.plain) {
		d.client, d.Created, d.Spelling = "", rarely(g, 3, "-1", "-1", "+1", "-2", "-86400"), rarely(g, 2, spellings...)
	}
	return d
}

func (g *generator) add(d *draft) {
	if g.has(protocol.HasRemoteSQL) {
		if !utf8.ValidString(d.Payload) { // JSON cannot carry it to the program.
			d.Payload = "{bad"
		}
		if d.ID == "" || d.Priority == "high" { // There is no API to call these invalid.
			d.client = ""
		}
	}
	if d.client == "" {
		g.do("sql", &d.Insert)
	} else {
		g.do(d.client, &Enqueue{d.Job})
	}
}

// newID returns an ID whose order has nothing to do with the order of insertion.
func (g *generator) newID() string {
	g.jobs++
	if g.oneIn(20 * g.oddNames) {
		return g.longName(strconv.Itoa(g.jobs), protocol.MaxJobIDBytes)
	}
	if g.oneIn(g.oddNames) {
		if id := oddName(g, g.w.State().Jobs); !g.exists(id) {
			return id
		}
	}
	return g.orOdd(pick(g, "a", "b", "k", "z", "Z", "é")) + strconv.Itoa(g.jobs)
}

func (g *generator) exists(id string) bool { return protocol.Find(g.w.State().Jobs, id) != nil }

func isLeased(job *protocol.Job) bool { return job.State == protocol.Leased }

// anyJob returns the ID of a job, an open one more often than not.
func (g *generator) anyJob() string {
	jobs := g.w.State().Jobs
	job := find(g, jobs, func(job *protocol.Job) bool { return !model.Terminal(job.State) })
	if job == nil || g.oneIn(3) {
		job = find(g, jobs, nil)
	}
	if job == nil || g.oneIn(30) {
		return "nobody"
	}
	return job.ID
}
