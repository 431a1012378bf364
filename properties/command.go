package properties

import (
	"crypto/sha256"
	"encoding/hex"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"bridgecheck/model/protocol"
)

// command is a payload as the invariants parse it.
type command struct {
	fault    protocol.Code    // Why dispatch refuses it for a brain job, whoever the writer is.
	name     protocol.Command // Zero if there is a fault.
	args     []string
	timeout  protocol.Time
	agent    string // Whom a register-agent registers, or a claim claims for.
	readable bool   // Whether it names a file that a read_text job may read.
	sha256   string
}

// maxParsed bounds the memory of a long run.
const maxParsed = 1 << 13

var noCommand command

// commandOf returns the command of a brain job. A job of another op has none.
func (c *Checker) commandOf(job *protocol.Job) *command {
	if job.Op != protocol.OpBrain {
		return &noCommand
	}
	return c.parseRow(job)
}

// parseRow remembers the last command at each rowid, which saves hashing a payload at every question about its job.
func (c *Checker) parseRow(job *protocol.Job) *command {
	last := &c.byRow[uint64(job.Seq)%uint64(len(c.byRow))]
	if last.command == nil || last.payload != job.Payload {
		last.command = c.parsePayload(job.Payload)
	}
	last.payload = job.Payload // The very same string, which compares at once.
	return last.command
}

func (c *Checker) parsePayload(payload string) *command {
	cmd := c.parsed[payload]
	if cmd == nil {
		if c.parsed == nil || len(c.parsed) >= maxParsed {
			c.parsed = map[string]*command{}
		}
		cmd = parseCommand(payload)
		c.parsed[payload] = cmd
	}
	return cmd
}

func parseCommand(payload string) *command {
	cmd := &command{fault: protocol.CodeInvalidPayload}
	var keys struct {
		Path    jsontext.Value `json:"path"`
		Timeout jsontext.Value `json:"timeout"`
		Args    jsontext.Value `json:"args"`
	}
	if len(payload) > protocol.MaxPayloadBytes || json.Unmarshal([]byte(payload), &keys, json.RejectUnknownMembers(true)) != nil {
		return cmd
	}
	var file string
	if keys.Args == nil && keys.Timeout == nil && json.Unmarshal(keys.Path, &file) == nil {
		inside := strings.HasPrefix(file, "/brain/artifacts/") && path.Clean(file) == file && !strings.ContainsAny(file, "\\\x00")
		cmd.readable = inside || file == "/brain/JOIN_PROTOCOL.md"
	}
	timeout, _ := strconv.ParseFloat(string(keys.Timeout), 64)
	var args []*string
	if keys.Path != nil || timeout < 1 || timeout > protocol.MaxTimeoutSeconds || timeout != float64(int(timeout)) ||
		json.Unmarshal(keys.Args, &args) != nil || len(args) == 0 || slices.Contains(args, nil) {
		return cmd
	}
	for _, arg := range args {
		cmd.args = append(cmd.args, *arg)
	}
	cmd.timeout = protocol.Time(timeout)
	cmd.classify()
	return cmd
}

func (cmd *command) classify() {
	name, rest := commandNamed(cmd.args[0]), cmd.args[1:]
	bare := onlyReads(name) || name == protocol.CmdRecoverStale
	named := func(flag string) int {
		return slices.IndexFunc(rest, func(arg string) bool { return strings.HasPrefix(arg+"=", flag+"=") })
	}
	switch {
	case name == 0:
		cmd.fault = protocol.CodeUnknownCommand
	case bare && len(rest) > 0, name == protocol.CmdRenewLease && named("--lease-seconds") >= 0:
		cmd.fault = protocol.CodeInvalidArguments
	default:
		cmd.fault, cmd.name = "", name
	}
	if i := named("--agent"); cmd.name == protocol.CmdClaim && i >= 0 {
		cmd.agent = flagValue(rest[i:])
	} else if cmd.name == protocol.CmdRegisterAgent && len(rest) > 0 {
		cmd.agent = rest[0]
	}
}

// onlyReads reports whether a command can never change the Brain.
func onlyReads(name protocol.Command) bool {
	return name == protocol.CmdStatus || name == protocol.CmdVerifyChain || name == protocol.CmdVerifyClaimGraph
}

// isAdmission reports whether the command is one of those with which an agent joins.
func (cmd *command) isAdmission() bool {
	return onlyReads(cmd.name) || cmd.name == protocol.CmdRegisterAgent || cmd.name == protocol.CmdClaim
}

// mayWrite reports whether the command is one that can change the Brain.
func (cmd *command) mayWrite() bool { return cmd.name != 0 && !onlyReads(cmd.name) }

// takesFlags reports whether the command is one that the Brain's state can refuse.
func (cmd *command) takesFlags() bool { return cmd.mayWrite() && cmd.name != protocol.CmdRecoverStale }

// flagValue returns the value of the flag that args starts with.
func flagValue(args []string) string {
	_, value, joined := strings.Cut(args[0], "=")
	if !joined && len(args) > 1 {
		return args[1]
	}
	return value
}

// flag returns a flag's value, in a command whose syntax the Brain accepted.
func (cmd *command) flag(name string) string {
	for i := 1; i < len(cmd.args); i++ {
		flag, _, joined := strings.Cut(cmd.args[i], "=")
		if flag == name {
			return flagValue(cmd.args[i:])
		}
		if strings.HasPrefix(flag, "--") && !joined {
			i++
		}
	}
	return ""
}

func (cmd *command) number(name string) int64 {
	n, _ := strconv.ParseInt(cmd.flag(name), 10, 64)
	return n
}

func (c *Checker) digestOf(job *protocol.Job) string {
	cmd := c.parseRow(job)
	if cmd.sha256 == "" {
		cmd.sha256 = hex.EncodeToString(new(sha256.Sum256([]byte(job.Payload)))[:])
	}
	return cmd.sha256
}

// commandNamed returns the command with exactly this name, or zero.
func commandNamed(name string) protocol.Command {
	command := protocol.LastCommand
	for command > 0 && command.String() != name {
		command--
	}
	return command
}
