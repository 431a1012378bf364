package reports

import (
	"cmp"
	"slices"
)

// What Add keeps, so that a record does not grow with the length of a run.
const (
	failuresKept = 3 // For each invariant.
	notesKept    = 100
)

// Add folds other into r: counts, digest, notes, scenarios and the shortest
// failures of each invariant. The counts, the digest and the failures do not
// depend on the order of the calls. Wall time is the longer of the two, since
// parts run side by side. Add leaves other, and r's verdict, as they are.
func (r *Run) Add(other *Run) {
	r.Seeds += other.Seeds
	r.FurtherSeeds = addCounts(r.FurtherSeeds, other.FurtherSeeds)
	r.Steps += other.Steps
	r.StepsBy.add(other.StepsBy)
	r.WallSeconds = max(r.WallSeconds, other.WallSeconds)
	r.Digest.Add(other.Digest)
	r.Properties = fold(r.Properties, other.Properties, func(p Property) string { return p.ID }, func(sum *Property, p Property) {
		sum.Exercised += p.Exercised
		sum.ExercisedBy.add(p.ExercisedBy)
		sum.Violations += p.Violations
	})
	r.Faults = addCounts(r.Faults, other.Faults)
	r.Outcomes = addCounts(r.Outcomes, other.Outcomes)
	r.Codes = addCounts(r.Codes, other.Codes)
	for _, seen := range other.StateSample {
		r.StateSample.add(seen)
	}
	r.Problems = addNotes(r.Problems, other.Problems)
	r.NotChecked = addNotes(r.NotChecked, other.NotChecked)
	r.Scenarios = append(r.Scenarios, other.Scenarios...)
	r.Traces = append(r.Traces, other.Traces...)
	r.addFailures(other.Failures)
}

// Attribute credits all of r's counts to a scenario, to the laws, or else to the search. Call it on each part before Add.
func (r *Run) Attribute(scenario, laws bool) {
	from := func(count int64) Sources {
		switch {
		case scenario:
			return Sources{Scenarios: count}
		case laws:
			return Sources{Laws: count}
		}
		return Sources{Search: count}
	}
	r.StepsBy = from(r.Steps)
	for i := range r.Properties {
		r.Properties[i].ExercisedBy = from(r.Properties[i].Exercised)
	}
}

func (s *Sources) add(other Sources) {
	s.Search += other.Search
	s.Scenarios += other.Scenarios
	s.Laws += other.Laws
}

// fold adds each of more to the element of sums with its name, or appends it.
func fold[T any](sums, more []T, name func(T) string, add func(*T, T)) []T {
	for i, item := range more {
		at := i // Parts of one run list things in the same order, so there is seldom a search.
		if at >= len(sums) || name(sums[at]) != name(item) {
			at = slices.IndexFunc(sums, func(sum T) bool { return name(sum) == name(item) })
		}
		if at < 0 {
			sums = append(sums, item)
		} else {
			add(&sums[at], item)
		}
	}
	return sums
}

func addCounts(sums, more []Count) []Count {
	return fold(sums, more, func(c Count) string { return c.Name }, func(sum *Count, c Count) { sum.Count += c.Count })
}

func addNotes(notes, more []string) []string {
	for _, note := range more {
		if len(notes) >= notesKept && !slices.Contains(notes, note) {
			note = "further lines like these were left out"
		}
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}

func (r *Run) addFailures(more []Failure) {
	if len(more) == 0 {
		return
	}
	var kept []Failure
	for _, group := range byInvariant(slices.Concat(r.Failures, more)) {
		group = slices.CompactFunc(group, func(a, b Failure) bool {
			return a.Seed == b.Seed && a.Steps == b.Steps && a.File == b.File && a.Message == b.Message
		})
		kept = append(kept, group[:min(len(group), failuresKept)]...)
	}
	r.Failures = kept
}

// byInvariant groups a copy of failures by invariant, the shortest of each first.
func byInvariant(failures []Failure) (groups [][]Failure) {
	sorted := slices.Clone(failures)
	slices.SortStableFunc(sorted, func(a, b Failure) int {
		return cmp.Or(cmp.Compare(a.Property, b.Property), cmp.Compare(a.Steps, b.Steps), cmp.Compare(a.Seed, b.Seed), cmp.Compare(a.File, b.File))
	})
	start := 0
	for i := range sorted {
		if i+1 == len(sorted) || sorted[i+1].Property != sorted[i].Property {
			groups = append(groups, sorted[start:i+1:i+1])
			start = i + 1
		}
	}
	return groups
}

// shortestFirst orders the groups of byInvariant by their shortest failure.
func shortestFirst(failures []Failure) [][]Failure {
	groups := byInvariant(failures)
	slices.SortStableFunc(groups, func(a, b []Failure) int { return cmp.Compare(a[0].Steps, b[0].Steps) })
	return groups
}
