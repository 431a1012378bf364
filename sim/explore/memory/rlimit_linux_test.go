//go:build !race

package memory

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"
)

var litter []byte

// A child process fills its memory under a real limit. Without the guard, it would die.
func TestARealLimitIsNotReached(t *testing.T) {
	const variable, room = "MEMORY_TEST_LIMIT", 250 << 20
	name := os.Getenv(variable)
	if name == "" {
		for _, name := range []string{"ulimit -v", "ulimit -d"} {
			child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			child.Env = append(os.Environ(), variable+"="+name)
			if output, err := child.CombinedOutput(); err != nil {
				t.Errorf("%s: %v\n%.500s", name, err, output)
			}
		}
		return
	}
	self, err := procfs.Self()
	if err != nil {
		t.Fatal(err)
	}
	status, err := self.NewStatus()
	if err != nil {
		t.Fatal(err)
	}
	resource, most := syscall.RLIMIT_AS, status.VmSize+room
	if name == "ulimit -d" {
		resource, most = syscall.RLIMIT_DATA, status.VmData+room
	}
	if err := syscall.Setrlimit(resource, &syscall.Rlimit{Cur: most, Max: most}); err != nil {
		t.Fatal(err)
	}
	guard := NewGuard(1 << 40)
	for round := range 2 { // The second round must be able to use what the first has freed.
		const piece = 256 << 10
		var kept [][]byte
		for err = nil; err == nil && len(kept)*piece < 2*room; err = guard.Allow(piece) {
			kept, litter = append(kept, make([]byte, piece)), make([]byte, piece)
		}
		if err == nil || !strings.Contains(err.Error(), name) || len(kept)*piece < room/3 {
			t.Errorf("round %d stopped at %d MiB: %v", round, len(kept)*piece>>20, err)
		}
	}
}
