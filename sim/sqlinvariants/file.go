// Package sqlinvariants reads the invariants that users state in SQL, and checks them on any subject's database.
package sqlinvariants

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Kind says when a query's rows break its invariant.
type Kind string

// The kinds.
const (
	Never     Kind = "never"     // It returns no row after any commit.
	Stays     Kind = "stays"     // It keeps returning every row that it has once returned in this run.
	Finally   Kind = "finally"   // It returns no row once the faults have stopped and the run has drained.
	Sometimes Kind = "sometimes" // It returns a row in at least one run.
)

// Invariant is one query of a file, with the comment above it.
type Invariant struct {
	Kind    Kind
	Name    string
	Promise string
	SQL     string
	Place   string // The file and the line of the comment.
}

// Errorf returns an error that names the invariant and its place.
func (i Invariant) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: invariant %s: %w", i.Place, i.Name, fmt.Errorf(format, args...))
}

// Limits of a file. Every query runs after every commit.
const (
	maxBytes      = 1 << 20
	maxInvariants = 200
)

var (
	// token matches what can hide a semicolon or a comment, the semicolon itself, and any other word or sign.
	token  = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?(\*/|$)|'[^']*'|"[^"]*"|` + "`[^`]*`" + `|\[[^\]]*\]?|\w+|\S`)
	header = regexp.MustCompile(`(?i)^--[\s\pZ]*(never|stays|finally|sometimes)[\s\pZ]+(\S[^:]*?)\s*:\s*(.*?)\s*$`)
	// A name becomes part of a file's name, and a word on a command line.
	name = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)
)

const headerForm = `a line like "-- never NAME: What it promises.", whose first word is never, stays, finally or sometimes`

// Read reads a file of invariants. An error names the line and, where there is one, the invariant.
func Read(path string) ([]Invariant, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxBytes {
		return nil, fmt.Errorf("%s: a file of invariants may have %d MiB at most", path, maxBytes>>20)
	}
	return parse(path, strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)))
}

func parse(path, text string) (list []Invariant, err error) {
	line, counted := 1, 0
	start, open := 0, false // Of the latest invariant's query. It is open until its semicolon.
	for _, at := range token.FindAllStringIndex(text, -1) {
		line, counted = line+strings.Count(text[counted:at[0]], "\n"), at[0]
		word := text[at[0]:at[1]]
		switch parts := header.FindStringSubmatch(word); {
		// Within a query, a comment such as "-- never mind this: it is old" is only a comment.
		case parts != nil && (!open || name.MatchString(parts[2])):
			next := Invariant{Kind: Kind(strings.ToLower(parts[1])), Name: parts[2], Promise: parts[3], Place: fmt.Sprint(path, ":", line)}
			if err := fits(next, list); err != nil {
				return nil, err
			}
			list, open = append(list, next), true
		case strings.HasPrefix(word, "/*") && !strings.HasSuffix(word[2:], "*/"):
			return nil, fmt.Errorf("%s:%d: this comment is not closed, and would hide the rest of the file", path, line)
		case strings.HasPrefix(word, "--"), strings.HasPrefix(word, "/*"):
		case word == ";":
			open = false
		case !open:
			return nil, fmt.Errorf("%s:%d: %q starts a statement that belongs to no invariant. Above each query goes %s. Any other text goes in a comment", path, line, word, headerForm)
		default:
			last := &list[len(list)-1]
			if last.SQL == "" {
				start = at[0]
			}
			last.SQL = text[start:at[1]]
		}
	}
	if len(list) == 0 {
		return nil, fmt.Errorf("%s: there is no invariant. Each is a query below %s", path, headerForm)
	}
	if i := slices.IndexFunc(list, func(i Invariant) bool { return i.SQL == "" }); i >= 0 {
		return nil, list[i].Errorf("no query follows it")
	}
	return list, nil
}

func fits(next Invariant, list []Invariant) error {
	earlier := slices.IndexFunc(list, func(i Invariant) bool { return strings.EqualFold(i.Name, next.Name) })
	switch {
	case !name.MatchString(next.Name):
		return next.Errorf("a name is one word of up to 64 letters, digits, hyphens, dots and underscores")
	case earlier >= 0:
		return next.Errorf("the name is used already, at %s", list[earlier].Place)
	case len(list) == maxInvariants:
		return next.Errorf("a file may have %d invariants at most", maxInvariants)
	}
	return nil
}
