package syntax

import (
	"slices"
	"strings"

	"bridgecheck/model/protocol"
)

// A flag has a name, a word for its value in the usage line, and a place in a Call.
type flag struct {
	name, value string
	set         func(call *Call, value string) error
	optional    bool
}

func optional(f flag) flag {
	f.optional = true
	return f
}

var (
	agent        = word("--agent", "A", func(c *Call) *string { return &c.Agent })
	task         = word("--task", "T", func(c *Call) *string { return &c.Task })
	workstream   = newName(word("--workstream", "W", func(c *Call) *string { return &c.Workstream }))
	role         = word("--role", "R", func(c *Call) *string { return &c.Role })
	agentType    = word("--type", "T", func(c *Call) *string { return &c.Type })
	mode         = word("--mode", "M", func(c *Call) *string { return &c.Mode })
	value        = number("--value", "N", func(c *Call) *int64 { return &c.Value })
	leaseNumber  = number("--lease-generation", "N", func(c *Call) *int64 { return &c.LeaseGeneration })
	expected     = number("--expected-workstream-generation", "G", func(c *Call) *int64 { return &c.Expected })
	capabilities = set("--capabilities", func(c *Call) *protocol.Set { return &c.Capabilities })
	requires     = set("--requires", func(c *Call) *protocol.Set { return &c.Requires })
	dependsOn    = set("--depends-on", func(c *Call) *protocol.Set { return &c.DependsOn })
	writes       = set("--writes", func(c *Call) *protocol.Set { return &c.Writes })
	guards       = set("--guards", func(c *Call) *protocol.Set { return &c.Guards })
	evidence     = set("--evidence", func(c *Call) *protocol.Set { return &c.Evidence })

	lease      = []flag{agent, task, leaseNumber}
	definition = []flag{text("--success"), value, optional(requires), optional(dependsOn), optional(writes), optional(guards)}
)

// grammar gives each command's positional argument, if it has one, and its flags.
var grammar = [protocol.LastCommand + 1]struct {
	positional string
	creates    bool // Whether the positional argument may become the name of a new row.
	flags      []flag
}{
	protocol.CmdRegisterAgent:         {"ID", true, []flag{workstream, role, agentType, capabilities}},
	protocol.CmdEnsureTask:            {"ID", true, slices.Concat([]flag{workstream}, definition)},
	protocol.CmdClaim:                 {"", false, []flag{agent, optional(mode), optional(seconds("--lease-seconds"))}},
	protocol.CmdRenewLease:            {"", false, slices.Concat(lease, []flag{seconds("--seconds")})},
	protocol.CmdCommit:                {"", false, slices.Concat(lease, []flag{expected, text("--result"), optional(evidence)})},
	protocol.CmdCheckpoint:            {"", false, slices.Concat(lease, []flag{text("--note")})},
	protocol.CmdDelegateTask:          {"ID", true, slices.Concat(lease, definition)},
	protocol.CmdAddClaim:              {"ID", true, []flag{agent, text("--statement"), optional(dependsOn)}},
	protocol.CmdInvalidateClaim:       {"ID", false, []flag{agent, text("--reason")}},
	protocol.CmdSupersedeTaskContext:  {"TASK", false, []flag{text("--context")}},
	protocol.CmdMigrateTaskInvariants: {"TASK", false, []flag{guards}},
}

// Usage returns the command's name and arguments on one line.
func Usage(command protocol.Command) string {
	words := []string{command.String()}
	if positional := grammar[command].positional; positional != "" {
		words = append(words, positional)
	}
	for _, f := range grammar[command].flags {
		if f.optional {
			words = append(words, "["+f.name+" "+f.value+"]")
		} else {
			words = append(words, f.name+" "+f.value)
		}
	}
	return strings.Join(words, " ")
}
