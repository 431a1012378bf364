package reports

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func TestClearRemovesWhateverWasWritten(t *testing.T) {
	released := t.TempDir()
	must(t, os.CopyFS(released, os.DirFS("testdata/released/val")))
	dirs := []string{released}
	many := whole() // More failures and rows than a summary has room for.
	for i := range 600 {
		many.Properties = append(many.Properties, Property{ID: strings.Repeat("x", 200)})
		many.Failures = append(many.Failures, Failure{Property: strconv.Itoa(i % 30)})
	}
	for _, run := range []*Run{{}, whole(), failing(), many, infested(hostile+`<testsuite "`, 2)} {
		dirs = append(dirs, t.TempDir())
		must(t, Write(dirs[len(dirs)-1], run))
	}
	for _, dir := range dirs {
		must(t, Clear(dir))
		if left, _ := filepath.Glob(filepath.Join(dir, "*.*")); len(left) > 0 {
			t.Errorf("left %q", left)
		}
	}
}

func TestOtherFilesAreNeverReplaced(t *testing.T) {
	for _, c := range []struct {
		name   string
		change func(ours string) string
	}{
		{"run.json", func(string) string { return `{"format": 1, "rows": []}` }},
		{"run.json", func(string) string { return "" }},
		{"report.html", func(string) string { return "<!doctype html>\n<title>My bridgecheck notes</title></html>" }},
		{"junit.xml", func(ours string) string { return strings.Replace(ours, "bridgecheck check", "pytest", 1) }},
		{"junit.xml", func(ours string) string {
			return strings.Replace(ours, "</testsuites>", `<testsuite name="mine"/></testsuites>`, 1)
		}},
		{"summary.md", func(string) string { return "## bridgecheck: pass\n" }},
		{"summary.md", func(ours string) string { return ours + "We shipped this one.\n" }},
	} {
		dir := t.TempDir()
		must(t, Write(dir, whole()))
		path := filepath.Join(dir, c.name)
		theirs := c.change(contentOf(t, path))
		must(t, os.WriteFile(path, []byte(theirs), 0o600))
		err := Clear(dir)
		if entries, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), path) || len(entries) != len(renderings) {
			t.Errorf("%s: Clear gives %v, and leaves %v", c.name, err, entries)
		}
		// The file may also appear while the run is under way.
		if err := Write(dir, failing()); err == nil || contentOf(t, path) != theirs {
			t.Errorf("%s was replaced: %v", c.name, err)
		}
	}
}

func TestLinksAndInputsAreNeverReplaced(t *testing.T) {
	dir, linked := save(t, whole()), t.TempDir()
	link := filepath.Join(linked, recordName)
	if err := os.Symlink(RecordFile(dir), link); err != nil {
		t.Skip(err)
	}
	if err := Clear(linked); err == nil || !strings.Contains(err.Error(), "is a link") {
		t.Errorf("a link gives %v", err)
	}
	if err := Clear(dir, link); err == nil || !strings.Contains(err.Error(), "is an input") {
		t.Errorf("an input under another name gives %v", err)
	}
	_, err := Read(linked)
	must(t, err)
}

func TestSaveNeverReplacesAFile(t *testing.T) {
	t.Chdir(t.TempDir())
	saveAs := func(content, want string) {
		t.Helper()
		failure := Failure{File: "failures/a.scenario", Replay: "bridgecheck replay failures/a.scenario"}
		must(t, failure.Save([]byte(content)))
		if failure.File != want || failure.Replay != "bridgecheck replay "+want || contentOf(t, want) != content {
			t.Errorf("%q went to %s, replayed by %s; want %s", content, failure.File, failure.Replay, want)
		}
	}
	saveAs("one, edited", "failures/a.scenario")
	saveAs("one", "failures/a-2.scenario")
	saveAs("one", "failures/a-2.scenario")
	saveAs("one, edited", "failures/a.scenario")
	if os.Symlink("elsewhere", "failures/a-3.scenario") == nil {
		saveAs("two", "failures/a-4.scenario")
	}
}
