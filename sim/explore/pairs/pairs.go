// Package pairs model-checks a val or a target. From each state of some small configurations, it runs each
// pair of operations in every interleaving of their SQL requests, up to a bound on preemptions.
//
// It only makes up steps. The engine plays them, and the invariants judge them, exactly as they do
// a scenario file. docs/reference/explore.md says what a pass proves.
package pairs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"bridgecheck/model/protocol"
	"bridgecheck/reports"
	"bridgecheck/sim/engine"
)

// The defaults. One preemption puts an operation anywhere inside another, and two let both read before either writes.
const (
	DefaultPreemptions = 2
	DefaultTime        = 20 * time.Minute
)

// Options say how far to search, and at what cost. Each zero value is a default.
type Options struct {
	Preemptions    int
	Configurations []string // The names of those to search, if not all.
	Time           time.Duration
	Jobs           int // Worker processes.
	Out            string
	Progress       func(line string) // Called every few seconds, and after each configuration.
}

var errTime = errors.New("the time budget ran out")

// explorer is what the searches of one run share.
type explorer struct {
	Options
	offer       protocol.Offer
	description engine.Description
	players     []*engine.Player
	lastShown   time.Time
}

// Run explores the suite's subject, which makes the offer, until the first violation. Whatever stops it early is in the record.
func Run(ctx context.Context, suite engine.Suite, offer protocol.Offer, options Options) *reports.Run {
	ctx, cancel := context.WithTimeoutCause(ctx, cmp.Or(options.Time, DefaultTime), errTime)
	defer cancel()
	e := &explorer{Options: options, offer: offer, description: suite.Describe(), lastShown: time.Now()}
	e.Preemptions = cmp.Or(e.Preemptions, DefaultPreemptions)
	session := engine.NewSession("explore", suite, e.Out)
	for range cmp.Or(e.Jobs, runtime.GOMAXPROCS(0)) {
		player := session.NewPlayer()
		defer player.Close()
		e.players = append(e.players, player)
	}
	var rows []reports.Configuration
	var stopped, problem error
	for _, c := range configurationsFor(offer, e.Configurations) {
		s := &search{explorer: e, configuration: c, row: reports.Configuration{Name: c.name}}
		if stopped == nil {
			before := session.Properties()
			stopped = s.run(ctx)
			s.count(before, session.Properties())
			problem = s.conclude(ctx, stopped)
			e.show("%-10s %s states, %s pairs, %s interleavings", c.name, humanize.Comma(s.row.States), humanize.Comma(s.row.Pairs), humanize.Comma(s.row.Interleavings))
		}
		s.row.Bounds = c.describe(s.verbs)
		rows = append(rows, s.row)
	}
	run := session.Conclude()
	if problem != nil {
		run.Problems = append(run.Problems, problem.Error())
	}
	e.complete(run, rows)
	return run
}

// count puts in the row what was exercised between two moments of the session.
func (s *search) count(before, after []reports.Property) {
	for i, property := range after {
		if i < len(before) {
			property.Exercised -= before[i].Exercised
		}
		if property.Exercised > 0 {
			s.row.Exercised = append(s.row.Exercised, reports.Count{Name: property.ID, Count: property.Exercised})
			s.row.Rules = append(s.row.Rules, property.Rules...)
		}
	}
	slices.Sort(s.row.Rules)
	s.row.Rules = slices.Compact(s.row.Rules)
}

// conclude records how the search ended. It returns the problem, if that was neither its end nor a violation.
func (s *search) conclude(ctx context.Context, err error) error {
	s.row.Complete = err == nil
	if found, is := errors.AsType[violation](err); is {
		if err = s.players[0].Report(ctx, found.Played); err == nil {
			s.row.Violated = []string{found.Failure.Invariant}
		}
	}
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		if err = context.Cause(ctx); !errors.Is(err, errTime) {
			err = errors.New("it was interrupted")
		}
	}
	return fmt.Errorf("the search of %s stopped: %w", s.name, err)
}

// complete says in the record what was searched and what was not, and judges it.
func (e *explorer) complete(run *reports.Run, rows []reports.Configuration) {
	run.Exploration = &reports.Exploration{Preemptions: e.Preemptions, Complete: true, Configurations: rows}
	for _, row := range rows {
		run.States += row.States
		run.Pairs += row.Pairs
		run.Interleavings += row.Interleavings
		run.Complete = run.Complete && row.Complete
	}
	run.Faults = nil // It injects none.
	var idle []string
	run.Properties = slices.DeleteFunc(run.Properties, func(p reports.Property) bool {
		unreached := p.Exercised == 0 && p.Violations == 0
		if unreached {
			idle = append(idle, p.ID)
		}
		return unreached
	})
	if len(idle) > 0 {
		run.NotChecked = append(run.NotChecked, "invariants that this run did not reach: "+strings.Join(idle, ", "))
	}
	run.NotChecked = append(run.NotChecked,
		"more preemptions, three operations at once, other states, crashes, and failed or repeated requests, which check samples")
	run.Judge()
}

func (e *explorer) show(format string, args ...any) {
	if e.lastShown = time.Now(); e.Progress != nil {
		e.Progress(fmt.Sprintf(format, args...))
	}
}

func (e *explorer) showProgress(row *reports.Configuration, pairs int) {
	if time.Since(e.lastShown) >= 5*time.Second {
		e.show("%-10s %d of %d pairs so far", row.Name, row.Pairs, pairs)
	}
}
