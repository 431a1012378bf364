package reports

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// builtIn is the subject that stands for the project's own bridge.
const builtIn = "impl"

// scope says what the verdict covers. Every rendering starts with it, and a
// terminal ends with it, so that no pass is read as more than it is.
func (r *Run) scope() string {
	parts := []string{r.activity()}
	add := func(applies bool, format string, args ...any) {
		if applies {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	add(r.Scope != "", "%s", clip(r.Scope, 200))
	add(len(r.Only) > 0, "only %s", clip(few(r.Only), 200))
	if r.Command == "check" {
		if r.Plan != nil {
			add(r.Plan.Shards > 1, "only shard %d/%d", r.Plan.Shard, r.Plan.Shards)
		}
		add(len(r.Scenarios) == 0, "no written scenarios or laws")
		add(r.mixed(), "the search alone exercised %d of %s",
			r.countProperties(func(p Property) bool { return p.ExercisedBy.Search > 0 }), counted(len(r.Properties), "invariant"))
		if r.Exploration != nil {
			add(r.Without == "", "with a bounded exhaustive search")
			add(r.Without != "", "with a bounded exhaustive search of the model without %s", clip(r.Without, 200))
		}
		add(len(r.Bugs) > 0, "with %s", counted(len(r.Bugs), "planted bug"))
	}
	matrix := r.matrix()
	add(len(matrix) > 0, "%d of %d rules", len(matrix)-len(unchecked(matrix)), len(matrix))
	return strings.Join(parts, "; ")
}

// activity is what the command did, and to what.
func (r *Run) activity() string {
	subject := clip(r.Subject, 300)
	if subject == builtIn {
		subject = "the built-in bridge"
	}
	switch {
	case r.Command == "replay":
		return "only the replayed runs, on " + subject
	case r.Command == "audit":
		return "audit of " + subject + " at one moment, not its history or the Brain's tables"
	case r.Command == "mutants":
		return "the harness itself, against bugs planted in " + subject
	case r.Command == "explore" && r.interleaves():
		extent := "some interleavings"
		if r.Complete {
			extent = "every interleaving"
		}
		return fmt.Sprintf("%s of the SQL requests of %s, for pairs of operations in %s, with up to %s and no fault",
			extent, subject, counted(len(r.Configurations), "small configuration"), counted(r.Preemptions, "preemption"))
	case r.Command == "explore" && r.Exploration != nil && r.Without != "":
		return "the model within the bounds of " + subject + ", and not the built-in bridge"
	case r.Command == "explore" && r.Exploration != nil:
		return fmt.Sprintf("the model within the bounds of %s, and %s of its %s on the built-in bridge",
			subject, humanize.Comma(r.TransitionsOnSQLite), counted(r.Transitions, "transition"))
	}
	return clip(r.Command, 100) + " of " + subject
}

// interleaves reports whether the record holds the search of a program's own code.
func (r *Run) interleaves() bool { return r.Exploration != nil && r.Preemptions > 0 }

// mixed reports whether a check tells its sources apart, and has more than the search to show.
func (r *Run) mixed() bool { return r.Command == "check" && r.StepsBy.Scenarios+r.StepsBy.Laws > 0 }

func (r *Run) countProperties(counts func(Property) bool) (n int) {
	for _, property := range r.Properties {
		if counts(property) {
			n++
		}
	}
	return n
}

// figure is one measure of how much was checked.
type figure struct{ Value, Label string }

// figures calls the record's steps operations. To a reader, a step is a line of a scenario, and that may make several.
func (r *Run) figures() (figures []figure) {
	add := func(n int64, noun, rest string) {
		if n > 0 {
			value, label, _ := strings.Cut(counted(n, noun), " ")
			figures = append(figures, figure{value, label + rest})
		}
	}
	add(r.Seeds, "seed", "")
	for _, further := range r.FurtherSeeds {
		add(further.Count, "seed", " of "+clip(further.Name, 100))
	}
	switch {
	case r.Command == "audit":
		add(r.Steps, "row", "")
	case r.Command == "explore":
	case r.mixed():
		add(r.StepsBy.Search, "operation", " of search")
	case r.Command == "check" && len(r.Scenarios) > 0:
		add(r.Steps, "operation", " in all")
	default:
		add(r.Steps, "operation", "")
	}
	add(int64(len(r.Scenarios)), "scenario", "")
	if r.mixed() {
		add(r.StepsBy.Scenarios, "operation", " of scenarios")
		add(r.StepsBy.Laws, "operation", " of laws")
	}
	if r.Exploration != nil {
		add(r.States, "state", "")
		add(r.Pairs, "pair", " of operations")
		add(r.Interleavings, "interleaving", "")
		add(r.Transitions, "transition", "")
		add(r.TransitionsOnSQLite, "transition", " on SQLite")
	}
	add(int64(len(r.Bugs)), "planted bug", "")
	return append(figures, figure{wallTime(r.WallSeconds), "wall time"})
}

// extent is the figures on one line.
func (r *Run) extent() string {
	var parts []string
	for _, figure := range r.figures() {
		parts = append(parts, figure.Value+" "+figure.Label)
	}
	return strings.TrimSuffix(strings.Join(parts, ", "), " wall time")
}
