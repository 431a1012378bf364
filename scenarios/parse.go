package scenarios

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits of a file. Each step looks at every row, so a run's time grows with the square of its length.
const (
	maxBytes = 16 << 20
	maxSteps = 10_000
)

// Grammar is what a workload adds to the format.
type Grammar struct {
	Actions []Action // One of each verb, with its defaults.
	Rules   []string // The IDs that a rules line may name.
	// For, if set, returns the grammar of the steps that follow a found-with line.
	For func(foundWith string) *Grammar
}

// Parse reads a scenario. An error names the file, the line and the cause.
func (g *Grammar) Parse(name string, r io.Reader) (*Scenario, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(data) > maxBytes {
		return nil, fmt.Errorf("%s: a scenario may have %d MiB at most", name, maxBytes>>20)
	}
	p := parser{grammar: g, Scenario: &Scenario{Name: name}, paused: map[string]bool{}, delayed: map[string]bool{}}
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))) {
		p.line++
		if err := p.read(line); err != nil {
			if p.FoundWith != "" { // The verbs may be those of another workload.
				err = fmt.Errorf("%w (the file was found with %s)", err, p.FoundWith)
			}
			return nil, fmt.Errorf("%s:%d: %w", name, p.line, err)
		}
	}
	if len(p.Steps) == 0 {
		return nil, fmt.Errorf("%s: there is no step, so nothing would be checked", name)
	}
	return p.Scenario, nil
}

// ParseStep reads what Step.String wrote.
func (g *Grammar) ParseStep(line string) (Step, error) {
	words, err := split(line)
	if err != nil {
		return Step{}, err
	}
	return g.readStep(words)
}

type parser struct {
	*Scenario
	grammar         *Grammar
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
		if p.FoundWith = words[1].text; p.grammar.For != nil && len(p.Steps) == 0 {
			p.grammar = p.grammar.For(p.FoundWith)
		}
		return nil
	case len(p.Steps) == maxSteps:
		return fmt.Errorf("a scenario may have %d steps at most", maxSteps)
	}
	return p.step(words)
}

func (p *parser) rules(words []word) error {
	for _, word := range words {
		for name := range strings.FieldsFuncSeq(word.text, func(r rune) bool { return r == ',' }) {
			id := strings.ToUpper(name)
			if !slices.Contains(p.grammar.Rules, id) {
				return fmt.Errorf("the protocol has no rule %s", name)
			}
			p.Rules = append(p.Rules, id)
		}
	}
	return nil
}

func (p *parser) step(words []word) error {
	step, err := p.grammar.readStep(words)
	switch {
	case err != nil:
		return err
	case Is[*Resume](step) && !p.paused[step.Actor]:
		return fmt.Errorf("%s has no pause to resume from", step.Actor)
	case Is[*Deliver](step) && !p.delayed[step.Actor]:
		return fmt.Errorf("%s has no late request to deliver", step.Actor)
	}
	p.paused[step.Actor] = step.Waits()
	p.delayed[step.Actor] = p.delayed[step.Actor] || step.Fault.Kind == LateRequest
	step.Line = p.line
	p.Steps = append(p.Steps, step)
	return nil
}

func (g *Grammar) readStep(words []word) (step Step, err error) {
	if len(words) > 0 && strings.EqualFold(words[0].text, Clock) {
		action, err := readClock(words[1:])
		return Step{Actor: Clock, Action: action}, err
	}
	if len(words) < 2 {
		return step, errors.New(`a step is an actor and a verb, as in "p1 poll w1"`)
	}
	verb, known := strings.ToLower(words[1].text), slices.Concat(g.Actions, []Action{&Resume{}, &Deliver{}})
	i := slices.IndexFunc(known, func(a Action) bool { return a.Verb() == verb })
	if i < 0 {
		return step, fmt.Errorf("%q is not a verb; after the actor comes one of: %s", words[1].text, names(known, Action.Verb))
	}
	step = Step{Actor: words[0].text, Action: Clone(known[i])}
	if words, err = step.readEnding(words[2:]); err != nil {
		return step, err
	}
	syntax := new(Syntax).Of(step.Action)
	if syntax.Alone && step.Disturbed() {
		return step, fmt.Errorf("a %s runs alone, and takes no pause or fault", verb)
	}
	return step, syntax.read(verb, words)
}

// readEnding reads the pause, the fault and the expectation, and returns the words before them.
func (s *Step) readEnding(words []word) (rest []word, err error) {
	for i, word := range words {
		switch {
		case word.bare && word.text != "=>" && likeArrow(word.text):
			return nil, fmt.Errorf("%s: an expected reply follows =>, with a space on each side; if this is text, quote it", word.text)
		case !word.quoted && word.text == "=>":
			return rest, s.readExpectation(words[i+1:])
		case word.isDisturbance():
			if err := s.readDisturbance(word.text); err != nil {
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
		if word.isDisturbance() {
			return fmt.Errorf("%s goes before =>", word.text)
		}
		s.Expect = append(s.Expect, word.text)
	}
	return nil
}

func (s *Step) readDisturbance(text string) (err error) {
	name, count, counted := strings.Cut(strings.ToLower(text[1:]), "=")
	switch {
	case name == "pause" && !s.Pause.Set:
		s.Pause.Set = true
		if counted {
			s.Pause.After, err = bounded(text, count, 0, maxSteps)
		}
	case name != "pause" && !slices.Contains(FaultKinds, FaultKind(name)):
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
