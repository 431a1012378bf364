package scenarios

import (
	"fmt"
	"strconv"
	"strings"
)

// String returns the text of a file that Parse reads back.
func (s *Scenario) String() string {
	var b strings.Builder
	fmt.Fprintln(&b, "scenario", Format)
	for _, note := range s.Notes {
		for line := range strings.Lines(note) {
			fmt.Fprintln(&b, "#", strings.Join(strings.Fields(strings.ToValidUTF8(line, "?")), " "))
		}
	}
	if len(s.Rules) > 0 {
		fmt.Fprintln(&b, "rules", strings.Trim(fmt.Sprint(s.Rules), "[]"))
	}
	if s.Target != "" {
		fmt.Fprintf(&b, "found-with %s\n", AppendWord(nil, s.Target))
	}
	b.WriteByte('\n')
	for i := range s.Steps {
		fmt.Fprintln(&b, s.Steps[i].String())
	}
	return b.String()
}

func (s *Step) String() string { return string(s.Append(nil)) }

// Append appends the step's line, with no line end.
func (s *Step) Append(line []byte) []byte {
	line = s.AppendAction(append(AppendWord(line, s.Actor), ' '))
	if s.Pause.Set {
		line = strconv.AppendInt(append(line, " !pause="...), int64(s.Pause.After), 10)
	}
	if s.Fault.Kind != "" {
		line = append(line, " !"+s.Fault.String()...)
	}
	if len(s.Expect) > 0 {
		line = append(line, " =>"...)
	}
	for _, word := range s.Expect {
		line = AppendWord(append(line, ' '), word)
	}
	return line
}

// AppendAction appends what the actor does, without pause, fault or expectation.
func (s *Step) AppendAction(line []byte) []byte {
	switch s.Verb {
	case Jump:
		return fmt.Appendf(line, "%+d", s.Seconds)
	case Zone:
		sign, minutes := '+', s.Seconds/60
		if minutes < 0 {
			sign, minutes = '-', -minutes
		}
		return fmt.Appendf(line, "zone %c%02d:%02d", sign, minutes/60, minutes%60)
	}
	form := forms[s.Verb]
	line = append(line, s.Verb...)
	if form.name != "" {
		line = appendOperand(line, s.Name, form.isOption(s.Name))
	}
	for _, option := range form.options {
		// A job with no command must state its payload, even an empty one.
		if value := option.Get(&s.Options); value != "" || option.Name == "payload" && len(s.Args) == 0 {
			line = AppendWord(append(append(append(line, ' '), option.Name...), '='), value)
		}
	}
	for i, arg := range s.Args {
		line = appendOperand(line, arg, i == 0 && strings.Contains(arg, "=") || form.isOption(arg))
	}
	return line
}

func appendOperand(line []byte, text string, likeOption bool) []byte {
	line = append(line, ' ')
	if likeOption {
		return strconv.AppendQuote(line, text)
	}
	return AppendWord(line, text)
}

func (f Fault) String() string {
	if f.At <= 1 {
		return string(f.Kind)
	}
	return string(f.Kind) + "=" + strconv.Itoa(f.At)
}
