package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	benchModule = "internal/bench"
	oneCore     = "GOMAXPROCS=1"
	roomyHeap   = "GOGC=800" // At least the room that the simulator's workers have.
)

// program is an executable, and what to add to its environment.
type program struct {
	path string
	env  []string
}

func (p program) with(env ...string) program { return program{p.path, slices.Concat(p.env, env)} }

// build compiles a package of the module in a folder of the checkout. With "test" as the verb, it compiles its tests.
func (b *bench) build(module, verb, pkg string) (program, error) {
	path := filepath.Join(b.scratch, filepath.Base(pkg)+"."+verb)
	args := []string{"-C", filepath.Join(b.root, module), verb, "-o", path}
	if verb == "test" {
		args = append(args, "-c")
	}
	_, err := b.run(program{path: "go"}, append(args, pkg)...)
	return program{path: path}, err
}

func (b *bench) bridgecheck() (program, error) { return b.build(".", "build", "./cmd/bridgecheck") }

// usage is what a program printed and spent, with the processes that it started.
type usage struct {
	stdout    string
	exit      int
	wall, cpu float64 // Seconds.
	peakMB    float64 // Of its largest process.
}

// command runs in the scratch folder, and sees no setting that points to a real bridge.
func (b *bench) command(ctx context.Context, p program, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, p.path, args...)
	inherited := slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "BRIDGE_") })
	command.Dir, command.Env = b.scratch, slices.Concat(inherited, p.env)
	return command
}

// run fails unless the program exits with 0. The usage is good in either case.
func (b *bench) run(p program, args ...string) (usage, error) {
	return account(b.command(b.ctx, p, args...))
}

func account(command *exec.Cmd) (u usage, err error) {
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	u.wall, err = timed(command.Run)
	u.stdout, u.exit = stdout.String(), command.ProcessState.ExitCode()
	if state := command.ProcessState; state != nil {
		u.cpu, u.peakMB = (state.UserTime() + state.SystemTime()).Seconds(), float64(state.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6
		if runtime.GOOS == "darwin" { // It counts bytes.
			u.peakMB /= 1024
		}
	}
	if err != nil {
		err = fmt.Errorf("%s: %w\n%.2000s%.2000s", command, err, &stderr, &stdout)
	}
	return u, err
}

var benchmarkLine = regexp.MustCompile(`(?m)^Benchmark(\S+)\s+\d+\s+([\d.]+) ns/op`)

// benchmarks runs Go benchmarks of one of the product's packages, and returns the median seconds of each.
func (b *bench) benchmarks(pkg, pattern string, flags ...string) (map[string]float64, error) {
	tests, err := b.build(".", "test", pkg)
	if err != nil {
		return nil, err
	}
	u, err := b.run(tests, append(flags, "-test.run=^$", "-test.cpu=1", "-test.bench="+pattern)...)
	samples, medians := map[string][]float64{}, map[string]float64{}
	for _, line := range benchmarkLine.FindAllStringSubmatch(u.stdout, -1) {
		nanoseconds, _ := strconv.ParseFloat(line[2], 64) // The pattern admits only a number.
		samples[line[1]] = append(samples[line[1]], nanoseconds/1e9)
		medians[line[1]] = median(samples[line[1]])
	}
	if err == nil && len(medians) == 0 {
		err = fmt.Errorf("no benchmark of %s matches %s", pkg, pattern)
	}
	return medians, err
}

func timed(do func() error) (seconds float64, err error) {
	began := time.Now()
	err = do()
	return time.Since(began).Seconds(), err
}
