package bridge

import (
	"slices"
	"strings"

	"bridgecheck/model/protocol"
)

// This file holds the inputs that lie next to a limit, or that careless code takes for something else.

// oddName returns a key that LIKE, NOCASE, trimming, a prefix test or a numeric
// column would confuse with one of the rows, or that needs quoting somewhere.
func oddName[T any, P protocol.Keyed[T]](g *generator, rows []T) string {
	if g.oneIn(8) {
		return g.longName(pick(g, "a", "z"), protocol.MaxNameBytes)
	}
	if row := find(g, rows, nil); row != nil && !g.oneIn(3) {
		key := P(row).Key()
		return pick(g, strings.ToUpper(key), strings.ToUpper(key), key+"a", key+" ", key+"%", "0"+key)
	}
	return pick(g, "1", "1.0", "10", "9", "%", "__", "a,b", "a=b", "a'b", "a b", "-x", "null", "\uff5e", "\U0001f600")
}

// oddText returns text that a careless quoting, in JSON, in SQL or by Go's own rules, would not give back as it was.
func (g *generator) oddText() string {
	if g.oneIn(2) {
		return strings.Join(oddTexts, "")
	}
	return pick(g, oddTexts...) // One piece may hide another, as a zero byte hides what follows it.
}

var oddTexts = []string{"a\nb", `"\<é>'`, "\a\v", "\x1b[0m", "\x7f", "\u2028", "\U000e0001", "\ufffd", "%s%d", `\u0041`, "?1", "a\x00b"}

// orOdd now and then returns odd text in place of the usual.
func (g *generator) orOdd(usual string) string {
	if g.oneIn(2 * g.oddNames) {
		return g.oddText()
	}
	return usual
}

// text returns the value of a TEXT flag.
func (g *generator) text() string {
	if g.oneIn(g.oddNames) {
		return pick(g, "X", " x ", "a=b", "a=b", "--agent", "1.0", g.oddText(), g.oddText(), strings.Repeat("long ", pick(g, 60, 1000)))
	}
	return pick(g, "x", "x", "y", "")
}

// oddPayloads lie on both sides of each clause of D2.
var oddPayloads = []string{
	``, `{bad`, `null`, `[]`, `"status"`, `{}`, `{"args":["status"]}`, `{"timeout":60}`,
	`{"args":[],"timeout":60}`, `{"args":null,"timeout":60}`, `{"args":"status","timeout":60}`, `{"args":[1],"timeout":60}`,
	`{"args":["claim",null],"timeout":60}`, `{"args":["claim",1],"timeout":60}`, `{"args":[["status"]],"timeout":60}`,
	`{"args":["status"],"timeout":0}`, `{"args":["status"],"timeout":1}`, `{"args":["status"],"timeout":120}`, `{"args":["status"],"timeout":121}`,
	`{"args":["status"],"timeout":60.0}`, `{"args":["status"],"timeout":6e1}`, `{"args":["status"],"timeout":60.5}`,
	`{"args":["status"],"timeout":"60"}`, `{"args":["status"],"timeout":null}`, `{"args":["status"],"timeout":true}`,
	`{"Args":["status"],"timeout":60}`, `{"args":["status"],"Timeout":60}`, `{"\u0061rgs":["st\u0061tus"],"timeout":60}`,
	`{"args":["status"],"args":["status"],"timeout":60}`, `{"args":["status"],"timeout":60,"timeout":60}`,
	`{"args":["status"],"timeout":60,"extra":"x"}`, `{"extra":"x","args":["status"],"timeout":60}`,
	`{"args":["status"],"timeout":60,"extra":1}`, `{"args":["status"],"timeout":60} x`, `{"args":["status"],"timeout":60}{}`,
	" {\"timeout\" : 60,\n\"args\":[\"status\"]}\n", "\ufeff" + `{"args":["status"],"timeout":60}`,
	"{\"args\":[\"claim\",\"\xff\"],\"timeout\":60}", `{"args":["claim","\ud800"],"timeout":60}`, `{"args":["claim","\u0000"],"timeout":60}`,
}

// oddCommands lie on both sides of D3 and D4.
var oddCommands = []string{
	"boot", "boot-agent", "recover-leases", "Status", "statu", "status2", "",
	"status --workstream w", "status ", "verify-chain now", "verify-claim-graph now", "recover-stale now",
	"renew-lease --lease-seconds 60", "renew-lease --agent a --lease-seconds=60", "renew-lease --lease-secondsx", "renew-lease --seconds 60",
	"claim --lease-seconds 60", "reconcile-causal-blocks now",
}

