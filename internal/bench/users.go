package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
)

type usersCmd struct{}

// timing is the wall time of one call, at the usual size and at ten times that.
type timing struct {
	Call    string     `json:"call"`
	Seconds [2]float64 `json:"seconds"`
	PeakMB  [2]float64 `json:"peak_mb"`
}

// timer fills one column of the timings. After an error it does nothing more.
type timer struct {
	*bench
	timings []timing
	column  int
	scale   int
	err     error
}

func (t *timer) note(call string, seconds, peakMB float64) {
	i := slices.IndexFunc(t.timings, func(row timing) bool { return row.Call == call })
	if i < 0 {
		i, t.timings = len(t.timings), append(t.timings, timing{Call: call})
	}
	t.timings[i].Seconds[t.column], t.timings[i].PeakMB[t.column] = seconds, peakMB
}

// time runs a command line, whose words are split at spaces. With no name, it is not noted.
func (t *timer) time(call string, p program, format string, args ...any) {
	if t.err != nil {
		return
	}
	var u usage
	u, t.err = t.run(p, strings.Fields(fmt.Sprintf(format, args...))...)
	if call != "" {
		t.note(call, u.wall, u.peakMB)
	}
}

func (usersCmd) Run(b *bench) error {
	if err := b.reserve("users.json", "peak_mb"); err != nil {
		return err
	}
	bridgecheck, err := b.bridgecheck()
	if err != nil {
		return err
	}
	bridge, err := b.build(".", "build", "./cmd/bridge")
	if err != nil {
		return err
	}
	t := &timer{bench: b}
	for t.column, t.scale = range []int{1, 10} {
		t.timeBridge(bridge, bridgecheck)
		t.timeHarness(bridgecheck)
	}
	if t.err != nil {
		return t.err
	}
	claims, claimsErr := b.benchmarks("./impl", "^BenchmarkClaim$", "-test.benchtime=20x")
	merge, mergeErr := b.benchmarks("./reports", "^BenchmarkMerge1000Shards$", "-test.benchtime=1x")
	if err := errors.Join(claimsErr, mergeErr); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(claims)) {
		if shape, large := strings.CutSuffix(name, "/100000"); large {
			t.timings = append(t.timings, timing{Call: shape + " (10,000 tasks)", Seconds: [2]float64{claims[shape+"/10000"], claims[name]}})
		}
	}
	t.timings = append(t.timings, timing{Call: "merge, with failures in every shard (1,000 shards)", Seconds: [2]float64{merge["Merge1000Shards"]}})

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "call (usual size)\tusual\tten times\t")
	for _, row := range t.timings {
		fmt.Fprintf(table, "%s\t%s\t%s\t\n", row.Call, row.cell(0), row.cell(1))
	}
	return errors.Join(table.Flush(), b.save("users.json", t.timings))
}

func (row timing) cell(column int) string {
	text := short(1000*row.Seconds[column]) + " ms"
	switch {
	case row.Seconds[column] == 0:
		return ""
	case row.Seconds[column] >= 1:
		text = short(row.Seconds[column]) + " s"
	}
	if row.PeakMB[column] > 0 {
		text += fmt.Sprintf(", %.0f MB", row.PeakMB[column])
	}
	return text
}

func (t *timer) timeHarness(p program) {
	t.time("bridgecheck check (2,000 seeds)", p, "check --seed 1 --seeds %d", 2000*t.scale)
	seeds := make([]string, t.scale)
	for i := range seeds {
		seeds[i] = fmt.Sprint(1 + i)
	}
	t.time("bridgecheck replay --html (1 seed)", p, "replay --html %s", strings.Join(seeds, " "))
	t.time("bridgecheck explore (small, then ci)", p, "explore --preset %s", []string{"small", "ci"}[t.column])

	shards := make([]string, 8*t.scale)
	for i := range shards {
		shards[i] = fmt.Sprintf("shards%d/%d", t.scale, i+1)
		// One shard may well be inconclusive. The merge must not be.
		u, err := t.run(p, "check", "--seeds-only", "--seeds", "2000", "--shard", fmt.Sprintf("%d/%d", i+1, len(shards)), "--out", shards[i])
		if u.exit != 3 && t.err == nil {
			t.err = err
		}
	}
	t.time("bridgecheck report (8 shards)", p, "report %s --out merged%d", strings.Join(shards, " "), t.scale)
}
