package reports

import (
	"encoding/json"
	"encoding/xml"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func ExampleText() {
	Text(os.Stdout, failing())
	// Output:
	// scope: check of the built-in bridge; 4 of 6 rules
	//
	// invariant      rules  exercised  result
	// law-cap        S1     100        held
	// single-flight  L2     55         VIOLATED 1 time
	// rare           S3 T2  1          held
	// model                 10         held
	//
	// FAIL single-flight (L2): no poll gives a worker ID a second active lease
	// seed 8841, shrunk from 173 steps to 6
	//
	//   1  12:00:00  client  enqueue a -> ok
	//   2  12:00:00  client  enqueue b  [fault: reply lost]
	//   3  12:00:00  p1      poll w1 ... paused
	//                          BEGIN
	//                          COMMIT
	//   4  12:00:00  p2      poll w1 -> leased a
	//   5  12:02:59  clock   +179
	//   6  12:02:59  p1      resume -> leased b    <- the model says: busy
	//                        ^ w1 holds a and b
	//
	// replay:  bridgecheck replay out/failures/single-flight-8841.scenario
	//
	// VIOLATION: 1 invariant broke: single-flight (10 seeds, 1,045 operations in all, 1 scenario, 1.5 s). Scope: check of the built-in bridge; 4 of 6 rules.
}

func rendered(t *testing.T, render func(io.Writer, *Run) error, run *Run) string {
	t.Helper()
	var out strings.Builder
	must(t, render(&out, run))
	return out.String()
}

func TestWriteThenRead(t *testing.T) {
	dir := t.TempDir()
	must(t, Write(dir, whole()))
	must(t, Write(dir, failing()))
	run, err := Read(dir)
	must(t, err)
	if diff := cmp.Diff(failing(), run, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 4 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestAnEmptyRecordHasTheFixedFields(t *testing.T) {
	var fields map[string]json.RawMessage
	must(t, json.Unmarshal([]byte(rendered(t, record, &Run{})), &fields))
	for name, want := range map[string]string{
		"format": "2", "verdict": `"inconclusive"`, "seeds": "0", "steps": "0", "wall_seconds": "0",
		"digest": `"` + strings.Repeat("0", 64) + `"`, "properties": "[]", "failures": "[]",
	} {
		if got := string(fields[name]); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

func TestTextCannotDriveATerminalOrAWorkflow(t *testing.T) {
	for _, text := range []string{hostile, "::stop-commands::x", " \u00a0::error::x", "\u009b2J\u2028::x::"} {
		var out strings.Builder
		run := infested(text, 2)
		Text(&out, run)
		TraceText(&out, &run.Traces[0])
		for line := range strings.SplitSeq(out.String(), "\n") {
			hidden := strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsGraphic(r) })
			if hidden || !utf8.ValidString(line) || strings.HasPrefix(strings.TrimSpace(line), "::") || strings.Contains(line, "##[") {
				t.Errorf("%q", line)
			}
		}
	}
}

func TestMarkdownHasUsersTextOnlyAsCode(t *testing.T) {
	// Four backticks, since the text holds three.
	blocks, spans := regexp.MustCompile("(?ms)^````text$.*?^````$"), regexp.MustCompile("```` .*? ````")
	summary := blocks.ReplaceAllString(rendered(t, markdown, infested(hostile, 2)), "")
	_, tables, _ := strings.Cut(summary, "| search")
	if !spans.MatchString(tables) {
		t.Fatal("no table has the text as code")
	}
	for _, span := range spans.FindAllString(tables, -1) {
		if strings.Count(span, "|") != strings.Count(span, `\|`) {
			t.Errorf("this ends its cell: %s", span)
		}
	}
	if rest := spans.ReplaceAllString(summary, ""); strings.ContainsAny(rest, "<`\x1b") {
		t.Error(rest)
	}
}

func TestJUnitIsGreenOnlyOnAPass(t *testing.T) {
	unexercised := whole()
	unexercised.Properties[0].Exercised = 0
	for _, c := range []struct {
		run  *Run
		want [4]int // Tests, failures, errors, skipped.
	}{
		{whole(), [4]int{6, 0, 0, 0}},
		{failing(), [4]int{6, 1, 0, 0}},
		{unexercised, [4]int{6, 0, 1, 1}},
		{&Run{}, [4]int{1, 0, 1, 0}},
		{infested(hostile, 2), [4]int{7, 4, 1, 0}},
	} {
		var parsed struct {
			Suite junitSuite `xml:"testsuite"`
		}
		must(t, xml.Unmarshal([]byte(rendered(t, junit, c.run)), &parsed))
		if s := parsed.Suite; [4]int{s.Tests, s.Failures, s.Errors, s.Skipped} != c.want || len(s.Cases) != s.Tests {
			t.Errorf("got %+v, want %v", s, c.want)
		}
	}
}

func TestPageFitsAndSaysWhatItCut(t *testing.T) {
	const notice = "This page shows at most"
	if strings.Contains(rendered(t, html, failing()), notice) {
		t.Error("a small page claims to be cut")
	}
	long := failing()
	trace := long.Failures[0].Trace
	trace.Frames = slices.Concat(slices.Repeat(trace.Frames[:5], 2000), trace.Frames[5:], trace.Frames[:5])
	page := rendered(t, html, long)
	if len(page) >= maxPageBytes || !strings.Contains(page, notice) || !strings.Contains(page, "before these, 5 after") || !strings.Contains(page, "step broken") {
		t.Errorf("a long trace gives %d bytes, or hides its cut or its breaking step", len(page))
	}

	// No text grows more when it is escaped than a control character or a quote.
	worst := infested(strings.Repeat("\"\x00", 500), 40)
	if page := rendered(t, html, worst); len(page) >= maxPageBytes || !strings.Contains(page, notice) {
		t.Errorf("the page has %d bytes", len(page))
	}
	if size := len(rendered(t, markdown, worst)); size >= 1<<20 {
		t.Errorf("the summary has %d bytes", size)
	}
}

func TestTheReasonForACutIsTrue(t *testing.T) {
	for frames, want := range map[int]string{
		2:    "at most 60 unchanged rows of a table at each step. Each",
		1000: "at most 20 unchanged rows of a table at each step, because a fuller page would be over 2 MB.",
	} {
		var d drawer
		for range frames {
			d.add(Frame{}, manyJobs(100)...)
		}
		if page := rendered(t, html, &Run{Traces: []Trace{d.Trace}}); !strings.Contains(page, want) {
			t.Errorf("%d frames: the page lacks %q", frames, want)
		}
	}
}

func TestEachLinkHasItsOwnAnchor(t *testing.T) {
	run := whole()
	run.Outcomes, run.Codes = run.Faults, run.Faults
	page := rendered(t, html, run)
	links := regexp.MustCompile(`href="#(.*?)"`).FindAllStringSubmatch(page, -1)
	for _, link := range links {
		if strings.Count(page, link[0]) != 1 || strings.Count(page, ` id="`+link[1]+`"`) != 1 {
			t.Errorf("%s is shared, or leads nowhere", link[0])
		}
	}
	if len(links) != 5 {
		t.Errorf("the links are %q", links)
	}
}

func TestWhatNeedsActionLeads(t *testing.T) {
	run := whole()
	run.Findings = []Finding{{Topic: "The line", Items: slices.Repeat([]string{"a job"}, 800)}, {Topic: "Why jobs wait", Alert: "the executor is down"}}
	_, page, _ := strings.Cut(rendered(t, html, run), "<body>")
	open, _, _ := strings.Cut(page, "<details>")
	if !strings.Contains(page, "Needs action</span> no invariant broke, but the executor is down") || strings.Contains(page, `class="pass"`) ||
		strings.Index(page, "Why jobs wait") > strings.Index(page, "The line") || strings.Count(open, "a job") != openItems {
		t.Errorf("%.2000s", page)
	}
}

func TestLeaseBars(t *testing.T) {
	a, b, failed := job{"a", "LEASED", "w", "", 180}, job{"b", "LEASED", "w", "", 360}, job{"a", "FAILED", "w", "", 180}
	var d drawer
	d.add(Frame{At: 1})
	d.add(Frame{At: 1}, a)
	d.add(Frame{At: 179}, a)
	d.add(Frame{At: 180}, a, b)
	d.add(Frame{At: 180}, failed, b)
	got := (&pager{allowance: allowance{budget: budgets[0]}, run: whole()}).timeline(&d.Trace).Leases
	want := []leaseLane{
		{"w", []bar{{Kind: "job", Name: "a", Subject: 1, From: 2, To: 3}, {Kind: "job", Name: "a", Subject: 1, From: 4, To: 4, Expired: true, End: "FAILED"}}},
		{"w", []bar{{Kind: "job", Name: "b", Subject: 2, From: 4, To: 6}}},
	}
	if diff := cmp.Diff(want, got.Items, cmpopts.IgnoreUnexported(bar{})); diff != "" {
		t.Error(diff)
	}
}

func TestAnIdleInvariantChecksNoRule(t *testing.T) {
	run := whole()
	run.Properties[2].Exercised = 0
	run.Properties = append(run.Properties, Property{ID: expectationsID, Exercised: 1})
	var checked []string
	for _, rule := range run.matrix() {
		if rule.Checked() {
			checked = append(checked, rule.ID)
		}
	}
	if want := []string{"S1", "L2", "L4"}; !slices.Equal(checked, want) {
		t.Errorf("checked %v, want %v", checked, want)
	}
}
