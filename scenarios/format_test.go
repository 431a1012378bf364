package scenarios_test

import (
	"flag"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The command line is parsed later, and wins.
	os.Exit(m.Run())
}

// anyText is mostly the pieces that the syntax gives a meaning.
var anyText = rapid.Map(rapid.SliceOfN(rapid.OneOf(
	rapid.SampledFrom([]string{"'", `"`, "=", "=>", "->", "!", "#", " ", "\t", "\r", "\n", `\`, "\xff", "\u00a0", "\ufeff", "op=", "Instance=", "a"}),
	rapid.StringN(0, 2, -1),
), 0, 4), func(pieces []string) string { return strings.Join(pieces, "") })

func anySteps(t *rapid.T) []scenarios.Step {
	engines := []scenarios.Action{&scenarios.Resume{}, &scenarios.Deliver{}, &scenarios.Jump{}, &scenarios.Zone{}}
	action := scenarios.Clone(rapid.SampledFrom(append(engines, bridge.Grammar.Actions...)).Draw(t, "verb"))
	switch action.(type) {
	case *scenarios.Jump:
		return []scenarios.Step{scenarios.JumpBy(rapid.Int().Draw(t, "seconds"))}
	case *scenarios.Zone:
		return []scenarios.Step{{Actor: scenarios.Clock, Action: &scenarios.Zone{SecondsEast: 60 * rapid.IntRange(-899, 899).Draw(t, "minutes")}}}
	}
	syntax, step := new(scenarios.Syntax).Of(action), scenarios.Step{Actor: anyText.Draw(t, "actor"), Action: action}
	if syntax.Operand != nil {
		*syntax.Operand = anyText.Draw(t, "name")
	}
	for _, option := range syntax.Options {
		value := rapid.OneOf(anyText, rapid.Map(rapid.IntRange(-9, 9), strconv.Itoa),
			rapid.SampledFrom([]string{"", "yes", "iso", "upsert", "state", "row"})).Draw(t, option.Name)
		if option.Set(value) != nil {
			_ = option.Set("")
		}
		if option.Required && option.Get() == "" {
			_ = option.Set("op")
		}
	}
	if payload := syntax.Option("payload"); syntax.Command != nil && (payload == nil || rapid.Bool().Draw(t, "command")) {
		*syntax.Command = rapid.SliceOfN(anyText, 1, 4).Draw(t, "args")
		if payload != nil {
			_ = payload.Set("")
		}
	}
	if !syntax.Alone && rapid.Bool().Draw(t, "pauses") {
		step.Pause = scenarios.Pause{Set: true, After: rapid.IntRange(0, scenarios.MaxSteps).Draw(t, "after")}
	}
	if !syntax.Alone && rapid.Bool().Draw(t, "faults") {
		step.Fault = scenarios.Fault{Kind: rapid.SampledFrom(scenarios.FaultKinds).Draw(t, "fault"), At: rapid.IntRange(1, scenarios.MaxSteps).Draw(t, "at")}
	}
	if rapid.Bool().Draw(t, "expects") {
		step.Expect = rapid.SliceOfN(anyText, 1, 3).Draw(t, "expect")
	}
	// This gives a resume or a deliver something to refer to.
	return []scenarios.Step{{Actor: step.Actor, Action: &bridge.Health{}, Pause: scenarios.Pause{Set: true}, Fault: scenarios.Fault{Kind: scenarios.LateRequest, At: 1}}, step}
}

func TestAnyStepsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		written := scenarios.Scenario{
			Notes: rapid.SliceOfN(anyText, 0, 2).Draw(t, "notes"),
			Steps: slices.Concat(rapid.SliceOfN(rapid.Custom(anySteps), 20, 40).Draw(t, "steps")...),
		}
		got, err := bridge.Grammar.Parse("x.scenario", strings.NewReader(written.String()))
		if err != nil || !reflect.DeepEqual(unnumbered(got.Steps), written.Steps) {
			t.Fatalf("%v\n%s\nreads back as\n%v", err, &written, got)
		}
	})
}
