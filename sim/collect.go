package sim

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
)

// collector folds the workers' results into one record.
type collector struct {
	mu      sync.Mutex
	run     *reports.Run
	subject Subject
	out     string
	started time.Time
	broken  bool                        // Whether the harness itself has failed.
	unsaved map[string][]scenarios.Step // By file, for the failures that the record keeps.
}

func (c *collector) begin(command string, subject Subject, out string) {
	c.run = &reports.Run{Format: reports.Format, Command: command, Subject: subject.name(), NotChecked: subject.Scope().Omissions()}
	c.run.Scope, c.run.Only = subject.Scope().Summary(), subject.Only
	c.subject = subject
	c.out, c.started, c.unsaved = out, time.Now(), map[string][]scenarios.Step{}
}

// do carries out a request. The caller holds mu, which is let go meanwhile.
func (c *collector) do(p *process, req request) {
	c.mu.Unlock()
	result, err := p.do(req)
	c.mu.Lock()
	if err != nil {
		c.run.Problems, c.broken = append(c.run.Problems, err.Error()), true
		return
	}
	for _, found := range result.Findings {
		if req.Scenario == nil {
			found.File = filepath.Join(c.out, "failures", fmt.Sprintf("%s-%d%s", found.Property, found.Seed, scenarios.Extension))
			c.unsaved[found.File] = found.Script
		} else {
			found.File = req.Scenario.Name
			if found.Line > 0 {
				found.Message = fmt.Sprintf("%s:%d: %s", found.File, found.Line, found.Message)
				found.Trace.Frames[len(found.Trace.Frames)-1].Broken = found.Message
			}
		}
		countViolation(&result.Run, found.Property)
		found.Replay = c.subject.replayCommand(found.File)
		result.Run.Failures = append(result.Run.Failures, found.Failure)
	}
	result.Run.Attribute(req.Scenario != nil, req.Laws)
	c.run.Add(&result.Run)
	c.broken = c.broken || result.Stop
	for file := range c.unsaved {
		if !slices.ContainsFunc(c.run.Failures, func(f reports.Failure) bool { return f.File == file }) {
			delete(c.unsaved, file)
		}
	}
}

func countViolation(run *reports.Run, property string) {
	for i := range run.Properties {
		if run.Properties[i].ID == property {
			run.Properties[i].Violations++
		}
	}
}

// conclude saves the failure files, and judges the record.
func (c *collector) conclude() *reports.Run {
	for i, failure := range c.run.Failures {
		if steps, unsaved := c.unsaved[failure.File]; unsaved {
			if err := c.save(&c.run.Failures[i], steps); err != nil {
				c.run.Problems = append(c.run.Problems, fmt.Sprint("a failure could not be saved: ", err))
			}
		}
	}
	c.run.Build, c.run.WallSeconds = Build(), time.Since(c.started).Seconds()
	c.run.Judge()
	return c.run
}

func (c *collector) save(failure *reports.Failure, steps []scenarios.Step) error {
	scenario := scenarios.Scenario{Steps: steps, Target: c.subject.words(), Notes: []string{fmt.Sprintf("Seed %d broke %s: %s", failure.Seed, failure.Property, failure.Message)}}
	if i := slices.IndexFunc(c.run.Properties, func(p reports.Property) bool { return p.ID == failure.Property }); i >= 0 {
		scenario.Rules = c.run.Properties[i].Rules
	}
	return failure.Save([]byte(scenario.String()))
}

// Build identifies this program, so that shards of different builds are not merged.
var Build = sync.OnceValue(func() string {
	self, err := os.Executable()
	if err != nil {
		return "unknown"
	}
	file, err := os.Open(self)
	if err != nil {
		return "unknown"
	}
	defer file.Close()
	// The linker puts a hash of the whole program near its start.
	start, _ := io.ReadAll(io.LimitReader(file, 1<<16))
	return fmt.Sprintf("%.8x", sha256.Sum256(start))
})
