package scenarios_test

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
)

func parse(t testing.TB, text string) *scenarios.Scenario {
	t.Helper()
	s, err := bridge.Grammar.Parse("x.scenario", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func unnumbered(steps []scenarios.Step) []scenarios.Step {
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i].Line = 0
	}
	return steps
}

const sample = "testdata/format-1.sample"

// fields returns what a step says, under the names that testdata/format-1.json uses.
func fields(step scenarios.Step) map[string]string {
	syntax := new(scenarios.Syntax).Of(step.Action)
	got := map[string]string{"actor": step.Actor, "verb": step.Action.Verb()}
	add := func(name string, value any, set bool) {
		if set {
			got[name] = fmt.Sprint(value)
		}
	}
	switch a := step.Action.(type) {
	case *scenarios.Jump:
		got["verb"], got["seconds"] = "jump", fmt.Sprint(a.Seconds)
	case *scenarios.Zone:
		got["verb"], got["seconds"] = "zone", fmt.Sprint(a.SecondsEast)
	}
	if syntax.Operand != nil {
		add("name", *syntax.Operand, *syntax.Operand != "")
	}
	if syntax.Command != nil {
		add("args", *syntax.Command, len(*syntax.Command) > 0)
	}
	for _, option := range syntax.Options {
		add(strings.ReplaceAll(option.Name, "-", ""), strings.ReplaceAll(option.Get(), "yes", "true"), option.Get() != "")
	}
	add("pause", step.Pause.After, step.Pause.Set)
	add("fault", map[string]any{"Kind": step.Fault.Kind, "At": step.Fault.At}, step.Fault.Kind != "")
	add("expect", step.Expect, step.Expect != nil)
	return got
}

func TestFormat1KeepsItsMeaning(t *testing.T) {
	var stored []map[string]any
	decoder := json.NewDecoder(strings.NewReader(read(t, "testdata/format-1.json")))
	decoder.UseNumber()
	if err := decoder.Decode(&stored); err != nil {
		t.Fatal(err)
	}
	stored[2]["Payload"] = "\xff" // JSON cannot hold it.
	steps := parse(t, read(t, sample)).Steps
	if len(steps) != len(stored) {
		t.Fatalf("%d steps, want %d", len(steps), len(stored))
	}
	for i, step := range steps {
		want := map[string]string{}
		for name, value := range stored[i] {
			if pause, is := value.(map[string]any); is && name == "Pause" {
				if value = pause["After"]; value == nil {
					value = 0
				}
			}
			want[strings.ToLower(name)] = fmt.Sprint(value)
		}
		if diff := cmp.Diff(want, fields(step)); diff != "" {
			t.Errorf("line %d: %s", step.Line, diff)
		}
	}
}

