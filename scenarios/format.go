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
		fmt.Fprintln(&b, "rules", strings.Join(s.Rules, " "))
	}
	if s.FoundWith != "" {
		fmt.Fprintf(&b, "found-with %s\n", AppendWord(nil, s.FoundWith))
	}
	b.WriteByte('\n')
	for i := range s.Steps {
		fmt.Fprintln(&b, s.Steps[i].String())
	}
	return b.String()
}

func (s Step) String() string { return string(new(Syntax).AppendStep(nil, &s)) }

// Text returns what the actor does, without pause, fault or expectation.
func Text(action Action) string { return string(new(Syntax).appendAction(nil, action)) }

// AppendStep appends the step's line, with no line end. It uses s as scratch memory.
func (s *Syntax) AppendStep(line []byte, step *Step) []byte {
	line = s.appendAction(append(AppendWord(line, step.Actor), ' '), step.Action)
	if step.Pause.Set {
		line = strconv.AppendInt(append(line, " !pause="...), int64(step.Pause.After), 10)
	}
	if step.Fault.Kind != "" {
		line = append(line, " !"+step.Fault.String()...)
	}
	if len(step.Expect) > 0 {
		line = append(line, " =>"...)
	}
	for _, word := range step.Expect {
		line = AppendWord(append(line, ' '), word)
	}
	return line
}

func (s *Syntax) appendAction(line []byte, action Action) []byte {
	s.Of(action)
	line = append(line, action.Verb()...)
	if s.Operand != nil {
		line = appendOperand(line, *s.Operand, s.readsAsOption(*s.Operand))
	}
	var command []string
	if s.Command != nil {
		command = *s.Command
	}
	for i := range s.Options {
		// An option that stands in for the command is written even if it is empty.
		if option, value := &s.Options[i], s.Options[i].Get(); value != "" || option.ReplacesCommand && len(command) == 0 {
			line = AppendWord(append(append(append(line, ' '), option.Name...), '='), value)
		}
	}
	for i, arg := range command {
		line = appendOperand(line, arg, i == 0 && strings.Contains(arg, "=") || s.readsAsOption(arg))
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
