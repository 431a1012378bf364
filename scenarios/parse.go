package scenarios

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"bridgecheck/model/protocol"
)

// Limits of a file. Each step looks at every row, so a run's cost grows with the square of its length.
const (
	maxBytes = 16 << 20
	maxSteps = 10_000

	LongestJump = 10_000_000 // In seconds.
)

// Parse reads a scenario. An error names the file, the line and the cause.
func Parse(name string, r io.Reader) (*Scenario, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(data) > maxBytes {
		return nil, fmt.Errorf("%s: a scenario may have %d MiB at most", name, maxBytes>>20)
	}
	p := parser{Scenario: &Scenario{Name: name}, paused: map[string]bool{}, delayed: map[string]bool{}}
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))) {
		p.line++
		if err := p.read(line); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, p.line, err)
		}
	}
	if len(p.Steps) == 0 {
		return nil, fmt.Errorf("%s: there is no step, so nothing would be checked", name)
	}
	return p.Scenario, nil
}

type parser struct {
	*Scenario
	line            int
	versioned       bool
	paused, delayed map[string]bool // By actor.
}

func (p *parser) read(line string) error {
	words, err := split(line)
	if err != nil || len(words) == 0 {
		return err
	}
	switch first := strings.ToLower(words[0].text); {
	case !p.versioned:
		p.versioned = true
		if first != "scenario" || len(words) != 2 {
			return fmt.Errorf("the first line must be \"scenario %d\"; start a title or comment with #", Format)
		}
		if words[1].text != strconv.Itoa(Format) {
			return fmt.Errorf("this is format %s, and this program reads format %d", words[1].text, Format)
		}
		return nil
	case first == "rules":
		return p.rules(words[1:])
	case first == "found-with" && len(words) == 2:
		p.Target = words[1].text
		return nil
	case len(p.Steps) == maxSteps:
		return fmt.Errorf("a scenario may have %d steps at most", maxSteps)
	case first == Clock:
		return p.clock(words[1:])
	}
	return p.step(words)
}

func (p *parser) rules(words []word) error {
	for _, word := range words {
		for name := range strings.FieldsFuncSeq(word.text, func(r rune) bool { return r == ',' }) {
			id := protocol.RuleID(strings.ToUpper(name))
			if !slices.ContainsFunc(protocol.Rules, func(rule protocol.Rule) bool { return rule.ID == id }) {
				return fmt.Errorf("the protocol has no rule %s", name)
			}
			p.Rules = append(p.Rules, id)
		}
	}
	return nil
}

func (p *parser) clock(words []word) (err error) {
	step := Step{Actor: Clock, Line: p.line}
	switch {
	case len(words) == 1 && strings.IndexAny(words[0].text, "+-") == 0:
		// The bound keeps every time of the longest scenario within the years that T1 can spell.
		step.Verb = Jump
		step.Seconds, err = bounded("clock "+words[0].text, words[0].text, -100_000, LongestJump)
	case len(words) == 2 && strings.EqualFold(words[0].text, string(Zone)):
		midnight, bad := time.Parse("2006-07:00", "1970"+words[1].text)
		if bad != nil || words[1].text[1:3] > "14" || words[1].text[4] > '5' {
			err = fmt.Errorf("the zone %s is not like +05:30, from -14:59 to +14:59", words[1].text)
		}
		step.Verb, step.Seconds = Zone, -int(midnight.Unix())
	default:
		err = errors.New(`the clock takes seconds with a sign, as in "clock +181", or a zone, as in "clock zone +05:30"`)
	}
	p.Steps = append(p.Steps, step)
	return err
}

func (p *parser) step(words []word) (err error) {
	if len(words) < 2 {
		return errors.New(`a step is an actor and a verb, as in "p1 poll w1"`)
	}
	step := Step{Actor: words[0].text, Verb: Verb(strings.ToLower(words[1].text)), Line: p.line}
	form, known := forms[step.Verb]
	if !known {
		return fmt.Errorf("%q is not a verb; after the actor comes one of: %s", words[1].text,
			names(slices.Collect(maps.Keys(forms)), func(v Verb) string { return string(v) }))
	}
	if words, err = step.readEnding(words[2:]); err != nil {
		return err
	}
	if err := step.readAction(form, words); err != nil {
		return err
	}
	switch {
	case step.Verb == Resume && !p.paused[step.Actor]:
		return fmt.Errorf("%s has no pause to resume from", step.Actor)
	case step.Verb == Deliver && !p.delayed[step.Actor]:
		return fmt.Errorf("%s has no late request to deliver", step.Actor)
	case step.Verb == Restore && (step.Pause.Set || step.Fault.Kind != ""):
		return errors.New("a restore runs alone, and takes no pause or fault")
	}
	p.paused[step.Actor] = step.Pause.Set || step.Fault.Kind == LateReply
	p.delayed[step.Actor] = p.delayed[step.Actor] || step.Fault.Kind == LateRequest
	p.Steps = append(p.Steps, step)
	return nil
}

