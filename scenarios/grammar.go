package scenarios

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bridgecheck/model/protocol"
)

// form is what may follow a verb. Reading and writing both go by it.
type form struct {
	name    string // What its first word is, if it takes one.
	options []Option
	command bool // Whether a Brain command comes last.
}

func (f form) index(option string) int {
	return slices.IndexFunc(f.options, func(o Option) bool { return o.Name == option })
}

// isOption reports whether text, unquoted, reads as one of the form's options.
func (f form) isOption(text string) bool {
	name, _, found := strings.Cut(text, "=")
	return found && f.index(strings.ToLower(name)) >= 0
}

// Option is one name=value word.
type Option struct {
	Name string
	Get  func(*Options) string // Empty at the default.
	Set  func(*Options, string) error
}

// Options lists the options that the verb takes.
func (v Verb) Options() []Option { return forms[v].options }

// text is an option that takes any value or, if some are given, one of those.
func text[T ~string](name string, field func(*Options) *T, allowed ...T) Option {
	return Option{name, func(o *Options) string { return string(*field(o)) }, func(o *Options, value string) error {
		if value != "" && len(allowed) > 0 && !slices.Contains(allowed, T(value)) {
			return fmt.Errorf("%s=%s: use one of %v", name, value, allowed)
		}
		*field(o) = T(value)
		return nil
	}}
}

func number(name string, field func(*Options) *int, least, most int) Option {
	return Option{name, func(o *Options) string {
		if *field(o) == 0 {
			return ""
		}
		return strconv.Itoa(*field(o))
	}, func(o *Options, value string) (err error) {
		*field(o), err = bounded(name+"="+value, cmp.Or(value, "0"), least, most)
		return err
	}}
}

func bounded(word, value string, least, most int) (int, error) {
	n, err := strconv.Atoi(value)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("%s: want a whole number from %d to %d", word, least, most)
	}
	return n, nil
}

const maxNumber = 1_000_000_000

var (
	state      = text("state", func(o *Options) *string { return &o.State })
	expires    = text("expires", func(o *Options) *string { return &o.Expires })
	spelling   = text("spelling", func(o *Options) *Spelling { return &o.Spelling }, Spellings...)
	instance   = text("instance", func(o *Options) *string { return &o.Instance })
	workstream = text("workstream", func(o *Options) *string { return &o.Workstream })
	timeout    = number("timeout", func(o *Options) *int { return &o.Timeout }, -maxNumber, maxNumber)

	jobOptions = []Option{
		text("priority", func(o *Options) *string { return &o.Priority }),
		text("op", func(o *Options) *string { return &o.Op }),
		timeout,
		text("payload", func(o *Options) *string { return &o.Payload }),
		number("pad", func(o *Options) *int { return &o.Pad }, 0, 2*protocol.MaxPayloadBytes),
	}
	pollOptions  = []Option{text("writer", func(o *Options) *string { return &o.Writer }), instance}
	fenceOptions = []Option{
		text("worker", func(o *Options) *string { return &o.Worker }),
		instance,
		number("attempt", func(o *Options) *int { return &o.Attempt }, -maxNumber, maxNumber),
		number("epoch", func(o *Options) *int { return &o.Epoch }, -maxNumber, maxNumber),
		number("transport", func(o *Options) *int { return &o.Transport }, -maxNumber, maxNumber),
		text("sha256", func(o *Options) *string { return &o.SHA256 }),
	}
	beatOptions = []Option{
		text("agent", func(o *Options) *string { return &o.Agent }),
		state, workstream,
		number("metadata", func(o *Options) *int { return &o.Metadata }, 0, protocol.MaxPayloadBytes),
	}
	acceptLag = Option{"accept-lag", func(o *Options) string {
		if o.AcceptLag {
			return "yes"
		}
		return ""
	}, func(o *Options, value string) error {
		if value != "yes" && value != "no" && value != "" {
			return fmt.Errorf("accept-lag=%s: use yes or no", value)
		}
		o.AcceptLag = value == "yes"
		return nil
	}}
)

func clause(allowed ...protocol.Clause) Option {
	return text("clause", func(o *Options) *protocol.Clause { return &o.Clause }, allowed...)
}

func with(options []Option, more ...Option) []Option { return slices.Concat(options, more) }

var forms = map[Verb]form{
	Enqueue: {"a job ID", jobOptions, true},
	Insert: {"a job ID", with(jobOptions, state, text("owner", func(o *Options) *string { return &o.Owner }), expires,
		text("created", func(o *Options) *string { return &o.Created }), spelling,
		clause(protocol.OrReplace, protocol.OrIgnore, protocol.Upsert, protocol.ReplaceRowid)), true},
	Update: {"a job ID", []Option{
		text("column", func(o *Options) *protocol.Column { return &o.Column },
			protocol.ColumnPriority, protocol.ColumnState, protocol.ColumnOwner, protocol.ColumnExpiresAt, protocol.ColumnResult,
			protocol.ColumnID, protocol.ColumnRowid, protocol.ColumnOp, protocol.ColumnPayload, protocol.ColumnCreatedAt),
		text("value", func(o *Options) *string { return &o.Value }), spelling}, false},
	Delete:  {name: "a job ID"},
	Read:    {name: "a job ID"},
	Poll:    {"a worker ID", pollOptions, false},
	Execute: {"a job ID", fenceOptions, false},
	Result: {"a job ID", with(fenceOptions, state,
		text("code", func(o *Options) *string { return &o.Code }), text("body", func(o *Options) *string { return &o.Body })), false},
	Beat: {"an instance ID", beatOptions, false},
	SQLBeat: {"an instance ID", with(beatOptions, expires, spelling,
		clause(protocol.OrReplace, protocol.Upsert, protocol.Update, protocol.Delete, protocol.Rename)), false},
	Health:         {},
	Fabric:         {},
	SetWriter:      {"a writer", []Option{acceptLag}, false},
	Qualify:        {"a command", []Option{text("evidence", func(o *Options) *string { return &o.Evidence })}, false},
	RaiseTransport: {},
	Replicate: {"a replica's name", []Option{
		text("damage", func(o *Options) *protocol.Damage { return &o.Damage },
			protocol.DamagedEvent, protocol.DamagedRow, protocol.Foreign, protocol.Forked)}, false},
	Restore: {},
	Run:     {command: true},
	Work:    {"a worker ID", pollOptions, false},
	Submit:  {options: []Option{timeout}, command: true},
	Join:    {"an agent ID", []Option{workstream}, false},
	Renew:   {},
	Finish:  {},
	Leave:   {},
	Resume:  {},
	Deliver: {},
}

func names[T any](items []T, name func(T) string) string {
	list := make([]string, len(items))
	for i, item := range items {
		list[i] = name(item)
	}
	slices.Sort(list)
	return strings.Join(list, ", ")
}
