package reports

import (
	"cmp"
	"fmt"
	"slices"
)

// view is a run as the page's templates see it.
type view struct {
	*Run
	Verdict           Verdict
	Headline, Covers  string
	Mixed             bool // Whether counts are shown by source.
	Figures           []figure
	Doubts, Unchecked []string
	FailedScenarios   []string
	Broken            some[brokenView]
	Replays           some[replayView]
	Findings          some[Finding]
	Searches          some[Configuration]
	Bugs              some[Bug]
	Invariants        some[invariantView]
	Matrix            []ruleView
	Coverage          []coverageView
}

type brokenView struct {
	Property
	Failures some[failureView]
}

type failureView struct {
	Failure
	Origin string
	Drawn  bool // Whether the budget has room for its timeline.
}

type replayView struct {
	*Trace
	Open bool
}

type invariantView struct {
	Property
	Status string
	Origin some[Rule]
	Caught []string // The planted bugs.
}

// ruleView is a row of the matrix: all that checked one rule.
type ruleView struct {
	Rule
	Invariants, Scenarios, Searches []string
	Idle                            []string // Invariants of the rule that were never exercised.
	Broken                          bool
}

// Explained reports whether the timeline says all that the message does.
func (f failureView) Explained() bool { return f.Message == "" || f.Drawn && f.marked() }

func (r ruleView) Checked() bool { return len(r.Invariants)+len(r.Scenarios)+len(r.Searches) > 0 }

type coverageView struct {
	Title          string
	Reached, Total int
	Counts         some[Count]
}

func (p *pager) view() view {
	run := p.run
	v := view{
		Run: run, Verdict: run.judged(), Headline: run.headline(), Covers: run.scope(), Figures: run.figures(),
		Mixed: run.mixed(), Matrix: run.matrix(),
		Doubts: run.doubts(), FailedScenarios: run.failedScenarios(),
		Findings: first(p, p.items, run.Findings), Bugs: first(p, p.items, run.Bugs),
	}
	v.Broken = p.broken()
	var replays []replayView
	for i := range run.Traces {
		replays = append(replays, replayView{&run.Traces[i], i == 0 && len(run.Failures) == 0})
	}
	v.Replays = first(p, p.timelines, replays)
	if run.Exploration != nil {
		v.Searches = first(p, p.items, run.Configurations)
	}
	v.Invariants = p.invariants()
	if len(v.Matrix) > 0 {
		v.Unchecked = unchecked(v.Matrix)
		checked := figure{fmt.Sprintf("%d of %d", len(v.Matrix)-len(v.Unchecked), len(v.Matrix)), "rules checked"}
		v.Figures = slices.Insert(v.Figures, len(v.Figures)-1, checked)
	}
	for _, c := range []struct {
		title  string
		counts []Count
	}{{"Faults", run.Faults}, {"Outcomes", run.Outcomes}, {"Error codes", run.Codes}} {
		if len(c.counts) > 0 {
			reached := slices.DeleteFunc(slices.Clone(c.counts), func(c Count) bool { return c.Count == 0 })
			v.Coverage = append(v.Coverage, coverageView{c.title, len(reached), len(c.counts), first(p, p.items, c.counts)})
		}
	}
	return v
}

// broken groups the failures. The group with the shortest leads, and every
// group has its shortest drawn before any has a second. It takes those timelines from the budget.
func (p *pager) broken() some[brokenView] {
	groups := byInvariant(p.run.Failures)
	slices.SortStableFunc(groups, func(a, b []Failure) int { return cmp.Compare(a[0].Steps, b[0].Steps) })
	shown := first(p, p.items, groups)
	views := make([]brokenView, len(shown.Items))
	for i, group := range shown.Items {
		failures := first(p, p.items, group)
		views[i] = brokenView{p.run.property(group[0].Property), some[failureView]{More: failures.More}}
		for _, failure := range failures.Items {
			views[i].Failures.Items = append(views[i].Failures.Items, failureView{Failure: failure, Origin: failure.origin()})
		}
	}
	for rank := range p.items {
		for _, group := range views {
			switch failures := group.Failures.Items; {
			case rank >= len(failures) || failures[rank].Trace == nil:
			case p.timelines > 0:
				failures[rank].Drawn = true
				p.timelines--
			default:
				p.cut = true
			}
		}
	}
	return some[brokenView]{views, shown.More}
}

func (p *pager) invariants() some[invariantView] {
	shown := first(p, p.items, p.run.Properties)
	views := make([]invariantView, len(shown.Items))
	for i, property := range shown.Items {
		var rules []Rule
		for _, rule := range p.run.Rules {
			if slices.Contains(property.Rules, rule.ID) {
				rules = append(rules, rule)
			}
		}
		views[i] = invariantView{Property: property, Status: p.run.status(property), Origin: first(p, p.items, rules)}
		for _, bug := range p.run.Bugs {
			if bug.CaughtBy == property.ID || slices.Contains(bug.Alone, property.ID) {
				views[i].Caught = append(views[i].Caught, bug.Name)
			}
		}
	}
	return some[invariantView]{views, shown.More}
}

// matrix is nil for a record of mutants, which does not say what the unbroken code was
// checked against, and for one whose invariants have nothing to do with the protocol.
func (r *Run) matrix() []ruleView {
	if r.Command == "mutants" || r.countProperties(func(p Property) bool { return len(p.Rules) > 0 || p.ID == modelID }) == 0 {
		return nil
	}
	broken := r.broken()
	// A scenario checks its rules through the replies that it expects. With those ignored, it is only a list of steps.
	compared := r.status(r.property(expectationsID)) != unexercised
	matrix := make([]ruleView, len(r.Rules))
	for i, rule := range r.Rules {
		row := &matrix[i]
		row.Rule = rule
		for _, property := range r.Properties {
			if !slices.Contains(property.Rules, rule.ID) {
				continue
			}
			_, violated := slices.BinarySearch(broken, property.ID)
			// A divergence from the model does not say which of its many rules was broken.
			row.Broken = row.Broken || violated && property.ID != modelID
			if property.Exercised > 0 || violated {
				row.Invariants = append(row.Invariants, property.ID)
			} else {
				row.Idle = append(row.Idle, property.ID)
			}
		}
		for _, scenario := range r.Scenarios {
			if compared && slices.Contains(scenario.Rules, rule.ID) {
				row.Scenarios = append(row.Scenarios, scenario.Name)
			}
		}
		if r.Exploration != nil {
			for _, search := range r.Configurations {
				if search.Complete && slices.Contains(search.Rules, rule.ID) {
					row.Searches = append(row.Searches, search.Name)
				}
			}
		}
	}
	return matrix
}

func unchecked(matrix []ruleView) (ids []string) {
	for _, rule := range matrix {
		if !rule.Checked() {
			ids = append(ids, rule.ID)
		}
	}
	return ids
}

// The properties that stand for the comparison with the model, and with the replies that a scenario expects.
const (
	modelID        = "model"
	expectationsID = "expected-replies"
)
