// Package dispatch decides whether a job may be handed to a worker (section D).
// It is pure, so the client runs the same checks before it inserts a job (C3).
package dispatch

import (
	"fmt"
	"slices"
	"strings"

	"bridgecheck/model/protocol"
)

// Check returns the first rule of section D that a job breaks. The Code is empty if it passes.
func Check(op, payload string, writer protocol.Writer, qualified protocol.Commands) protocol.Failure {
	if op != protocol.OpBrain {
		return checkOtherOp(op, payload, writer)
	}
	args, failure := Valid(payload)
	if failure.Code != "" {
		return failure
	}
	return Qualified(CommandNamed(args[0]), writer, qualified)
}

func checkOtherOp(op, payload string, writer protocol.Writer) protocol.Failure {
	if writer == protocol.ValNative { // D1
		return fail(protocol.CodeValNativeOp, "val_native runs only the op \"brain\", not %.40q", op)
	}
	if op != protocol.OpReadText { // D1
		return fail(protocol.CodeUnsupportedOp, "host_bridge runs the ops \"brain\" and \"read_text\", not %.40q", op)
	}
	if _, err := parsePath(payload); err != nil { // D6
		return fail(protocol.CodeInvalidPayload, `the payload must be {"path":"/brain/..."}: %v`, err)
	}
	return protocol.Failure{}
}

// Valid applies D2 to D4, which hold whoever the writer is, to the payload of
// a brain job. It returns the arguments, or else the failure.
func Valid(payload string) ([]string, protocol.Failure) {
	args, _, err := parseArgs(payload)
	if err != nil { // D2
		return nil, fail(protocol.CodeInvalidPayload, `the payload must be like {"args":["status"],"timeout":60}: %v`, err)
	}
	switch command := CommandNamed(args[0]); command {
	case 0: // D3
		return nil, fail(protocol.CodeUnknownCommand, "%.40q is not a Brain command", args[0])
	case protocol.CmdStatus, protocol.CmdVerifyChain, protocol.CmdVerifyClaimGraph, protocol.CmdRecoverStale:
		if len(args) > 1 { // D4
			return nil, fail(protocol.CodeInvalidArguments, "%s takes no argument", command)
		}
	case protocol.CmdRenewLease:
		if slices.ContainsFunc(args[1:], isLeaseSeconds) { // D4
			return nil, fail(protocol.CodeInvalidArguments, "renew-lease takes --seconds, not --lease-seconds")
		}
	}
	return args, protocol.Failure{}
}

var commandsByName = func() map[string]protocol.Command {
	commands := map[string]protocol.Command{}
	for command := protocol.CmdStatus; command <= protocol.LastCommand; command++ {
		commands[command.String()] = command
	}
	return commands
}()

// CommandNamed returns the command with exactly this name, or zero (D3).
func CommandNamed(name string) protocol.Command { return commandsByName[name] }

func isLeaseSeconds(arg string) bool {
	return arg == "--lease-seconds" || strings.HasPrefix(arg, "--lease-seconds=")
}

// Qualified applies D5 to the command of a valid job.
func Qualified(command protocol.Command, writer protocol.Writer, qualified protocol.Commands) protocol.Failure {
	if writer == protocol.ValNative && !qualified.Has(command) {
		return fail(protocol.CodeNotQualified, "%s is not yet qualified to run under val_native", command)
	}
	return protocol.Failure{}
}

func fail(code protocol.Code, format string, args ...any) protocol.Failure {
	return protocol.Failure{Code: code, Message: fmt.Sprintf(format, args...)}
}