// readEnding reads the pause, the fault and the expectation, and returns the words before them.
func (s *Step) readEnding(words []word) (rest []word, err error) {
	for i, word := range words {
		switch {
		case word.bare && word.text != "=>" && likeArrow(word.text):
			return nil, fmt.Errorf("%s: an expected reply follows =>, with a space on each side; if this is text, quote it", word.text)
		case !word.quoted && word.text == "=>":
			return rest, s.readExpectation(words[i+1:])
		case word.isTrouble():
			if err := s.readTrouble(word.text); err != nil {
				return nil, err
			}
		default:
			rest = append(rest, word)
		}
	}
	return rest, nil
}

func (s *Step) readExpectation(words []word) error {
	if len(words) == 0 {
		return errors.New("the expected reply is missing after =>")
	}
	for _, word := range words {
		if word.isTrouble() {
			return fmt.Errorf("%s goes before =>", word.text)
		}
		s.Expect = append(s.Expect, word.text)
	}
	return nil
}

func (s *Step) readTrouble(text string) (err error) {
	name, count, counted := strings.Cut(strings.ToLower(text[1:]), "=")
	switch {
	case name == "pause" && !s.Pause.Set:
		s.Pause.Set = true
		if counted {
			s.Pause.After, err = bounded(text, count, 0, maxSteps)
		}
	case name != "pause" && FaultKind(name) != Retry && !slices.Contains(FaultKinds, FaultKind(name)):
		err = fmt.Errorf("%s is not known; use !pause or one of: %s", text, names(FaultKinds, func(k FaultKind) string { return "!" + string(k) }))
	case name == "pause" || s.Fault.Kind != "":
		err = fmt.Errorf("%s: a step takes one pause and one fault", text)
	default:
		s.Fault = Fault{FaultKind(name), 1}
		if counted {
			s.Fault.At, err = bounded(text, count, 1, maxSteps)
		}
	}
	return err
}

func (s *Step) readAction(form form, words []word) error {
	if form.name != "" {
		if len(words) == 0 || !words[0].quoted && form.isOption(words[0].text) {
			return fmt.Errorf("%s needs %s", s.Verb, form.name)
		}
		s.Name, words = words[0].text, words[1:]
	}
	var given []string
	for ; len(words) > 0 && !words[0].quoted && strings.Contains(words[0].text, "="); words = words[1:] {
		name, value, _ := strings.Cut(words[0].text, "=")
		name = strings.ToLower(name)
		i := form.index(name)
		switch {
		case len(form.options) == 0:
			return fmt.Errorf("%s takes no option, and is given %s=", s.Verb, name)
		case i < 0:
			return fmt.Errorf("%s has no option %q; it takes: %s", s.Verb, name, names(form.options, func(o Option) string { return o.Name }))
		case slices.Contains(given, name):
			return fmt.Errorf("%s is given twice", name)
		}
		if err := form.options[i].Set(&s.Options, value); err != nil {
			return err
		}
		given = append(given, name)
	}
	for _, word := range words {
		if form.command && !word.quoted && form.isOption(word.text) {
			return fmt.Errorf("%s: options go before the command; if this is an argument, quote it", word.text)
		}
		s.Args = append(s.Args, word.text)
	}
	switch {
	case !form.command && len(words) > 0:
		return fmt.Errorf("%s does not take %q; an expected reply follows =>", s.Verb, words[0].text)
	case form.command && len(words) == 0 && form.index("payload") < 0:
		return fmt.Errorf("%s needs a Brain command, such as status", s.Verb)
	case form.command && (len(words) > 0) == slices.Contains(given, "payload"):
		return fmt.Errorf("%s needs either a Brain command, such as status, or payload=", s.Verb)
	case s.Verb == Update && s.Column == "":
		return errors.New("update needs column=")
	}
	return nil
}
