package sim

import (
	"strings"

	"bridgecheck/properties"
	"bridgecheck/reports"
	"bridgecheck/sim/target"
)

// Subject is what to check, and against what.
type Subject struct {
	Only []string // The properties to check. Empty means all that apply.

	// Target is another program's transport, to check in place of impl.
	Target *target.Program
	Flags  []string // How a command line names it, such as --val FILE.
	Strict bool     // Whether to hold it to our choices, and to the model.
}

// Scope is how much of the protocol the subject is held to.
func (s Subject) Scope() properties.Scope {
	switch {
	case s.Target == nil:
		return properties.Whole
	case s.Strict:
		return properties.Strict
	}
	return properties.Given
}

// Probe starts the target once, so that one that cannot be checked is told from one that is wrong.
func (s Subject) Probe() error {
	if s.Target == nil {
		return nil
	}
	t, err := target.Open(s.Target, s.Strict)
	if err == nil {
		t.Close()
	}
	return err
}

// words returns the flags that name a target, as a shell reads them. For impl there are none.
func (s Subject) words() string {
	var words []string
	for _, flag := range s.Flags {
		words = append(words, reports.ShellWord(flag))
	}
	if s.Strict {
		words = append(words, "--strict")
	}
	return strings.Join(words, " ")
}

func (s Subject) name() string {
	if s.Target == nil {
		return "impl"
	}
	return "target " + s.words()
}

func (s Subject) replayCommand(file string) string {
	return strings.TrimSpace("bridgecheck replay "+s.words()) + " " + reports.ShellWord(file)
}
