package main

import (
	"regexp"

	"bridgecheck/internal/mutants/mechanical/active"
)

// A SQL parser would not take a migration, which is a template, nor the part of a statement that
// is a Go constant. Tokens and brackets are enough to find the predicates.
var sqlToken = regexp.MustCompile(`(?s)\{\{.*?\}\}|--[^\n]*|'[^']*'|\?\d*|[\w.]+|[<>=|]+|\S`)

var (
	sqlComment    = regexp.MustCompile(`^(--|\{\{-? */\*)`)
	sqlDefinition = regexp.MustCompile(`^\{\{-? *define "(\w+)"`)
	sqlNumber     = regexp.MustCompile(`^\d`)
	clauseEnd     = regexp.MustCompile(`^(THEN|BEGIN|ORDER|GROUP|HAVING|LIMIT|UNION|WHERE|[;)]|\{\{-? *end.*)$`)
	sqlOpposites  = map[string]string{"<": "<=", "<=": "<", ">": ">=", ">=": ">", "min": "max", "max": "min"}
)

type word struct {
	text     string
	from, to int
}

// sqlText mutates a statement, a part of one, or a migration.
type sqlText struct {
	*schemata
	splices
	source, place string
}

func (s *schemata) mutateSQL(place, source string) string {
	t := &sqlText{schemata: s, source: source, place: place}
	var words []word
	for _, at := range sqlToken.FindAllStringIndex(source, -1) {
		if text := source[at[0]:at[1]]; !sqlComment.MatchString(text) {
			words = append(words, word{text, at[0], at[1]})
		}
	}
	near := func(i int) string { return t.text(words[max(i-4, 0):min(i+2, len(words))]) }
	for i, w := range words {
		rest, previous := words[i+1:], words[max(i-1, 0)].text
		switch definition := sqlDefinition.FindStringSubmatch(w.text); {
		case definition != nil:
			t.place = place + " " + definition[1]
			t.operands(clause(rest))
		case w.text == "CREATE":
			t.place = place + " " + rest[1].text
		case w.text == "WHEN":
			t.predicate(clause(rest), "FALSE")
		case w.text == "WHERE" || w.text == "HAVING":
			t.predicate(clause(rest), "TRUE")
		case w.text == "CHECK":
			t.predicate(clause(rest[1:]), "TRUE")
		case w.text == "IN" && len(rest) > 1 && rest[1].text[0] == '\'':
			list := clause(rest[1:])
			for _, member := range split(list, ",") {
				t.swap(member[0], t.text(words[max(i-1, 0):i+len(list)+3]), "without "+member[0].text, "'?'")
			}
		case w.text == "BY" && previous == "ORDER":
			t.order(split(clause(rest), ","))
		case w.text == "UNION" && len(rest) > 0 && rest[0].text != "ALL":
			t.swap(w, "UNION", "UNION ALL", "UNION ALL")
		case w.text == "RAISE" && previous == "SELECT":
			t.around(clause(words[i:]), "RAISE", "dropped", "", " WHERE FALSE")
		case sqlOpposites[w.text] != "":
			t.swap(w, near(i), sqlOpposites[w.text], sqlOpposites[w.text])
		case sqlNumber.MatchString(w.text) && previous != "SELECT" && previous != "LIMIT":
			t.swap(w, near(i), w.text+" + 1", "("+w.text+" + 1)")
		}
	}
	return t.apply(source)
}

func (t *sqlText) text(words []word) string { return t.source[words[0].from:words[len(words)-1].to] }

func (t *sqlText) swap(w word, was, becomes, text string) {
	t.replace(w.from, w.to, active.Mark(t.add(t.place, was, becomes), text, w.text))
}

func (t *sqlText) around(words []word, was, becomes, before, after string) {
	n := t.add(t.place, was, becomes)
	t.wrap(words[0].from, words[len(words)-1].to, active.Mark(n, before, ""), active.Mark(n, after, ""))
}

// predicate takes a condition out of play: each operand, or else the whole of it.
// The condition stays in the text, so the statement keeps its parameters.
func (t *sqlText) predicate(words []word, value string) {
	if len(words) == 0 {
		return
	}
	// Dropping the whole is worth a mutant unless dropping an operand does the same.
	if operator := map[string]string{"TRUE": "AND", "FALSE": "OR"}[value]; len(split(words, operator)) == 1 {
		t.force(words, value)
	}
	t.operands(words)
}

func (t *sqlText) force(words []word, value string) {
	t.around(words, t.text(words), value, "((", map[string]string{"TRUE": ") OR TRUE)", "FALSE": ") AND FALSE)"}[value])
}

func (t *sqlText) operands(words []word) {
	if len(words) == 0 || words[0].text == "WHEN" || words[0].text == "SELECT" {
		return
	}
	parts, value := split(words, "OR"), "FALSE"
	if len(parts) == 1 {
		parts, value = split(words, "AND"), "TRUE"
	}
	if len(parts) == 1 && words[0].text == "(" {
		t.operands(clause(words[1:]))
	} else if len(parts) > 1 {
		for _, part := range parts {
			t.force(part, value)
			t.operands(part)
		}
	}
}

// order drops each sort key that has company, and reverses each.
func (t *sqlText) order(keys [][]word) {
	for i, key := range keys {
		was, last := "ORDER BY "+t.text(key), key[len(key)-1]
		if i > 0 {
			t.around([]word{{from: keys[i-1][len(keys[i-1])-1].to}, last}, was, "dropped", "/*", "*/")
		} else if len(keys) > 1 {
			t.around([]word{key[0], {to: keys[1][0].from}}, was, "dropped", "/*", "*/")
		}
		if last.text == "DESC" {
			t.swap(last, was, "reversed", "ASC")
		} else {
			t.swap(last, was, "reversed", last.text+" DESC")
		}
	}
}

// outer returns the index of the first word outside all brackets that passes, or else the number of words.
func outer(words []word, passes func(string) bool) int {
	depth := 0
	for i, w := range words {
		switch {
		case depth == 0 && passes(w.text):
			return i
		case w.text == "(":
			depth++
		case w.text == ")":
			depth--
		}
	}
	return len(words)
}

func clause(words []word) []word { return words[:outer(words, clauseEnd.MatchString)] }

func split(words []word, separator string) (parts [][]word) {
	for {
		i := outer(words, func(text string) bool { return text == separator })
		parts = append(parts, words[:i])
		if i == len(words) {
			return parts
		}
		words = words[i+1:]
	}
}
