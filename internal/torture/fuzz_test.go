package torture

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// The short form needs none of this: plain `go test` runs each target's seed inputs in its own package.
func TestFuzzTheParsers(t *testing.T) {
	if !*long {
		t.Skip("only with -long")
	}
	goTest := func(t *testing.T, args ...string) string {
		output, err := exec.CommandContext(t.Context(), "go", append([]string{"test"}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("go test %s: %v\n%s", strings.Join(args, " "), err, output)
		}
		return string(output)
	}
	for _, name := range []string{"impl/dispatch", "impl/syntax", "scenarios", "internal/torture/differential"} {
		pkg := "bridgecheck/" + name
		targets := regexp.MustCompile(`(?m)^Fuzz\w*$`).FindAllString(goTest(t, "-list", "^Fuzz", pkg), -1)
		if len(targets) == 0 {
			t.Errorf("%s has no fuzz target", name)
		}
		for _, target := range targets {
			t.Run(name+"/"+target, func(t *testing.T) {
				output := goTest(t, "-run", "^$", "-fuzz", "^"+target+"$", "-fuzztime", "8s", "-fuzzminimizetime", "1s", pkg)
				counts := regexp.MustCompile(`execs: ([1-9]\d*)`).FindAllStringSubmatch(output, -1)
				if len(counts) == 0 {
					t.Fatalf("no input was tried:\n%s", output)
				}
				t.Logf("%s inputs", counts[len(counts)-1][1])
			})
		}
	}
}
