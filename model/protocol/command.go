package protocol

import (
	"encoding/json"
	"fmt"
	"slices"
)

// Command is one of the Brain's sixteen commands. Zero is none.
type Command uint8

// The commands. The first nine are qualified in a new store (D5).
const (
	CmdStatus Command = iota + 1
	CmdVerifyChain
	CmdVerifyClaimGraph
	CmdRegisterAgent
	CmdEnsureTask
	CmdClaim
	CmdRenewLease
	CmdCommit
	CmdRecoverStale
	CmdCheckpoint
	CmdDelegateTask
	CmdAddClaim
	CmdInvalidateClaim
	CmdSupersedeTaskContext
	CmdMigrateTaskInvariants
	CmdReconcileCausalBlocks

	LastCommand = CmdReconcileCausalBlocks
)

var commandNames = []string{
	"", "status", "verify-chain", "verify-claim-graph", "register-agent", "ensure-task", "claim",
	"renew-lease", "commit", "recover-stale", "checkpoint", "delegate-task", "add-claim",
	"invalidate-claim", "supersede-task-context", "migrate-task-invariants", "reconcile-causal-blocks",
}

func (c Command) String() string { return commandNames[c] }

// MarshalText writes the name.
func (c Command) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads a name.
func (c *Command) UnmarshalText(name []byte) error {
	*c = Command(max(0, slices.Index(commandNames, string(name))))
	if *c == 0 && len(name) > 0 {
		return fmt.Errorf("%q is not a Brain command", name)
	}
	return nil
}

// Samples has each command that takes flags and is qualified from the start, for the agent a and the task t.
var Samples = map[Command]string{
	CmdRegisterAgent: "register-agent a --workstream w --role r --type CHAT --capabilities []",
	CmdClaim:         "claim --agent a --mode INTERACTIVE --lease-seconds 1800",
	CmdEnsureTask:    "ensure-task t --workstream w --success x --value 1",
	CmdRenewLease:    "renew-lease --agent a --task t --lease-generation 1 --seconds 60",
	CmdCommit:        "commit --agent a --task t --lease-generation 1 --expected-workstream-generation 1 --result x",
}

// Commands is a set of commands. In JSON it is an array of names.
type Commands uint32

// FirstQualified is the qualified set of a new store (D5).
const FirstQualified Commands = 1<<(CmdRecoverStale+1) - 1<<CmdStatus

// Has reports whether c is in the set.
func (s Commands) Has(c Command) bool { return s&(1<<c) != 0 }

// With returns the set with c added.
func (s Commands) With(c Command) Commands { return s | 1<<c }

// MarshalJSON writes the names.
func (s Commands) MarshalJSON() ([]byte, error) {
	names := []string{}
	for c := CmdStatus; c <= LastCommand; c++ {
		if s.Has(c) {
			names = append(names, c.String())
		}
	}
	return json.Marshal(names)
}

// UnmarshalJSON reads the names.
func (s *Commands) UnmarshalJSON(data []byte) error {
	var commands []Command
	err := json.Unmarshal(data, &commands)
	*s = 0
	for _, c := range commands {
		*s = s.With(c)
	}
	return err
}
