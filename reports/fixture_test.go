package reports

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

const noon = Instant(1798891200_000) // 2027-01-02 12:00:00.

// passing is the record of one shard of a check. Its counts and digest depend
// on the seeds alone, as those of the simulator do.
func passing(plan Plan) *Run {
	run := &Run{
		Format: Format, Command: "check", Subject: "impl", Build: "b1", Plan: &plan, WallSeconds: 1.5,
		Rules: []Rule{{"T2", "Expiry", "our choice"}, {"S1", "The cap", "given"}, {"S3", "The barrier", "given"}, {"L2", "Single flight", "given"}, {"L4", "Results", "given"}, {"A1", "Authority", "given"}},
		Properties: []Property{
			{ID: "single-flight", Rules: []string{"L2"}, Promise: "no poll gives a worker ID a second active lease", Premise: "a worker polls"},
			{ID: "rare", Rules: []string{"S3", "T2"}, Promise: "a held job waits", Premise: "a job is held"},
			{ID: "model", Promise: "the implementation does what the model does"},
		},
		Faults: []Count{{Name: "crash"}, {Name: "flood"}},
	}
	for n := plan.Shard - 1; int64(n) < plan.Seeds; n += plan.Shards {
		run.Seeds++
		run.Steps += int64(100 + n)
		run.Digest.Add(sha256.Sum256(fmt.Append(nil, plan.First+uint64(n))))
		run.Properties[0].Exercised += int64(n + 1)
		run.Properties[2].Exercised++
		run.Faults[0].Count += 2
		if n == 1 {
			run.Properties[1].Exercised++
		}
	}
	if plan.Shard == 1 {
		run.Properties = slices.Insert(run.Properties, 0, Property{ID: "law-cap", Rules: []string{"S1"}, Exercised: 100})
		run.Scenarios = []Scenario{{Name: "expiry", Rules: []string{"L4"}, Passed: true}}
	}
	run.Judge()
	return run
}

func whole() *Run { return passing(Plan{First: 7, Seeds: 10, Shard: 1, Shards: 1}) }

// job is a row of the tests' own workload.
type job struct {
	id, state, owner, note string
	until                  Instant
}

var jobs = &Layout[job]{
	Table: Table{Name: "job", Columns: []Column{{Name: "job"}, {Name: "state"}, {Name: "owner"}, {Name: "until", Time: true}, {Name: "note", Extra: true}}},
	Key:   func(j *job) string { return j.id },
	Cells: func(j *job) []string { return []string{j.id, j.state, j.owner, j.until.String(), j.note} },
	Status: func(j *job) Status {
		status := Status{State: j.state, Ended: j.state == "FAILED"}
		if j.state == "LEASED" {
			status.Leases = []Lease{{j.owner, j.until}}
		}
		return status
	},
}

// drawer adds frames to a trace.
type drawer struct {
	Trace
	sheet Sheet[job]
}

func (d *drawer) add(frame Frame, rows ...job) {
	d.sheet.Draw(&frame, jobs, rows)
	d.Frames = append(d.Frames, frame)
}

func manyJobs(count int) (rows []job) {
	for i := range count {
		rows = append(rows, job{id: fmt.Sprint("job-", i), state: "READY"})
	}
	return rows
}

