package reports

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Merge reads the records in dirs as one: the shards of a check, and at most
// one record each of explore and mutants, or a single record of any other command.
// A record of explore or mutants with no shard beside it is what remains when every
// shard is lost, so it is no pass unless the caller expects that, and sets withoutCheck.
//
// Whatever is missing, unreadable, repeated, cut short or from another run is
// named in Problems, so the result is not a pass. A record that is left out
// still gives its failures. It is an error only if no record can be read.
// The failure files stay in dirs until Collect moves the record to its own folder.
func Merge(dirs []string, withoutCheck bool, upgrades ...Upgrade) (*Run, error) {
	m := merger{upgrades: upgrades}
	for _, dir := range dirs {
		m.read(dir)
	}
	if len(m.checks) == 0 && len(m.others) == 0 {
		return nil, errors.New(strings.Join(append([]string{"no run record to merge"}, m.problems[:min(len(m.problems), 3)]...), ": "))
	}
	var merged *Run
	if len(m.checks) > 0 {
		merged = m.mergeShards()
	} else {
		if !withoutCheck && slices.ContainsFunc(m.others, func(p part) bool { return p.run.Command == "explore" || p.run.Command == "mutants" }) {
			m.problem("every shard is missing: no folder holds a record of check (if none is expected, add --without-check)")
		}
		// Any record but that of mutants says more about what was checked.
		at := max(0, slices.IndexFunc(m.others, func(p part) bool { return p.run.Command != "mutants" }))
		merged = m.others[at].run
		m.others = slices.Delete(m.others, at, at+1)
	}
	for _, other := range m.others {
		m.attach(merged, other)
	}
	merged.Problems = append(m.problems, merged.Problems...)
	merged.Judge()
	return merged, nil
}

type merger struct {
	upgrades []Upgrade
	checks   []*check
	others   []part
	problems []string
}

type part struct {
	dir string
	run *Run
}

// check is the shards that claim to belong to one run. They are summed as
// they are read, so that only one shard's traces are in memory at a time.
type check struct {
	identity
	sum  *Run
	dirs map[int]string // By shard.
}

// identity is what the shards of one run agree on.
type identity struct {
	plan                                              Plan // With no shard number.
	build, subject, revision, scope, only, invariants string
}

func identify(run *Run) identity {
	id := identity{plan: *run.Plan, build: run.Build, subject: run.Subject, revision: run.Revision, scope: run.Scope}
	id.only = strings.Join(slices.Compact(slices.Sorted(slices.Values(run.Only))), ",")
	id.plan.Shard = 0
	var ids []string
	for _, property := range run.Properties {
		if !strings.HasPrefix(property.ID, "law-") { // Only the first shard runs the laws.
			ids = append(ids, property.ID)
		}
	}
	slices.Sort(ids)
	id.invariants = strings.Join(ids, " ")
	return id
}

// differences says how id departs from want.
func (id identity) differences(want identity) string {
	var found []string
	differ := func(what string, got, want any) {
		if got != want {
			found = append(found, fmt.Sprintf("%s %v, not %v", what, got, want))
		}
	}
	differ("first seed", id.plan.First, want.plan.First)
	differ("planned seeds", id.plan.Seeds, want.plan.Seeds)
	differ("shard count", id.plan.Shards, want.plan.Shards)
	differ("build", id.build, want.build)
	differ("subject", id.subject, want.subject)
	differ("revision of the subject", cmp.Or(id.revision, "unknown"), cmp.Or(want.revision, "unknown"))
	differ("scope", cmp.Or(id.scope, "everything"), cmp.Or(want.scope, "everything"))
	differ("--only", cmp.Or(id.only, "unset"), cmp.Or(want.only, "unset"))
	if id.invariants != want.invariants {
		found = append(found, "another list of invariants")
	}
	return strings.Join(found, "; ")
}

// Share is how many of the planned seeds fall to this shard.
func (p Plan) Share() int64 {
	share := p.Seeds / int64(p.Shards)
	if int64(p.Shard) <= p.Seeds%int64(p.Shards) {
		share++
	}
	return share
}

func (m *merger) problem(format string, args ...any) {
	m.problems = append(m.problems, fmt.Sprintf(format, args...))
}

func (m *merger) read(dir string) {
	run, err := Read(dir, m.upgrades...)
	if err != nil {
		m.problem("%v", err)
		return
	}
	if judged := run.judged(); run.Verdict != Pass && run.Verdict != judged {
		m.problem("%s gives the verdict %s, but its contents give %s", dir, run.Verdict, judged)
	}
	for i := range run.Failures {
		if err := run.Failures[i].locate(dir); err != nil {
			m.problem("%v", err)
		}
	}
	switch {
	case run.Command != "check":
		m.others = append(m.others, part{dir, run})
	case run.Plan == nil:
		m.problem("%s does not say which seeds it was to run", dir)
		m.others = append(m.others, part{dir, run})
	default:
		m.addShard(dir, run)
	}
}

