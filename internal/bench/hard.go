package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"bridgecheck/internal/bench/sample"
	"bridgecheck/internal/mutants"
	"bridgecheck/properties/planted"
	"bridgecheck/reports"
)

// This file times the search for the planted bugs that take longest to find.

const releasedCommit = "87ac097"

// hardBugs are the planted bugs that the released commit takes longest to find, by its mean over 10 failures or 12 CPU seconds.
var hardBugs = []string{
	"payload-limit-off-by-one", "remembered-ids", "locks-per-workstream", "checkpoint-lost", "one-dependency-suffices",
	"timeout-edge", "forked-replica-counts", "stale-commit-unreconciled", "lag-from-worst-replica", "expired-leases-inconsistent",
	"qualifying-one-qualifies-all", "fence-not-rechecked", "shallow-invalidation", "row-error-ignored", "long-file-cut",
}

const firstSeeds = 10

// findTime is CPU seconds, from the start of a check.
type findTime struct{ failing, shrunk float64 }

func (m *match) hardBugsVsReleased() (figure, error) {
	released := filepath.Join(m.scratch, "released")
	unpack := exec.CommandContext(m.ctx, "sh", "-c", `mkdir "$1" && git archive "$2" | tar -x -C "$1"`, "sh", released, releasedCommit)
	unpack.Dir = m.root
	if _, err := account(unpack); err != nil {
		return figure{}, fmt.Errorf("it needs the commit %s in git's history: %w", releasedCommit, err)
	}
	found := make([][2]findTime, len(hardBugs))
	err := onEachCore(len(hardBugs), func(i int) (err error) {
		for side, root := range []string{m.root, released} {
			if found[i][side], err = m.timeToFind(root, hardBugs[i]); err != nil {
				return fmt.Errorf("%s: %w", hardBugs[i], err)
			}
		}
		fmt.Printf("  %-36s ours %.2f s, released %.2f s\n", hardBugs[i], found[i][0].failing, found[i][1].failing)
		return nil
	})
	var ours, peer findTime
	for _, f := range found {
		ours, peer = findTime{ours.failing + f[0].failing, ours.shrunk + f[0].shrunk}, findTime{peer.failing + f[1].failing, peer.shrunk + f[1].shrunk}
	}
	return times(ours.failing, peer.failing, fmt.Sprintf("to the end of shrinking: ours %.1f s, released %.1f s", ours.shrunk, peer.shrunk)), err
}

// timeToFind plants a bug of the catalogue under root in that source, and returns the medians of its own bridgecheck.
func (m *match) timeToFind(root, name string) (medians findTime, err error) {
	bugs, err := planted.ReadCatalogue(os.DirFS(filepath.Join(root, "properties", "planted")), "*.bugs")
	at := slices.IndexFunc(bugs, func(bug planted.Bug) bool { return bug.Name == name })
	if at < 0 {
		return medians, cmp.Or(err, fmt.Errorf("%s has no such bug", root))
	}
	built, remove, err := plant(bugs[at], root, ".", func(o *mutants.Overlay) (mutants.Program, error) { return o.Build(m.ctx, "./cmd/bridgecheck") })
	if err != nil {
		return medians, err
	}
	defer remove()
	check := func(first uint64, bound ...string) (usage, int64, error) {
		out := filepath.Join(m.scratch, "hard-"+name)
		defer os.RemoveAll(out)
		u, err := m.run(built.with(oneCore), append([]string{"check", "--seeds-only", "--jobs", "1", "--seed", fmt.Sprint(first), "--out", out}, bound...)...)
		if u.exit != 0 && u.exit != 1 && u.exit != 3 {
			return u, 0, err
		}
		seeds, err := seedsRun(reports.RecordFile(out))
		return u, seeds, err
	}
	type search struct {
		first uint64
		seeds int64
	}
	var searches []search
	var shrunk, failing []float64
	for _, first := range sample.FirstSeeds(m.Seed, firstSeeds) {
		u, seeds, err := check(first, "--duration", searchBudget.String()) // A miss counts as if its last seed had failed.
		if err != nil {
			return medians, err
		}
		searches, shrunk = append(searches, search{first, seeds}), append(shrunk, u.cpu)
	}
	// A check cannot be told to leave out shrinking. So the two middle searches run again, and stop just short of their failure.
	slices.SortFunc(searches, func(a, b search) int { return cmp.Compare(a.seeds, b.seeds) })
	for _, middle := range searches[firstSeeds/2-1 : firstSeeds/2+1] {
		u, _, err := check(middle.first, "--seeds", fmt.Sprint(max(1, middle.seeds-1)))
		if err != nil {
			return medians, err
		}
		failing = append(failing, u.cpu)
	}
	return findTime{median(failing), median(shrunk)}, nil
}

