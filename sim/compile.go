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

// compiler builds the programs of the later levels while the earlier ones search.
type compiler struct {
	ctx        context.Context
	cancel     context.CancelFunc
	builds     sync.WaitGroup
	workspaces []*build.Workspace
}

func newCompiler(ctx context.Context) *compiler {
	c := &compiler{}
	c.ctx, c.cancel = context.WithCancel(ctx)
	return c
}

// start returns where a level's program will be, and a function that waits for it. If one is given, there is nothing to wait for.
func (c *compiler) start(given string, l Level) (path string, compiled func() error, err error) {
	if given != "" {
		return given, nil, nil
	}
	workspace, err := build.Open(c.ctx, "")
	if err != nil {
		return "", nil, err
	}
	c.workspaces = append(c.workspaces, workspace)
	compiled = sync.OnceValue(func() error {
		_, err := l.Compile(c.ctx, workspace)
		return err
	})
	c.builds.Go(func() { _ = compiled() }) // Whoever waits for it gets the error.
	return workspace.Program(), compiled, nil
}

func (c *compiler) close() {
	c.cancel()
	c.builds.Wait()
	for _, workspace := range c.workspaces {
		_ = workspace.Remove() // At worst, a temporary folder stays.
	}
}
