package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/alecthomas/kong"

	"bridgecheck/internal/outflag"
	"bridgecheck/reports"
)

// output is the flag of every command that writes a record.
type output struct {
	Out string `default:"out" placeholder:"DIR" help:"The folder for run.json and the reports (default: ${default})."`
}

// clearOutput removes the last record from the output folder, whether or not args could be parsed.
func clearOutput(model *kong.Application, args []string) error {
	if args[0] == "replay" && !slices.ContainsFunc(args, htmlFlag.MatchString) {
		return nil // It writes no record.
	}
	fallback := ""
	for _, command := range model.Children {
		for _, flag := range command.Flags {
			if command.Name == args[0] && flag.Name == "out" {
				fallback = flag.Default
			}
		}
	}
	return outflag.Clear(args[1:], fallback, args[0] == "report")
}

var htmlFlag = regexp.MustCompile(`^--html(?i:=true|=yes|=1)?$`)

// prepare finds out before the work whether the folder can be made.
func (o output) prepare() error {
	if err := os.MkdirAll(o.Out, 0o777); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return nil
}

// publish prints a judged record, writes it, and makes its verdict the exit code.
func (s *session) publish(o output, run *reports.Run) error {
	s.verdict = run.Verdict
	if dir, err := os.Getwd(); err == nil {
		run.Folder = filepath.Base(dir)
	}
	err := reports.Write(o.Out, run)
	if err == nil {
		fmt.Fprintln(os.Stderr, "report:", reports.Plain(filepath.Join(o.Out, "report.html")))
	}
	reports.Text(os.Stdout, run)
	return err
}
