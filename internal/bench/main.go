// Command bench measures bridgecheck and bridge beside their peers, and times
// what users call. docs/reference/performance.md describes each measure.
//
// It is a module of its own, so that the peers stay out of the product's go.mod.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/alecthomas/kong"

	"bridgecheck/internal/mutants"
	"bridgecheck/reports"
)

type cli struct {
	Out string `type:"path" placeholder:"DIR" help:"The folder for the results, on the disk to measure (default: out, in the checkout)."`

	Peers  peersCmd  `cmd:"" default:"withargs" help:"Run each peer beside our code, and write bench.json. This is the default."`
	Users  usersCmd  `cmd:"" help:"Time what users call, at the usual size and at ten times that."`
	Memory memoryCmd `cmd:"" help:"Follow the memory of each process of a long check."`
}

func main() {
	var c cli
	command := kong.Parse(&c, kong.Name("go -C internal/bench run ."), kong.Description("Measures bridgecheck and bridge."))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := c.run(ctx, command)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
}

func (c *cli) run(ctx context.Context, command *kong.Context) (err error) {
	b := &bench{ctx: ctx}
	if b.root, err = mutants.Root(ctx); err != nil {
		return err
	}
	b.out = cmp.Or(c.Out, filepath.Join(b.root, "out"))
	if err := os.MkdirAll(b.out, 0o777); err != nil {
		return err
	}
	// Not in the system's temporary folder, which may be memory, where a sync is free.
	if b.scratch, err = os.MkdirTemp(b.out, "bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	return command.Run(b)
}

// bench is what every measure gets.
type bench struct {
	ctx                context.Context
	root, out, scratch string
}

// reserve refuses, before anything is measured, if save would replace a file that lacks our field, and so is someone else's.
func (b *bench) reserve(name, field string) error {
	return reports.Replaceable(filepath.Join(b.out, name), func(content []byte) bool { return bytes.Contains(content, []byte(`"`+field+`":`)) })
}

func (b *bench) save(name string, value any) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	path := filepath.Join(b.out, name)
	fmt.Fprintln(os.Stderr, "results:", path)
	return os.WriteFile(path, append(text, '\n'), 0o666)
}
