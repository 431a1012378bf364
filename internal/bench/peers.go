package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
)

type peersCmd struct {
	Names  []string `arg:"" optional:"" name:"measure" help:"Take only these measures."`
	Rounds int      `default:"3" help:"How often each side runs; the median counts (default: ${default})."`
	Seed   uint64   `default:"1" help:"The first seed, which also draws the sample of planted bugs (default: ${default})."`
	Bugs   int      `default:"16" help:"How many planted bugs to sample; 0 takes them all (default: ${default})."`
}

// figure is one comparison. A ratio above 1 is in our favour.
type figure struct {
	Ratio  float64  `json:"ratio"`
	Target float64  `json:"target,omitempty"`
	Ours   float64  `json:"ours"`
	Peer   float64  `json:"peer"`
	Unit   string   `json:"unit"`
	Notes  []string `json:"notes,omitempty"`
}

func rates(ours, peer float64, unit string, notes ...string) figure {
	return figure{Ratio: ours / peer, Ours: ours, Peer: peer, Unit: unit, Notes: notes}
}

func times(ours, peer float64, notes ...string) figure {
	return figure{Ratio: peer / ours, Ours: ours, Peer: peer, Unit: "s", Notes: notes}
}

type measure struct {
	name   string
	target float64 // Zero if it has none.
	take   func(*match) (figure, error)
}

var measures = []measure{
	{"steps_vs_plain", 10, (*match).stepsVsPlain},
	{"steps_vs_floor", 0.6, (*match).stepsVsFloor},
	{"cores", 1.8, (*match).cores},
	{"bugs_vs_plain", 20, (*match).bugsVsPlain},
	{"hard_bugs_vs_released", 5, (*match).hardBugsVsReleased},
	{"slowest_bug", 1, (*match).slowestBug},
	{"explore_without_rule", 1, (*match).exploreWithoutRule},
	{"explore_vs_spin", 2, (*match).exploreVsSpin},
	{"served_vs_goqite_16", 4, func(m *match) (figure, error) { return m.servedVsGoqite(16) }},
	{"served_vs_goqite_1", 2, func(m *match) (figure, error) { return m.servedVsGoqite(1) }},
	{"queue_vs_goqite_16", 5, func(m *match) (figure, error) { return m.queueVsGoqite(16) }},
	{"queue_vs_goqite_1", 0, func(m *match) (figure, error) { return m.queueVsGoqite(1) }},
	{"poll_flat", 0.5, (*match).pollFlat},
}

// match is one run of the comparisons.
type match struct {
	*bench
	*peersCmd
}

// Run carries on after a measure that cannot be taken, and then fails. A missed target is a result, not an error.
func (c *peersCmd) Run(b *bench) (failed error) {
	var names []string
	for _, m := range measures {
		names = append(names, m.name)
	}
	for _, name := range c.Names {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no measure %q; use %s", name, strings.Join(names, ", "))
		}
	}
	if c.Rounds < 1 || c.Bugs < 0 {
		return errors.New("--rounds must be at least 1, and --bugs at least 0")
	}
	if err := b.reserve("bench.json", "machine_cores"); err != nil {
		return err
	}
	record := struct {
		Ratios  map[string]float64 `json:"ratios"`
		Figures map[string]figure  `json:"figures"`
		Cores   int                `json:"machine_cores"`
		Go      string             `json:"go"`
	}{map[string]float64{}, map[string]figure{}, runtime.NumCPU(), runtime.Version()}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "measure\tours\tpeer\tunit\tratio\ttarget\t")
	for _, m := range measures {
		if len(c.Names) > 0 && !slices.Contains(c.Names, m.name) || b.ctx.Err() != nil {
			continue
		}
		fmt.Println(m.name)
		f, err := m.take(&match{b, c})
		if err != nil {
			failed = errors.Join(failed, fmt.Errorf("%s: %w", m.name, err))
			continue
		}
		for _, note := range f.Notes {
			fmt.Println("  " + note)
		}
		f.Target, f.Ratio = m.target, math.Floor(f.Ratio*1000)/1000
		record.Ratios[m.name], record.Figures[m.name] = f.Ratio, f
		verdict := fmt.Sprintf("%g\tmet", f.Target)
		switch {
		case f.Target == 0:
			verdict = "none\t"
		case f.Ratio < f.Target:
			verdict = fmt.Sprintf("%g\tMISSED", f.Target)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%.3g\t%s\n", m.name, short(f.Ours), short(f.Peer), f.Unit, f.Ratio, verdict)
	}
	fmt.Println()
	return errors.Join(failed, b.ctx.Err(), table.Flush(), b.save("bench.json", record))
}

func short(n float64) string {
	if n >= 100 {
		return fmt.Sprintf("%.0f", n)
	}
	return fmt.Sprintf("%.3g", n)
}

// side is one run of one contender.
type side func() (float64, error)

// alternate runs the sides in turn, so that a change in the machine's speed touches all alike, and returns their medians.
func alternate(rounds int, sides ...side) (medians []float64, err error) {
	samples := make([][]float64, len(sides))
	for range rounds {
		for i, run := range sides {
			value, err := run()
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], value)
		}
	}
	for _, values := range samples {
		medians = append(medians, median(values))
	}
	return medians, nil
}

func median(values []float64) float64 {
	sorted, n := slices.Sorted(slices.Values(values)), len(values)
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}
