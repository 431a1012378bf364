package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"bridgecheck/internal/bench/sample"
	"bridgecheck/reports"
)

// A step is one operation on both sides. On one core, time is the CPU time of
// all of a side's processes, so that none gains from a second core or loses to a neighbour.

// A round is about as long as a check is by default.
const seedsPerRound = 1500

// check runs the real command, start-up and reports included, and returns its steps.
func (m *match) check(p program, seeds, jobs int) (float64, usage, error) {
	u, err := m.run(p, "check", "--seeds-only", "--seed", fmt.Sprint(m.Seed), "--seeds", fmt.Sprint(seeds), "--jobs", fmt.Sprint(jobs), "--out", "check")
	if err != nil {
		return 0, u, err
	}
	run, err := reports.Read(filepath.Join(m.scratch, "check"))
	if err != nil {
		return 0, u, err
	}
	return float64(run.Steps), u, nil
}

func (m *match) checkOnOneCore(p program) side {
	return func() (float64, error) {
		steps, u, err := m.check(p.with(oneCore), seedsPerRound, 1)
		return steps / u.cpu, err
	}
}

// reporting is a program that times itself, start-up left out. It leaves its last report in steps.
func (m *match) reporting(steps *sample.Steps, p program, args ...string) side {
	return func() (float64, error) {
		u, err := m.run(p.with(oneCore, roomyHeap), args...)
		*steps = sample.Steps{}
		if err == nil {
			err = json.NewDecoder(strings.NewReader(u.stdout)).Decode(steps)
		}
		return float64(steps.Total()) / steps.Seconds, err
	}
}

func (m *match) floor(p program, steps *sample.Steps) side {
	return m.reporting(steps, p, "-seed", fmt.Sprint(m.Seed), "-seeds", fmt.Sprint(seedsPerRound))
}

func (m *match) stepsVsFloor() (figure, error) {
	ours, err := m.bridgecheck()
	if err != nil {
		return figure{}, err
	}
	floor, err := m.build(benchModule, "build", "./floor")
	if err != nil {
		return figure{}, err
	}
	r, err := alternate(m.Rounds, m.checkOnOneCore(ours), m.floor(floor, new(sample.Steps)))
	if err != nil {
		return figure{}, err
	}
	return rates(r[0], r[1], "steps/s"), nil
}

// maxMixGap is the share of its operations by which a peer's mix may differ from ours.
const maxMixGap = 0.1

func (m *match) stepsVsPlain() (figure, error) {
	ours, err := m.bridgecheck()
	if err != nil {
		return figure{}, err
	}
	plain, err := m.build(benchModule, "test", "./plain")
	if err != nil {
		return figure{}, err
	}
	var ourMix, rapidMix, gopterMix sample.Steps
	floor, err := m.build(benchModule, "build", "./floor")
	if err == nil {
		_, err = m.floor(floor, &ourMix)() // It makes the same operations as the check, and counts them.
	}
	if err != nil {
		return figure{}, err
	}
	peer := func(mix *sample.Steps, test string) side {
		return m.reporting(mix, plain, "-test.run", test, "-seed", fmt.Sprint(m.Seed), "-for", "2s")
	}
	r, err := alternate(m.Rounds, m.checkOnOneCore(ours), peer(&rapidMix, "TestRapid"), peer(&gopterMix, "TestGopter"))
	if err != nil {
		return figure{}, err
	}
	notes := []string{fmt.Sprintf("rapid %.0f steps/s, gopter %.0f", r[1], r[2]), "mix of operations in %, ours / rapid / gopter:"}
	var rapidGap, gopterGap float64
	commonestFirst := func(a, b string) int { return cmp.Or(ourMix.ByVerb[b]-ourMix.ByVerb[a], cmp.Compare(a, b)) }
	for _, verb := range slices.SortedFunc(maps.Keys(ourMix.ByVerb), commonestFirst) {
		share := func(mix sample.Steps) float64 { return float64(mix.ByVerb[verb]) / float64(mix.Total()) }
		rapidGap, gopterGap = rapidGap+math.Abs(share(ourMix)-share(rapidMix))/2, gopterGap+math.Abs(share(ourMix)-share(gopterMix))/2
		notes = append(notes, fmt.Sprintf("  %-16s %4.1f / %4.1f / %4.1f", verb, 100*share(ourMix), 100*share(rapidMix), 100*share(gopterMix)))
	}
	if max(rapidGap, gopterGap) > maxMixGap {
		return figure{}, fmt.Errorf("the peers' mix has drifted from ours; mend the weights in plain/actions.go:\n%s", strings.Join(notes, "\n"))
	}
	notes = append(notes, fmt.Sprintf("the mixes differ from ours in %.1f%% and %.1f%% of their operations", 100*rapidGap, 100*gopterGap))
	return rates(r[0], max(r[1], r[2]), "steps/s", notes...), nil
}

func (m *match) cores() (figure, error) {
	if runtime.NumCPU() < 2 {
		return figure{}, fmt.Errorf("it needs two cores, and has %d", runtime.NumCPU())
	}
	ours, err := m.bridgecheck()
	if err != nil {
		return figure{}, err
	}
	on := func(jobs int) side {
		return func() (float64, error) {
			steps, u, err := m.check(ours, jobs*seedsPerRound, jobs)
			return steps / u.wall, err
		}
	}
	r, err := alternate(m.Rounds, on(2), on(1))
	if err != nil {
		return figure{}, err
	}
	return rates(r[0], r[1], "steps/s"), nil
}
