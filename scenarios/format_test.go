package scenarios

import (
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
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

func anySteps(t *rapid.T) []Step {
	verb := rapid.SampledFrom(append(slices.Sorted(maps.Keys(forms)), Jump, Zone)).Draw(t, "verb")
	switch verb {
	case Jump:
		return []Step{{Actor: Clock, Verb: Jump, Seconds: rapid.IntRange(-100_000, LongestJump).Draw(t, "seconds")}}
	case Zone:
		return []Step{{Actor: Clock, Verb: Zone, Seconds: 60 * rapid.IntRange(-899, 899).Draw(t, "minutes")}}
	}
	form, step := forms[verb], Step{Actor: anyText.Draw(t, "actor"), Verb: verb}
	if form.name != "" {
		step.Name = anyText.Draw(t, "name")
	}
	for _, option := range form.options {
		value := rapid.OneOf(anyText, rapid.Map(rapid.IntRange(-9, 9), strconv.Itoa),
			rapid.SampledFrom([]string{"", "yes", "iso", "upsert", "state", "row"})).Draw(t, option.Name)
		if option.Set(&step.Options, value) != nil {
			_ = option.Set(&step.Options, "")
		}
	}
	if verb == Update && step.Column == "" {
		step.Column = "op"
	}
	if form.command && (form.index("payload") < 0 || rapid.Bool().Draw(t, "command")) {
		step.Args, step.Payload = rapid.SliceOfN(anyText, 1, 4).Draw(t, "args"), ""
	}
	if verb != Restore && rapid.Bool().Draw(t, "pauses") {
		step.Pause = Pause{true, rapid.IntRange(0, maxSteps).Draw(t, "after")}
	}
	if verb != Restore && rapid.Bool().Draw(t, "faults") {
		step.Fault = Fault{rapid.SampledFrom(FaultKinds).Draw(t, "fault"), rapid.IntRange(1, maxSteps).Draw(t, "at")}
	}
	if rapid.Bool().Draw(t, "expects") {
		step.Expect = rapid.SliceOfN(anyText, 1, 3).Draw(t, "expect")
	}
	// This gives a resume or a deliver something to refer to.
	return []Step{{Actor: step.Actor, Verb: Health, Pause: Pause{Set: true}, Fault: Fault{LateRequest, 1}}, step}
}

func TestAnyStepsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		written := Scenario{
			Notes: rapid.SliceOfN(anyText, 0, 2).Draw(t, "notes"),
			Steps: slices.Concat(rapid.SliceOfN(rapid.Custom(anySteps), 20, 40).Draw(t, "steps")...),
		}
		got, err := Parse("x.scenario", strings.NewReader(written.String()))
		if err != nil || !reflect.DeepEqual(unnumbered(got.Steps), written.Steps) {
			t.Fatalf("%v\n%s\nreads back as\n%v", err, &written, got)
		}
	})
}
