package main

import (
	"fmt"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"bridgecheck/reports"
	"bridgecheck/sim"
)

// meter shows a check's progress: as a bar on a terminal, and as plain lines elsewhere.
type meter struct {
	duration time.Duration
	bar      *progressbar.ProgressBar
	started  bool
	nextLine float64
	shrinkingMeter
}

const (
	barSteps    = 1000
	lineSeconds = 5
)

func newMeter(options sim.Options) *meter {
	return &meter{duration: options.SearchTime(), nextLine: lineSeconds}
}

func (m *meter) show(run *reports.Run) {
	if !m.started {
		m.start(run.Plan)
		return
	}
	counts := fmt.Sprintf("%s seeds, %s operations", humanize.Comma(run.Seeds), humanize.Comma(run.Steps))
	for _, further := range run.FurtherSeeds {
		counts += fmt.Sprintf(", %s seeds of %s", humanize.Comma(further.Count), further.Name)
	}
	if m.bar != nil {
		done := run.WallSeconds / m.duration.Seconds()
		if plan := run.Plan; plan.Seeds > 0 {
			done = float64(run.Seeds) * float64(plan.Shards) / float64(plan.Seeds)
		}
		m.bar.Describe(counts)
		_ = m.bar.Set(min(int(done*barSteps), barSteps-1)) // A terminal that has gone is no reason to stop.
	} else if run.WallSeconds >= m.nextLine {
		m.nextLine = run.WallSeconds + max(lineSeconds, run.WallSeconds/10)
		fmt.Fprintf(os.Stderr, "%.0fs: %s\n", run.WallSeconds, counts)
	}
}

func (m *meter) start(plan *reports.Plan) {
	m.started = true
	fmt.Printf("first seed %d\n", plan.First)
	if term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("CI") == "" {
		m.bar = progressbar.NewOptions(barSteps, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(24),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
}

// shrinkingMeter says once a second how far the shrinking of a failure has got. Most are done before its first line.
type shrinkingMeter struct{ since time.Time }

func (m *shrinkingMeter) showShrinking(f reports.Failure) {
	switch now := time.Now(); {
	case m.since.IsZero():
		m.since = now
	case now.Sub(m.since) >= time.Second:
		m.since = now
		fmt.Fprintf(os.Stderr, "shrinking: seed %d broke %s in %d steps, now in %d. Ctrl-C stops, and keeps it.\n", f.Seed, f.Property, f.ShrunkFrom, f.Steps)
	}
}

func (m *meter) close() {
	if m.bar != nil {
		_ = m.bar.Finish()
	}
}
