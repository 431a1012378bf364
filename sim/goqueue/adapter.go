package goqueue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"

	"bridgecheck/sim/goroutines/build"
)

// This file writes the main package that joins an adapter to the worker.

// The names that an adapter declares. Each is a field of leasequeue.Queue too.
var (
	requiredNames = []string{"Lease", "Rows", "Setup", "Start"}
	optionalNames = []string{"LeaseLastsWhileRunning", "Waives", "MaxProcesses", "DrainWithin"}
)

const mainText = `package main

import (
	"bridgecheck/sim/goqueue/worker"
	"bridgecheck/sim/leasequeue"

	adapter %q
)

func main() {
	var queue leasequeue.Queue
%s	worker.Main(queue)
}
`

func mainPackage(ctx context.Context, workspace *build.Workspace) (string, error) {
	out, err := workspace.Go(ctx, "list", "-find", "-mod=readonly", "-json=ImportPath,Name,Dir,GoFiles", ".")
	if err != nil {
		return "", err
	}
	var pkg struct {
		ImportPath, Name, Dir string
		GoFiles               []string
	}
	if err := json.Unmarshal(out, &pkg); err != nil {
		return "", err
	}
	if pkg.Name == "main" {
		return "", errors.New("the adapter is package main, which cannot be imported; give it a folder and a package name of its own")
	}
	declared := map[string]token.Position{}
	for _, name := range pkg.GoFiles {
		if err := addDeclarations(declared, filepath.Join(pkg.Dir, name)); err != nil {
			return "", err
		}
	}
	for _, name := range requiredNames {
		if _, has := declared[name]; !has {
			return "", fmt.Errorf("package %s does not declare %s; `bridgecheck adapter --go` prints a template", pkg.ImportPath, name)
		}
	}
	var assignments strings.Builder
	for _, name := range append(requiredNames[:len(requiredNames):len(requiredNames)], optionalNames...) {
		if at, has := declared[name]; has { // The line directive makes the compiler blame a wrong type on its declaration.
			fmt.Fprintf(&assignments, "//line %s:%d\n\tqueue.%s = adapter.%[3]s\n", filepath.Base(at.Filename), at.Line, name)
		}
	}
	return fmt.Sprintf(mainText, pkg.ImportPath, assignments.String()), nil
}

func addDeclarations(declared map[string]token.Position, path string) error {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Recv == nil {
				declared[node.Name.Name] = files.Position(node.Pos())
			}
			return false
		case *ast.ValueSpec:
			for _, name := range node.Names {
				declared[name.Name] = files.Position(name.Pos())
			}
			return false
		}
		return true
	})
	return nil
}
