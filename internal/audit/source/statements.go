package source

import (
	"bytes"
	"errors"
	"io"
	"regexp"
)

var (
	triggerStart = regexp.MustCompile(`(?i)^CREATE\s+(TEMP\w*\s+)?TRIGGER\s`)
	triggerEnd   = regexp.MustCompile(`(?is);(\s|--[^\n]*\n|/\*.*?\*/)*END\s*$`)

	errCutOff = errors.New("the dump ends in the middle of this statement; export it again")
)

// nextStatement splits a script for a bufio.Scanner. It only saves memory: a wrong cut gives a
// syntax error, and whatever it yields still has to pass the authorizer.
func nextStatement(data []byte, atEOF bool) (advance int, statement []byte) {
	start, part := -1, 0 // Where the statement starts, and its last semicolon so far.
	for i := 0; i < len(data); i++ {
		var opening, closing string
		switch c := data[i]; {
		case c == '\'' || c == '"' || c == '`':
			opening, closing = "'", string(data[i:i+1])
		case c == '[':
			opening, closing = "[", "]"
		case c == '-' && bytes.HasPrefix(data[i:], []byte("--")):
			opening, closing = "--", "\n"
		case c == '/' && bytes.HasPrefix(data[i:], []byte("/*")):
			opening, closing = "/*", "*/"
		case c == ';' && start >= 0:
			// A trigger has semicolons in its body, and ends at "; END;".
			if !triggerStart.Match(data[start:i]) || part > 0 && triggerEnd.Match(data[part:i]) {
				return i + 1, data[start:i]
			}
			part = i
		}
		if comment := len(opening) == 2; start < 0 && !comment && data[i] > ' ' && data[i] != ';' {
			start = i
		}
		if opening != "" {
			length := bytes.Index(data[i+len(opening):], []byte(closing))
			if length < 0 {
				break
			}
			i += len(opening) + length + len(closing) - 1
		}
	}
	if atEOF && start >= 0 {
		return len(data), data[start:] // SQLite says whether it is whole.
	}
	return 0, nil
}

// filling reads as much as it is asked for, so that a long statement is not scanned again for each small read.
type filling struct{ io.Reader }

func (f filling) Read(p []byte) (int, error) {
	n, err := io.ReadFull(f.Reader, p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}
