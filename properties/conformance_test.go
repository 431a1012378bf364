package properties_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/bridge/bridgetest"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/lockstep"
)

// The command line is parsed later, so -rapid.seed=0 still asks for a random one. A failure prints a scenario, so rapid need keep no file.
func init() { _, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true") }

// holds fails with the run so far, as a file that bridgecheck replays.
func holds(t *rapid.T, w *bridge.Simulation) {
	if w.Failure != nil {
		t.Fatalf("%s: %s\n%s", w.Failure.Invariant, w.Failure.Message, &scenarios.Scenario{Steps: w.Steps})
	}
}

func oneOf[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

func anyCommand(t *rapid.T) bridge.Command {
	const lease = " --agent a --task t --lease-generation {lease}"
	return strings.Fields(oneOf(t, "command", "status", "recover-stale", "claim --agent a --lease-seconds 60", "boot",
		"register-agent a --workstream w --role r --type CHAT --capabilities []", "ensure-task t --workstream w --success x --value 1",
		"renew-lease --seconds 90"+lease, "commit --result x --expected-workstream-generation {generation}"+lease))
}

// conforms has rapid choose every step, with its arguments, its pause and its fault. So rapid also shrinks them.
func conforms(t *rapid.T, w *bridge.Simulation) {
	w.Reset()
	step := func(draw func(*rapid.T) scenarios.Action) func(*rapid.T) {
		return func(t *rapid.T) {
			step := scenarios.Step{Actor: oneOf(t, "actor", "p1", "p2", "p3"), Action: &scenarios.Resume{}}
			if !w.IsPaused(step.Actor) {
				step.Action = draw(t)
			}
			switch at := rapid.IntRange(1, 3).Draw(t, "at"); rapid.IntRange(0, 9).Draw(t, "disturbance") {
			case 3, 4, 5:
				step.Pause = scenarios.Pause{Set: true, After: at % 3}
			case 6:
				step.Fault = scenarios.Fault{Kind: oneOf(t, "fault", w.FaultKinds()...), At: at}
			}
			w.Apply(step)
		}
	}
	lease := func(t *rapid.T) bridge.Lease {
		leased := slices.DeleteFunc(slices.Clone(w.State().Jobs), func(job protocol.Job) bool { return !w.WasLeased(job.ID) })
		if len(leased) == 0 {
			t.Skip("no job has been leased")
		}
		return bridge.Lease{Job: oneOf(t, "job", leased...).ID, Worker: oneOf(t, "worker", "", "", "w2"), Attempt: oneOf(t, "attempt", 0, 0, 0, -1)}
	}
	t.Repeat(map[string]func(*rapid.T){
		"": func(t *rapid.T) { holds(t, w) },
		"enqueue": step(func(t *rapid.T) scenarios.Action {
			id := oneOf(t, "id", strings.Split("abcdefghijkl", "")...)
			return &bridge.Enqueue{Job: bridge.Job{ID: id, Priority: oneOf(t, "priority", "", "1", "1e9", "1e18"), Command: anyCommand(t)}}
		}),
		"poll":    step(func(t *rapid.T) scenarios.Action { return &bridge.Poll{Worker: oneOf(t, "worker", "w1", "w2")} }),
		"execute": step(func(t *rapid.T) scenarios.Action { return &bridge.Execute{Lease: lease(t)} }),
		"result":  step(func(t *rapid.T) scenarios.Action { return &bridge.Result{Lease: lease(t)} }),
		"run":     step(func(t *rapid.T) scenarios.Action { return &bridge.Run{Command: anyCommand(t)} }),
		"beat": step(func(t *rapid.T) scenarios.Action {
			return &bridge.Beat{Instance: oneOf(t, "instance", "i1", "i2"), State: oneOf(t, "state", "", "ENDED")}
		}),
		"operate": step(func(t *rapid.T) scenarios.Action {
			return oneOf[scenarios.Action](t, "verb", &bridge.Health{}, &bridge.Fabric{}, &bridge.RaiseTransport{},
				&bridge.SetWriter{Writer: "host_bridge", AcceptLag: true}, &bridge.SetWriter{Writer: "val_native"})
		}),
		"clock": func(t *rapid.T) { w.Apply(scenarios.JumpBy(oneOf(t, "seconds", 1, 180, 179, 60, 300, -1))) },
	})
	w.Finish()
	holds(t, w)
}

func TestConformance(t *testing.T) {
	w := bridgetest.New(t)
	rapid.Check(t, func(t *rapid.T) { conforms(t, w) })
}

// forgetful is the real bridge, except that it takes every poll for that of a new worker.
type forgetful struct{ world.Subject }

func (f forgetful) Connect(gate world.Gate) func(protocol.Op) (protocol.Reply, error) {
	perform := f.Subject.Connect(gate)
	return func(op protocol.Op) (protocol.Reply, error) {
		if poll, polls := op.(*protocol.Poll); polls {
			op = &protocol.Poll{Worker: fmt.Sprint("w", f.State().Attempts), Writer: poll.Writer}
		}
		return perform(op)
	}
}

// expectingFailure keeps a failure that rapid reports from failing the test.
type expectingFailure struct {
	*testing.T
	failed bool
}

func (e *expectingFailure) Errorf(string, ...any) { e.failed = true }
func (*expectingFailure) Logf(string, ...any)     {}

func TestRapidShrinksTheStepsThemselves(t *testing.T) {
	subject, err := lockstep.NewBridge()
	if err != nil {
		t.Fatal(err)
	}
	w := bridge.New(forgetful{subject}, properties.Selection{Strict: true, Only: []string{"lease-terms"}})
	defer w.Close()
	outer := &expectingFailure{T: t}
	rapid.Check(outer, func(t *rapid.T) { conforms(t, w) })
	// The last run was the shrunk one.
	if !outer.failed || len(w.Steps) != 1 || w.Steps[0].String() != "p1 run status" {
		t.Errorf("failed: %v, after:\n%s", outer.failed, &scenarios.Scenario{Steps: w.Steps})
	}
}
