package valtown_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bridgecheck/reports"
	"bridgecheck/sim"
	"bridgecheck/sim/valtown"
)

// write makes a folder of files, given as names and texts, and returns the first.
func write(t *testing.T, files ...string) string {
	dir := filepath.Join(t.TempDir(), "my vals #1")
	for i := 0; i < len(files); i += 2 {
		file := filepath.Join(dir, files[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, []byte(files[i+1]), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, files[0])
}

func subject(t *testing.T, file string, strict bool) (sim.Subject, error) {
	program, err := valtown.Program(file)
	if errors.Is(err, valtown.ErrNoDeno) {
		t.Skip(err)
	}
	return sim.Subject{Target: program, Strict: strict, Flags: []string{"--val", file}}, err
}

func check(t *testing.T, file string, strict bool, seeds int64, only ...string) (*reports.Run, string) {
	s, err := subject(t, file, strict)
	if err != nil {
		t.Fatal(err)
	}
	s.Only = only
	run := sim.Check(t.Context(), sim.Options{Subject: s, First: new(uint64(1)), Seeds: seeds, Jobs: 1, Out: t.TempDir()})
	var text strings.Builder
	reports.Text(&text, run)
	return run, text.String()
}

// Whatever habits.ts gets from chance or the clock goes into its SQL, and so into the digest.
func TestTheHabitsOfRealValsAreDeterministic(t *testing.T) {
	t.Parallel()
	const file = "testdata/habits.ts"
	first, text := check(t, file, false, 12)
	if len(first.Failures)+len(first.Problems) > 0 {
		t.Fatal(text)
	}
	if second, _ := check(t, file, false, 12); second.Digest != first.Digest {
		t.Error("two checks of the same seeds differ")
	}
}

func TestImportsAreFoundWithoutTheNetwork(t *testing.T) {
	t.Parallel()
	s, err := subject(t, write(t,
		"src/adapter.ts", "\ufeff"+`import { blob } from "https://esm.town/v/std/blob?v=12";`+"\r\n"+
			`import { two } from "npm:@a/b@^1.2/sub.js";`+"\r\n"+
			`import type { Row } from "npm:@libsql/client";`+"\r\n"+
			`import { sqlite } from "https://esm.town/v/std/sqlite?v=4";`+"\r\n"+
			`import { sqlite as pinned } from "https://esm.town/v/std/sqlite@14-main/main.ts";`+"\r\n"+
			`export { adapter } from "https://esm.town/v/me/project/bridge.ts";`+"\r\n"+
			`if (blob + two + (await sqlite.execute("SELECT 3")).rows[0][0] + (await pinned.execute("SELECT 4 n")).rows[0].n !== 10) throw "wrong";`,
		"deno.json", `{"imports": {"https://esm.town/v/std/blob": "./stub.ts", "https://esm.town/v/me/project/": "./project/"}}`,
		"stub.ts", "export const blob = 1", "node_modules/@a/b/sub.js", "export const two = 2", "project/bridge.ts", read(t, "examples/bridge.ts"),
	), false)
	if err == nil {
		err = s.Probe()
	}
	if err != nil {
		t.Error(err)
	}
}

func TestAValThatCannotBeCheckedIsExplained(t *testing.T) {
	t.Parallel()
	const idle = `export const adapter = { poll: () => ({ outcome: "empty" }), result() {} };`
	secret := write(t, "secret.txt", "x")
	for source, want := range map[string]string{
		"export default function () {}":        "exports default, but no adapter",
		"\nconst = 1":                          "val.ts:2: ",
		`import "https://esm.town/v/std/blob"`: "val.ts:1: https://esm.town/v/std/blob is not in the cache",
		`import "npm:zod@3"`:                   "npm:zod@3 is not in the cache",
		"\n\nthrow new Error('at import')":     "val.ts:3",
		idle:                                   "must create brain_bridge_jobs",
		"export const adapter = { poll() {}, result() {} }":         "adapter.poll must return",
		"await new Promise(() => {});":                              "nothing will settle",
		"console.log('bye'); Deno.exit(3)":                          "(exit status 3)\nits stderr ends:\nbye",
		"Deno.readTextFileSync(" + "`" + secret + "`)":              "Requires read access",
		`throw (await Deno.permissions.query({name: "net"})).state`: `threw "prompt"`,
	} {
		s, err := subject(t, write(t, "val.ts", source), false)
		if err == nil {
			err = s.Probe()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %v\nwant %q", source, err, want)
		}
	}
}

func TestWithoutDenoItSaysHowToGetIt(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := valtown.Program("examples/bridge.ts"); err == nil || !strings.Contains(err.Error(), "npm install") {
		t.Errorf("got %v", err)
	}
}