// race is two polls that give one worker both job a and job b.
func race(a, b string) *Trace {
	readyA, readyB := job{id: a, state: "READY"}, job{id: b, state: "READY"}
	leasedA, leasedB := job{a, "LEASED", "w1", "", noon + 180_000}, job{b, "LEASED", "w1", "twice", noon + 359_000}
	d := drawer{Trace: Trace{Title: "seed 8841"}}
	d.add(Frame{Step: 1, At: noon, Actor: "client", Action: "enqueue " + a, Reply: "ok"}, readyA)
	d.add(Frame{Step: 2, At: noon, Actor: "client", Action: "enqueue " + b, Fault: "reply lost"}, readyA, readyB)
	d.add(Frame{Step: 3, At: noon, Actor: "p1", Action: "poll w1", Paused: true, Detail: []string{"BEGIN", "COMMIT"}}, readyA, readyB)
	d.add(Frame{Step: 4, At: noon, Actor: "p2", Action: "poll w1", Reply: "leased " + a}, leasedA, readyB)
	d.add(Frame{Step: 5, At: noon + 179_000, Actor: "clock", Action: "+179"}, leasedA, readyB)
	d.add(Frame{
		Step: 6, At: noon + 179_000, Actor: "p1", Action: "resume", Reply: "leased " + b, Model: "busy", Broken: "w1 holds " + a + " and " + b,
		Differences: jobs.Differences([]job{leasedA, leasedB}, []job{leasedA, readyB}),
	}, leasedA, leasedB)
	return &d.Trace
}

func failing() *Run {
	run := whole()
	run.Properties[1].Violations = 1
	run.Failures = []Failure{{
		Property: "single-flight", Seed: 8841, Steps: 6, ShrunkFrom: 173, Message: "w1 holds a and b", Trace: race("a", "b"),
		File: "out/failures/single-flight-8841.scenario", Replay: "bridgecheck replay out/failures/single-flight-8841.scenario",
	}}
	run.Judge()
	return run
}

// hostile tries to be markup, a terminal control and a workflow command.
const hostile = "</script><img src=x onerror=alert(1)>\"'`|```]]>\x1b[2J\x00\u202e\xff\r\n::error::x\n##[error]y"

// infested has text in every place that holds any, and count of everything.
func infested(text string, count int) *Run {
	texts, rules := slices.Repeat([]string{text}, count), []string{text, "L2"}
	trace := race(text, text+"2")
	trace.Title = text
	frame := trace.Frames[5]
	frame.Actor, frame.Fault, frame.Model, frame.Detail = text, text, text, texts
	frame.Tables, frame.Changes, frame.Differences = []Table{{Name: text, Columns: []Column{{Name: text}, {Name: text + "2", Time: true}}}}, nil, nil
	for i := range count {
		id := fmt.Sprint(i, text)
		status := Status{State: text, Leases: []Lease{{Owner: text}}}
		frame.Changes = append(frame.Changes, Change{Table: text, Key: id, Set: map[string]string{text: id, text + "2": text}, Status: status})
		frame.Differences = append(frame.Differences, Difference{text, id, id, text, text, text})
	}
	trace.Frames = append(trace.Frames, slices.Repeat([]Frame{frame}, count)...)
	run := &Run{Command: text, Subject: text, Build: text, Problems: texts, NotChecked: texts, Exploration: &Exploration{}, Rules: slices.Repeat([]Rule{{text, text, text}}, count)}
	for i := range count {
		id := fmt.Sprint(text, i)
		run.Properties = append(run.Properties, Property{ID: id, Rules: rules, Promise: text, Premise: text, Exercised: int64(i)})
		run.Failures = append(run.Failures, Failure{Property: id, Message: text, Replay: text, Trace: trace}, Failure{Property: id, Message: text})
		run.Scenarios = append(run.Scenarios, Scenario{Name: text, Rules: rules})
		run.Codes = append(run.Codes, Count{Name: text})
		run.Traces = append(run.Traces, *trace)
		run.Configurations = append(run.Configurations, Configuration{Name: text, Bounds: text, Rules: rules, Complete: true})
		run.Bugs = append(run.Bugs, Bug{Name: text, Rule: rules[0], CaughtBy: id, Alone: texts})
		run.Findings = append(run.Findings, Finding{Topic: text, Text: text, Items: texts})
	}
	return run
}

// save writes only run.json, in a new folder.
func save(t testing.TB, run *Run) string {
	t.Helper()
	dir := t.TempDir()
	file, err := os.Create(filepath.Join(dir, recordName))
	must(t, err)
	defer file.Close()
	must(t, record(file, run))
	return dir
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
