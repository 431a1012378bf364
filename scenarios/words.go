package scenarios

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// word is a word of a line. One that begins with a quote is never syntax.
type word struct {
	text   string
	quoted bool
	bare   bool // Whether it has no quoted value either.
}

// isDisturbance reports whether the word reads as a pause or a fault.
func (w word) isDisturbance() bool { return !w.quoted && w.text[0] == '!' }

// split cuts a line into words, and drops its comment. A quote is special only
// at the start of a word or of a value, so ["a"] needs no quoting.
func split(line string) (words []word, err error) {
	for {
		line = strings.TrimLeftFunc(line, unicode.IsSpace)
		if line == "" || line[0] == '#' {
			return words, nil
		}
		end := strings.IndexFunc(line, unicode.IsSpace)
		if end < 0 {
			end = len(line)
		}
		start := 0 // Of the quoted part.
		if !isQuote(line[0]) {
			start = strings.IndexByte(line[:end], '=') + 1
			if start == 0 || start == end || !isQuote(line[start]) {
				words, line = append(words, word{text: line[:end], bare: true}), line[end:]
				continue
			}
		}
		value, rest, err := unquote(line[start:])
		if err != nil {
			return nil, err
		}
		if next, _ := utf8.DecodeRuneInString(rest); rest != "" && !unicode.IsSpace(next) {
			return nil, fmt.Errorf("put a space after the closing quote, before %s", rest)
		}
		words, line = append(words, word{text: line[:start] + value, quoted: start == 0}), rest
	}
}

func isQuote(c byte) bool { return c == '"' || c == '\'' }

// likeArrow reports whether text may be a mistyped =>. Taken as an argument, it would leave a reply unchecked.
func likeArrow(text string) bool { return text == "->" || strings.Contains(text, "=>") }

// unquote reads 'literal text' or "text with Go escapes".
func unquote(text string) (value, rest string, err error) {
	if text[0] == '\'' {
		value, rest, closed := strings.Cut(text[1:], "'")
		if !closed {
			return "", "", errors.New("a single quote is not closed")
		}
		return value, rest, nil
	}
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil {
		return "", "", errors.New("a double quote is not closed, or holds a bad \\ escape")
	}
	value, err = strconv.Unquote(quoted)
	return value, text[len(quoted):], err
}

// AppendWord appends text as one word, quoted only if it must be.
func AppendWord(line []byte, text string) []byte {
	// As an option's value, text that starts with > would make an arrow of the = before it.
	plain, printable := text != "" && !strings.ContainsAny(text[:1], `#!=>'"`) && !likeArrow(text), true
	for i, r := range text {
		switch {
		case r == ' ', r == '=' && i+1 < len(text) && isQuote(text[i+1]):
			plain = false
		case r > ' ' && r <= '~':
		case r == utf8.RuneError || !strconv.IsPrint(r):
			printable = false
		}
	}
	switch {
	case plain && printable:
		return append(line, text...)
	case printable && !strings.Contains(text, "'"):
		return append(append(append(line, '\''), text...), '\'')
	}
	return strconv.AppendQuote(line, text)
}

// Matches reports whether a reply is the expected one: it starts with the
// first word, in any letter case, and has each of the others.
func Matches(expect []string, reply string) bool {
	words, _ := split(reply)
	if len(words) == 0 || len(expect) == 0 || !strings.EqualFold(words[0].text, expect[0]) {
		return false
	}
	has := map[string]bool{}
	for _, word := range words[1:] {
		has[word.text] = true
	}
	for _, want := range expect[1:] {
		if !has[want] {
			return false
		}
	}
	return true
}