func (m *merger) addShard(dir string, run *Run) {
	plan, id := *run.Plan, identify(run)
	name := fmt.Sprintf("shard %d/%d (%s)", plan.Shard, plan.Shards, dir)
	at := slices.IndexFunc(m.checks, func(c *check) bool { return c.identity == id })
	if at < 0 {
		at = len(m.checks)
		m.checks = append(m.checks, &check{identity: id, dirs: map[int]string{}})
	}
	c := m.checks[at]
	if earlier, repeated := c.dirs[plan.Shard]; repeated {
		m.problem("%s is repeated: it is also in %s", name, earlier)
		c.sum.addFailures(run.Failures)
		return
	}
	c.dirs[plan.Shard] = dir

	switch share := plan.Share(); {
	case plan.Seeds == 0 && run.Seeds == 0:
		m.problem("%s is truncated: it ran no seed", name)
	case plan.Seeds > 0 && run.Seeds < share:
		m.problem("%s is truncated: it ran %d of its %d seeds", name, run.Seeds, share)
	case plan.Seeds > 0 && run.Seeds > share:
		m.problem("%s is mismatched: it ran %d seeds, and its share is %d", name, run.Seeds, share)
	}
	if plan.Shards > 1 {
		for _, problem := range run.Problems {
			m.problem("%s: %s", name, problem)
		}
		run.Problems = nil
	}

	if c.sum == nil {
		c.sum = run
		return
	}
	if plan.Shard < c.sum.Plan.Shard { // The lowest shard sets the order of every list.
		c.sum, run = run, c.sum
	}
	c.sum.Add(run)
}

// mergeShards takes the run that most shards belong to, and names the rest.
func (m *merger) mergeShards() *Run {
	chosen := slices.MaxFunc(m.checks, func(a, b *check) int { return len(a.dirs) - len(b.dirs) })
	named := maps.Clone(chosen.dirs) // A mismatched shard is not missing as well.
	for _, c := range m.checks {
		if c == chosen {
			continue
		}
		for _, shard := range slices.Sorted(maps.Keys(c.dirs)) {
			m.problem("shard %d/%d (%s) is mismatched: %s", shard, c.plan.Shards, c.dirs[shard], c.differences(chosen.identity))
			if c.plan.Shards == chosen.plan.Shards {
				named[shard] = c.dirs[shard]
			}
		}
		chosen.sum.addFailures(c.sum.Failures)
	}
	shards, previous := chosen.plan.Shards, 0
	missing := func(from, to int) {
		if from == to {
			m.problem("shard %d/%d is missing", from, shards)
		} else if from < to {
			m.problem("shards %d/%d to %d/%d are missing", from, shards, to, shards)
		}
	}
	for _, shard := range slices.Sorted(maps.Keys(named)) {
		missing(previous+1, shard-1)
		previous = shard
	}
	if previous < shards {
		missing(previous+1, shards)
	}
	chosen.sum.Plan = &Plan{First: chosen.plan.First, Seeds: chosen.plan.Seeds, Shard: 1, Shards: 1}
	return chosen.sum
}

// attach adds what a search or the planted bugs say. Their counts stay out, so
// that the merged counts remain those of the seeds.
func (m *merger) attach(merged *Run, other part) {
	run := other.run
	switch {
	case run.Command == "explore" && merged.Exploration != nil, run.Command == "mutants" && len(merged.Bugs) > 0:
		m.problem("%s is repeated: there is already a record of %s", other.dir, run.Command)
	case run.interleaves() && (run.Subject != merged.Subject || run.Revision != merged.Revision):
		m.problem("%s is mismatched: it explores %s, and the check is of another program or revision", other.dir, run.Subject)
	case (run.Command == "explore" && !run.interleaves() || run.Command == "mutants") && merged.Command != "explore" && merged.Subject != builtIn:
		m.problem("%s is mismatched: %s covers the built-in bridge, and says nothing of %s", other.dir, run.Command, merged.Subject)
	case run.Command == "explore" && run.Build != merged.Build:
		m.problem("%s is mismatched: build %s, not %s", other.dir, run.Build, merged.Build)
	case run.Command == "explore":
		merged.Exploration = run.Exploration
	case run.Command == "mutants":
		merged.Bugs = run.Bugs
	default:
		m.problem("%s is mismatched: a record of %s cannot be merged with one of %s", other.dir, run.Command, merged.Command)
	}
	for _, problem := range run.Problems {
		m.problem("%s (%s): %s", run.Command, other.dir, problem)
	}
	for _, note := range run.NotChecked { // The seeds may well have checked it.
		merged.NotChecked = append(merged.NotChecked, fmt.Sprintf("by %s: %s", run.Command, note))
	}
	merged.addFailures(run.Failures)
	if verdict := run.judged(); verdict != Pass && merged.judged() == Pass && len(run.Problems) == 0 {
		m.problem("%s (%s) did not pass: its verdict is %s", run.Command, other.dir, verdict)
	}
}
