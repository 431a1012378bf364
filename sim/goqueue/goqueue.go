// Package goqueue makes a subject of any Go job queue on database/sql and SQLite, from a small adapter in the user's own module.
package goqueue

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bridgecheck/reports"
	"bridgecheck/sim/goqueue/worker"
	"bridgecheck/sim/goroutines/build"
	"bridgecheck/sim/leasequeue"
	"bridgecheck/sim/sqlinvariants"
)

// Template is an adapter to start from. It holds a small, sound queue, which is also the control of our own tests.
//
//go:embed template/adapter.go
var Template string

// Program is an adapter that has been compiled and tried.
type Program struct {
	Dir string

	revision  string
	path      string
	terms     leasequeue.Terms
	workspace *build.Workspace
}

// Build compiles the adapter in dir, inside its own module. The caller must Close the program.
func Build(ctx context.Context, dir string) (_ *Program, err error) {
	if dir == "" {
		return nil, errors.New("the adapter's folder is missing")
	}
	p := &Program{Dir: dir}
	if p.workspace, err = build.Open(ctx, dir); err != nil {
		return nil, err
	}
	if err := p.build(ctx); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// Close deletes the compiled program.
func (p *Program) Close() error { return p.workspace.Remove() }

func (p *Program) build(ctx context.Context) error {
	main, err := mainPackage(ctx, p.workspace)
	if err != nil {
		return err
	}
	if p.path, err = p.workspace.Compile(ctx, main); err != nil {
		return fmt.Errorf("the adapter does not compile:\n%w", err)
	}
	// The build is reproducible, so shards on two machines get the same program.
	program, err := os.ReadFile(p.path)
	if err != nil {
		return err
	}
	p.revision = fmt.Sprintf("%.8x", sha256.Sum256(program))
	p.terms, err = worker.Suite{Program: p.path}.Try(ctx)
	return err
}

// BuiltIn says for the name of each invariant whether the queue is held to it.
func (p *Program) BuiltIn() map[string]bool {
	applies := map[string]bool{}
	for _, property := range leasequeue.Properties {
		applies[property.ID] = p.terms.Waives[property.ID] == ""
	}
	return applies
}

// Suite returns the workload on this program. It adds to the record what the adapter says about itself.
func (p *Program) Suite(record reports.Run, replayFlags string, own []sqlinvariants.Invariant) worker.Suite {
	record.Subject, record.Revision = "Go queue "+p.Dir, p.revision+record.Revision
	var scope []string
	waived := slices.Sorted(maps.Keys(p.terms.Waives))
	if len(waived) > 0 {
		scope = append(scope, "waived: "+strings.Join(waived, ", "))
	}
	for _, id := range waived {
		record.NotChecked = append(record.NotChecked, fmt.Sprintf("%s, which the adapter waives: %s", id, p.terms.Waives[id]))
	}
	if p.terms.LeaseLastsWhileRunning {
		scope = append(scope, "a running handler's lease never ends")
	}
	switch p.terms.MaxProcesses {
	case 1:
		scope = append(scope, "one process at a time")
	case 2:
		scope = append(scope, "two processes at most")
	}
	record.Scope, record.NotChecked = strings.Join(scope, "; "), append(record.NotChecked, p.workspace.Raised...)
	absolute, _ := filepath.Abs(p.Dir) // Without it, a panic is only reported with no place.
	return worker.Suite{Program: p.path, Record: record, Flags: replayFlags, Own: own, Source: filepath.Base(absolute)}
}
