//go:build unix

package manual

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// prelude stops a server that the page has left running. A search that this test has cut short may leave
// invariants unexercised, so short accepts a verdict that is inconclusive for that reason and no other.
const prelude = `trap '[ -z "$!" ] || { kill $! 2>/dev/null && wait; } || true' EXIT
exits() { want=$1; shift; got=0; "$@" || got=$?; [ $got = $want ] || { echo "exit code $got, want $want"; return 1; }; }
short() {
	got=0; "$@" >short.log || got=$?; cat short.log
	[ $got = 0 ] || { [ $got = 3 ] && [ "$(grep '^problem:' short.log | cut -d: -f2)" = ' never exercised' ]; }
}
set -x
`

var (
	search   = regexp.MustCompile(`(?m)^bridgecheck check\b.*$`)
	budget   = regexp.MustCompile(` --(seeds|seed|duration) \d\S*| +#.*`)
	exitCode = regexp.MustCompile(`(?m)^(.*\S) +# exits (\d).*$`)
)

// script turns a block of commands into the shell code that tests it. A command must succeed, unless its
// comment starts with "exits N". Each check gets a few fixed seeds, or as many as it needs if it is to fail.
func script(commands string) string {
	commands = search.ReplaceAllStringFunc(commands, func(line string) string {
		command := budget.ReplaceAllString(line, "") + " --jobs 1"
		if !strings.Contains(command, "--seed ") {
			command += " --seed 1"
		}
		if match := exitCode.FindStringSubmatch(line); match != nil {
			return command + " --seeds 2000 # exits " + match[2]
		}
		return "short " + command + " --seeds 10"
	})
	return exitCode.ReplaceAllString(commands, "exits $2 $1")
}

func lackingTool(commands string) string {
	for word, tool := range map[string]string{"--val ": "deno", "curl ": "curl"} {
		if _, err := exec.LookPath(tool); err != nil && strings.Contains(commands, word) {
			return tool
		}
	}
	return ""
}

// Each page runs in a folder of its own, which is a Go module that has the checkout's examples. Its sh blocks
// run in one shell, except for those marked "untested". A block marked "file=NAME" is saved first, and one
// marked "output" must be part of what the commands print.
func TestTheGuidesCommandsWork(t *testing.T) {
	bin := t.TempDir()
	build := exec.CommandContext(t.Context(), "go", "build", "-o", bin, "bridgecheck/cmd/...")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	for _, page := range glob(t, "README.md", "docs/guide/*.md") {
		_, blocks := readPage(t, page)
		if slices.ContainsFunc(blocks, func(b block) bool { return b.language == "sh" }) {
			t.Run(filepath.Base(page), func(t *testing.T) { runPage(t, blocks, bin) })
		}
	}
}

func runPage(t *testing.T, blocks []block, bin string) {
	folder := t.TempDir()
	save := func(name, text string) {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	save("go.mod", "module reader\n\ngo 1.26\n")
	for _, examples := range []string{"sim/valtown/examples", "internal/audit/testdata"} {
		if err := os.CopyFS(filepath.Join(folder, examples), os.DirFS(filepath.Join(root, examples))); err != nil {
			t.Fatal(err)
		}
	}

	var commands string
	var outputs []string
	var lacking string // The program that the last block of commands needs, if that is not installed.
	for _, b := range blocks {
		switch name, isFile := strings.CutPrefix(b.mark, "file="); {
		case isFile:
			save(name, b.text)
		case b.mark == "output" && lacking == "":
			outputs = append(outputs, strings.TrimSpace(b.text))
		case b.mark == "output", b.mark == "untested":
		case b.mark != "":
			t.Fatalf("a block has the unknown mark %q", b.mark)
		case b.language == "sh":
			if lacking = lackingTool(b.text); lacking != "" {
				t.Logf("skipping a block that needs %s, which is not installed", lacking)
			} else {
				commands += script(b.text)
			}
		}
	}

	ctx, cancel := context.WithTimeout(t.Context(), 9*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-ec", prelude+commands)
	shell.Dir, shell.WaitDelay = folder, time.Second
	shell.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "BRIDGE_") }),
		fmt.Sprintf("PATH=%s:%s", bin, os.Getenv("PATH")),
		"BRIDGE_LISTEN=127.0.0.1:0", // The default port may be someone's.
		"no_proxy=127.0.0.1",
		"GITHUB_SHA="+strings.Repeat("c0ffee01", 5))
	printed, err := shell.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	for _, output := range outputs {
		if !strings.Contains(string(printed), output) {
			t.Errorf("the commands did not print:\n%s\n\nbut:\n%s", output, printed)
		}
	}
}
