package sim

import (
	"context"
	"sync"

	"bridgecheck/sim/goroutines/build"
	"bridgecheck/sim/program"
	"bridgecheck/sim/whole"
)

// Compile builds the program that a level runs, and returns its path: the whole bridge's worker, or bridge itself.
func (l Level) Compile(ctx context.Context, workspace *build.Workspace) (string, error) {
	if l == Whole {
		return workspace.Compile(ctx, whole.Main)
	}
	return workspace.CompileUnpatched(ctx, program.Package)
}

// compiler builds the programs of the levels side by side, when the first is needed.
// Any sooner, it would take the cores from the lockstep search, and be wasted if that fails.
type compiler struct {
	ctx        context.Context
	builds     []func() error
	workspaces []*build.Workspace
}

// add returns where a level's program will be, and a function that builds it. If one is given, there is nothing to build.
func (c *compiler) add(given string, l Level) (path string, compiled func() error, err error) {
	if given != "" {
		return given, nil, nil
	}
	workspace, err := build.Open(c.ctx, "")
	if err != nil {
		return "", nil, err
	}
	own := sync.OnceValue(func() error {
		_, err := l.Compile(c.ctx, workspace)
		return err
	})
	c.builds, c.workspaces = append(c.builds, own), append(c.workspaces, workspace)
	return workspace.Program(), func() error {
		var all sync.WaitGroup
		for _, compile := range c.builds {
			all.Go(func() { _ = compile() }) // Each level asks for its own error.
		}
		all.Wait()
		return own()
	}, nil
}

func (c *compiler) close() {
	for _, workspace := range c.workspaces {
		_ = workspace.Remove() // At worst, a temporary folder stays.
	}
}
