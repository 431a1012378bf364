package properties

import (
	"slices"

	"bridgecheck/model/protocol"
)

// Scope is how much of the protocol a system is held to.
type Scope int

// The scopes.
const (
	Whole  Scope = iota
	Strict       // The transport, with our choices and the model.
	Given        // The transport, as the source gives it.
)

// strictOnly is what Strict adds to the properties of givenTable.
var strictOnly = []string{"consistent-rows", "refusal-changes-nothing", "atomic-operation", Agreement}

func findGiven(id string) int {
	return slices.IndexFunc(givenTable, func(g given) bool { return g.id == id })
}

// Covers reports whether the property applies.
func (s Scope) Covers(id string) bool {
	return s == Whole || findGiven(id) >= 0 || s == Strict && slices.Contains(strictOnly, id)
}

// Describe returns a property as the scope holds a system to it.
func (s Scope) Describe(p Property) Property {
	if s == Strict {
		p.Rules = slices.DeleteFunc(slices.Clone(p.Rules), func(id protocol.RuleID) bool { return id == "L5" || id == "D6" || id == "B1" })
	}
	if i := findGiven(p.ID); s == Given && i >= 0 {
		g := &givenTable[i]
		if g.rules != nil {
			p.Rules = g.rules
		}
		if g.promise != "" {
			p.Promise = g.promise
		}
		if g.premise != "" {
			p.Premise = g.premise
		}
	}
	return p
}

// Summary says in a few words how much the scope checks. It is empty for Whole.
func (s Scope) Summary() string {
	switch s {
	case Strict:
		return "the transport only, not the Brain"
	case Given:
		return "the transport's given rules only, not the Brain or our choices"
	}
	return ""
}

// Omissions lists what the scope leaves unchecked.
func (s Scope) Omissions() []string {
	const beyond = "all but the transport: the Brain and execution (B, L5, L6), changes of writer, health and durability (A, D6), heartbeats (H) and the client (C)"
	switch s {
	case Strict:
		return []string{beyond}
	case Given:
		return []string{
			beyond,
			"our choices, which --strict adds: expiry at equality, a clock that goes back, one transaction an operation, holds behind LEASED jobs, " +
				"recovery ahead of a higher priority, fences other than the worker, the table's own guards, odd JSON and times, " +
				"outcomes and codes that the source does not name, and the lockstep model",
		}
	}
	return nil
}

// Narrow turns off what the scope does not cover.
func (c *Checker) Narrow(scope Scope) {
	for i := range Table {
		c.off[i] = c.off[i] || !scope.Covers(Table[i].ID)
	}
	for _, g := range givenTable {
		c.givenPlaces = append(c.givenPlaces, Index(g.id))
	}
}
