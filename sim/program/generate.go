package program

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
)

// generator draws the steps of one run.
//
// A process costs as much as fifty requests, and a short check has time for only some hundreds. So a run
// keeps to one theme, consecutive seeds take the themes in turn, and they deal out each list of cases between them.
type generator struct {
	*run
	dice  *rand.Rand
	seed  uint64
	round uint64 // Counts the seeds of this theme.
}

var themes = []func(*generator){(*generator).agents, (*generator).replicas, (*generator).hostWorker, (*generator).mishaps, (*generator).tampering}

func generate(r *run, seed uint64) {
	g := &generator{r, rand.New(rand.NewPCG(seed, 0)), seed, seed / uint64(len(themes))}
	if seed%3 == 0 {
		g.do("place", databaseFile, "as=released")
	}
	g.do("serve", "", g.maybe("token=env"))
	g.populate()
	g.probe()
	themes[seed%uint64(len(themes))](g)
	if g.server == nil {
		g.do("serve", "", "early=yes")
	}
	g.do("scrape", "")
	g.do("limit", limits[seed%uint64(len(limits))])
	g.do("limit", pick(g, limits[:2]...), "over=yes")
	g.do("oversize", "")
	g.do("stop", "", "how=kill")
}

// do plays a step. Its options are like "name=value", and an empty one is none. The words of a command follow a "--".
func (g *generator) do(verb, operand string, rest ...string) {
	a := &action{kind: kinds[slices.IndexFunc(kinds, func(k *kind) bool { return k.verb == verb })], operand: operand}
	if at := slices.Index(rest, "--"); at >= 0 {
		rest, a.words = rest[:at:at], rest[at+1:]
	}
	if strings.HasPrefix(a.kind.options, anyCommand) {
		rest = append([]string{g.maybe("text=yes"), g.maybe("via=" + pick(g, "flag", "env", "link", "url"))}, rest...)
		if !g.exists(databaseFile) { // The step would be skipped.
			rest = slices.DeleteFunc(rest, func(option string) bool { return option == "via=link" })
		}
	}
	for _, option := range rest {
		if name, value, set := strings.Cut(option, "="); set {
			check(new(scenarios.Syntax).Of(a).Option(name).Set(value))
		}
	}
	g.apply(scenarios.Step{Actor: "user", Action: a})
}

func pick[T any](g *generator, items ...T) T { return items[g.dice.IntN(len(items))] }

func (g *generator) maybe(option string) string { return pick(g, option, "") }

// deal returns the nth hand of so many items, so that consecutive hands cover the list evenly.
func deal[T any](nth uint64, count int, items []T) (hand []T) {
	for i := range min(count, len(items)) {
		hand = append(hand, items[(nth%uint64(len(items))*uint64(count)+uint64(i))%uint64(len(items))])
	}
	return hand
}

// pairs returns each of the first items with each of the second.
func pairs(first, second []string) (all [][2]string) {
	for _, b := range second {
		for _, a := range first {
			all = append(all, [2]string{a, b})
		}
	}
	return all
}

// oddTexts are values that a shell, a flag parser, a URL, JSON, a format string or a terminal might take for its own.
var oddTexts = []string{" a, b ", "--json", "-h", "--wait=1", "é\u2028\"\\<&>", "two\nlines: x", "\x1b[2J\u009b", "100%s %41+", "$HOME ${x}", "a=b", "\u202eabc", "--"}

func (g *generator) odd() string { return pick(g, oddTexts...) }

// name returns an odd ID that no other step uses.
func (g *generator) name() string {
	return fmt.Sprint(pick(g, "n", "N", "../", "a b", "é/", "%2F", "?x#", "a,", "\x1b", "l\n"), len(g.Steps), pick(g, "", "", "/..", ".", " "))
}

func (g *generator) priority() string {
	return g.maybe("priority=" + pick(g, "-3", "0.1", "16777217", "2e9", "999999999.5"))
}

func (g *generator) brain(args ...string) {
	g.do("post", g.name(), append([]string{g.priority(), "--"}, args...)...)
}

