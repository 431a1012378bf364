package goroutines_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"bridgecheck/sim/engine"
	"bridgecheck/sim/goroutines/build"
)

func TestTheSeedAloneDecidesEveryOrder(t *testing.T) {
	source, err := os.ReadFile("testdata/main.go")
	if err != nil {
		t.Fatal(err)
	}
	workspace, err := build.Open(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = workspace.Remove() })
	program, err := workspace.Compile(t.Context(), string(source))
	if err != nil {
		t.Fatal(err)
	}
	run := func(gc string, seeds ...string) []string {
		command := exec.CommandContext(t.Context(), program, seeds...)
		command.Env = append(os.Environ(), "GOMAXPROCS=1", "GOGC="+gc)
		out, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return strings.Split(strings.TrimSpace(string(out)), "\t\n")
	}
	t.Run("a panic of the harness is not the subject's", func(t *testing.T) {
		if got, want := run("100")[0], engine.NoCrash+"\n"+engine.NotJudged; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
	one, other := run("10", "1", "2", "1"), run("400", "2", "1", "1")
	if one[0] != one[2] || one[0] != other[1] || one[1] != other[0] {
		t.Fatalf("a seed ran in two ways:\n%s\n\n%s", strings.Join(one, "\n"), strings.Join(other, "\n"))
	}
	first, second := strings.Split(one[0], "\t"), strings.Split(one[1], "\t")
	if len(first) != 8 {
		t.Fatalf("want 8 sources of disorder: %q", first)
	}
	for i := range first {
		if first[i] == second[i] {
			t.Errorf("two seeds both gave %s", first[i])
		}
	}
}
