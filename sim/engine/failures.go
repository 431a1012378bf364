package engine

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
)

// This file gives each failure its place in the record, and its file.

// addFound adds a failure that has no file yet.
func (c *collector) addFound(r result, shrunkFrom int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	failure := c.describe(r, c.fileFor(r, ""))
	failure.ShrunkFrom, c.unsaved[failure.File] = shrunkFrom, found{r.Script, c.Description}
	c.addFailure(failure)
	for file := range c.unsaved {
		if !slices.ContainsFunc(c.run.Failures, func(f reports.Failure) bool { return f.File == file }) {
			delete(c.unsaved, file)
		}
	}
}

func (c *collector) addFailure(failure reports.Failure) {
	c.failed = true
	if p := c.property(failure.Property); p != nil {
		p.Violations++
	}
	c.run.Add(&reports.Run{Failures: []reports.Failure{failure}})
}

func (c *collector) property(id string) *reports.Property {
	if i := slices.IndexFunc(c.run.Properties, func(p reports.Property) bool { return p.ID == id }); i >= 0 {
		return &c.run.Properties[i]
	}
	return nil
}

func (c *collector) describe(r result, file string) reports.Failure {
	failure := reports.Failure{Property: r.Failure.Invariant, Seed: r.Seed, Steps: len(r.Script), Message: r.Failure.Message, File: file}
	failure.Replay = strings.TrimSpace("bridgecheck replay "+c.Flags) + " " + reports.ShellWord(file)
	if len(r.Frames) > 0 {
		failure.Trace = &reports.Trace{Frames: r.Frames}
	}
	return failure
}

func (c *collector) fileFor(r result, suffix string) string {
	if c.Label != "" {
		suffix = "-" + c.Label + suffix
	}
	origin := fmt.Sprint(r.Seed)
	if c.unseeded {
		origin = c.run.Command
	}
	return filepath.Join(c.out, "failures", r.Failure.Invariant+"-"+origin+suffix+scenarios.Extension)
}

// saveProvisionally saves the first failure of each invariant before it is shrunk, so that not even
// a kill loses it. It returns the function that tells the user how far the shrinking has got.
func (c *collector) saveProvisionally(r result) func(steps int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	failure := c.describe(r, c.fileFor(r, "-unshrunk"))
	if c.provisional[failure.Property] == "" && len(r.Script) > 0 && c.save(&failure, found{r.Script, c.Description}) == nil { // The final save reports an error.
		c.provisional[failure.Property] = failure.File
	}
	failure.File, failure.ShrunkFrom = c.provisional[failure.Property], len(r.Script)
	return func(steps int) {
		if failure.Steps = steps; c.shrinking != nil {
			c.locked(func() { c.shrinking(failure) })
		}
	}
}

func (c *collector) save(failure *reports.Failure, f found) error {
	steps, err := f.script.read(f.suite.Grammar)
	if err != nil {
		return err
	}
	note := fmt.Sprintf("Seed %d broke %s: %s", failure.Seed, failure.Property, failure.Message)
	if c.unseeded {
		note = fmt.Sprintf("A run of %s broke %s: %s", c.run.Command, failure.Property, failure.Message)
	}
	scenario := scenarios.Scenario{Steps: steps, FoundWith: f.suite.Flags, Notes: []string{note}}
	if p := c.property(failure.Property); p != nil {
		scenario.Rules = p.Rules
	}
	return failure.Save([]byte(scenario.String()))
}
