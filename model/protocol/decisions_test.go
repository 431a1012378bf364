package protocol

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A slip in a function that the implementation shares with the model or the invariants makes
// both sides wrong in the same way, and no check can see it. So the vocabulary may export only
// functions that would be the same under any rules: they spell a value, or handle a container.
var undeciding = []string{
	"String", "Error", "Verb", "Key", "MarshalJSON", "UnmarshalJSON", "MarshalText", "UnmarshalText",
	"SetOf", "All", "Has", "With", "List", "Find", "Put", "NewState", "CopyFrom", "Copied",
}

func TestTheVocabularyExportsNoFunctionThatDecides(t *testing.T) {
	paths, _ := filepath.Glob("*.go")
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			if f, ok := declaration.(*ast.FuncDecl); ok && f.Name.IsExported() && !slices.Contains(undeciding, f.Name.Name) {
				t.Errorf("%s exports %s; the implementation, the model and the invariants must each have their own", path, f.Name)
			}
		}
	}
}
