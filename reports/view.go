package reports

import (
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
	Alerts, Findings  some[findingView]
	Searches          some[Configuration]
	Bugs              some[Bug]
	Invariants        some[invariantView]
	Matrix            some[ruleView]
	Coverage          []coverageView
	Growth            *growth
}

type brokenView struct {
	Property
	Failures some[failureView]
}

type failureView struct {
	Failure
	Origin, Folder string
	Drawn          bool // Whether the budget has room for its timeline.
}

type replayView struct {
	*Trace
	Open   bool
	Extent string
}

// findingView folds the end of a long list, so that it does not push the next finding out of sight.
type findingView struct {
	Finding
	Open, Folded []string
}

const openItems = 8

type invariantView struct {
	Property
	Status string
	Origin some[Rule]
	Caught []string // The planted bugs.
}

// Explained reports whether the timeline says all that the message does.
func (f failureView) Explained() bool { return f.Message == "" || f.Drawn && f.marked() }

type coverageView struct {
	Title, Anchor  string
	Reached, Total int
	Counts         some[Count]
}

func (p *pager) view() view {
	run := p.run
	v := view{
		Run: run, Verdict: run.judged(), Headline: run.headline(), Covers: run.scope(), Figures: run.figures(),
		Mixed: run.mixed(), Growth: run.growth(),
		Doubts: run.doubts(), FailedScenarios: run.failedScenarios(),
		Bugs: first(p, maxItems, run.Bugs),
	}
	v.Broken = p.broken()
	v.Alerts, v.Findings = p.findings(true), p.findings(false)
	var replays []replayView
	for i := range run.Traces {
		replays = append(replays, replayView{&run.Traces[i], i == 0 && len(run.Failures) == 0, run.Traces[i].extent()})
	}
	v.Replays = some[replayView]{More: len(replays)}
	for _, replay := range replays {
		if p.admit() {
			v.Replays.Items, v.Replays.More = append(v.Replays.Items, replay), v.Replays.More-1
		}
	}
	if run.Exploration != nil {
		v.Searches = first(p, maxItems, run.Configurations)
	}
	v.Invariants = p.invariants()
	if matrix := run.matrix(); len(matrix) > 0 {
		v.Matrix, v.Unchecked = first(p, maxItems, matrix), unchecked(matrix)
		checked := figure{fmt.Sprintf("%d of %d", len(matrix)-len(v.Unchecked), len(matrix)), "rules checked"}
		v.Figures = slices.Insert(v.Figures, len(v.Figures)-1, checked)
	}
	for _, c := range []struct {
		title, anchor string
		counts        []Count
	}{{"Faults", "faults", run.Faults}, {"Outcomes", "outcomes", run.Outcomes}, {"Error codes", "codes", run.Codes}} {
		if len(c.counts) > 0 {
			reached := slices.DeleteFunc(slices.Clone(c.counts), func(c Count) bool { return c.Count == 0 })
			v.Coverage = append(v.Coverage, coverageView{c.title, c.anchor, len(reached), len(c.counts), first(p, maxItems, c.counts)})
		}
	}
	return v
}

// broken groups the failures. The group with the shortest leads, and every
// group has its shortest drawn before any has a second.
func (p *pager) broken() some[brokenView] {
	shown := first(p, maxItems, shortestFirst(p.run.Failures))
	views := make([]brokenView, len(shown.Items))
	for i, group := range shown.Items {
		failures := first(p, maxItems, group)
		views[i] = brokenView{p.run.property(group[0].Property), some[failureView]{More: failures.More}}
		for _, failure := range failures.Items {
			views[i].Failures.Items = append(views[i].Failures.Items, failureView{Failure: failure, Origin: failure.origin(), Folder: p.run.Folder})
		}
	}
	for rank := range p.budget[maxItems] {
		for _, group := range views {
			if failures := group.Failures.Items; rank < len(failures) && failures[rank].Trace != nil {
				failures[rank].Drawn = p.admit()
			}
		}
	}
	return some[brokenView]{views, shown.More}
}

// admit reports whether there is room for one more timeline.
func (p *pager) admit() bool {
	p.asked++
	return p.allow(maxTimelines, p.asked) == p.asked
}

// findings returns those that call for action, or else the others.
func (p *pager) findings(alerts bool) some[findingView] {
	var views []findingView
	for _, finding := range p.run.Findings {
		if open := min(len(finding.Items), openItems); (finding.Alert != "") == alerts {
			views = append(views, findingView{finding, finding.Items[:open], finding.Items[open:]})
		}
	}
	return first(p, maxItems, views)
}

func (p *pager) invariants() some[invariantView] {
	shown := first(p, maxItems, p.run.Properties)
	views := make([]invariantView, len(shown.Items))
	for i, property := range shown.Items {
		var rules []Rule
		for _, rule := range p.run.Rules {
			if slices.Contains(property.Rules, rule.ID) {
				rules = append(rules, rule)
			}
		}
		views[i] = invariantView{Property: property, Status: p.run.status(property), Origin: first(p, maxItems, rules)}
		for _, bug := range p.run.Bugs {
			if bug.CaughtBy == property.ID || slices.Contains(bug.Alone, property.ID) {
				views[i].Caught = append(views[i].Caught, bug.Name)
			}
		}
	}
	return some[invariantView]{views, shown.More}
}
