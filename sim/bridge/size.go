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
func (g *generator) longName(prefix string, limit int) string { return sized(prefix, limit+g.IntN(2)) }

func sized(prefix string, bytes int) string { return prefix + "{bytes:" + strconv.Itoa(bytes) + "}" }

// expanded returns the action with each {bytes:N} replaced by as many letters as give its word N bytes.
func (s *Simulation) expanded(a action) action {
	found := false
	for word := range s.syntax.Of(a).Texts {
		found = found || isSized(*word)
	}
	if !found {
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
	past := deal(g, 0, 1, 1)
	name, metadata := sized("n", protocol.MaxNameBytes+past), protocol.MaxMetadataBytes+past
	job := func(prefix string) Job {
		return Job{ID: sized(prefix, protocol.MaxJobIDBytes+past), Command: plainestCommand}
	}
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
		&SQLBeat{Beat: Beat{Instance: name}}, &SQLBeat{Beat: Beat{Instance: "i7", Agent: name}}, &SQLBeat{Beat: Beat{Instance: "i9", Metadata: metadata}},
		named(protocol.CmdRegisterAgent, 1), named(protocol.CmdRegisterAgent, 3), // Its ID and its workstream.
		named(protocol.CmdEnsureTask, 1), named(protocol.CmdEnsureTask, 3),
		toHostBridge, named(mutator(), 1), named(mutator(), 1), named(mutator(), 1+g.IntN(8)),
		&Enqueue{job("j")}, &Insert{Job: job("k")},
	} {
		g.setUp("sizer", a)
		g.look()
	}
}

// tryLargestPayload is a whole run. It costs as much as one, and so would each further step.
func (g *generator) tryLargestPayload() {
	for past := range deal(g, 1, 1, 2) {
		g.setUp("sizer", &Enqueue{Job{ID: g.newID(), Command: plainestCommand, Pad: protocol.MaxPayloadBytes + past}})
		g.setUp("sizer", &Poll{Worker: "sizer" + strconv.Itoa(past)})
	}
	g.length, g.undrained = 0, true
}
