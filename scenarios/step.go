// Package scenarios is the text format of a run, and the corpus of written
// runs. Failures, counterexamples and written scenarios all use it. The format
// knows actors, pauses, faults and the clock, and a workload supplies the verbs.
package scenarios

import "reflect"

// Format is the version that a file states in its first line.
const Format = 1

// Start is the Unix time at which every run begins: 2027-01-01 12:00:00.
const Start = 1_798_804_800

// Scenario is a whole file.
type Scenario struct {
	Name  string   // The file's name, for messages.
	Notes []string // Written as comments, which Parse skips.
	Rules []string
	Steps []Step

	// FoundWith holds the flags that the run needs beside the file. They are shown, and never run.
	FoundWith string
}

// Step is one line.
type Step struct {
	Actor  string
	Action Action
	Pause  Pause
	Fault  Fault
	Expect []string // Words of the reply: its first, then any others.
	Line   int
}

// Disturbed reports whether the step has a pause or a fault.
func (s Step) Disturbed() bool { return s.Pause.Set || s.Fault.Kind != "" }

// Waits reports whether the step means to leave its actor waiting for a Resume.
func (s Step) Waits() bool { return s.Pause.Set || s.Fault.Kind == LateReply }

// Action is what an actor does: a pointer to a struct of the verb's own, whose zero value has
// every default. Steps share their actions, so one is changed only through a Clone.
type Action interface {
	Verb() string
	// Syntax names the fields that may follow the verb. Reading, writing and shrinking all go by it.
	Syntax(*Syntax)
}

// Clone returns a shallow copy of an action.
func Clone[A Action](action A) A {
	original := reflect.ValueOf(action).Elem()
	clone := reflect.New(original.Type())
	clone.Elem().Set(original)
	return clone.Interface().(A)
}

// Is reports whether the step's action is of the type A.
func Is[A Action](step Step) bool {
	_, is := step.Action.(A)
	return is
}

// Resume lets an actor carry on from a pause.
type Resume struct{}

func (*Resume) Verb() string   { return "resume" }
func (*Resume) Syntax(*Syntax) {}

// Deliver lets the actor's late request arrive.
type Deliver struct{}

func (*Deliver) Verb() string   { return "deliver" }
func (*Deliver) Syntax(*Syntax) {}

// Pause stops an actor between two transactions, until its next Resume.
type Pause struct {
	Set   bool
	After int // The transactions that this step may make first.
}

// Fault strikes the At'th statement, transaction, commit, rollback or call of a step, counting from 1.
type Fault struct {
	Kind FaultKind
	At   int
}

// FaultKind is a kind of fault.
type FaultKind string

// The faults.
const (
	FailStatement FaultKind = "fail"           // A statement fails, and has no effect.
	CrashBefore   FaultKind = "crash-before"   // The actor dies just before a commit.
	CrashAfter    FaultKind = "crash-after"    // The actor dies just after a commit.
	CommitError   FaultKind = "commit-error"   // A commit takes effect, but reports an error.
	BeginError    FaultKind = "begin-error"    // A transaction begins, but BEGIN reports an error.
	RollbackError FaultKind = "rollback-error" // A ROLLBACK fails, and leaves its transaction open.
	LoseRequest   FaultKind = "lose-request"
	LoseReply     FaultKind = "lose-reply"
	Repeat        FaultKind = "repeat"       // A request arrives twice. The caller sees the second reply.
	LateRequest   FaultKind = "late-request" // The caller sees an error. The request waits for Deliver.
	LateReply     FaultKind = "late-reply"   // The reply waits for Resume.
	Retry         FaultKind = "retry"        // A transaction that was sent over a network commits, and is sent again.
)

// FaultKinds lists every kind of fault.
var FaultKinds = []FaultKind{
	FailStatement, CrashBefore, CrashAfter, CommitError, BeginError, RollbackError, LoseRequest, LoseReply, Repeat, LateRequest, LateReply, Retry,
}
