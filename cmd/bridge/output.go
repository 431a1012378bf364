package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

// show writes a value as JSON, or else as lines of text, and passes on the command's error.
func show[T any](g *globals, value T, outcome error) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if !g.JSON {
		var text bytes.Buffer
		writeFields(&text, data, "")
		data = bytes.TrimSuffix(text.Bytes(), []byte("\n"))
	}
	if _, err := fmt.Fprintf(g.stdout, "%s\n", data); err != nil || outcome == nil {
		return cmp.Or(outcome, err)
	}
	return reported{outcome}
}

// writeFields writes a JSON object as "name: value" lines, and an array's elements one to a line.
func writeFields(w io.Writer, object jsontext.Value, indent string) {
	members(object, func(name string, value jsontext.Value) {
		switch value.Kind() {
		case 'n':
		case '{':
			fmt.Fprintf(w, "%s%s:\n", indent, name)
			writeFields(w, value, indent+"  ")
		case '[':
			fmt.Fprintf(w, "%s%s:\n", indent, name)
			members(value, func(_ string, element jsontext.Value) { fmt.Fprintf(w, "%s  - %s\n", indent, inline(element)) })
		default:
			fmt.Fprintf(w, "%s%s: %s\n", indent, name, inline(value))
		}
	})
}

func inline(value jsontext.Value) string {
	var text string
	if value.Kind() == '{' {
		members(value, func(name string, member jsontext.Value) { text += "  " + name + "=" + inline(member) })
		return strings.TrimPrefix(text, "  ")
	}
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	return plain(text)
}

// members visits the parts of an object or an array, which must be valid JSON.
func members(value jsontext.Value, visit func(name string, member jsontext.Value)) {
	decoder := jsontext.NewDecoder(bytes.NewReader(value))
	_, _ = decoder.ReadToken()
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		var name string
		if value.Kind() == '{' {
			token, _ := decoder.ReadToken()
			name = token.String()
		}
		member, _ := decoder.ReadValue()
		visit(name, member)
	}
}

// plain quotes text that could otherwise drive the terminal, or forge a line of output.
func plain(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}
