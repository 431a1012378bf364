package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/explore"
	"bridgecheck/sim/whole"
)

type replayCmd struct {
	What []string `arg:"" name:"seed|file|dir" help:"Seeds, scenario files, or folders of them."`
	subject
	Without []string `xor:"subject" placeholder:"RULE" help:"Play a counterexample of explore on the model, with these rules turned off."`
	HTML    bool     `name:"html" help:"Also draw the runs, in report.html, and write run.json."`
	output
}

func (*replayCmd) Help() string {
	return "Example: bridgecheck replay out/failures/single-flight-8841.scenario --html"
}

func (c *replayCmd) Run(s *session) (err error) {
	defer func() {
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%w. If the command is from a report, run it in the folder where that report was made", err)
		}
	}()
	replay := sim.Replay{Out: c.Out, Shrinking: new(shrinkingMeter).showShrinking}
	replay.Subject, err = c.resolve(s.ctx)
	defer replay.Close()
	if err != nil {
		return err
	}
	for _, what := range c.What {
		if err := addReplay(&replay, what); err != nil {
			return err
		}
	}
	for _, scenario := range replay.Scenarios {
		if err := replay.CanReplay(scenario); err != nil {
			return err
		}
	}
	if c.HTML {
		if err := c.prepare(); err != nil {
			return err
		}
	}
	run, err := c.play(s, replay)
	if err != nil {
		return err
	}
	// Many runs that pass are a list. One is worth reading.
	if len(replay.Seeds)+len(replay.Scenarios) == 1 && len(run.Traces) == 1 {
		reports.TraceText(os.Stdout, &run.Traces[0])
		fmt.Println()
	} else {
		for _, scenario := range run.Scenarios {
			result := "FAIL"
			if scenario.Passed {
				result = "ok"
			}
			fmt.Printf("%-4s  %s\n", result, reports.Plain(scenario.Name))
		}
	}
	if c.HTML {
		return s.publish(c.output, run)
	}
	s.verdict = run.Verdict
	reports.Text(os.Stdout, run)
	return nil
}

func (c *replayCmd) play(s *session, replay sim.Replay) (*reports.Run, error) {
	if c.Without == nil {
		return replay.Run(s.ctx), nil
	}
	without, err := explore.ParseWaivers(c.Without)
	if err != nil {
		return nil, fmt.Errorf("--without: %w", err)
	}
	if len(replay.Seeds) > 0 || len(c.Only) > 0 || c.Invariants != nil {
		return nil, errors.New("--without plays the files that explore saves, so it goes with no seed, --only or --invariants")
	}
	run, err := explore.Replay(replay.Scenarios, without)
	if err == nil {
		run.Build = engine.Build()
	}
	return run, err
}

func addReplay(replay *sim.Replay, what string) error {
	info, err := os.Stat(what)
	var n seed
	switch {
	case errors.Is(err, fs.ErrNotExist) && n.UnmarshalText([]byte(what)) == nil:
		replay.Seeds = append(replay.Seeds, uint64(n))
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return addWritten(replay, what)
	case err != nil:
		return err
	case !info.IsDir():
		return addFile(replay, what)
	}
	before := len(replay.Scenarios)
	err = filepath.WalkDir(what, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.EqualFold(filepath.Ext(path), scenarios.Extension) {
			return err
		}
		return addFile(replay, path)
	})
	if err == nil && len(replay.Scenarios) == before {
		return fmt.Errorf("%s holds no %s file, so nothing would be checked", what, scenarios.Extension)
	}
	return err
}

func addFile(replay *sim.Replay, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	scenario, err := replay.Grammar().Parse(path, file)
	replay.Scenarios = append(replay.Scenarios, scenario)
	return err
}

// addWritten finds a scenario of the built-in corpus, so that its replay command works outside a checkout.
func addWritten(replay *sim.Replay, name string) error {
	corpus, err := replay.Grammar().Corpus()
	more, errMore := whole.Corpus()
	for _, scenario := range append(corpus, more...) {
		if scenario.Name == name {
			replay.Scenarios = append(replay.Scenarios, scenario)
			return nil
		}
	}
	return errors.Join(err, errMore, fmt.Errorf("%s is not a seed, a file or a folder: %w", name, fs.ErrNotExist))
}
