package main

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"bridgecheck/internal/mutants"
	"bridgecheck/properties/planted"
)

// lockstepBugs leaves out the planted bugs in code that neither the lockstep search nor its peers run.
func lockstepBugs() ([]planted.Bug, error) {
	bugs, err := planted.Catalogue()
	return slices.DeleteFunc(bugs, func(bug planted.Bug) bool { return bug.Test != "" || bug.Level != "" }), err
}

// plant builds a program of the module in a folder beneath root, with a bug in the source of root. The caller must remove it.
func plant(bug planted.Bug, root, module string, build func(*mutants.Overlay) (mutants.Program, error)) (_ program, remove func(), err error) {
	patched, err := bug.Apply(os.DirFS(root))
	if err != nil {
		return program{}, nil, err
	}
	up, _ := filepath.Rel(module, ".") // Both are relative.
	fromModule := map[string][]byte{}
	for path, content := range patched {
		fromModule[filepath.Join(up, path)] = content
	}
	overlay, err := mutants.NewOverlay(filepath.Join(root, module), fromModule)
	if err != nil {
		return program{}, nil, err
	}
	built, err := build(overlay)
	if err != nil {
		overlay.Close()
	}
	return program{path: string(built)}, overlay.Close, err
}

// onEachCore calls do with each number below n, as many at a time as there are cores.
func onEachCore(n int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}
