package sim

import (
	"fmt"
	"slices"

	"bridgecheck/properties"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/generate"
	"bridgecheck/sim/seam"
	"bridgecheck/sim/shrink"
	"bridgecheck/sim/target"
	"bridgecheck/sim/world"
)

// The samples are chosen by seed, so they are the same however the seeds are shared out.
const (
	repeatEvery       = 61 // Runs twice, to show that the harness is deterministic.
	targetRepeatEvery = 16 // The same for a target, in which chance is likelier.
	twinEvery         = 5  // Runs again without its heartbeats (H3).

	shrinkBudget = 5000
)

// runner answers requests in a worker process.
type runner struct {
	world     *world.World
	seed      uint64
	repeating bool // Whether the run is a repeat, or a try of the shrinker.

	target   *target.Target // Nil for impl.
	repeated bool           // Whether any seed has run twice.
	unsteady bool           // Whether the target has run one in two ways, so that more would prove nothing.
}

func newRunner(subject Subject) (*runner, error) {
	if subject.Target != nil {
		t, err := target.Open(subject.Target, subject.Strict)
		if err != nil {
			return nil, err
		}
		return &runner{target: t, world: world.NewRemote(t, subject.Scope(), subject.Only...)}, nil
	}
	system, err := seam.NewBridge()
	if err != nil {
		return nil, fmt.Errorf("cannot open the implementation's store: %w", err)
	}
	return &runner{world: world.New(system, subject.Only...)}, nil
}

func (r *runner) answer(req *request) *response {
	result := &response{Done: true}
	if req.Scenario != nil {
		r.runScenario(req, result)
	}
	for i := 0; i < req.Count && !r.unsteady && (req.KeepGoing || len(result.Findings) == 0); i++ {
		r.seed = req.First + uint64(i)*req.Stride
		r.runSeed(req, result)
	}
	r.world.Record(&result.Run)
	result.Stop = r.unsteady
	if req.Laws {
		r.runLaws(req, result)
	}
	return result
}

func (r *runner) again(do func()) {
	r.repeating = true
	r.world.Uncounted(do)
	r.repeating = false
}

func (r *runner) runSeed(req *request, result *response) {
	w := r.world
	w.Tracing = req.Trace
	generate.Run(w, r.seed)
	w.Tracing = false
	digest := w.Digest()
	result.Run.Seeds++
	result.Run.Digest.Add(digest)
	if req.Trace {
		result.Run.Traces = append(result.Run.Traces, reports.Trace{Title: fmt.Sprint("seed ", r.seed), Frames: w.Frames})
	}
	if req.Once {
		if w.Failure != nil {
			result.Findings = append(result.Findings, r.finding(slices.Clone(w.Steps)))
		}
		return
	}
	if w.Failure == nil && r.repeats() {
		r.again(func() { generate.Run(w, r.seed) })
		if w.Digest() != digest {
			result.Run.Problems = append(result.Run.Problems, r.wavered("seed %d ran differently the second time"))
		}
	}
	if r.seed%twinEvery == 0 {
		r.repeating = true
		w.WithoutHeartbeats()
		r.repeating = false
	}
	if w.Failure != nil {
		r.again(func() { result.Findings = append(result.Findings, r.explain(&result.Run)) })
	}
}

// explain shrinks the failure that the world has just had, and traces the result.
func (r *runner) explain(run *reports.Run) finding {
	w, original := r.world, *r.world.Failure
	steps := slices.Clone(w.Steps)
	try := func(steps []scenarios.Step) []scenarios.Step {
		r.play(steps, original.Property == properties.Drains, original.Property == properties.HeartbeatNoAuthority)
		if w.Failure == nil || w.Failure.Property != original.Property {
			return nil
		}
		return r.taken(steps)
	}
	serial := shrink.Serial(w.State(), w.Now())
	shrunk := shrink.Shrink(steps, try, r.budget())
	if len(shrunk) > 4 && !shrink.IsSerial(shrunk) && w.Scope == properties.Whole {
		if failing := try(serial); failing != nil {
			if short := shrink.Shrink(failing, try, r.budget()); len(short) < len(shrunk) {
				shrunk = short
			}
		}
	}
	w.Tracing = true
	reproduced := try(shrunk) != nil
	w.Tracing = false
	if !reproduced {
		run.Problems = append(run.Problems, r.wavered("the failure of seed %d does not happen again"))
		w.Failure = &original
	}
	found := r.finding(shrunk)
	found.Seed, found.ShrunkFrom = r.seed, len(steps)
	return found
}

// taken returns the steps just played, as they took effect. Those that a drain added are left out, since replaying adds them again.
func (r *runner) taken(steps []scenarios.Step) []scenarios.Step {
	return slices.Clone(r.world.Steps[:min(len(r.world.Steps), len(steps))])
}

func (r *runner) finding(steps []scenarios.Step) finding {
	w := r.world
	return finding{Script: steps, Line: w.Failure.Line, Failure: reports.Failure{
		Property: w.Failure.Property, Message: w.Failure.Message, Steps: len(steps), Trace: &reports.Trace{Frames: w.Frames},
	}}
}

func (r *runner) play(steps []scenarios.Step, drain, twin bool) {
	r.world.Play(steps)
	if drain {
		r.world.Drain()
	}
	r.world.End()
	if twin {
		r.world.WithoutHeartbeats()
	}
}

func (r *runner) runScenario(req *request, result *response) {
	w, scenario := r.world, req.Scenario
	w.Tracing = true
	r.play(scenario.Steps, !req.NoDrain, !req.NoDrain)
	w.Tracing = false
	result.Run.Scenarios = []reports.Scenario{{Name: scenario.Name, Rules: scenario.Rules, Passed: w.Failure == nil}}
	switch {
	case w.Failure != nil && req.Once:
		result.Findings = []finding{r.finding(r.taken(scenario.Steps))}
	case w.Failure != nil:
		result.Findings = []finding{r.finding(scenario.Steps)}
	case req.Trace:
		result.Run.Traces = []reports.Trace{{Title: scenario.Name, Frames: w.Frames}}
	}
}

// budget is how many tries the shrinker gets. After a crash each needs a new process, and after a hang a long wait.
func (r *runner) budget() int {
	switch {
	case r.target == nil || r.target.Broken() == nil:
		return shrinkBudget
	case r.target.Broken().Hung:
		return 0
	}
	return deathBudget / 2
}

// repeats reports whether the seed runs twice. A target's first does, so that no run passes without this check.
func (r *runner) repeats() bool {
	if r.target == nil {
		return r.seed%repeatEvery == 0
	}
	first := !r.repeated
	r.repeated = true
	return first || r.seed%targetRepeatEvery == 0
}

// wavered describes a seed that did not do the same again.
func (r *runner) wavered(format string) string {
	what := fmt.Sprintf(format, r.seed)
	if r.target == nil {
		return fmt.Sprintf("%s: %s, or else the harness is at fault", what, unrepeatable)
	}
	r.unsteady = true
	return fmt.Sprintf("the target is not deterministic: %s. It must take the time from the harness, and forget all on reset, its random numbers too%s",
		what, r.target.Stderr())
}
