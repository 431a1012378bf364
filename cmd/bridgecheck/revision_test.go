package main

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"bridgecheck/sim"
)

func TestRevisionOfATarget(t *testing.T) {
	t.Chdir(t.TempDir())
	started := time.Now().Add(-time.Hour)
	write := func(name, content string, at time.Time) {
		t.Helper()
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(name, at, at); err != nil {
			t.Fatal(err)
		}
	}
	before, during := started.Add(-time.Minute), started.Add(time.Minute)
	target := subject{programFlags: programFlags{Target: new(`sh 'my bridge.sh' --log=own.log 2> err.log`)}}
	last := ""
	expect := func(what string, changed bool) {
		t.Helper()
		now := target.revision(sim.Subject{}, started)
		if (now != last) != changed {
			t.Errorf("%s: the revision went from %q to %q", what, last, now)
		}
		last = now
	}
	write("my bridge.sh", "one", before)
	expect("the first", true)
	write("own.log", "a line", during)
	write("err.log", "a line", before)
	expect("its logs", false)
	write("my bridge.sh", "two", before)
	expect("a file that it names", true)
	write("my bridge.sh", "two", during)
	expect("an edit during the check", true)

	write("library.sh", "one", before)
	for _, args := range [][]string{{"init"}, {"add", "library.sh"}, {"-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "test"}} {
		if err := exec.Command("git", args...).Run(); err != nil {
			t.Skip("the rest needs git: ", err)
		}
	}
	expect("a checkout", true)
	write("library.sh", "one", during)
	expect("a tracked file that was only touched", false)
	write("library.sh", "other", before)
	expect("a tracked file that it does not name", true)
}
