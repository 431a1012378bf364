package build

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// This file is all that is changed in Go itself. The changes are an overlay, which the go command reads in place of the real files.

// goVersion is the release whose source the patches fit, at any patch level.
const goVersion = "1.26"

var (
	//go:embed added/runtime.go.txt
	addedToRuntime string
	//go:embed added/crypto.go.txt
	addedToCrypto string
	//go:embed added/goroutines.go.txt
	addedToGoroutines string
)

// addedName is the name of each file that the overlay adds to a package.
const addedName = "bridgecheck_overlay.go"

// patch replaces a text that occurs once in a file of GOROOT/src. In the replacement, $0 stands for that text.
type patch struct{ file, old, replacement string }

var patches = []patch{
	// A goroutine inherits its process, through a go statement or through time.AfterFunc.
	{"runtime/runtime2.go", "\tbubble  *synctestBubble\n", "$0simProcess *SimProcess; simRank, simSpins uint32\n"},
	{"runtime/proc.go", "newg.bubble = callergp.bubble", "$0; newg.simProcess = callergp.simProcess"},
	{"runtime/proc.go", "gp.timer = nil\n\tgp.bubble = nil", "$0; gp.simProcess = nil"},
	{"runtime/time.go", "\tblocked uint32 ", "simProcess *SimProcess; $0"},
	{"runtime/time.go", "t.isFake = true\n\t}\n\tt.modify(", "t.simProcess = getg().simProcess; $0"},
	{"runtime/time.go", "bubble.changegstatus(gp, _Gdead, _Grunning)", "$0; gp.simProcess = t.simProcess"},
	{"runtime/time.go", "bubble.changegstatus(gp, _Grunning, _Gdead)", "$0; gp.simProcess = nil"},

	// The goroutines of a bubble take turns, in a seeded order. A switch of coroutines hands the turn over directly.
	{"runtime/synctest.go", "\tgp.bubble = bubble\n", "simBegin(gp); $0"},
	{"runtime/synctest.go", "\ttotalDelta := 0\n", "if newval == _Grunning && oldval == _Grunnable { simTurn.holder.set(gp) }; $0"},
	{"runtime/proc.go", "func runqput(pp *p, gp *g, next bool) {", "$0 if simMustWait(gp) { return }"},
	{"runtime/proc.go", "func schedule() {", "$0 simEndTurn()"},
	{"runtime/proc.go", "func Gosched() {", "$0 if getg().bubble != nil { mcall(simYield); return }"},
	{"runtime/select.go", "nsends, nrecvs int, block bool) (int, bool) {", "$0 simSpin()"},
	{"runtime/chan.go", "func chanrecv(c *hchan, ep unsafe.Pointer, block bool) (selected, received bool) {", "$0 simSpin()"},

	// Every wait for another goroutine lets time pass. In stock Go, a mutex held by a sleeping goroutine hangs the bubble.
	{"runtime/runtime2.go", "var isIdleInSynctest = [len(waitReasonStrings)]bool{", "$0 waitReasonSyncMutexLock: true, " +
		"waitReasonSyncRWMutexRLock: true, waitReasonSyncRWMutexLock: true, waitReasonSyncWaitGroupWait: true, " +
		"waitReasonChanReceive: true, waitReasonChanSend: true, waitReasonSelect: true,"},
	// How long a mutex has been waited for decides who gets it next.
	{"runtime/sema.go", "func internal_sync_nanotime() int64 {", "$0 if b := getg().bubble; b != nil { return b.now }"},

	// Whatever is random comes from the process's seed: select, ties between timers, math/rand and the order of a map.
	{"runtime/select.go", "j := cheaprandn(uint32(norder + 1))", "j := simOrder(gp) % uint32(norder+1)"},
	{"runtime/time.go", "t.rand = cheaprand()", "t.rand = simOrder(getg())"},
	{"math/rand/rand.go", "runtime_rand runtime.rand", "runtime_rand runtime.simRand"},
	{"math/rand/v2/rand.go", "runtime_rand runtime.rand", "runtime_rand runtime.simRand"},
	{"hash/maphash/maphash_runtime.go", "runtime_rand runtime.rand", "runtime_rand runtime.simRand"},
	{"os/tempfile.go", "runtime_rand runtime.rand", "runtime_rand runtime.simRand"},
	{"runtime/rand.go", "func legacy_fastrand() uint32 {\n\treturn uint32(rand())", "func legacy_fastrand() uint32 {\n\treturn uint32(simRand())"},
	{"internal/runtime/maps/table.go", "it.entryOffset = rand()", "it.entryOffset = iterationStart()"},
	{"internal/runtime/maps/table.go", "it.dirOffset = rand()", "it.dirOffset = iterationStart()"},
	{"internal/runtime/maps/runtime.go", "func rand() uint64\n", "$0\n//go:linkname iterationStart\nfunc iterationStart() uint64\n"},

	// Hashes are the same in every run. A new map draws nothing from a process, since only the run that fills a cache makes it.
	{"runtime/rand.go", "func rand() uint64 {", "$0 if getg().simProcess != nil { return 1 }"},
	{"runtime/rand.go", "func maps_rand() uint64 {\n\treturn rand()", "func maps_rand() uint64 {\n\treturn 1"},
	{"runtime/alg.go", "hashkey[i] = uintptr(bootstrapRand())", "state := uint64(i); hashkey[i] = uintptr(simNext(&state))"},
	{"runtime/alg.go", "\tkey[i] = bootstrapRand()", "state := uint64(i); key[i] = simNext(&state)"},
	{"internal/sync/hashtriemap.go", "ht.seed = uintptr(runtime_rand())", "ht.seed = 1"},

	// A panic or an exit ends a simulated process, and not the worker.
	{"runtime/panic.go", "\tpreprintpanics(&p)\n", "simPanic(gp, e); $0"},
	{"os/proc.go", "func Exit(code int) {", "$0 runtime.SimExit(code)"},

	// A run is too short for stacks to adapt, and growing each one to SQLite's depth took an eighth of the time.
	{"runtime/stack.go", "var startingStackSize uint32 = fixedStack", "var startingStackSize uint32 = 16 << 10"},
	{"runtime/runtime1.go", "debug.adaptivestackstart = 1", "debug.adaptivestackstart = 0"},

	// Two doors: a bubble outside a test, and a way to stand in for a driver that a library opens by name.
	{"testing/synctest/synctest.go", "\tsynctest.Wait()\n}\n", "$0\nfunc SimRun(f func()) { synctest.Run(f) }\n"},
	{"database/sql/sql.go", "var nowFunc = time.Now\n", "$0\nfunc SimReplaceDriver(name string, d driver.Driver) { drivers[name] = d }\n"},
}

// patchGo returns the new text of each file that changes, by its path.
func patchGo(goroot string) (map[string]string, error) {
	src := filepath.Join(goroot, "src")
	files := map[string]string{
		filepath.Join(src, "runtime", addedName):        addedToRuntime,
		filepath.Join(src, "crypto", "rand", addedName): addedToCrypto,
	}
	for _, p := range patches {
		path := filepath.Join(src, filepath.FromSlash(p.file))
		if files[path] == "" {
			text, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			files[path] = string(text)
		}
		if strings.Count(files[path], p.old) != 1 {
			return nil, fmt.Errorf("%s is not as in Go %s, so the runtime cannot be patched; set GOTOOLCHAIN=%s", path, goVersion, testedToolchain)
		}
		files[path] = strings.Replace(files[path], p.old, strings.ReplaceAll(p.replacement, "$0", p.old), 1)
	}
	return files, nil
}
