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
		hiddenByTick := invariant.notInTick && has.Has(protocol.HasTick)
		if exists && has.Has(invariant.Needs) && !hiddenByTick && (len(s.Only) == 0 || slices.Contains(s.Only, invariant.ID)) {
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

// parts are in the order in which a verdict names them.
var parts = []part{
	{protocol.HasPoll, "a separate poll and result", nil},
	{protocol.HasTick, "the entry point", nil},
	{protocol.HasTasks, "the Brain", []string{"B", "L5", "L6"}},
	{protocol.HasHeartbeats, "heartbeats", []string{"H"}},
	{protocol.HasFabric, "the fabric state", []string{"H4"}},
	{protocol.HasHealth, "health", []string{"A2", "A3"}},
	{protocol.HasWriters, "changes of writer", []string{"A1", "D6"}},
	{protocol.HasOwn, "its own operations", nil},
	{protocol.HasReplicas, "replicas", []string{"A4", "A5"}},
	{protocol.HasClient, "the client", []string{"C"}},
}

// partsBeyond returns the parts that a subject lacks, and whose rules therefore go unchecked.
func partsBeyond(has protocol.Abilities) []part {
	return slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return has.Has(p.needs) || p.rules == nil })
}

// Summary says in a few words how much the abilities and the strictness let a check cover. It is empty if that is everything.
func (s Selection) Summary(has protocol.Abilities) string {
	var offered []string
	for _, p := range parts {
		if has.Has(p.needs) {
			offered = append(offered, p.name)
		}
	}
	var summary string
	switch transport := len(offered) == 1 && has.Has(protocol.HasPoll); {
	case transport && s.Strict:
		return "the transport only, not the Brain"
	case has.Has(protocol.HasEverything) && s.Strict:
		return ""
	case s.Strict:
		return "only " + strings.Join(offered, ", ")
	case transport:
		summary = "the transport's given rules only, not the Brain or our choices"
	default:
		summary = "the given rules of " + strings.Join(offered, ", ") + "; not our choices"
	}
	if !has.Has(protocol.HasCommit) {
		summary += "; not the commit barrier"
	}
	if len(s.StrictFor) > 0 {
		summary += "; strict for " + strings.Join(s.StrictFor, ", ")
	}
	return summary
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
	if !has.Has(protocol.HasCommit) {
		omissions = append(omissions, "the commit barrier (S3), since the flags of its commit are not known: spell it in the adapter's commands")
	}
	if !has.Has(protocol.HasParallelLeases) {
		omissions = append(omissions, "duplicate leases (L1), since it has only one lease at a time")
	}
	if s.Strict {
		return omissions
	}
	selected := Selection{StrictFor: s.StrictFor}.Invariants(has)
	for _, invariant := range All(Strict) {
		if has.Has(invariant.Needs) && !Has(selected, invariant.ID) {
			strictOnly = append(strictOnly, invariant.ID)
		}
	}
	return append(omissions, "our choices, which --strict or --strict-for adds: expiry at equality, a clock that goes back, the barrier behind a commit that is already LEASED, "+
		"recovery ahead of a higher priority, fences other than the worker, the table's own guards, odd JSON and times, "+
		"outcomes and codes that the source does not name, and the invariants that have no given form ("+strings.Join(strictOnly, ", ")+")")
}
