package properties

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"bridgecheck/model/protocol"
)

// reading is the invariants' own view of a payload.
type reading struct {
	fault    protocol.Code    // Of D2 to D4.
	command  protocol.Command // Zero if there is a fault.
	args     []string
	timeout  protocol.Time
	agent    string // Of S4.
	readable bool   // D6.
	sha256   string
}

// maxReadings bounds the memory of a long run.
const maxReadings = 1 << 13

var notBrain reading

// read returns the reading of a brain job. A job of another op has no command.
func (c *Checker) read(job *protocol.Job) *reading {
	if job.Op != protocol.OpBrain {
		return &notBrain
	}
	return c.readRow(job)
}

// readRow remembers the last reading at each rowid, which saves hashing a payload at every question about its job.
func (c *Checker) readRow(job *protocol.Job) *reading {
	last := &c.byRow[uint64(job.Seq)%uint64(len(c.byRow))]
	if last.reading == nil || last.payload != job.Payload {
		last.reading = c.readPayload(job.Payload)
	}
	last.payload = job.Payload // The very same string, which compares at once.
	return last.reading
}

func (c *Checker) readPayload(payload string) *reading {
	r := c.readings[payload]
	if r == nil {
		if c.readings == nil || len(c.readings) >= maxReadings {
			c.readings = map[string]*reading{}
		}
		r = newReading(payload)
		c.readings[payload] = r
	}
	return r
}

func newReading(payload string) *reading {
	r := &reading{fault: protocol.CodeInvalidPayload}
	var keys map[string]jsontext.Value
	if len(payload) > protocol.MaxPayloadBytes || json.Unmarshal([]byte(payload), &keys) != nil {
		return r
	}
	var file string
	if len(keys) == 1 && json.Unmarshal(keys["path"], &file) == nil {
		inside := strings.HasPrefix(file, "/brain/artifacts/") && path.Clean(file) == file && !strings.ContainsAny(file, "\\\x00")
		r.readable = inside || file == "/brain/JOIN_PROTOCOL.md"
	}
	timeout, _ := strconv.ParseFloat(string(keys["timeout"]), 64)
	if len(keys) != 2 || timeout < 1 || timeout > protocol.MaxTimeoutSeconds || timeout != float64(int(timeout)) {
		return r
	}
	var args []*string
	if json.Unmarshal(keys["args"], &args) != nil || len(args) == 0 || slices.Contains(args, nil) {
		return r
	}
	for _, arg := range args {
		r.args = append(r.args, *arg)
	}
	r.timeout = protocol.Time(timeout)
	r.classify()
	return r
}

func (r *reading) classify() {
	command, rest := commandNamed(r.args[0]), r.args[1:]
	bare := command == protocol.CmdStatus || command == protocol.CmdVerifyChain ||
		command == protocol.CmdVerifyClaimGraph || command == protocol.CmdRecoverStale
	named := func(flag string) int {
		return slices.IndexFunc(rest, func(arg string) bool { return strings.HasPrefix(arg+"=", flag+"=") })
	}
	switch {
	case command == 0:
		r.fault = protocol.CodeUnknownCommand
	case bare && len(rest) > 0, command == protocol.CmdRenewLease && named("--lease-seconds") >= 0:
		r.fault = protocol.CodeInvalidArguments
	default:
		r.fault, r.command = "", command
	}
	if i := named("--agent"); r.command == protocol.CmdClaim && i >= 0 {
		r.agent = flagValue(rest[i:])
	} else if r.command == protocol.CmdRegisterAgent && len(rest) > 0 {
		r.agent = rest[0]
	}
}

// mayWrite reports whether the command is one that can change the Brain.
func (r *reading) mayWrite() bool {
	return r.command != 0 && r.command != protocol.CmdStatus && r.command != protocol.CmdVerifyChain && r.command != protocol.CmdVerifyClaimGraph
}

// flagValue returns the value of the flag that args starts with.
func flagValue(args []string) string {
	_, value, joined := strings.Cut(args[0], "=")
	if !joined && len(args) > 1 {
		return args[1]
	}
	return value
}

// flag returns a flag's value, in a command whose syntax the Brain accepted.
func (r *reading) flag(name string) string {
	for i := 1; i < len(r.args); i++ {
		flag, _, joined := strings.Cut(r.args[i], "=")
		if flag == name {
			return flagValue(r.args[i:])
		}
		if strings.HasPrefix(flag, "--") && !joined {
			i++
		}
	}
	return ""
}

func (r *reading) number(name string) int64 {
	n, _ := strconv.ParseInt(r.flag(name), 10, 64)
	return n
}

func (c *Checker) digestOf(job *protocol.Job) string {
	r := c.readRow(job)
	if r.sha256 == "" {
		r.sha256 = fmt.Sprintf("%x", sha256.Sum256([]byte(job.Payload)))
	}
	return r.sha256
}

// jobOf returns as much of a job as dispatch looks at.
func jobOf(op, payload string) *protocol.Job {
	return &protocol.Job{Row: protocol.Row{Op: op, Payload: payload}}
}

// anyAuthority is the most that a writer can allow: what it refuses, all do.
var anyAuthority = protocol.Control{Authority: protocol.Authority{Writer: protocol.HostBridge}}

// refusal returns the code with which dispatch must refuse the job, or none.
func (c *Checker) refusal(job *protocol.Job, control protocol.Control) protocol.Code {
	if len(job.ID) > protocol.MaxJobIDBytes || strings.ToValidUTF8(job.ID, "") != job.ID {
		return protocol.CodeInvalidJobID
	}
	r := c.readRow(job)
	if control.Writer == protocol.ValNative {
		if job.Op != protocol.OpBrain {
			return protocol.CodeValNativeOp
		}
		if r.fault == "" && !control.Qualified.Has(r.command) {
			return protocol.CodeNotQualified
		}
	}
	switch job.Op {
	case protocol.OpBrain:
		return r.fault
	case protocol.OpReadText:
		if r.readable {
			return ""
		}
		return protocol.CodeInvalidPayload
	}
	return protocol.CodeUnsupportedOp
}
