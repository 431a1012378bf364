package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"bridgecheck/internal/mutants"
	"bridgecheck/internal/mutants/mechanical/active"
)

const (
	bySearch    = "the generated search"
	byScenarios = "the written scenarios"
	byTests     = "the tests of impl"
)

var tested = []string{"./impl/dispatch", "./impl/syntax", "./impl", "./impl/replica"}

// Under some mutants the tests on thousands of rows are quadratic, and under others endless.
// Only a timeout could tell which, and then the score would depend on the machine.
var bulky = regexp.MustCompile(`CostIsFlat|BulkMove|PairedClaimsComeBack`)

// court runs the programs that are built from the schemata, one at a time.
type court struct {
	ctx       context.Context
	root, out string
	harness   mutants.Program
	tests     []test
}

type test struct {
	program   mutants.Program
	pkg, name string
}

func (c *court) build(overlay *mutants.Overlay) (err error) {
	if c.harness, err = overlay.Build(c.ctx, "./cmd/bridgecheck"); err != nil {
		return err
	}
	for _, pkg := range tested {
		program, err := overlay.BuildTest(c.ctx, pkg)
		if err != nil {
			return err
		}
		names, err := exec.CommandContext(c.ctx, string(program), "-test.list=^(Test|Fuzz)").Output()
		if err != nil {
			return fmt.Errorf("cannot list the tests of %s: %w", pkg, err)
		}
		for _, name := range strings.Fields(string(names)) {
			if !bulky.MatchString(name) {
				c.tests = append(c.tests, test{program: program, pkg: pkg, name: name})
			}
		}
	}
	return nil
}

// switchOn holds for every program that starts from now on.
func switchOn(herd []*mutant) {
	var numbers []byte
	for _, m := range herd {
		numbers = fmt.Append(numbers, m.number, " ")
	}
	_ = os.Setenv(active.Variable, string(numbers)) // It fails only on a bad name or a NUL.
}

func (c *court) search(herd []*mutant, from, to int) (*failure, error) {
	switchOn(herd)
	run, err := c.harness.Record(c.ctx, c.out, "check", "--level=lockstep", "--seeds-only", "--jobs=1", fmt.Sprint("--seed=", from), fmt.Sprint("--seeds=", to-from))
	switch {
	case c.ctx.Err() != nil:
		return nil, c.ctx.Err()
	case err != nil && strings.Contains(err.Error(), "\npanic: "):
		return &failure{from, "the program does not start", true}, nil
	case err != nil:
		return nil, err
	case len(run.Failures) > 0:
		f := run.Failures[0]
		return &failure{int(f.Seed), fmt.Sprintf("%s, seed %d", f.Property, f.Seed), strings.Contains(f.Message, "SQL logic error")}, nil
	case len(run.Problems) > 0 && strings.Contains(run.Problems[0], "cannot open the implementation's store"):
		return &failure{from, "the schema does not load", true}, nil
	case len(run.Problems) > 0:
		return nil, fmt.Errorf("the search has no verdict on %s: %s", describe(herd), run.Problems[0])
	}
	return nil, nil
}

// scenarios has one case: the whole corpus.
func (c *court) scenarios(herd []*mutant, _, _ int) (*failure, error) {
	switchOn(herd)
	output, err := exec.CommandContext(c.ctx, string(c.harness), "replay", filepath.Join(c.root, "scenarios")).CombinedOutput()
	if err == nil || c.ctx.Err() != nil {
		return nil, c.ctx.Err()
	}
	for line := range strings.Lines(string(output)) {
		if path, failed := strings.CutPrefix(line, "FAIL  "); failed {
			return &failure{by: filepath.Base(strings.TrimSpace(path))}, nil
		}
	}
	return nil, fmt.Errorf("the scenarios have no verdict on %s: %w\n%.2000s", describe(herd), err, output)
}

func (c *court) test(herd []*mutant, from, to int) (*failure, error) {
	switchOn(herd)
	for i, t := range c.tests[from:to] {
		command := exec.CommandContext(c.ctx, string(t.program), "-test.failfast", "-test.timeout=5m", "-test.run=^"+t.name+"$")
		command.Dir = filepath.Join(c.root, t.pkg)
		if err := command.Run(); errors.As(err, new(*exec.ExitError)) {
			return &failure{at: from + i, by: t.name}, c.ctx.Err()
		} else if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func describe(herd []*mutant) string {
	if len(herd) == 1 {
		return herd[0].name
	}
	return fmt.Sprint(len(herd), " mutants")
}
