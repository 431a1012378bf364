package mutants

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"bridgecheck/properties/planted"
	"bridgecheck/reports"
)

// This file plants bugs in the example val. The harness is built once, and each bug is a patched copy of the val's folder.

const (
	// soundValSeeds is fewer than for impl, since a seed of a val costs about ten times as much.
	soundValSeeds = 200
	adapterFile   = "adapter.ts"
)

// source returns the folder that the bugs' paths start from.
func (h *Hunt) source() string {
	if h.Val {
		return filepath.Join(h.Root, planted.ValFolder)
	}
	return h.Root
}

func (h *Hunt) makeTarget() string {
	if h.Val {
		return "val-mutants"
	}
	return "mutants"
}

func (h *Hunt) copyVal(ctx context.Context, m mutant, files map[string][]byte) mutant {
	if m.overlay, m.err = NewOverlay(h.Root, nil); m.err != nil {
		return m
	}
	dir := filepath.Join(m.overlay.dir, "val")
	m.err = os.CopyFS(dir, os.DirFS(h.source()))
	for name, content := range files {
		if m.err == nil {
			m.err = os.WriteFile(filepath.Join(dir, name), content, 0o666)
		}
	}
	if m.adapter, m.program = filepath.Join(dir, adapterFile), h.sound; m.program == "" && m.err == nil {
		m.program, m.err = m.overlay.Build(ctx, harness)
	}
	return m
}

// passSound checks a variant that breaks no rule. A violation is then a false alarm.
func (h *Hunt) passSound(ctx context.Context, m mutant) (outcome string, err error) {
	out := filepath.Join(h.Out, "bugs", m.Name)
	run, err := m.program.Record(ctx, out, append([]string{"check", "--seed", fmt.Sprint(h.First), "--seeds", fmt.Sprint(h.SoundSeeds)}, m.flags()...)...)
	if err != nil {
		return "", err
	}
	if run.Verdict == reports.Violation || len(run.Problems) > 0 {
		h.problem("%s is sound, and does not pass: see %s", m.Name, filepath.Join(out, "report.html"))
		return "FALSE ALARM", nil
	}
	return fmt.Sprintf("sound, and raised no alarm in %d seeds", run.Seeds), nil
}
