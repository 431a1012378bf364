package engine

import (
	"fmt"
	"regexp"
	"strings"
)

// This file reads stack traces, to tell whose code has failed.

// NotJudged stands for the invariant of a run that the harness itself could not finish.
// That makes a record inconclusive, and is no violation. The space keeps it from being anyone's name for an invariant.
const NotJudged = "not judged"

// InHarness reports whether a function, named as in a stack trace, is the harness's. Libraries and the shared vocabulary are not.
func InHarness(function string) bool { return harnessFunction.MatchString(function) }

var harnessFunction = regexp.MustCompile(`^bridgecheck/((sim|properties|scenarios|reports)[./]|model\.)`)

// Panicked returns the failure of a run that ended in a panic with this stack trace.
// It is the subject's, unless a call of the harness lies further in than any in the source folder.
func Panicked(source, message, stack string) *Failure {
	function := ""
	for line := range strings.Lines(stack) {
		if line[0] != '\t' {
			function = line
			continue
		}
		if strings.Contains(line, "/"+source+"/") || strings.Contains(line, "_test.go:") {
			break
		}
		if InHarness(function) {
			place := strings.Fields(line[strings.LastIndexByte(line, '/')+1:])[0]
			return &Failure{Invariant: NotJudged, Message: fmt.Sprintf("fault of the harness: %s (at %s)", message, place)}
		}
	}
	return &Failure{Invariant: NoCrash, Message: message + placeIn(source, stack)}
}

// placeIn returns the innermost place of a stack trace that lies in the folder, as words to end a message with.
func placeIn(folder, stack string) string {
	for line := range strings.Lines(stack) {
		if _, file, found := strings.Cut(line, "/"+folder+"/"); found && line[0] == '\t' {
			return fmt.Sprintf(" (at %s/%s)", folder, strings.Fields(file)[0])
		}
	}
	return ""
}
