package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"bridgecheck/reports"
	"bridgecheck/sim"
	"bridgecheck/sim/goqueue"
	"bridgecheck/sim/target"
	"bridgecheck/sim/valtown"
)

// subject is the flags that say what to check.
type subject struct {
	programFlags
	Go     *string    `xor:"subject" placeholder:"DIR" help:"Check a Go job queue on SQLite, through the adapter in this folder."`
	Level  *sim.Level `xor:"subject" enum:"lockstep,whole,program,all" placeholder:"LEVEL" help:"How much of the built-in bridge to check: lockstep, whole, program or all. Only lockstep needs no Go (default: all for a check in a checkout, and else lockstep)."`
	Worker string     `hidden:"" help:"The worker of the whole bridge, compiled with a planted bug."`
	Binary string     `hidden:"" help:"The bridge program, compiled with a planted bug."`
}

// programFlags name a val or a target, and the invariants that judge it.
type programFlags struct {
	Val       *string  `xor:"subject" placeholder:"FILE" help:"Check a Val Town val, under Deno, in place of the built-in bridge."`
	Target    *string  `xor:"subject" placeholder:"CMD" help:"Check a program that speaks JSON lines, in place of the built-in bridge."`
	Strict    bool     `help:"Hold the val or target to our choices and the model, as well as the given rules."`
	StrictFor []string `placeholder:"INVARIANT" help:"Hold the val or target to our choices in these invariants only."`
	invariantsFile
	Only []string `placeholder:"INVARIANT" help:"Check only these invariants."`
}

// invariantsFile is the flag that adds a user's own invariants.
type invariantsFile struct {
	Invariants *string `placeholder:"FILE" help:"Also check the invariants that this SQL file states."`
}

// path returns nothing if the flag was not given. An empty value, as from an unset variable, must not pass for that.
func (f invariantsFile) path() (string, error) {
	if f.Invariants == nil {
		return "", nil
	} else if *f.Invariants == "" {
		return "", errors.New("--invariants needs a file")
	}
	return *f.Invariants, nil
}

// resolve makes the subject ready to run. The caller must Close it, even after an error.
func (s subject) resolve(ctx context.Context) (resolved sim.Subject, err error) {
	resolved = sim.Subject{Only: s.Only, Strict: s.Strict, StrictFor: s.StrictFor, Worker: s.Worker, Binary: s.Binary}
	if s.Level != nil {
		resolved.Level = *s.Level
	}
	if resolved.Invariants, err = s.path(); err != nil {
		return resolved, err
	}
	switch {
	case s.Val != nil:
		if resolved.Target, err = valtown.Program(*s.Val); err != nil {
			return resolved, fmt.Errorf("--val: %w", err)
		}
		resolved.Flags = []string{"--val", *s.Val}
	case s.Target != nil && strings.TrimSpace(*s.Target) == "":
		return resolved, errors.New("--target needs a command")
	case s.Target != nil:
		resolved.Target, resolved.Flags = target.Shell(*s.Target), []string{"--target", *s.Target}
	case s.Strict || len(s.StrictFor) > 0:
		return resolved, errors.New("--strict goes with --val or --target, as does --strict-for; the built-in bridge and a Go queue are always held to every rule")
	case s.Go != nil:
		fmt.Fprintln(os.Stderr, "compiling the adapter, which takes a minute or so the first time")
		if resolved.Go, err = goqueue.Build(ctx, *s.Go); err != nil {
			return resolved, fmt.Errorf("--go: %w", err)
		}
		resolved.Flags = []string{"--go", *s.Go}
	}
	return resolved, resolved.Probe()
}

type adapterCmd struct {
	Go bool `help:"Print the adapter for a Go queue."`
}

func (*adapterCmd) Help() string {
	return "Example: bridgecheck adapter > adapter.ts"
}

func (c *adapterCmd) Run(s *session) error {
	s.verdict = reports.Pass
	template := valtown.Adapter
	if c.Go {
		template = goqueue.Template
	}
	_, err := fmt.Print(template)
	return err
}
