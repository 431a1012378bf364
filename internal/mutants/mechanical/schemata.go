package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

// decisions are the packages that hold the rules. The rest of impl moves bytes, or is a client of these.
var decisions = []string{
	"./impl", "./impl/authority", "./impl/brain", "./impl/dispatch", "./impl/heartbeat", "./impl/queue", "./impl/strictjson", "./impl/syntax",
}

const importActive = `; import "bridgecheck/internal/mutants/mechanical/active"`

// A mutant is one small change. Its name has no line number, so it outlasts edits around it.
type mutant struct {
	number int
	name   string
	judge  string // The one that caught it, if any.
	by     string // The invariant and seed, or the test.
	void   bool   // It does not start, or SQLite refuses its SQL.
}

func (m *mutant) alive() bool { return m.judge == "" && !m.void }

func (m *mutant) fate() string {
	if m.void {
		return "void"
	}
	return cmp.Or(m.judge, "alive")
}

// schemata is the source with every mutant in it, each behind its own switch.
type schemata struct {
	mutants []*mutant
	names   map[string]int
	files   map[string][]byte
}

// add returns the number of a new mutant.
func (s *schemata) add(place, from, to string) int {
	name := fmt.Sprintf("%s: %s => %s", place, brief(from), brief(to))
	s.names[name]++
	if s.names[name] > 1 {
		name += fmt.Sprintf(" #%d", s.names[name])
	}
	s.mutants = append(s.mutants, &mutant{number: len(s.mutants), name: name})
	return len(s.mutants) - 1
}

func brief(code string) string {
	runes := []rune(strings.Join(strings.Fields(code), " "))
	if len(runes) > 90 {
		return string(runes[:55]) + "…" + string(runes[len(runes)-30:])
	}
	return string(runes)
}

func newSchemata(ctx context.Context, root string) (*schemata, error) {
	s := &schemata{names: map[string]int{}, files: map[string][]byte{}}
	loaded, err := packages.Load(&packages.Config{Context: ctx, Dir: root, Mode: packages.LoadSyntax}, decisions...)
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(loaded) > 0 {
		return nil, errors.New("impl does not compile")
	}
	slices.SortFunc(loaded, func(a, b *packages.Package) int { return cmp.Compare(a.PkgPath, b.PkgPath) })
	for _, pkg := range loaded {
		for i, file := range pkg.Syntax {
			pattern := filepath.Join(strings.TrimPrefix(pkg.PkgPath, "bridgecheck/"), filepath.Base(pkg.CompiledGoFiles[i]))
			if err := s.rewrite(root, pattern, func(path, text string) string { return s.mutateGo(pkg, file, path, text) }, false); err != nil {
				return nil, err
			}
		}
	}
	replace := func(pattern, with string) func(_, text string) string {
		return func(_, text string) string { return regexp.MustCompile(pattern).ReplaceAllString(text, with) }
	}
	return s, errors.Join(
		s.rewrite(root, "impl/store/migrations/*.sql", s.mutateSQL, true),
		// Every statement of impl is prepared here.
		s.rewrite(root, "impl/store/tx.go", replace(`\.Prepare\((\w+)\)`, ".Prepare(active.SQL($1))"), true),
		// Nobody reads these failures, and shrinking one costs more than finding it.
		s.rewrite(root, "sim/engine/shrink/shrink.go", replace(`(?m)^func Shrink\(.*\{$`, "$0 return steps"), true),
	)
}

var packageClause = regexp.MustCompile(`(?m)^package \w+$`)

// rewrite puts the files that match a pattern into the overlay, if edit changes them.
func (s *schemata) rewrite(root, pattern string, edit func(path, text string) string, required bool) error {
	paths, _ := filepath.Glob(filepath.Join(root, pattern)) // A bad pattern matches nothing.
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		path = filepath.ToSlash(path[len(root)+1:])
		edited := []byte(edit(strings.TrimPrefix(path, "impl/"), string(text)))
		if bytes.Equal(edited, text) {
			continue
		}
		if bytes.Contains(edited, []byte("active.")) {
			edited = packageClause.ReplaceAll(edited, []byte("$0"+importActive))
		}
		s.files[path], required = edited, false
	}
	if required {
		return fmt.Errorf("%s no longer has the code that the overlay changes", pattern)
	}
	return nil
}

// A splice puts text in place of a range of the source, which is usually empty.
type splice struct {
	from, to int
	order    int // Among those that start at one offset.
	text     string
}

// splices change one text. Where they nest, the outer one is added first.
type splices []splice

func (s *splices) replace(from, to int, text string) {
	*s = append(*s, splice{from, to, len(*s) + 1<<20, text})
}

func (s *splices) wrap(from, to int, before, after string) {
	*s = append(*s, splice{from, from, len(*s), before}, splice{to, to, -len(*s) - 1, after})
}

func (s splices) apply(source string) string {
	slices.SortFunc(s, func(a, b splice) int { return cmp.Or(a.from-b.from, a.order-b.order) })
	var text strings.Builder
	at := 0
	for _, splice := range s {
		text.WriteString(source[at:splice.from] + splice.text)
		at = splice.to
	}
	return text.String() + source[at:]
}
