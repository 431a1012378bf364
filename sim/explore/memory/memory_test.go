package memory

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
)

// system makes the files of a machine with 64 GiB free and no limit, except for the changes. The process has mapped 1 GiB.
func system(t *testing.T, changes map[string]string) string {
	root := t.TempDir()
	files := map[string]string{
		"proc/7/status": "VmSize:\t1048576 kB\nVmData:\t1048576 kB\nRssAnon:\t1048576 kB\n",
		"proc/7/limits": ulimit("address space", "unlimited"),
		"proc/7/cgroup": "4:cpu,memory:/a/b\n3:pids:/c\n0::/a/b\n",
		"proc/meminfo":  "MemAvailable: 67108864 kB\nCommitLimit: 204800 kB\nCommitted_AS: 0 kB\n",

		"sys/fs/cgroup/a/b/memory.max":                   "max\n",
		"sys/fs/cgroup/memory/a/b/memory.limit_in_bytes": "9223372036854771712\n",
	}
	maps.Copy(files, changes)
	for name, content := range files {
		file := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("7", filepath.Join(root, "proc/self")); err != nil {
		t.Fatal(err)
	}
	return root
}

func ulimit(what, value string) string {
	return fmt.Sprintf("Limit  Soft Limit  Hard Limit  Units\nMax %s  %s  unlimited  bytes\n", what, value)
}

func mib(n int) string { return fmt.Sprint(n << 20) }

// Each system leaves 200 MiB.
func TestEachLimitIsKept(t *testing.T) {
	defer debug.SetMemoryLimit(math.MaxInt64)
	for _, c := range []struct {
		name  string
		files map[string]string
	}{
		{"ulimit -v", map[string]string{"proc/7/limits": ulimit("address space", mib(1224))}},
		{"ulimit -d", map[string]string{"proc/7/limits": ulimit("data size", mib(1224))}},
		{"free memory", map[string]string{"proc/meminfo": "MemAvailable: 204800 kB\n"}},
		{"committed", map[string]string{"proc/sys/vm/overcommit_memory": "2\n"}},
		{"cgroup", map[string]string{
			"sys/fs/cgroup/a/memory.max": mib(1000), "sys/fs/cgroup/a/memory.current": mib(1000),
			"sys/fs/cgroup/a/memory.stat": "anon 5\ninactive_file " + mib(100) + "\nactive_file " + mib(100) + "\n",
		}},
		{"cgroup", map[string]string{
			"sys/fs/cgroup/memory/memory.limit_in_bytes": mib(1000), "sys/fs/cgroup/memory/memory.usage_in_bytes": mib(1000),
			"sys/fs/cgroup/memory/memory.stat": "inactive_file 0\ntotal_inactive_file " + mib(200) + "\n",
		}},
	} {
		guard := Guard{root: system(t, c.files), heapBytes: 1 << 40}
		if err := guard.Allow(90 << 20); err != nil {
			t.Errorf("%v: %v", c.files, err)
		}
		if heap := debug.SetMemoryLimit(-1); heap > 230<<20 {
			t.Errorf("%v: the collector lets the heap grow to %d MiB", c.files, heap>>20)
		}
		if err := guard.Allow(200 << 20); err == nil || !strings.Contains(err.Error(), c.name) {
			t.Errorf("%v: got %v, want an error that names %s", c.files, err, c.name)
		}
	}
	for _, root := range []string{system(t, nil), t.TempDir()} {
		if err := (&Guard{root: root, heapBytes: 1 << 40}).Allow(32 << 30); err != nil {
			t.Errorf("with no limit: %v", err)
		}
	}
}

func TestMemoryThatOthersTakeIsNoticed(t *testing.T) {
	defer debug.SetMemoryLimit(math.MaxInt64)
	guard := Guard{root: system(t, nil), heapBytes: 1 << 40}
	if err := errors.Join(guard.Allow(checkEvery), os.WriteFile(filepath.Join(guard.root, "proc/meminfo"), []byte("MemAvailable: 1 kB\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	for range checkEvery >> 10 {
		if guard.Allow(1<<10) != nil {
			return
		}
	}
	t.Error("small pieces were allowed without end")
}
