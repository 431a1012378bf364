package mutants

import (
	"context"
	"os"
	"runtime"
	"strings"
	"sync"

	"bridgecheck/properties/planted"
	"bridgecheck/sim"
	"bridgecheck/sim/goroutines/build"
)

// mutant is a bug, built.
type mutant struct {
	*planted.Bug
	overlay   *Overlay
	workspace *build.Workspace
	program   Program
	worker    string // What the bug's level runs, if the bug is in that and not in the harness.
	adapter   string // Of a copy of the example val, if the bug is in that.
	err       error
}

func (h *Hunt) buildAll(ctx context.Context, bugs []planted.Bug) []mutant {
	mutants, slots := make([]mutant, len(bugs)), make(chan struct{}, runtime.GOMAXPROCS(0))
	var builds sync.WaitGroup
	for i := range bugs {
		slots <- struct{}{}
		builds.Go(func() {
			mutants[i] = h.build(ctx, &bugs[i])
			<-slots
		})
	}
	builds.Wait()
	return mutants
}

// build compiles one program for a bug: a test, the harness, or that of the bug's level, which the sound harness then runs.
func (h *Hunt) build(ctx context.Context, bug *planted.Bug) mutant {
	m := mutant{Bug: bug}
	files, err := bug.Apply(os.DirFS(h.source()))
	if m.err = err; err != nil {
		return m
	}
	if h.Val {
		return h.copyVal(ctx, m, files)
	}
	if m.overlay, m.err = NewOverlay(h.Root, files); m.err != nil {
		return m
	}
	switch pkg, _, isTest := strings.Cut(bug.Test, " "); {
	case isTest:
		m.program, m.err = m.overlay.BuildTest(ctx, pkg)
	case bug.Level != "":
		m.program = h.sound
		m.err = m.buildWorker(ctx, files)
	default:
		m.program, m.err = m.overlay.Build(ctx, harness)
	}
	return m
}

func (m *mutant) buildWorker(ctx context.Context, files map[string][]byte) (err error) {
	if m.workspace, err = build.Open(ctx, ""); err != nil {
		return err
	}
	m.workspace.Changed = files
	m.worker, err = sim.Level(m.Level).Compile(ctx, m.workspace)
	return err
}

// flags returns what each command of the program needs in order to have the bug.
func (m mutant) flags() []string {
	if m.adapter != "" {
		return []string{"--val", m.adapter}
	} else if m.worker == "" {
		return nil
	}
	return append([]string{"--level", m.Level}, m.workerFlags()...)
}

// workerFlags name the program that the bug's level runs.
func (m mutant) workerFlags() []string {
	if sim.Level(m.Level) == sim.Program {
		return []string{"--binary", m.worker}
	}
	return []string{"--worker", m.worker}
}

func (m mutant) close() {
	if m.overlay != nil {
		m.overlay.Close()
	}
	if m.workspace != nil {
		_ = m.workspace.Remove() // At worst, a temporary folder stays.
	}
}
