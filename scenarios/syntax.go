package scenarios

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Syntax is what may follow a verb: an operand, options, and a command, in that order.
// It points at the fields of one action.
type Syntax struct {
	Operand *string
	Options []Option
	Command *[]string
	Alone   bool // Whether the action takes no pause or fault.

	operandIs, commandIs string // For messages.
}

// Option is one name=value word. Exactly one of its three fields is set.
type Option struct {
	Name   string
	text   *string
	number *int
	flag   *bool

	allowed     []string
	least, most int

	Required        bool
	ReplacesCommand bool // The action has either this option or a command.
}

// Of makes s the syntax of the action, reusing its memory.
func (s *Syntax) Of(action Action) *Syntax {
	*s = Syntax{Options: s.Options[:0]}
	action.Syntax(s)
	return s
}

// Takes declares the operand, which is described as in "a job ID".
func (s *Syntax) Takes(what string, field *string) { s.operandIs, s.Operand = what, field }

// EndsWith declares that the rest of the words are a command, which is described as in "a Brain command".
func (s *Syntax) EndsWith(what string, field *[]string) { s.commandIs, s.Command = what, field }

// Text declares an option that takes any value or, if some are given, one of those.
func (s *Syntax) Text(name string, field *string, allowed ...string) *Option {
	s.Options = append(s.Options, Option{Name: name, text: field, allowed: allowed})
	return &s.Options[len(s.Options)-1]
}

// Number declares an option that takes a whole number.
func (s *Syntax) Number(name string, field *int, least, most int) {
	s.Options = append(s.Options, Option{Name: name, number: field, least: least, most: most})
}

// Flag declares an option that takes yes or no.
func (s *Syntax) Flag(name string, field *bool) {
	s.Options = append(s.Options, Option{Name: name, flag: field})
}

// Option returns the option with the name, or nil.
func (s *Syntax) Option(name string) *Option {
	if i := slices.IndexFunc(s.Options, func(o Option) bool { return o.Name == name }); i >= 0 {
		return &s.Options[i]
	}
	return nil
}

// Texts yields each field that holds text: the operand, options, and the words of the command.
func (s *Syntax) Texts(yield func(*string) bool) {
	if s.Operand != nil && !yield(s.Operand) {
		return
	}
	for i := range s.Options {
		if text := s.Options[i].text; text != nil && !yield(text) {
			return
		}
	}
	for i := 0; s.Command != nil && i < len(*s.Command); i++ {
		if !yield(&(*s.Command)[i]) {
			return
		}
	}
}

// readsAsOption reports whether text, if it were not quoted, would be taken for one of the options.
func (s *Syntax) readsAsOption(text string) bool {
	name, _, found := strings.Cut(text, "=")
	return found && s.Option(strings.ToLower(name)) != nil
}

// Get returns the option's value as it is written. It is empty at the default.
func (o *Option) Get() string {
	switch {
	case o.text != nil:
		return *o.text
	case o.number != nil && *o.number != 0:
		return strconv.Itoa(*o.number)
	case o.flag != nil && *o.flag:
		return "yes"
	}
	return ""
}

// Set reads a value into the action. An empty one is the default, which every option takes.
func (o *Option) Set(value string) (err error) {
	switch {
	case o.number != nil:
		*o.number, err = bounded(o.Name+"="+value, cmp.Or(value, "0"), o.least, o.most)
	case o.flag != nil && value != "yes" && value != "no" && value != "":
		err = fmt.Errorf("%s=%s: use yes or no", o.Name, value)
	case o.flag != nil:
		*o.flag = value == "yes"
	case value != "" && len(o.allowed) > 0 && !slices.Contains(o.allowed, value):
		err = fmt.Errorf("%s=%s: use one of %v", o.Name, value, o.allowed)
	default:
		*o.text = value
	}
	return err
}

func bounded(word, value string, least, most int) (int, error) {
	n, err := strconv.Atoi(value)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("%s: want a whole number from %d to %d", word, least, most)
	}
	return n, nil
}

// read fills the action from the words after its verb.
func (s *Syntax) read(verb string, words []word) error {
	if s.Operand != nil {
		if len(words) == 0 || !words[0].quoted && s.readsAsOption(words[0].text) {
			return fmt.Errorf("%s needs %s", verb, s.operandIs)
		}
		*s.Operand, words = words[0].text, words[1:]
	}
	var given []string
	for ; len(words) > 0 && !words[0].quoted && strings.Contains(words[0].text, "="); words = words[1:] {
		name, value, _ := strings.Cut(words[0].text, "=")
		name = strings.ToLower(name)
		option := s.Option(name)
		switch {
		case len(s.Options) == 0:
			return fmt.Errorf("%s takes no option, and is given %s=", verb, name)
		case option == nil:
			return fmt.Errorf("%s has no option %q; it takes: %s", verb, name, names(s.Options, func(o Option) string { return o.Name }))
		case slices.Contains(given, name):
			return fmt.Errorf("%s is given twice", name)
		}
		if err := option.Set(value); err != nil {
			return err
		}
		given = append(given, name)
	}
	if err := s.readCommand(verb, words, given); err != nil {
		return err
	}
	for _, option := range s.Options {
		if option.Required && option.Get() == "" {
			return fmt.Errorf("%s needs %s=", verb, option.Name)
		}
	}
	return nil
}

func (s *Syntax) readCommand(verb string, words []word, givenOptions []string) error {
	if s.Command == nil {
		if len(words) > 0 {
			return fmt.Errorf("%s does not take %q; an expected reply follows =>", verb, words[0].text)
		}
		return nil
	}
	for _, word := range words {
		if !word.quoted && s.readsAsOption(word.text) {
			return fmt.Errorf("%s: options go before the command; if this is an argument, quote it", word.text)
		}
		*s.Command = append(*s.Command, word.text)
	}
	switch i := slices.IndexFunc(s.Options, func(o Option) bool { return o.ReplacesCommand }); {
	case i < 0 && len(words) == 0:
		return fmt.Errorf("%s needs %s", verb, s.commandIs)
	case i >= 0 && (len(words) > 0) == slices.Contains(givenOptions, s.Options[i].Name):
		return fmt.Errorf("%s needs either %s, or %s=", verb, s.commandIs, s.Options[i].Name)
	}
	return nil
}

func names[T any](items []T, name func(T) string) string {
	list := make([]string, len(items))
	for i, item := range items {
		list[i] = name(item)
	}
	slices.Sort(list)
	return strings.Join(list, ", ")
}
