package queue

import (
	"strings"

	"bridgecheck/impl/dispatch"
	"bridgecheck/model/protocol"
)

// A kind is what selection needs to know of a payload. It is worked out once, and stored.
type kind string

const (
	kindRecovery kind = "recovery"
	kindCommit   kind = "commit"
	kindRegister kind = "register"
	kindClaim    kind = "claim"
	kindRead     kind = "read"
	kindOther    kind = "other" // Any other command, and every job that is not valid.
)

func (k kind) admission() bool { return k == kindRead || k == kindRegister || k == kindClaim }

// classify returns a job's kind, and the agent that may pair it with another (S4).
func classify(op, payload string) (kind, protocol.Text) {
	if op != protocol.OpBrain {
		return kindOther, ""
	}
	args, failure := dispatch.Valid(payload)
	if failure.Code != "" {
		return kindOther, ""
	}
	switch dispatch.CommandNamed(args[0]) {
	case protocol.CmdRecoverStale:
		return kindRecovery, ""
	case protocol.CmdCommit:
		return kindCommit, ""
	case protocol.CmdRegisterAgent:
		return kindRegister, registeredAgent(args)
	case protocol.CmdClaim:
		return kindClaim, claimingAgent(args)
	case protocol.CmdStatus, protocol.CmdVerifyChain, protocol.CmdVerifyClaimGraph:
		return kindRead, ""
	}
	return kindOther, ""
}

func registeredAgent(args []string) protocol.Text {
	if len(args) < 2 {
		return ""
	}
	return protocol.Text(args[1])
}

func claimingAgent(args []string) protocol.Text {
	for i, arg := range args {
		if arg == "--agent" && i+1 < len(args) {
			return protocol.Text(args[i+1])
		}
		if agent, ok := strings.CutPrefix(arg, "--agent="); ok {
			return protocol.Text(agent)
		}
	}
	return ""
}
