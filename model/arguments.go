package model

import (
	"slices"
	"strconv"
	"strings"

	"bridgecheck/model/protocol"
)

// arguments holds the flags of any command. Absent ones are zero.
type arguments struct {
	id, agent, task, workstream, role, kind  string
	text                                     string // No command has two TEXT flags.
	value, seconds, leaseGeneration, expects int64

	capabilities, requires, dependsOn, writes, guards, evidence protocol.Set
}

// usage is the table of section B.
type usage struct {
	takesID            bool
	required, optional string
}

const (
	leaseFlags = "--agent --task --lease-generation "
	taskFlags  = "--requires --depends-on --writes --guards"
)

var usages = [protocol.LastCommand + 1]usage{
	protocol.CmdRegisterAgent:         {true, "--workstream --role --type --capabilities", ""},
	protocol.CmdEnsureTask:            {true, "--workstream --success --value", taskFlags},
	protocol.CmdClaim:                 {false, "--agent", "--mode --lease-seconds"},
	protocol.CmdRenewLease:            {false, leaseFlags + "--seconds", ""},
	protocol.CmdCommit:                {false, leaseFlags + "--expected-workstream-generation --result", "--evidence"},
	protocol.CmdCheckpoint:            {false, leaseFlags + "--note", ""},
	protocol.CmdDelegateTask:          {true, leaseFlags + "--success --value", taskFlags},
	protocol.CmdAddClaim:              {true, "--agent --statement", "--depends-on"},
	protocol.CmdInvalidateClaim:       {true, "--agent --reason", ""},
	protocol.CmdSupersedeTaskContext:  {true, "--context", ""},
	protocol.CmdMigrateTaskInvariants: {true, "--guards", ""},
}

// parseArguments is the checks of B1 that need no state.
func parseArguments(command protocol.Command, args []string) (a arguments, code protocol.Code) {
	usage := usages[command]
	if usage.takesID {
		if len(args) == 0 || args[0] == "" || strings.HasPrefix(args[0], "--") {
			return a, protocol.CodeInvalidFlags
		}
		a.id, args = args[0], args[1:]
	}
	missing, optional := strings.Fields(usage.required), strings.Fields(usage.optional)
	for ; len(args) > 0; args = args[1:] {
		flag, value, hasValue := strings.Cut(args[0], "=")
		if !hasValue && len(args) > 1 {
			args = args[1:]
			value, hasValue = args[0], true
		}
		known := strike(&missing, flag) || strike(&optional, flag)
		wellFormed := hasValue && a.set(flag, value)
		if !known || !wellFormed {
			return a, protocol.CodeInvalidFlags
		}
	}
	switch {
	case len(missing) > 0, !short(a.workstream), creates(command) && !short(a.id):
		return a, protocol.CodeInvalidFlags
	case a.capabilities.Has(protocol.ForbiddenCapability):
		return a, protocol.CodeForbiddenCapability
	}
	return a, ""
}

// creates reports whether the command's leading ID names a row that it may add.
func creates(command protocol.Command) bool {
	return command == protocol.CmdRegisterAgent || command == protocol.CmdEnsureTask ||
		command == protocol.CmdDelegateTask || command == protocol.CmdAddClaim
}

// strike removes flag from the list, so that a repeated flag is an unknown one.
func strike(list *[]string, flag string) bool {
	i := slices.Index(*list, flag)
	if i >= 0 {
		*list = slices.Delete(*list, i, i+1)
	}
	return i >= 0
}

// set stores the value of a flag, and reports whether it is well formed.
func (a *arguments) set(flag, value string) bool {
	word := func(into *string) bool {
		*into = value
		return value != ""
	}
	number := func(into *int64) bool {
		n, err := strconv.ParseInt(value, 10, 64)
		*into = n
		return err == nil
	}
	set := func(into *protocol.Set) bool {
		list, decoded := decode[[]*string](value)
		members, allText := texts(list)
		*into = protocol.SetOf(members...)
		return decoded && allText
	}
	switch flag {
	case "--agent":
		return word(&a.agent)
	case "--task":
		return word(&a.task)
	case "--workstream":
		return word(&a.workstream)
	case "--role":
		return word(&a.role)
	case "--type", "--mode":
		return word(&a.kind)
	case "--value":
		return number(&a.value)
	case "--lease-generation":
		return number(&a.leaseGeneration)
	case "--expected-workstream-generation":
		return number(&a.expects)
	case "--seconds", "--lease-seconds":
		return number(&a.seconds) && 1 <= a.seconds && a.seconds <= protocol.MaxTaskLeaseSeconds
	case "--capabilities":
		return set(&a.capabilities)
	case "--requires":
		return set(&a.requires)
	case "--depends-on":
		return set(&a.dependsOn)
	case "--writes":
		return set(&a.writes)
	case "--guards":
		return set(&a.guards)
	case "--evidence":
		return set(&a.evidence)
	}
	a.text = value
	return true
}
