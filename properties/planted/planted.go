// Package planted is the catalogue of bugs that the harness must catch. Each is
// a few replacements in the real source of impl or cmd/bridge; docs/contributing/planted-bugs.md has the format.
package planted

import (
	"embed"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"bridgecheck/model/protocol"
)

// Bug is one mistake that somebody could make.
type Bug struct {
	Name    string
	Rule    protocol.RuleID
	Why     string
	Alone   []string // Invariants that must each catch it with all the others, and the model, turned off.
	Level   string   // "whole" or "program", if it is hunted there because the lockstep search does not run that code.
	Test    string   // A package and a test that must catch it, if it lies beneath the simulated connection.
	Also    string   // A package and a test that must catch it, as well as the search.
	Sound   bool     // Whether it is no bug, but another way to keep the rules, which must pass.
	Patches []Patch
}

// Patch replaces one piece of a file.
type Patch struct {
	File     string // From the module's root or from ValFolder, with slashes.
	Old, New string // In Old, any run of white space stands for any other.
}

// ValFolder holds the example val, from the module's root.
const ValFolder = "sim/valtown/examples/whole"

//go:embed *.bugs val/*.bugs
var files embed.FS

// Catalogue returns every bug of impl, by file and then in the order written.
func Catalogue() ([]Bug, error) { return ReadCatalogue(files, "*.bugs") }

// ValCatalogue returns the bugs of the example val, and its sound variants.
func ValCatalogue() ([]Bug, error) { return ReadCatalogue(files, "val/*.bugs") }

// ReadCatalogue returns the bugs in the files that match a pattern.
func ReadCatalogue(files fs.FS, pattern string) (bugs []Bug, err error) {
	names, err := fs.Glob(files, pattern)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		text, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		more, err := parse(name, string(text))
		if err != nil {
			return nil, err
		}
		bugs = append(bugs, more...)
	}
	return bugs, nil
}

var heading = regexp.MustCompile(`^([a-z0-9-]+) \(([A-Z]\d)\): (.+)$`)

func parse(name, text string) (bugs []Bug, err error) {
	var file, previous string
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		word, rest, _ := strings.Cut(line, " ")
		if m := heading.FindStringSubmatch(line); m != nil {
			bugs, file = append(bugs, Bug{Name: m[1], Rule: protocol.RuleID(m[2]), Why: m[3]}), ""
		} else if word == "in" {
			file = rest
		} else if len(bugs) == 0 || !bugs[len(bugs)-1].add(file, previous, word, rest) {
			return nil, fmt.Errorf("%s:%d: this line does not belong here: %s", name, i+1, line)
		}
		previous = word
	}
	return bugs, nil
}

// add takes in a line that starts with word, and reports whether that may follow previous.
func (b *Bug) add(file, previous, word, rest string) bool {
	last := len(b.Patches) - 1
	switch {
	case word == "level" && (rest == "whole" || rest == "program"):
		b.Level = rest
	case word == "alone":
		b.Alone = strings.Fields(rest)
	case word == "sound" && rest == "":
		b.Sound = true
	case word == "test" && len(strings.Fields(rest)) == 2:
		b.Test = rest
	case word == "also" && len(strings.Fields(rest)) == 2:
		b.Also = rest
	case word == "-" && previous == "-":
		b.Patches[last].Old += "\n" + rest
	case word == "-" && file != "":
		b.Patches = append(b.Patches, Patch{File: file, Old: rest})
	case word == "+" && previous == "-":
		b.Patches[last].New = rest
	case word == "+" && previous == "+":
		b.Patches[last].New += "\n" + rest
	default:
		return false
	}
	return true
}

// Apply returns the files that the bug changes, as it leaves them. A patch must match exactly once.
func (b *Bug) Apply(module fs.FS) (map[string][]byte, error) {
	changed := map[string][]byte{}
	for _, patch := range b.Patches {
		source, known := changed[patch.File]
		if !known {
			var err error
			if source, err = fs.ReadFile(module, patch.File); err != nil {
				return nil, fmt.Errorf("%s: %w", b.Name, err)
			}
		}
		old := regexp.MustCompile(strings.Join(strings.Fields(regexp.QuoteMeta(patch.Old)), `\s+`))
		if n := len(old.FindAllIndex(source, -1)); n != 1 {
			return nil, fmt.Errorf("%s no longer applies: %s has %d places, not one, that read %q", b.Name, patch.File, n, patch.Old)
		}
		changed[patch.File] = old.ReplaceAllLiteral(source, []byte(patch.New))
	}
	return changed, nil
}
