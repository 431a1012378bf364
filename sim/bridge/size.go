package bridge

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
)

var sizePlaceholder = regexp.MustCompile(`\{bytes:(\d{1,7})\}`)

// longName returns a name that is at a limit when its step runs, or one byte past it.
func (g *generator) longName(prefix string, limit int) string {
	return prefix + "{bytes:" + strconv.Itoa(limit+g.IntN(2)) + "}"
}

// expanded returns the action with each {bytes:N} replaced by as many letters as give its word N bytes.
func (s *Simulation) expanded(a action) action {
	sized := false
	for word := range s.syntax.Of(a).Texts {
		sized = sized || isSized(*word)
	}
	if !sized {
		return a
	}
	a = scenarios.Clone(a)
	if command := s.syntax.Of(a).Command; command != nil {
		*command = slices.Clone(*command)
	}
	for word := range s.syntax.Texts {
		*word = expand(*word)
	}
	return a
}

func isSized(word string) bool { return strings.Contains(word, "{bytes:") }

func expand(word string) string {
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

// tryLimits gives each name and the like a value at its limit, or just past it.
func (g *generator) tryLimits() {
	name, metadata := g.longName("n", protocol.MaxNameBytes), protocol.MaxMetadataBytes+g.IntN(2)
	job := func() Job { return Job{ID: g.longName("j", protocol.MaxJobIDBytes), Command: plainestCommand} }
	named := func(command protocol.Command, at int) action {
		args := g.command(command)
		args[min(at, len(args)-1)] = name
		return &Run{args}
	}
	mutator := func() protocol.Command {
		return protocol.CmdClaim + protocol.Command(g.IntN(int(protocol.LastCommand-protocol.CmdClaim)))
	}
	for _, a := range []action{
		&Poll{Worker: name}, &Poll{Worker: "w1", Instance: name},
		&Beat{Instance: name}, &Beat{Instance: "i7", Agent: name}, &Beat{Instance: "i8", Metadata: metadata},
		&SQLBeat{Beat: pick(g, Beat{Instance: name}, Beat{Instance: "i7", Agent: name})}, &SQLBeat{Beat: Beat{Instance: "i9", Metadata: metadata}},
		named(protocol.CmdRegisterAgent, pick(g, 1, 3)), named(protocol.CmdEnsureTask, pick(g, 1, 3)), // Its ID or its workstream.
		toHostBridge, named(mutator(), 1), named(mutator(), 1), named(mutator(), 1+g.IntN(8)),
		pick[action](g, &Enqueue{job()}, &Insert{Job: job()}),
	} {
		g.setUp("sizer", a)
		g.look()
	}
}

// tryLargestPayload ends a run, after its drain. It costs as much as a whole run, and so would each further step.
func (g *generator) tryLargestPayload() {
	g.setUp("sizer", &Enqueue{Job{ID: "largest", Command: plainestCommand, Pad: protocol.MaxPayloadBytes + g.IntN(2)}})
	g.setUp("sizer", &Poll{Worker: "sizer"})
}
