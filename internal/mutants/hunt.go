package mutants

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"bridgecheck/properties"
	"bridgecheck/properties/commandline"
	"bridgecheck/properties/planted"
	"bridgecheck/properties/service"
	"bridgecheck/reports"
)

// Hunt plants bugs one at a time, and searches for each.
type Hunt struct {
	Root       string
	Bugs       []planted.Bug
	Val        bool          // Whether they are bugs of the example val, and not of impl.
	SoundSeeds int           // How many seeds each sound variant must pass.
	Whole      bool          // Whether Bugs is the whole catalogue, so that every invariant must catch one alone.
	First      uint64        // The first seed of every search.
	Budget     time.Duration // Of each search.
	Out        string        // Each bug's own record and failure file go in a folder below it.
	Log        io.Writer     // Gets a line for each bug.

	sound      Program  // Built from the source as it stands.
	soundFlags []string // Those that name the subject with no bug.
	run        *reports.Run
	hunted     int
}

const (
	harness    = "./cmd/bridgecheck"
	soundSeeds = 2000
)

// Run returns the judged record. An error means that the hunt could not be held: a bug
// does not apply or build, or the source fails without any bug.
func (h *Hunt) Run(ctx context.Context) (*reports.Run, error) {
	started := time.Now()
	if err := h.clear(); err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	var stale error
	for _, bug := range h.Bugs {
		_, err := bug.Apply(os.DirFS(h.source()))
		stale = errors.Join(stale, err)
	}
	if stale != nil {
		return nil, stale
	}
	sound := h.build(ctx, &planted.Bug{})
	defer sound.close()
	if h.sound, h.soundFlags = sound.program, sound.flags(); sound.err != nil {
		return nil, sound.err
	}
	for _, level := range []string{"whole", "program"} {
		if !slices.ContainsFunc(h.Bugs, func(bug planted.Bug) bool { return bug.Level == level }) {
			continue
		}
		worker := h.build(ctx, &planted.Bug{Level: level})
		defer worker.close()
		if h.soundFlags = append(h.soundFlags, worker.workerFlags()...); worker.err != nil {
			return nil, worker.err
		}
	}
	if err := h.begin(ctx); err != nil {
		return nil, err
	}
	// Builds and searches take turns, so that a search is timed with the machine to itself.
	for batch := range slices.Chunk(h.Bugs, 4*runtime.GOMAXPROCS(0)) {
		if err := h.huntAll(ctx, h.buildAll(ctx, batch)); err != nil {
			return nil, err
		}
	}
	h.requireEveryInvariant()
	h.run.WallSeconds = time.Since(started).Seconds()
	h.run.Judge()
	return h.run, nil
}

// clear removes the records that the hunt will write, so that one that stops early leaves no earlier
// verdict to be taken for its own. If any of their files is not bridgecheck's, it removes nothing.
func (h *Hunt) clear() (err error) {
	dirs := []string{h.Out, filepath.Join(h.Out, "no-bug")}
	for _, bug := range h.Bugs {
		dirs = append(dirs, filepath.Join(h.Out, "bugs", bug.Name))
	}
	for _, dir := range dirs {
		err = errors.Join(err, reports.Writable(dir))
	}
	for i := 0; i < len(dirs) && err == nil; i++ {
		err = reports.Clear(dirs[i])
	}
	return err
}

// begin checks the source as it stands. If that failed, every bug would seem to be caught.
func (h *Hunt) begin(ctx context.Context) (err error) {
	level, seeds := []string{"--level", "lockstep"}, soundSeeds
	if h.Val {
		level, seeds = h.soundFlags, soundValSeeds
	} else if len(h.soundFlags) > 0 {
		level = append([]string{"--level", "all"}, h.soundFlags...)
	}
	out := filepath.Join(h.Out, "no-bug")
	h.run, err = h.sound.Record(ctx, out, append([]string{"check", "--seeds-only", "--seed", fmt.Sprint(h.First), "--seeds", fmt.Sprint(seeds)}, level...)...)
	if err != nil {
		return err
	}
	if h.run.Verdict == reports.Violation || len(h.run.Problems) > 0 {
		return fmt.Errorf("the check fails with no bug planted: see %s", filepath.Join(out, "report.html"))
	}
	h.run.Command, h.run.Scope, h.run.NotChecked = "mutants", "", nil
	return nil
}

func (h *Hunt) huntAll(ctx context.Context, mutants []mutant) error {
	for _, m := range mutants {
		defer m.close()
	}
	for _, m := range mutants {
		outcome, err := h.hunt(ctx, m)
		if err = errors.Join(ctx.Err(), err); err != nil {
			return fmt.Errorf("%s: %w", m.Name, err)
		}
		h.hunted++
		fmt.Fprintf(h.Log, "%d/%d %s: %s\n", h.hunted, len(h.Bugs), m.Name, outcome)
	}
	return nil
}

func (h *Hunt) hunt(ctx context.Context, m mutant) (outcome string, err error) {
	result := reports.Bug{Name: m.Name, Rule: string(m.Rule)}
	switch {
	case m.err != nil:
		return "", m.err
	case m.Sound:
		return h.passSound(ctx, m)
	case m.Test != "":
		err = h.test(ctx, m, &result)
	default:
		err = h.search(ctx, m, &result)
	}
	if h.run.Bugs = append(h.run.Bugs, result); result.CaughtBy == "" {
		return "SURVIVED", err
	}
	return fmt.Sprintf("caught by %s in %.2f s", result.CaughtBy, result.Seconds), err
}

