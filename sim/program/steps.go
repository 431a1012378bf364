package program

import (
	"slices"
	"strconv"
	"strings"

	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
)

// kind is a kind of step.
type kind struct {
	verb    string
	operand string // What follows the verb, if anything does.
	options string // Their names. One that takes only some values lists them, as in how=stop|kill.
	words   string // What the rest of the line is, if it has one.
	play    func(*run, *action)
}

// anyCommand is the options of each step that runs a command: text in place of JSON, and another way to find the database.
const anyCommand = "text=yes via=flag|env|link|url "

var kinds = []*kind{
	{"serve", "", anyCommand + "executor=no token=env workers=no early=yes second=stop|kill", "", (*run).serve},
	{"stop", "", "how=kill", "", (*run).stop},
	{"worker", "", anyCommand + "token=wrong|none", "", (*run).work},
	{"displace", "", "how=rename|replace|overwrite|scribble|wal|shm", "", (*run).displace},
	{"fill-disk", "a job ID", "", "", (*run).fillDisk},
	{"touch", "", "", "", (*run).touch},
	{"misconfigure", "a mistake", anyCommand, "", (*run).misconfigure},
	{"open", "a kind of file", "with=serve|restore", "", (*run).openOther},
	{"open-together", "", "", "", (*run).openTogether},
	{"place", "a file", "as", "", (*run).place},
	{"settings", "", "", "", (*run).settings},

	{"submit", "", anyCommand + "priority timeout flags=last", "a Brain command", (*run).submit},
	{"job", "a job's number", anyCommand + "wait", "", (*run).job},
	{"health", "", anyCommand, "", (*run).health},
	{"fabric", "", anyCommand, "", (*run).fabric},
	{"read", "a path", anyCommand, "", (*run).read},
	{"misuse", "", anyCommand, "a bad command line", (*run).misuse},
	{"join", "an agent", anyCommand + "workstream role capability provider lease-seconds", "", (*run).join},
	{"claim", "", anyCommand + "agent", "", (*run).claim},
	{"renew", "", anyCommand + "agent", "", (*run).renew},
	{"finish", "a task", anyCommand + "agent result evidence=files|missing chain=broken", "", (*run).finish},
	{"leave", "", anyCommand + "agent", "", (*run).leave},

	{"set-writer", "a writer", anyCommand + "accept-lag=yes", "", (*run).setWriter},
	{"qualify", "a Brain command", anyCommand + "evidence", "", (*run).qualify},
	{"raise-transport", "", anyCommand, "", (*run).raiseTransport},
	{"replica-make", "a file", anyCommand + "replace=yes store=damaged", "", (*run).makeReplica},
	{"replica-verify", "a file", anyCommand, "", (*run).verifyReplica},
	{"replica-restore", "a file", anyCommand + "database=gone|garbage|open|ahead|diverged", "", (*run).restore},
	{"tamper", "a table", "column row how=blob|delete|add", "", (*run).tamper},
	{"tamper-graph", "", "how=invalid|cycle|self|unreadable", "", (*run).tamperGraph},
	{"tamper-copy", "a file", "table column row how=blob|delete then=restore|replace", "", (*run).tamperCopy},

	{"post", "a job ID", "priority", "a Brain command", (*run).post},
	{"beat", "an instance", "agent state=ENDED metadata", "", (*run).beat},
	{"poll", "", "then=fail|hold", "", (*run).poll},
	{"knock", "a route", "token", "", (*run).knock},
	{"malformed", "a route", "flaw", "", (*run).malformed},
	{"limit", "a limit", "over=yes", "", (*run).limit},
	{"oversize", "", "", "", (*run).oversize},
	{"scrape", "", "", "", (*run).scrape},
}

// Grammar reads the steps.
var Grammar = func() *scenarios.Grammar {
	grammar := &scenarios.Grammar{Rules: bridge.Grammar.Rules}
	for _, k := range kinds {
		grammar.Actions = append(grammar.Actions, &action{kind: k})
	}
	return grammar
}()

// action is a step of any kind.
type action struct {
	kind    *kind
	operand string
	values  [8]string // Of the kind's options, in their order.
	words   []string
}

func (a *action) Verb() string { return a.kind.verb }

func (a *action) Syntax(s *scenarios.Syntax) {
	s.Alone = true
	if a.kind.operand != "" {
		s.Takes(a.kind.operand, &a.operand)
	}
	for i, option := range strings.Fields(a.kind.options) {
		name, allowed, _ := strings.Cut(option, "=")
		s.Text(name, &a.values[i], strings.FieldsFunc(allowed, func(r rune) bool { return r == '|' })...)
	}
	if a.kind.words != "" {
		s.EndsWith(a.kind.words, &a.words)
	}
}

// option returns the value of an option, which is empty by default and if the kind has no such option.
func (a *action) option(name string) string {
	if option := new(scenarios.Syntax).Of(a).Option(name); option != nil {
		return option.Get()
	}
	return ""
}

func (a *action) has(name string) bool { return a.option(name) != "" }

func (a *action) number(name string, otherwise float64) float64 {
	if n, err := strconv.ParseFloat(a.option(name), 64); err == nil {
		return n
	}
	return otherwise
}

// flags returns those of the named options that are set, as the flags of the same names.
func (a *action) flags(names ...string) (flags []string) {
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return !a.has(name) }) {
		flags = append(flags, "--"+name, a.option(name))
	}
	return flags
}
