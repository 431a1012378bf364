// Command bridgecheck finds concurrency bugs in a job queue with leases, by
// running it beside a reference model under seeded schedules and faults.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"bridgecheck/reports"
)

type cli struct {
	Version versionFlag `help:"Print the version, and exit."`

	Check   checkCmd   `cmd:"" help:"Simulate seeded schedules, and check every invariant."`
	Replay  replayCmd  `cmd:"" help:"Play a seed or scenario files again, step by step."`
	Explore exploreCmd `cmd:"" help:"Check every interleaving within small bounds: of the model, or of a val's own code."`
	Report  reportCmd  `cmd:"" help:"Merge the records of shards into one report."`
	Audit   auditCmd   `cmd:"" help:"Check a real queue, and explain why its jobs wait."`
	Adapter adapterCmd `cmd:"" help:"Print an adapter to fill in, for checking a Val Town val or a Go queue."`
	Cache   cacheCmd   `cmd:"" help:"Download a val's remote imports, so that a check needs no network."`
}

const description = `Runs a job queue with leases beside its reference model, under seeded schedules, clocks and faults.

Exit codes: 0 pass, 1 violation, 2 bad usage or input, 3 inconclusive.`

// session is what every command gets. An error from a command is bad usage or input.
type session struct {
	ctx     context.Context
	verdict reports.Verdict
}

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) int {
	stops := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // As it is under nohup.
		stops = append(stops, syscall.SIGHUP)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // A reader that leaves, as head does, must not cost the record.
	ctx, stop := signal.NotifyContext(context.Background(), stops...)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	parser := kong.Must(&cli{}, kong.Name("bridgecheck"), kong.Description(description), kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
	if len(args) == 0 {
		// With no command nothing is checked, so this must not look like a pass.
		parser.Exit = func(int) { os.Exit(2) }
		args = []string{"--help"}
	}
	s := &session{ctx: ctx}
	command, err := parser.Parse(args)
	if err != nil {
		err = fmt.Errorf("%w (see --help)", err)
	}
	if err = errors.Join(err, clearOutput(parser.Model, args)); err == nil {
		err = command.Run(s)
	}
	if err != nil {
		// The bar keeps a line of a target's stderr, or of a name, from passing for ours.
		prefix := "bridgecheck:"
		for line := range strings.SplitSeq(err.Error(), "\n") {
			fmt.Fprintln(os.Stderr, prefix, reports.Plain(line))
			prefix = "  |"
		}
		return 2
	}
	return s.verdict.ExitCode()
}
