package mutants

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"bridgecheck/properties"
	"bridgecheck/properties/commandline"
	"bridgecheck/properties/planted"
	"bridgecheck/properties/service"
	"bridgecheck/reports"
)

func TestOverlayReplacesCodeAndEmbeddedFiles(t *testing.T) {
	const code = "package main\nimport _ \"embed\"\n//go:embed data.sql\nvar data string\nfunc main() { print(%, data) }\n"
	root := t.TempDir()
	for name, content := range map[string]string{"go.mod": "module m\ngo 1.22\n", "main.go": strings.Replace(code, "%", "1", 1), "data.sql": "sound"} {
		if err := os.WriteFile(filepath.Join(root, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for want, files := range map[string]map[string][]byte{
		"1sound":   nil,
		"2planted": {"main.go": []byte(strings.Replace(code, "%", "2", 1)), "data.sql": []byte("planted")},
	} {
		overlay, err := NewOverlay(root, files)
		if err != nil {
			t.Fatal(err)
		}
		program, err := overlay.Build(t.Context(), ".")
		if err != nil {
			t.Fatal(err)
		}
		if got, err := exec.Command(string(program)).CombinedOutput(); err != nil || string(got) != want {
			t.Errorf("the program printed %q, %v; want %q", got, err, want)
		}
		overlay.Close()
		if _, err := os.Stat(string(program)); err == nil {
			t.Error("the program was left behind")
		}
	}
}

func TestAUsersFileStopsTheHunt(t *testing.T) {
	out := t.TempDir()
	if err := os.CopyFS(out, fstest.MapFS{"bugs/old/summary.md": {Data: []byte("My notes")}}); err != nil {
		t.Fatal(err)
	}
	hunt := Hunt{Root: "../..", Out: out, Log: io.Discard, Bugs: []planted.Bug{{Name: "old"}}}
	if _, err := hunt.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "summary.md was not written by bridgecheck") {
		t.Errorf("got %v", err)
	}
}

func TestAStalePatchStopsTheHuntAndLeavesNoVerdict(t *testing.T) {
	out := t.TempDir()
	if err := reports.Write(out, &reports.Run{Verdict: reports.Pass}); err != nil {
		t.Fatal(err)
	}
	hunt := Hunt{Root: "../..", Out: out, Log: io.Discard, Bugs: []planted.Bug{{Name: "old", Patches: []planted.Patch{{File: "impl/bridge.go", Old: "no such text"}}}}}
	if _, err := hunt.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "old no longer applies") {
		t.Errorf("got %v", err)
	}
	if _, err := reports.Read(out); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("reading the earlier record gives %v", err)
	}
}

func TestAnInvariantThatCatchesNothingAloneIsAProblem(t *testing.T) {
	bug := reports.Bug{CaughtBy: "single-flight"}
	for _, property := range slices.Concat(properties.All(properties.Strict), service.Invariants, commandline.Invariants) {
		if property.ID != "single-flight" {
			bug.Alone = append(bug.Alone, property.ID)
		}
	}
	hunt := Hunt{Whole: true, run: &reports.Run{Bugs: []reports.Bug{bug}}}
	hunt.requireEveryInvariant()
	if len(hunt.run.Problems) != 1 || !strings.HasPrefix(hunt.run.Problems[0], "single-flight") {
		t.Errorf("got %q", hunt.run.Problems)
	}
}
