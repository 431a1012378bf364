// Package syntax reads the arguments of a Brain command (B1). It is pure, so
// the client runs the same checks before it inserts a job (C3).
package syntax

import (
	"fmt"
	"slices"
	"strings"

	"bridgecheck/impl/dispatch"
	"bridgecheck/impl/limit"
	"bridgecheck/model/protocol"
)

// Call is a command with its arguments. Those that it does not take are zero.
type Call struct {
	Command protocol.Command
	ID      string // The positional argument.
	Text    string // No command takes more than one TEXT.

	Agent, Task, Workstream, Role, Type, Mode string

	Value, LeaseGeneration int64
	Expected               int64 // --expected-workstream-generation
	Seconds                int64 // --seconds or --lease-seconds

	Capabilities, Requires, DependsOn, Writes, Guards, Evidence protocol.Set
}

// Check returns what is wrong with a command line. The Code is empty if nothing is.
func Check(args []string) protocol.Failure {
	_, failure := Parse(args)
	return failure
}

// Parse reads a command line, whose first element names the command.
func Parse(args []string) (*Call, protocol.Failure) {
	if len(args) == 0 {
		return nil, protocol.Failure{Code: protocol.CodeUnknownCommand, Message: "no command is given"}
	}
	call := &Call{Command: dispatch.CommandNamed(args[0]), Seconds: protocol.DefaultTaskLeaseSeconds}
	if call.Command == 0 {
		return nil, protocol.Failure{Code: protocol.CodeUnknownCommand, Message: fmt.Sprintf("%.40q is not a Brain command", args[0])}
	}
	if err := call.read(args[1:]); err != nil {
		return nil, protocol.Failure{Code: protocol.CodeInvalidFlags, Message: err.Error() + "; usage: " + Usage(call.Command)}
	}
	if call.Capabilities.Has(protocol.ForbiddenCapability) {
		return nil, protocol.Failure{Code: protocol.CodeForbiddenCapability, Message: "no agent may register " + protocol.ForbiddenCapability}
	}
	return call, protocol.Failure{}
}

func (c *Call) read(args []string) error {
	rule := &grammar[c.Command]
	if rule.positional != "" {
		if len(args) == 0 || args[0] == "" || strings.HasPrefix(args[0], "--") { // B1
			return fmt.Errorf("%s must come first", rule.positional)
		}
		if err := limit.Name(rule.positional, args[0]); err != nil && rule.creates { // B1
			return err
		}
		c.ID, args = args[0], args[1:]
	}
	var seen uint
	for len(args) > 0 {
		name, value, joined := strings.Cut(args[0], "=") // B1: --f=v equals --f v.
		args = args[1:]
		i := slices.IndexFunc(rule.flags, func(f flag) bool { return f.name == name })
		if i < 0 { // B1
			return fmt.Errorf("%.40q is not a flag of this command", name)
		}
		if seen&(1<<i) != 0 { // B1
			return fmt.Errorf("%s is repeated", name)
		}
		seen |= 1 << i
		if !joined {
			if len(args) == 0 {
				return fmt.Errorf("%s has no value", name)
			}
			value, args = args[0], args[1:]
		}
		if err := rule.flags[i].set(c, value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	for i, f := range rule.flags {
		if !f.optional && seen&(1<<i) == 0 { // B1
			return fmt.Errorf("%s is missing", f.name)
		}
	}
	return nil
}