func (h *Hunt) search(ctx context.Context, m mutant, result *reports.Bug) error {
	out := filepath.Join(h.Out, "bugs", m.Name)
	before := childrenCPU()
	run, err := m.program.Search(ctx, out, h.First, h.Budget, m.flags()...)
	result.CPUSeconds = (childrenCPU() - before).Seconds()
	if err != nil {
		return err
	}
	for _, problem := range run.Problems {
		h.problem("%s: %s", m.Name, problem)
	}
	result.Seconds = run.WallSeconds
	if len(run.Failures) == 0 {
		return nil
	}
	for i := range run.Failures { // The user's own build has no such bug, so it would pass the file.
		run.Failures[i].Replay = fmt.Sprintf("make %s ARGS='--bug %s --seed %d'", h.makeTarget(), m.Name, h.First)
	}
	if err := reports.Write(out, run); err != nil {
		return err
	}
	failure := slices.MinFunc(run.Failures, func(a, b reports.Failure) int { return a.Steps - b.Steps })
	scratch := filepath.Join(m.overlay.dir, "out")
	replay := []string{"replay", "--html", failure.File}
	control, err := h.sound.Record(ctx, scratch, slices.Concat(replay, h.soundFlags)...)
	if err != nil {
		return err
	}
	if broke(control, failure.Property) {
		h.problem("%s fails without the bug too, so it does not count", failure.File)
		return nil
	}
	if again, err := m.program.Record(ctx, scratch, slices.Concat(replay, m.flags())...); err != nil {
		return err
	} else if again.Verdict != reports.Violation {
		h.problem("%s passes with the bug, so it does not count", failure.File)
		return nil
	}
	result.CaughtBy, result.Steps = failure.Property, failure.Steps
	result.Troubled = slices.ContainsFunc(failure.Trace.Frames, func(f reports.Frame) bool { return f.Paused || f.Fault != "" })
	return errors.Join(h.searchAlone(ctx, m, scratch, result), h.testAlso(ctx, *m.Bug))
}

// testAlso runs the test that must catch the bug as well as the search, if there is one.
func (h *Hunt) testAlso(ctx context.Context, bug planted.Bug) error {
	if bug.Test = bug.Also; bug.Test == "" {
		return nil
	}
	m := h.build(ctx, &bug)
	defer m.close()
	var result reports.Bug
	if m.err == nil {
		m.err = h.test(ctx, m, &result)
	}
	if m.err == nil && result.CaughtBy == "" {
		h.problem("%s does not catch %s", bug.Test, bug.Name)
	}
	return m.err
}

// searchAlone has each invariant that the bug names catch it with all the others off.
func (h *Hunt) searchAlone(ctx context.Context, m mutant, scratch string, result *reports.Bug) (err error) {
	for _, id := range m.Alone {
		var run *reports.Run
		if id == properties.Expectations { // Only written scenarios state their replies.
			run, err = m.program.Record(ctx, scratch, "replay", "--html", filepath.Join(h.Root, "scenarios"), "--only", id)
		} else {
			run, err = m.program.Search(ctx, scratch, h.First, h.Budget, append([]string{"--only", id}, m.flags()...)...)
		}
		if err != nil {
			return err
		}
		if broke(run, id) {
			result.Alone = append(result.Alone, id)
		} else {
			h.problem("%s alone does not catch %s", id, m.Name)
		}
	}
	return nil
}

func broke(run *reports.Run, property string) bool {
	return slices.ContainsFunc(run.Failures, func(f reports.Failure) bool { return f.Property == property })
}

// test runs the one test that must catch the bug, and that must pass without it.
func (h *Hunt) test(ctx context.Context, m mutant, result *reports.Bug) error {
	pkg, name, _ := strings.Cut(m.Test, " ")
	ends := func(program Program, verdict string) (bool, []byte) {
		command := exec.CommandContext(ctx, string(program), "-test.v", "-test.timeout=5m", "-test.run=^"+name+"$")
		command.Dir = filepath.Join(h.Root, pkg)
		output, _ := command.CombinedOutput() // An exit code could also be a crash, or no test at all.
		return strings.Contains(string(output), "--- "+verdict+": "+name+" "), output
	}
	sound := h.build(ctx, &planted.Bug{Test: m.Test})
	defer sound.close()
	if sound.err != nil {
		return sound.err
	}
	if passed, output := ends(sound.program, "PASS"); !passed {
		return fmt.Errorf("%s does not pass with no bug planted:\n%.2000s", m.Test, output)
	}
	started := time.Now()
	if failed, _ := ends(m.program, "FAIL"); failed {
		result.CaughtBy = name
	}
	result.Seconds = time.Since(started).Seconds()
	return nil
}

func (h *Hunt) requireEveryInvariant() {
	if h.Val && h.Whole {
		h.run.Scope = "the bugs of the example val"
		return
	} else if !h.Whole {
		h.run.Scope = "only the chosen bugs of the catalogue"
		h.run.NotChecked = append(h.run.NotChecked, "the other planted bugs, and whether every invariant catches one alone")
		return
	}
	for _, property := range slices.Concat(properties.All(properties.Strict), service.Invariants, commandline.Invariants) {
		if !slices.ContainsFunc(h.run.Bugs, func(bug reports.Bug) bool { return slices.Contains(bug.Alone, property.ID) }) {
			h.problem("%s catches no bug alone", property.ID)
		}
	}
}

func (h *Hunt) problem(format string, args ...any) {
	h.run.Problems = append(h.run.Problems, fmt.Sprintf(format, args...))
}
