package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/reports"
	"bridgecheck/sim/explore"
)

// spinModes are Spin's exact searches that could be fastest. Bitstate and hash-compact
// searches can miss states, and COLLAPSE and MA give up time for memory. The model has
// one process, so there is no partial order to reduce, and hidden variables, which BFS refuses.
var spinModes = []struct {
	name  string
	flags []string
}{
	{"depth-first", nil},
	{"depth-first, unmasked", []string{"-DNOCOMP"}},
}

var spinStates = regexp.MustCompile(`(\S+) states, stored`)

func (m *match) exploreVsSpin() (figure, error) {
	ours, err := m.bridgecheck()
	if err != nil {
		return figure{}, err
	}
	c := explore.Presets["spin"].Configurations[0]
	_, err = m.run(program{path: "spin"}, fmt.Sprint("-DOPEN=", c.Open), fmt.Sprint("-DWORKERS=", c.Workers),
		fmt.Sprint("-DTICKS=", int(protocol.QueueLeaseSeconds/c.Tick)), "-a", filepath.Join(m.root, "sim", "explore", "queue.pml"))
	if err != nil {
		return figure{}, fmt.Errorf("it needs spin and gcc: %w", err)
	}
	last := make([]usage, 1+len(spinModes))
	sides := []side{func() (_ float64, err error) {
		last[0], err = m.run(ours.with(oneCore), "explore", "--preset", "spin", "--jobs", "1", "--out", "explore")
		return last[0].cpu, err
	}}
	for i, mode := range spinModes {
		pan := program{path: filepath.Join(m.scratch, fmt.Sprint("pan", i))}
		flags := []string{"-w", "-O3", "-DSAFETY", "-DNOREDUCE", "-DNOFAIR", "-DNOBOUNDCHECK", "-DMEMLIM=8192", "-o", pan.path, "pan.c"}
		if _, err := m.run(program{path: "gcc"}, slices.Concat(mode.flags, flags)...); err != nil {
			return figure{}, err
		}
		sides = append(sides, func() (float64, error) {
			// The table and the stack are sized for this search, so that neither grows nor cuts it short.
			u, err := m.run(pan, "-n", "-w23", "-m100000")
			last[1+i] = u
			if err == nil && (!strings.Contains(u.stdout, "errors: 0") || strings.Contains(u.stdout, "too small") ||
				strings.Contains(u.stdout, "not completed") || !spinStates.MatchString(u.stdout)) {
				err = fmt.Errorf("spin's search is not whole:\n%s", u.stdout)
			}
			return u.cpu, err
		})
	}
	r, err := alternate(m.Rounds, sides...)
	if err != nil {
		return figure{}, err
	}
	run, err := reports.Read(filepath.Join(m.scratch, "explore"))
	if err != nil {
		return figure{}, err
	}
	notes := []string{fmt.Sprintf("ours: %.2f s, %.0f MB, %d states with the workers' symmetry", r[0], last[0].peakMB, run.States)}
	for i, mode := range spinModes {
		notes = append(notes, fmt.Sprintf("Spin, %s: %.2f s, %.0f MB, %s states", mode.name, r[1+i], last[1+i].peakMB, spinStates.FindStringSubmatch(last[1+i].stdout)[1]))
	}
	fastest := 1 + slices.Index(r[1:], slices.Min(r[1:]))
	if last[0].peakMB > last[fastest].peakMB {
		return figure{}, fmt.Errorf("our search takes more memory than Spin's, so the times do not compare:\n%s", strings.Join(notes, "\n"))
	}
	return times(r[0], r[fastest], notes...), nil
}
