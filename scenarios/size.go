package scenarios

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var sizePlaceholder = regexp.MustCompile(`\{bytes:(\d{1,7})\}`)

// Sized returns a word that starts with prefix, and has this many bytes when its step runs.
func Sized(prefix string, bytes int) string { return prefix + "{bytes:" + strconv.Itoa(bytes) + "}" }

// Expanded returns the step with each {bytes:N} replaced by as many letters as give its word N bytes.
func (s Step) Expanded() Step {
	for _, word := range [...]*string{&s.Name, &s.Op, &s.Owner, &s.Value, &s.Instance, &s.Code, &s.Body, &s.Agent, &s.Workstream} {
		*word = expand(*word)
	}
	if slices.ContainsFunc(s.Args, isSized) {
		s.Args = slices.Clone(s.Args)
		for i, arg := range s.Args {
			s.Args[i] = expand(arg)
		}
	}
	return s
}

func isSized(word string) bool { return strings.Contains(word, "{bytes:") }

func expand(word string) string {
	if !isSized(word) {
		return word
	}
	at := sizePlaceholder.FindStringSubmatchIndex(word)
	if at == nil {
		return word
	}
	bytes, _ := strconv.Atoi(word[at[2]:at[3]]) // It has seven digits at most.
	before, after := word[:at[0]], word[at[1]:]
	fill := max(0, bytes-len(before)-len(after))
	// The letters have two bytes, so that a limit that is counted in characters shows.
	return before + strings.Repeat("é", fill/2) + strings.Repeat("e", fill%2) + after
}
