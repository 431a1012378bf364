package memory

import (
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// limit is one bound that the system sets on this process.
type limit struct {
	name   string
	left   int64 // Bytes that the process can still get, less a reserve for what lies outside Go's heap.
	mapped bool  // It counts memory that was ever mapped, which Go never gives back, and not only what is resident.
}

const (
	reserve = 16 << 20
	arena   = 64 << 20 // Go takes address space in pieces of this size.
)

// limits reads the bounds from the /proc and /sys beneath root. Where they are absent, as on other systems than Linux, it finds none.
func limits(root string) (found []limit, resident int64) {
	proc, err := procfs.NewFS(filepath.Join(root, "proc"))
	if err != nil {
		return nil, 0
	}
	self, err := proc.Self()
	if err != nil {
		return nil, 0
	}
	status, err := self.NewStatus()
	if err != nil {
		return nil, 0
	}
	add := func(name string, most, used uint64, mapped bool) {
		if most > 0 && most < math.MaxInt64/2 { // Anything else stands for no limit.
			found = append(found, limit{name, int64(most) - int64(used) - reserve, mapped})
		}
	}
	if set, err := self.Limits(); err == nil {
		add("the limit on address space (ulimit -v)", set.AddressSpace, status.VmSize+arena, true)
		add("the limit on data (ulimit -d)", set.DataSize, status.VmData, true)
	}
	if info, err := proc.Meminfo(); err == nil && info.MemAvailableBytes != nil {
		add("the machine's free memory", max(1, *info.MemAvailableBytes), 0, false)
		const neverOvercommit = 2
		if number(filepath.Join(root, "proc/sys/vm/overcommit_memory"), "") == neverOvercommit && info.CommitLimitBytes != nil && info.CommittedASBytes != nil {
			add("the machine's limit on committed memory", *info.CommitLimitBytes, *info.CommittedASBytes, true)
		}
	}
	groups, _ := self.Cgroups() // A kernel without them sets no such limit.
	for _, group := range groups {
		files := cgroup2
		if slices.Contains(group.Controllers, "memory") {
			files = cgroup1
		} else if group.HierarchyID != 0 {
			continue
		}
		// Every ancestor's limit binds too. In a container the path may be the host's, and then only the root exists.
		for at := path.Clean("/" + group.Path); ; at = path.Dir(at) {
			most, used := files.read(filepath.Join(root, files.mount, at))
			add("the memory limit of the container or cgroup", most, used, false)
			if at == "/" {
				break
			}
		}
	}
	return found, int64(status.RssAnon)
}

// cgroup is where one version of Linux's control groups keeps its figures.
type cgroup struct{ mount, limit, usage, statPrefix string }

var (
	cgroup1 = cgroup{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"}
	cgroup2 = cgroup{"sys/fs/cgroup", "memory.max", "memory.current", ""}
)

// read returns a limit of zero for none. It leaves cached files out of what is used, since the kernel drops them before it kills.
func (c cgroup) read(dir string) (most, used uint64) {
	if most = number(filepath.Join(dir, c.limit), ""); most == 0 {
		return 0, 0
	}
	stat := filepath.Join(dir, "memory.stat")
	used = number(filepath.Join(dir, c.usage), "")
	return most, used - min(used, number(stat, c.statPrefix+"inactive_file ")+number(stat, c.statPrefix+"active_file "))
}

// number reads what follows a prefix on the first line that has it. It returns zero for an absent file, and for a word such as "max".
func number(file, prefix string) uint64 {
	text, _ := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		if rest, found := strings.CutPrefix(line, prefix); found {
			n, _ := strconv.ParseUint(strings.TrimSpace(rest), 10, 64)
			return n
		}
	}
	return 0
}
