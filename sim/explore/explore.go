// Package explore checks every interleaving of the model within stated bounds,
// and executes the transitions that it finds on the implementation too.
// docs/reference/explore.md says what that proves.
package explore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"bridgecheck/model"
	"bridgecheck/properties"
	"bridgecheck/reports"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/explore/graph"
)

// Options say what to explore, and at what cost.
type Options struct {
	Name string
	Preset
	Without     model.Waiver
	Enough      int // If set, a configuration is searched only to the depth at which it has about this many states.
	Goroutines  int
	MemoryBytes int64                   // For the states of one configuration.
	Allow       func(bytes int64) error // If set, it says whether the system has room for more.
	Out         string
	Progress    func(line string) // Called every few seconds, and after each configuration.
}

// EnoughWithout is Options.Enough for a search with a rule turned off. That search looks for the shortest
// counterexamples and proves nothing, so it has no use for the long runs, which hold nearly all of the states.
const EnoughWithout = 50_000

var errTime = errors.New("the time budget ran out")

// Run explores a preset and saves its counterexamples. Whatever stops it early is in the record.
func Run(ctx context.Context, options Options, system world.Subject) *reports.Run {
	return run(ctx, options, system, func() stepper { return &model.Model{Without: options.Without} })
}

func run(ctx context.Context, options Options, system world.Subject, newModel func() stepper) *reports.Run {
	began := time.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, options.Time, errTime)
	defer cancel()
	w := bridge.New(system, properties.Selection{Strict: true})
	defer w.World.Close() // The system is the caller's.
	r := newRecord(options)
	for _, configuration := range options.Configurations {
		s := &search{Configuration: configuration, symmetry: true, newModel: newModel}
		err := s.run(ctx, options.Goroutines, graph.Options{
			MemoryBytes: options.MemoryBytes, Enough: options.Enough, Allow: options.Allow, Progress: progress(options, s.Name),
		})
		row := r.add(s, err)
		// A model that is known to be wrong has nothing to say about the code.
		if err == nil && options.Without == 0 && options.StatesOnSQLite > 0 {
			var failed *counterexample
			row.TransitionsOnSQLite, failed, err = s.conform(ctx, w, options.StatesOnSQLite)
			r.addConformance(row, failed, err)
		}
		options.Progress(fmt.Sprintf("%-10s %s states, %s transitions, %s on SQLite",
			s.Name, humanize.Comma(row.States), humanize.Comma(row.Transitions), humanize.Comma(row.TransitionsOnSQLite)))
		if ctx.Err() != nil {
			break
		}
	}
	r.WallSeconds = time.Since(began).Seconds()
	return r.finish(w)
}

func progress(options Options, name string) func(expanded, reached int) {
	last := time.Now()
	return func(expanded, reached int) {
		if time.Since(last) >= 5*time.Second {
			last = time.Now()
			options.Progress(fmt.Sprintf("%-10s %d states so far, %d to expand", name, reached, reached-expanded))
		}
	}
}
