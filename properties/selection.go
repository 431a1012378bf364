package properties

import (
	"slices"
	"strings"

	"bridgecheck/model/protocol"
)

// Selection is what a user asks for. With a subject's abilities, it decides which invariants judge that subject, and in which form.
type Selection struct {
	Strict    bool     // Whether every invariant takes its strict form. Otherwise it takes its given form, or is left out if it has none.
	StrictFor []string // The invariants that take their strict form even so.
	Only      []string // If there are any, the other invariants are left out.
}

// IsStrict reports whether the invariant takes its strict form.
func (s Selection) IsStrict(id string) bool { return s.Strict || slices.Contains(s.StrictFor, id) }

// Invariants returns those that judge a subject with these abilities. Each names only the rules that apply to it.
func (s Selection) Invariants(has protocol.Abilities) (selected []Invariant) {
	missing := partsBeyond(has)
	for _, invariant := range All(Strict) {
		exists := true
		if !s.IsStrict(invariant.ID) {
			invariant, exists = invariant.in(Given)
		}
		if exists && has.Has(invariant.Needs) && (len(s.Only) == 0 || slices.Contains(s.Only, invariant.ID)) {
			invariant.Rules = slices.DeleteFunc(slices.Clone(invariant.Rules), func(rule protocol.RuleID) bool {
				return slices.ContainsFunc(missing, func(p part) bool { return slices.Contains(p.rules, string(rule)) || p.rules[0] == string(rule[:1]) })
			})
			selected = append(selected, invariant)
		}
	}
	return selected
}

// part is a part of the protocol that a subject need not support.
type part struct {
	needs protocol.Abilities
	name  string
	rules []string // The first may be a letter, which stands for all the rules of its section.
}

func partsBeyond(has protocol.Abilities) []part {
	return slices.DeleteFunc([]part{
		{protocol.HasBrain, "the Brain and execution", []string{"B", "L5", "L6"}},
		{protocol.HasAuthority, "changes of writer and health", []string{"A1", "A2", "A3", "D6"}},
		{protocol.HasReplicas, "replicas", []string{"A4", "A5"}},
		{protocol.HasHeartbeats, "heartbeats", []string{"H"}},
		{protocol.HasClient, "the client", []string{"C"}},
	}, func(p part) bool { return has.Has(p.needs) })
}

// Summary says in a few words how much the abilities and the strictness let a check cover. It is empty if that is everything.
func (s Selection) Summary(has protocol.Abilities) string {
	switch brain := has.Has(protocol.HasBrain); {
	case !brain && s.Strict:
		return "the transport only, not the Brain"
	case !brain:
		return "the transport's given rules only, not the Brain or our choices"
	case !s.Strict:
		return "given rules only, not our choices"
	case !has.Has(protocol.HasEverything):
		return "only the parts that the subject offers"
	}
	return ""
}

// Omissions lists what the abilities and the strictness leave unchecked.
func (s Selection) Omissions(has protocol.Abilities) (omissions []string) {
	var missing, strictOnly []string
	for _, p := range partsBeyond(has) {
		missing = append(missing, p.name+" ("+strings.Join(p.rules, ", ")+")")
	}
	if len(missing) > 0 {
		omissions = append(omissions, "what the subject does not offer: "+strings.Join(missing, ", "))
	}
	if s.Strict {
		return omissions
	}
	for _, invariant := range All(Strict) {
		if invariant.given == nil && has.Has(invariant.Needs) && !s.IsStrict(invariant.ID) {
			strictOnly = append(strictOnly, invariant.ID)
		}
	}
	return append(omissions, "our choices, which --strict adds: expiry at equality, a clock that goes back, holds behind LEASED jobs, "+
		"recovery ahead of a higher priority, fences other than the worker, the table's own guards, odd JSON and times, "+
		"outcomes and codes that the source does not name, and the invariants that have no given form ("+strings.Join(strictOnly, ", ")+")")
}
