// Package mutants builds the module with some source files replaced, and sees
// whether the harness notices. The source tree is never written to.
package mutants

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"bridgecheck/reports"
)

// Root returns the folder of the module that the working directory is in.
func Root(ctx context.Context) (string, error) {
	out, err := exec.CommandContext(ctx, "go", "list", "-f", "{{.Module.Dir}}", "bridgecheck/impl").Output()
	if err != nil {
		return "", fmt.Errorf("this needs the go command, and must run inside bridgecheck's source: %w", err)
	}
	return strings.TrimSpace(string(out)), nil
}

// Overlay is the module with some files replaced.
type Overlay struct{ root, dir string }

// NewOverlay takes the new contents by path from root. With none it is the module as it stands.
func NewOverlay(root string, files map[string][]byte) (_ *Overlay, err error) {
	o := &Overlay{root: root}
	if o.dir, err = os.MkdirTemp("", "bridgecheck-overlay-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			o.Close()
		}
	}()
	replace := map[string]string{}
	for path, content := range files {
		stored := filepath.Join(o.dir, strconv.Itoa(len(replace))+"-"+filepath.Base(path))
		if err := os.WriteFile(stored, content, 0o666); err != nil {
			return nil, err
		}
		replace[filepath.Join(root, path)] = stored
	}
	index, _ := json.Marshal(struct{ Replace map[string]string }{replace}) // Strings always encode.
	return o, os.WriteFile(filepath.Join(o.dir, "overlay.json"), index, 0o666)
}

// Close removes the overlay, and the programs built from it.
func (o *Overlay) Close() { _ = os.RemoveAll(o.dir) }

// Build compiles a main package, such as "./cmd/bridgecheck".
func (o *Overlay) Build(ctx context.Context, pkg string) (Program, error) {
	return o.compile(ctx, pkg, "build")
}

// BuildTest compiles the tests of a package into a program.
func (o *Overlay) BuildTest(ctx context.Context, pkg string) (Program, error) {
	return o.compile(ctx, pkg, "test", "-c", "-vet=off")
}

func (o *Overlay) compile(ctx context.Context, pkg string, verb ...string) (Program, error) {
	program := filepath.Join(o.dir, filepath.Base(pkg)+"-"+verb[0]+".exe")
	// Nearly all the time goes here. Debug information and the toolchain's own
	// garbage collection are about half of it, and change nothing in the program.
	command := exec.CommandContext(ctx, "go", append(verb, "-overlay", filepath.Join(o.dir, "overlay.json"), "-buildvcs=false",
		"-gcflags=bridgecheck/...=-dwarf=false", "-ldflags=-s -w", "-o", program, pkg)...)
	command.Dir, command.Env = o.root, append(os.Environ(), "GOGC=off", "GOMEMLIMIT=1GiB")
	if out, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s does not build: %w\n%s", pkg, err, out)
	}
	return Program(program), nil
}

// Program is the path of a built program.
type Program string

// Search runs the generated seeds of a bridgecheck program, from first on, until
// one fails or the budget is spent. It writes to the folder out, and returns the record.
// It searches in lockstep, unless the flags name a level or a val.
func (p Program) Search(ctx context.Context, out string, first uint64, budget time.Duration, flags ...string) (*reports.Run, error) {
	if !slices.Contains(flags, "--level") && !slices.Contains(flags, "--val") {
		flags = append(slices.Clip(flags), "--level", "lockstep")
	}
	return p.Record(ctx, out, append([]string{"check", "--seeds-only", "--seed", fmt.Sprint(first), "--duration", budget.String()}, flags...)...)
}

// Record runs any command of a bridgecheck program. Whatever the verdict, it is no error.
func (p Program) Record(ctx context.Context, out string, args ...string) (*reports.Run, error) {
	command := exec.CommandContext(ctx, string(p), append(args, "--out", out)...)
	output, err := command.CombinedOutput()
	if code := command.ProcessState.ExitCode(); code != 0 && code != 1 && code != 3 {
		return nil, fmt.Errorf("bridgecheck %s gave no verdict: %w\n%.2000s", args[0], err, output)
	}
	return reports.Read(out)
}