func TestSampleAndManualCoverTheGrammar(t *testing.T) {
	steps, manual := parse(t, read(t, sample)).Steps, read(t, "../docs/reference/scenarios.md")
	covered := func(what, mention string, uses func(scenarios.Step) bool) {
		if !slices.ContainsFunc(steps, uses) {
			t.Errorf("the sample lacks %s", what)
		}
		if !strings.Contains(manual, "`"+mention) {
			t.Errorf("docs/reference/scenarios.md lacks %s", what)
		}
	}
	for _, action := range bridge.Grammar.Actions {
		verb := action.Verb()
		covered(verb, verb, func(s scenarios.Step) bool { return s.Action.Verb() == verb })
		for _, o := range new(scenarios.Syntax).Of(action).Options {
			covered(verb+" "+o.Name, o.Name+"=", func(s scenarios.Step) bool {
				return s.Action.Verb() == verb && new(scenarios.Syntax).Of(s.Action).Option(o.Name).Get() != ""
			})
		}
	}
	for _, kind := range scenarios.FaultKinds[:len(scenarios.FaultKinds)-1] { // The last, retry, strikes only a target.
		covered(string(kind), "!"+string(kind), func(s scenarios.Step) bool { return s.Fault.Kind == kind })
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "scenario 1\n# A note.\nrules L1 L2\nc enqueue a priority=2 status\nclock zone +01:00\np poll w !pause => paused\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	want := parse(t, clean)
	for name, text := range map[string]string{
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":              "\ufeff" + clean,
		"UTF-16":           utf16,
		"tabs":             strings.ReplaceAll(clean, " ", "\t"),
		"no-break spaces":  strings.ReplaceAll(clean, " ", "\u00a0"),
		"blank lines":      "\n" + strings.ReplaceAll(clean, "\n", " \n\t\n  "),
		"no last line end": strings.TrimSpace(clean),
		"a title":          "# It's a title\n" + clean,
		"commas":           strings.Replace(clean, "L1 L2", "l1,l2,", 1),
		"capitals": strings.NewReplacer("scenario", "Scenario", "rules", "RULES", "enqueue", "Enqueue", "priority", "Priority",
			"clock zone", "Clock Zone", "!pause", "!PAUSE").Replace(clean),
	} {
		got := parse(t, text)
		if !reflect.DeepEqual(unnumbered(got.Steps), unnumbered(want.Steps)) || !slices.Equal(got.Rules, want.Rules) {
			t.Errorf("%s reads as:\n%s", name, got)
		}
	}
}

func TestErrorsNameFileLineAndCause(t *testing.T) {
	texts := map[string]string{
		"":                         "x.scenario: there is no step",
		"scenario 1\n# Nothing.\n": "x.scenario: there is no step",
		"My title\nscenario 1\n":   `x.scenario:1: the first line must be "scenario 1"`,
		"\nscenario 2\n":           "x.scenario:2: this is format 2",
		strings.Repeat(" ", scenarios.MaxBytes+1):                           "x.scenario: a scenario may have 16 MiB",
		"scenario 1\n" + strings.Repeat("c health\n", scenarios.MaxSteps+1): "x.scenario:10002: a scenario may have 10000 steps",
	}
	for line, cause := range map[string]string{
		"rules L9":                           "the protocol has no rule L9",
		"health":                             "a step is an actor and a verb",
		"poll w1":                            `"w1" is not a verb`,
		"clock 181":                          "the clock takes seconds with a sign",
		"clock +3m":                          "clock +3m: want a whole number",
		"clock zone +24:60":                  "the zone +24:60 is not like +05:30",
		"clock zone .1234Z":                  "the zone .1234Z is not like +05:30",
		"p poll":                             "poll needs a worker ID",
		"p poll instance=i1":                 "poll needs a worker ID",
		"p poll w colour=red":                `poll has no option "colour"; it takes: instance, writer`,
		"c health a=b":                       "health takes no option",
		"p poll w instance=a instance=b":     "instance is given twice",
		"p poll w busy":                      `poll does not take "busy"`,
		"p poll w =>":                        "the expected reply is missing",
		"p poll w => paused !pause":          "!pause goes before =>",
		"p poll w !explode":                  "!explode is not known",
		"p poll w !fail=0":                   "!fail=0: want a whole number from 1",
		"p poll w !fail !repeat":             "!repeat: a step takes one pause and one fault",
		"c enqueue a":                        "enqueue needs either a Brain command",
		"c enqueue a payload={} status":      "enqueue needs either a Brain command",
		"c run":                              "run needs a Brain command",
		"c enqueue a status -> ok":           "->: an expected reply follows =>",
		"c enqueue a status =>ok":            "=>ok: an expected reply follows =>",
		"c enqueue a status priority=5":      "priority=5: options go before the command",
		"c enqueue a timeout=1.5 status":     "timeout=1.5: want a whole number",
		"c enqueue 'a status":                "a single quote is not closed",
		`c enqueue "\q" status`:              "a double quote is not closed, or holds a bad",
		"c enqueue 'a'b status":              "put a space after the closing quote",
		"s insert a clause=merge status":     "clause=merge: use one of",
		"s update a":                         "update needs column=",
		"o set-writer w accept-lag=probably": "accept-lag=probably: use yes or no",
		"o restore !fail":                    "a restore runs alone",
		"p resume":                           "p has no pause to resume from",
		"p deliver":                          "p has no late request to deliver",
	} {
		texts["scenario 1\r\n\r\n"+line] = "x.scenario:3: " + cause
	}
	for text, want := range texts {
		if _, err := bridge.Grammar.Parse("x.scenario", strings.NewReader(text)); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

func TestMatches(t *testing.T) {
	const reply = "ok changed generation=12 context='a b'"
	for expect, want := range map[string]bool{
		"ok": true, "OK generation=12 changed": true, `ok context="a b"`: true,
		"changed": false, "ok generation=1": false, "ok ok": false, "ok CHANGED": false,
	} {
		if got := scenarios.Matches(parse(t, "scenario 1\nc health => "+expect).Steps[0].Expect, reply); got != want {
			t.Errorf("%s: got %v", expect, got)
		}
	}
}

// FuzzParse checks that an error names the file, and that what is read survives being written.
func FuzzParse(f *testing.F) {
	f.Add(read(f, sample))
	f.Add("\ufeffscenario 1\r\nrules l1,\r\n'' enqueue 'op=x' op='=>' 'a=b' '->' --x='y z' !pause=3 => '!'\r\nclock zone -00:01")
	f.Add("scenario 1\nc enqueue a op='>' status")
	f.Fuzz(func(t *testing.T, text string) {
		first, err := bridge.Grammar.Parse("x.scenario", strings.NewReader(text))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "x.scenario:") {
				t.Fatal(err)
			}
			return
		}
		again := parse(t, first.String())
		if !reflect.DeepEqual(unnumbered(first.Steps), unnumbered(again.Steps)) || !slices.Equal(first.Rules, again.Rules) {
			t.Fatalf("%s\nreads back as\n%s", first, again)
		}
	})
}
