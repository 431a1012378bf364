// Command run plants each bug of the catalogue, and fails unless the harness catches them all.
package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"bridgecheck/internal/mutants"
	"bridgecheck/internal/outflag"
	"bridgecheck/properties/planted"
	"bridgecheck/reports"
)

type cli struct {
	Bug        []string      `placeholder:"NAME" help:"Plant only these bugs."`
	Val        bool          `help:"Plant the bugs of the example val, and try its sound variants, in place of impl's."`
	Sample     int           `placeholder:"N" help:"Plant only so many, which the seed chooses."`
	SoundSeeds int           `default:"300" placeholder:"N" help:"How many seeds a sound variant must pass (default: ${default})."`
	List       bool          `help:"List the bugs, and run nothing."`
	Seed       *uint64       `placeholder:"FIRST" help:"The first seed of every search (default: random)."`
	Budget     time.Duration `default:"60s" placeholder:"D" help:"How long to search before a bug counts as a survivor (default: ${default})."`
	Out        string        `default:"${out}" placeholder:"DIR" help:"The folder for the record (default: ${default})."`
}

func main() {
	var c cli
	parser := kong.Must(&c, kong.Name("go run ./internal/mutants/run"), kong.Vars{"out": defaultOut},
		kong.Description("Plants bugs in impl or in the example val, and fails unless the harness catches them all."))
	if _, err := parser.Parse(os.Args[1:]); err != nil {
		parser.FatalIfErrorf(giveUp(err))
	}
	mutants.Main("mutants", c.run)
}

const defaultOut = "out/mutants"

// giveUp returns an error that comes before the hunt, after removing the last record as the hunt would have.
func giveUp(err error) error {
	if slices.Contains(os.Args, "--list") {
		return err
	}
	return errors.Join(err, outflag.Clear(os.Args[1:], defaultOut, false))
}

func (c *cli) run(ctx context.Context) (passed bool, err error) {
	hunt := mutants.Hunt{Val: c.Val, SoundSeeds: c.SoundSeeds, Whole: len(c.Bug) == 0 && c.Sample == 0, First: 1 + rand.Uint64N(999_999_999), Budget: c.Budget, Out: c.Out, Log: os.Stderr}
	if hunt.Bugs, err = c.chosen(); err != nil {
		return false, giveUp(err)
	}
	if c.List {
		for _, bug := range hunt.Bugs {
			fmt.Printf("%-32s %s  %s\n", bug.Name, bug.Rule, bug.Why)
		}
		return true, nil
	}
	if hunt.Root, err = mutants.Root(ctx); err != nil {
		return false, giveUp(err)
	}
	if c.Seed != nil {
		hunt.First = *c.Seed
	}
	if c.Sample > 0 {
		rand.New(rand.NewPCG(hunt.First, 0)).Shuffle(len(hunt.Bugs), reflect.Swapper(hunt.Bugs))
		hunt.Bugs = hunt.Bugs[:min(c.Sample, len(hunt.Bugs))]
	}
	fmt.Printf("first seed %d (repeat with --seed %[1]d)\n", hunt.First)
	run, err := hunt.Run(ctx)
	if err != nil {
		return false, err
	}
	reports.Text(os.Stdout, run)
	name := "NAME"
	if len(c.Bug) == 1 {
		name = c.Bug[0]
	}
	fmt.Println("a bug's shrunk failure:", filepath.Join(c.Out, "bugs", name, "report.html"))
	summarize(run.Bugs, run.Scope)
	return run.Verdict == reports.Pass, reports.Write(c.Out, run)
}

func (c *cli) chosen() ([]planted.Bug, error) {
	catalogue := planted.Catalogue
	if c.Val {
		catalogue = planted.ValCatalogue
	}
	bugs, err := catalogue()
	if err != nil || len(c.Bug) == 0 {
		return bugs, err
	}
	for _, name := range c.Bug {
		if !slices.ContainsFunc(bugs, func(bug planted.Bug) bool { return bug.Name == name }) {
			return nil, fmt.Errorf("--bug: there is no bug %q; --list prints their names", name)
		}
	}
	return slices.DeleteFunc(bugs, func(bug planted.Bug) bool { return !slices.Contains(c.Bug, bug.Name) }), nil
}

func summarize(bugs []reports.Bug, scope string) {
	var seconds, cpu []float64
	var steps []int
	caught, troubled := 0, 0
	for _, bug := range bugs {
		if bug.CaughtBy != "" {
			caught++
		}
		if bug.Troubled {
			troubled++
		}
		if bug.Steps > 0 { // Or else a test caught it, or nothing did.
			seconds, cpu, steps = append(seconds, bug.Seconds), append(cpu, bug.CPUSeconds), append(steps, bug.Steps)
		}
	}
	if n := len(steps); n > 0 {
		slices.Sort(seconds)
		slices.Sort(cpu)
		slices.Sort(steps)
		fmt.Printf("found and shrunk in %.2f s at the median, %.2f s at worst; %d steps at the median, %d at most; %d with a pause or a fault\n",
			seconds[n/2], seconds[n-1], steps[n/2], steps[n-1], troubled)
		fmt.Printf("in processor time, %.2f s at the median, %.2f s at worst\n", cpu[n/2], cpu[n-1])
	}
	if scope != "" {
		scope = " (" + scope + ")"
	}
	fmt.Printf("caught %d of %d%s\n", caught, len(bugs), scope)
}
