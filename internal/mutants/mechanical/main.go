// Command mechanical makes every small change to the decision code of impl, and
// fails unless each is caught or explained. See docs/contributing/mutation.md.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"bridgecheck/internal/mutants"
	"bridgecheck/reports"
)

type cli struct {
	Match *regexp.Regexp `placeholder:"REGEXP" help:"Try only the mutants whose names match."`
	List  bool           `help:"List the mutants, and run nothing."`
	Seeds int            `default:"2000" placeholder:"N" help:"The search runs seeds 1 to N (default: ${default})."`
	Herd  int            `default:"32" placeholder:"N" help:"How many mutants may share a run, after the first seeds (default: ${default})."`
	Out   string         `default:"out/mutation" placeholder:"DIR" help:"The folder for mutants.tsv (default: ${default})."`
}

// Most mutants fail within these seeds, so each runs them alone.
const firstSeeds = 48

func main() {
	var c cli
	kong.Parse(&c, kong.Name("go run ./internal/mutants/mechanical"), kong.Description("Mutates impl, and fails unless each mutant is caught or explained."))
	mutants.Main("mechanical", c.run)
}

func (c *cli) run(ctx context.Context) (passed bool, err error) {
	if c.Seeds < 1 || c.Herd < 1 {
		return false, errors.New("--seeds and --herd must be above zero")
	}
	explained, err := parseSurvivors(survivorsText)
	if err != nil {
		return false, err
	}
	root, err := mutants.Root(ctx)
	if err != nil {
		return false, err
	}
	s, err := newSchemata(ctx, root)
	if err != nil {
		return false, err
	}
	chosen := slices.DeleteFunc(slices.Clone(s.mutants), func(m *mutant) bool { return c.Match != nil && !c.Match.MatchString(m.name) })
	if len(chosen) == 0 {
		return false, errors.New("--match: no mutant matches; --list prints their names")
	}
	if c.List {
		for _, m := range chosen {
			fmt.Println(m.name)
		}
		return true, nil
	}
	isTable := func(content []byte) bool { return bytes.HasPrefix(content, []byte(tableHeader)) }
	if err := errors.Join(reports.Replaceable(filepath.Join(c.Out, "mutants.tsv"), isTable), os.MkdirAll(c.Out, 0o777)); err != nil {
		return false, fmt.Errorf("--out: %w", err)
	}
	overlay, err := mutants.NewOverlay(root, s.files)
	if err != nil {
		return false, err
	}
	defer overlay.Close()
	court := &court{ctx: ctx, root: root}
	if err := court.build(overlay); err != nil {
		return false, err
	}
	court.out = filepath.Join(filepath.Dir(string(court.harness)), "out")
	if err := c.try(court, chosen, explained); err != nil {
		return false, err
	}
	found := complaints(explained, s.mutants, chosen)
	for _, complaint := range found {
		fmt.Println(complaint)
	}
	score(chosen, explained)
	return len(found) == 0, nil
}

func (c *cli) try(court *court, chosen []*mutant, explained map[string]string) error {
	type stage struct {
		judge
		from, to, herd int
	}
	search, end := judge{bySearch, court.search}, c.Seeds+1
	stages := []stage{{search, 1, min(firstSeeds+1, end), 1}}
	// The herds are dealt again as they thin out.
	for from := firstSeeds + 1; from < end; from *= 5 {
		stages = append(stages, stage{search, from, min(5*from, end), c.Herd})
	}
	stages = append(stages, stage{judge{byScenarios, court.scenarios}, 0, 1, c.Herd}, stage{judge{byTests, court.test}, 0, len(court.tests), c.Herd})

	// If the source failed as it stands, every mutant would seem to be caught.
	for _, s := range stages {
		if found, err := s.run(nil, s.from, s.to); err != nil {
			return err
		} else if found != nil {
			return fmt.Errorf("with no mutant switched on, there is a failure in %s: %s", s.name, found.by)
		}
	}
	started := time.Now()
	for _, s := range stages {
		fmt.Fprintf(os.Stderr, "%4.0f s  %d alive; next %s, cases %d to %d\n", time.Since(started).Seconds(), len(alive(chosen)), s.name, s.from, s.to-1)
		if err := errors.Join(s.try(chosen, s.from, s.to, s.herd), c.save(chosen)); err != nil {
			return err
		}
	}
	// A herd may have hidden a catch, and that must not fail the command.
	unexplained := slices.DeleteFunc(alive(chosen), func(m *mutant) bool { return explained[m.name] != "" })
	if c.Herd > 1 && len(unexplained) > 0 {
		fmt.Fprintf(os.Stderr, "%4.0f s  %d unexplained; next each of them alone\n", time.Since(started).Seconds(), len(unexplained))
		for _, s := range stages[1:] {
			if err := s.try(unexplained, s.from, s.to, 1); err != nil {
				return err
			}
		}
	}
	return c.save(chosen)
}

const tableHeader = "mutant\tfate\tby\n"

func (c *cli) save(chosen []*mutant) error {
	table := []byte(tableHeader)
	for _, m := range chosen {
		table = fmt.Appendf(table, "%s\t%s\t%s\n", m.name, m.fate(), m.by)
	}
	return os.WriteFile(filepath.Join(c.Out, "mutants.tsv"), table, 0o666)
}

func score(chosen []*mutant, explained map[string]string) {
	fates, reasons := map[string]int{}, map[string]int{}
	for _, m := range chosen {
		fates[m.fate()]++
		if m.alive() {
			reasons[explained[m.name]]++
		}
	}
	for _, name := range []string{bySearch, byScenarios, byTests} {
		fmt.Printf("%5d caught by %s\n", fates[name], name)
	}
	for _, kind := range reasonKinds {
		fmt.Printf("%5d survived, explained: %s\n", reasons[kind], kind)
	}
	counted := len(chosen) - fates["void"]
	caught := counted - fates["alive"]
	fmt.Printf("%5d survived, unexplained\n%5d not counted: they do not start, or SQLite refuses them\n", reasons[""], fates["void"])
	fmt.Printf("caught %d of %d (%.1f%%)\n", caught, counted, 100*float64(caught)/float64(max(counted, 1)))
}