func (g *generator) task(id string, more ...string) []string {
	return append([]string{"ensure-task", id, "--workstream", "site", "--success", g.odd(), "--value", fmt.Sprint(g.dice.IntN(9) - 2)}, more...)
}

// populate gives every table of the Brain a row.
func (g *generator) populate() {
	g.do("qualify", "add-claim", "evidence="+g.odd())
	g.brain("register-agent", "seed", "--workstream", "base", "--role", "r", "--type", "CHAT", "--capabilities", "[]")
	g.brain("add-claim", "f1", "--agent", "seed", "--statement", g.odd())
	g.brain("add-claim", "f2", "--agent", "seed", "--statement", "s")
	g.brain("add-claim", "f3", "--agent", "seed", "--statement", "s", "--depends-on", `["f1","f2"]`)
	g.brain("ensure-task", "t1", "--workstream", "base", "--success", "s", "--value", "1", "--writes", `["db"]`, "--guards", `["f1"]`)
	g.brain("claim", "--agent", "seed")
	g.brain(g.task("t2", "--depends-on", `["t1"]`)...)
	g.brain(g.task("t3", "--writes", `["db"]`)...)
}

// probe sends the requests that cost no process. With it, every run exercises every invariant.
func (g *generator) probe() {
	for _, try := range deal(g.seed, 15, pairs(routes, credentials)) {
		g.do("knock", try[0], "token="+try[1])
	}
	for _, try := range deal(g.seed, 42, pairs(routes, allFlaws())) {
		g.do("malformed", try[0], "flaw="+try[1])
	}
	g.do("post", g.now.Jobs[len(g.now.Jobs)-1].ID, "--", "status")
	g.do("fill-disk", g.name())
	instance := g.name()
	for range 4 {
		g.do("beat", instance, "agent="+pick(g, "ann", "ann", "ann", "bob"), pick(g, "", "", "state=ENDED"), "metadata="+g.odd())
	}
	for _, cell := range deal(g.seed, 10, g.cells(inChain)) {
		g.do("tamper", cell[0], "column="+cell[1], g.row(), pick(g, "", "", "", "how=blob"))
	}
	for _, table := range deal(g.seed, 2, slices.DeleteFunc(slices.Sorted(maps.Keys(g.database.columns)), func(table string) bool { return !inChain(table) })) {
		g.do("tamper", table, "how=delete", g.row())
		g.do("tamper", table, "how=add", g.row())
	}
	g.do("tamper-graph", "", "how="+deal(g.seed, 1, []string{"", "invalid", "cycle", "self", "unreadable"})[0])
	g.do("scrape", "")
}

func (g *generator) row() string { return fmt.Sprint("row=", g.dice.IntN(60)) }

// cells returns each column of the chosen tables, as the schema has them.
func (g *generator) cells(chosen func(table string) bool) (cells [][2]string) {
	for table, columns := range g.database.columns {
		if chosen(table) {
			cells = append(cells, pairs([]string{table}, columns)...)
		}
	}
	slices.SortFunc(cells, func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
	return cells
}

// submit submits a command that succeeds, or one of those that are refused in each way.
func (g *generator) submit(count int) {
	commands := [][]string{
		g.task(g.name()), {"status"}, {"claim", "--agent", g.name()}, g.task(g.name(), "--requires=[\"go\"]"), {"boot"},
		{"claim"}, g.task("t1"), {"reconcile-causal-blocks"}, {"status", "extra"}, {"add-claim", g.name(), "--agent=seed", "--statement", g.odd()},
	}
	for _, words := range deal(g.dice.Uint64(), count, commands) {
		g.do("submit", "", append([]string{g.priority(), g.maybe("timeout=" + pick(g, "59", "120")), g.maybe("flags=last"), "--"}, words...)...)
	}
}

// showJobs shows the newest jobs that have met different fates.
func (g *generator) showJobs() {
	seen := map[protocol.Code]bool{}
	for i, job := range slices.Backward(g.now.Jobs) {
		if fate := protocol.Code(job.State) + job.Code; !seen[fate] && len(seen) < 3 {
			seen[fate] = true
			g.do("job", fmt.Sprint(len(g.now.Jobs)-i), g.maybe("wait=60"))
		}
	}
}