// seedsRun reads a record of any format.
func seedsRun(path string) (int64, error) {
	var record struct{ Seeds int64 }
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &record)
	}
	return record.Seeds, err
}

// slowestBugTarget is the CPU time within which each planted bug should be found, from 19 first seeds in 20.
const slowestBugTarget = 2.0

// killers are the bugs that hang or end their process, which only the engine survives. Each fails within a few seeds.
var killers = []string{"leaked-mutex", "goroutine-panic"}

func (m *match) slowestBug() (figure, error) {
	bugs, err := lockstepBugs()
	if err != nil {
		return figure{}, err
	}
	bugs = slices.DeleteFunc(bugs, func(bug planted.Bug) bool { return slices.Contains(killers, bug.Name) })
	waits := make([]float64, len(bugs))
	err = onEachCore(len(bugs), func(i int) (err error) {
		if waits[i], err = m.slowSearch(bugs[i]); err != nil {
			return fmt.Errorf("%s: %w", bugs[i].Name, err)
		}
		return nil
	})
	slow := map[string]float64{}
	for i, wait := range waits {
		if wait > slowestBugTarget {
			slow[bugs[i].Name] = wait
		}
	}
	notes := []string{fmt.Sprintf("%d of %d bugs miss the target; the median bug takes %.2f s", len(slow), len(bugs), median(waits))}
	for _, name := range slices.Sorted(maps.Keys(slow)) {
		notes = append(notes, fmt.Sprintf("  %-36s %.1f s", name, slow[name]))
	}
	return times(slices.Max(waits), slowestBugTarget, notes...), err
}

// slowSearch returns the 95th percentile of 20 searches for a bug. If the first five are all quick, it returns the slowest of those.
func (m *match) slowSearch(bug planted.Bug) (float64, error) {
	finder, remove, err := plant(bug, m.root, benchModule, func(o *mutants.Overlay) (mutants.Program, error) { return o.Build(m.ctx, "./finder") })
	if err != nil {
		return 0, err
	}
	defer remove()
	first, err := m.search(finder, m.Seed, 5)
	if err != nil || slices.Max(first) < slowestBugTarget/5 {
		return slices.Max(append(first, 0)), err
	}
	more, err := m.search(finder, m.Seed+1, 15)
	if err != nil {
		return 0, err
	}
	return slices.Sorted(slices.Values(slices.Concat(first, more)))[18], nil
}

// search returns the CPU seconds of so many searches.
func (m *match) search(finder program, first uint64, searches int) (seconds []float64, err error) {
	ctx, cancel := context.WithTimeout(m.ctx, 10*time.Minute) // In case a new bug hangs.
	defer cancel()
	u, err := account(m.command(ctx, finder.with(oneCore), "-seed", fmt.Sprint(first), "-searches", fmt.Sprint(searches), "-budget", searchBudget.String()))
	for line := range strings.FieldsSeq(u.stdout) {
		took, bad := strconv.ParseFloat(line, 64)
		seconds, err = append(seconds, took), cmp.Or(err, bad)
	}
	if err == nil && len(seconds) < searches {
		err = fmt.Errorf("a search found nothing in %s", searchBudget)
	}
	return seconds, err
}