// oddPaths lie on both sides of D6.
var oddPaths = []string{
	`"/brain/JOIN_PROTOCOL.md"`, `"/brain/artifacts/a.txt"`, `"/brain/artifacts/full.txt"`, `"/brain/artifacts/over.txt"`,
	`"/brain/artifacts/dir"`, `"/brain/artifacts/dir/b"`, `"/brain/artifacts/none"`, `"/brain/artifacts/..a"`, `"/brain/artifacts/grows"`,
	`"/brain/artifacts/"`, `"/brain/artifacts"`, `"/brain/artifacts2/a"`, `"/brain/other"`, `"/brain/JOIN_PROTOCOL.md2"`, `"artifacts/a.txt"`,
	`"/brain/artifacts/../JOIN_PROTOCOL.md"`, `"/brain/artifacts/./a.txt"`, `"/brain/artifacts//a.txt"`, `"/brain/artifacts/dir/.."`,
	`"/brain/artifacts/a\\b"`, `"/brain/artifacts/a\u0000"`, `"/brain/other","Path":"/brain/artifacts/a.txt"`, `"/brain/artifacts/a.txt"} {`,
	`"/brain/artifacts/a.txt","timeout":60`, `null`,
}

// typo drops, adds or replaces one character, to reach what no list has thought of.
func (g *generator) typo(text string) string {
	at := g.IntN(len(text))
	return text[:at] + pick(g, "", " ", "\t", ",", ".", "-", "+", "0", "e", "E", `"`, `\`, "[", "]", "}", ":", "\u00a0") + text[at+g.IntN(2):]
}

// oddValue lies on one side or the other of the syntax of B1.
func (g *generator) oddValue(flag, value string) string {
	switch {
	case g.oneIn(4):
	case strings.HasSuffix(flag, "seconds"):
		return pick(g, "0", "-1", "1", "86400", "86401", "1.0", "4294967297")
	case flag == "--value" || strings.HasSuffix(flag, "generation"):
		return pick(g, "0", "-1", "1.0", "+5", "010", "0x10", "1_0", " 1", "1e1", "9223372036854775808", "-9223372036854775808")
	case strings.HasPrefix(value, "["):
		return pick(g, "null", "[]", "[1]", "[null]", `["a"`, `["a"] x`, `"a"`, `[""]`, `{}`, ` [ "b" , "\u0061" ] `, `["a,b"]`)
	}
	return pick(g, "", "", "--agent", "a=b", "1", "[]")
}

// respell shuffles the flags, and joins some to their values. That must change nothing (B1).
func (g *generator) respell(args []string) []string {
	first := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--") })
	if first < 0 {
		return args
	}
	flags, respelt := slices.Collect(slices.Chunk(args[first:], 2)), slices.Clone(args[:first])
	for i := len(flags) - 1; i > 0; i-- {
		j := g.IntN(i + 1)
		flags[i], flags[j] = flags[j], flags[i]
	}
	for _, flag := range flags {
		if g.oneIn(2) {
			flag = []string{strings.Join(flag, "=")}
		}
		respelt = append(respelt, flag...)
	}
	return respelt
}

// misspell changes how a command is written. That may or may not make it wrong.
func (g *generator) misspell(args []string) []string {
	var flags []int
	for i, arg := range args[:len(args)-1] {
		if len(arg) > 2 && arg[:2] == "--" {
			flags = append(flags, i)
		}
	}
	if len(flags) == 0 {
		return append(args, pick(g, "now", "--force", "--agent=a"))
	}
	switch i := pick(g, flags...); g.IntN(12) {
	case 0, 1:
		return slices.Delete(args, i, i+2)
	case 2:
		return append(args, args[i], args[i+1])
	case 3:
		return slices.Replace(args, i, i+2, args[i]+"="+args[i+1])
	case 4:
		return append(args, pick(g, []string{"--force", "1"}, []string{"stray"}, []string{"--workstream", "w"}, []string{"--seconds", "5"}, []string{"--mode"})...)
	case 5:
		return pick(g, args[:len(args)-1], slices.Concat(args[:1], args[2:]), slices.Concat(args[:1], []string{pick(g, "", "--x")}, args[2:]))
	default:
		args[i+1] = g.oddValue(args[i], args[i+1])
		return args
	}
}
