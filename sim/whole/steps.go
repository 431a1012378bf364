package whole

import (
	"math"

	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/engine/shrink"
)

// This file holds the verbs. The actor of a step is a process, except where a verb says otherwise. A number that is left out is production's default.

// Grammar reads the scenarios of the whole bridge.
var Grammar = &scenarios.Grammar{Rules: bridge.Grammar.Rules, Actions: []scenarios.Action{
	&Serve{}, &Work{}, &Stop{}, &Crash{}, &Continue{}, &FailNext{},
	&Enqueue{}, &Insert{}, &Wait{}, &Submit{}, &SetWriter{}, &RaiseTransport{},
	&Agent{Command: Join}, &Agent{Command: Claim}, &Agent{Command: Renew}, &Agent{Command: Finish}, &Agent{Command: Leave},
	&Trouble{Kind: Delay}, &Trouble{Kind: Drop}, &Trouble{Kind: Cut}, &Pass{}, &End{},
}}

// Shrinking is how its runs get simpler.
var Shrinking = shrink.Rules{AnyStepResumes: true}

const most = 1_000_000

// Serve starts bridge serve. Its seed decides the order of its goroutines.
type Serve struct {
	Seed                                                              int
	NoExecutor                                                        bool
	SyncMs                                                            int // How long its disk takes for a commit.
	Batch, Readers, BusyMs, TurnMs                                    int // Of the store.
	RoundJobs, RoundMs, SortBatch, FollowBatch, MaxAside              int
	Requests, Connections, ConnectionMs, WatchMs, IdlePollMs, GraceMs int
}

func (*Serve) Verb() string { return "serve" }

func (a *Serve) Syntax(s *scenarios.Syntax) {
	s.Number("seed", &a.Seed, 0, math.MaxInt32)
	s.Flag("no-executor", &a.NoExecutor)
	for _, limit := range a.Limits() {
		s.Number(limit.Name, limit.Value, 0, limit.Most)
	}
}

// Limit is a setting of a server, with the values that a seed may draw for it.
type Limit struct {
	Name  string
	Value *int
	Most  int // Beyond it, the promises about time need not hold.
	Drawn []int
}

// Limits lists the settings.
func (a *Serve) Limits() []Limit {
	return []Limit{
		{"sync-ms", &a.SyncMs, 20, []int{5, 20}},
		{"batch", &a.Batch, most, []int{1, 2, 3}},
		{"readers", &a.Readers, 64, []int{1, 2}},
		{"busy-ms", &a.BusyMs, 30_000, []int{1500, 3000}},
		{"turn-ms", &a.TurnMs, 2000, []int{4, 20}},
		{"round-jobs", &a.RoundJobs, most, []int{1, 2}},
		{"round-ms", &a.RoundMs, 100, []int{1}},
		{"sort-batch", &a.SortBatch, most, []int{1, 2}},
		{"follow-batch", &a.FollowBatch, most, []int{1}},
		{"max-aside", &a.MaxAside, most, []int{1, 2}},
		{"requests", &a.Requests, 2048, []int{0, 0, 2}},
		{"connections", &a.Connections, most, []int{0, 2, 3}},
		{"connection-ms", &a.ConnectionMs, most, []int{0, 0, 400}},
		{"watch-ms", &a.WatchMs, 500, []int{10, 500}},
		{"idle-poll-ms", &a.IdlePollMs, most, []int{1000, 100_000}},
		{"grace-ms", &a.GraceMs, 5000, []int{1000}},
	}
}

// Work starts bridge worker.
type Work struct {
	Via, ID              string
	IntervalMs, MaxAside int
}

func (*Work) Verb() string { return "work" }

func (a *Work) Syntax(s *scenarios.Syntax) {
	s.Text("via", &a.Via)
	s.Text("id", &a.ID)
	s.Number("interval-ms", &a.IntervalMs, 0, 2000)
	s.Number("max-aside", &a.MaxAside, 0, most)
}

// Stop is SIGTERM.
type Stop struct{}

func (*Stop) Verb() string             { return "stop" }
func (*Stop) Syntax(*scenarios.Syntax) {}

// Crash is SIGKILL.
type Crash struct{}

func (*Crash) Verb() string               { return "crash" }
func (*Crash) Syntax(s *scenarios.Syntax) { s.Alone = true }

// Continue does nothing but carry a pause or a fault.
type Continue struct{ OneGoroutine bool }

func (*Continue) Verb() string                 { return "continue" }
func (a *Continue) Syntax(s *scenarios.Syntax) { s.Flag("one-goroutine", &a.OneGoroutine) }
func (a *Continue) PausesOneGoroutine() bool   { return a.OneGoroutine }

// FailNext makes the next commit of a process fail with no effect, after it has let so many pass. With DiskFull, it
// is a statement of a write transaction that fails, and SQLite rolls the whole transaction back by itself.
type FailNext struct {
	Skip     int
	DiskFull bool
}

func (*FailNext) Verb() string { return "fail-next" }

func (a *FailNext) Syntax(s *scenarios.Syntax) {
	s.Number("skip", &a.Skip, 0, most)
	s.Flag("disk-full", &a.DiskFull)
}

// Job is a job with an ID of the caller's choice.
type Job struct {
	ID       string
	Priority int
	Args     []string
}

func (a *Job) Syntax(s *scenarios.Syntax) {
	s.Takes("a job ID", &a.ID)
	s.Number("priority", &a.Priority, 0, most)
	s.EndsWith("a Brain command", &a.Args)
}

// Enqueue is one POST /jobs, with no wait and no retry.
type Enqueue struct {
	Job
	Via string
}

func (*Enqueue) Verb() string { return "enqueue" }

func (a *Enqueue) Syntax(s *scenarios.Syntax) {
	a.Job.Syntax(s)
	s.Text("via", &a.Via)
}

// Insert adds a job by plain SQL, of which no server is told.
type Insert struct{ Job }

func (*Insert) Verb() string { return "insert" }

// Wait is one GET /jobs/ID, which waits for 30 seconds or for so many.
type Wait struct {
	Job, Via string
	Seconds  int
}

func (*Wait) Verb() string { return "wait" }

func (a *Wait) Syntax(s *scenarios.Syntax) {
	s.Takes("a job ID", &a.Job)
	s.Text("via", &a.Via)
	s.Number("seconds", &a.Seconds, 0, 3600)
}

// Waiting is the flags of a command of the command line.
type Waiting struct {
	Via     string
	Seconds int // Its --wait.
}

func (a *Waiting) Syntax(s *scenarios.Syntax) {
	s.Text("via", &a.Via)
	s.Number("wait", &a.Seconds, 0, 3600)
}

// Submit is bridge submit.
type Submit struct {
	Waiting
	Timeout int
	Args    []string
}

func (*Submit) Verb() string { return "submit" }

func (a *Submit) Syntax(s *scenarios.Syntax) {
	a.Waiting.Syntax(s)
	s.Number("timeout", &a.Timeout, 0, most)
	s.EndsWith("a Brain command", &a.Args)
}

// AgentCommand is a command of the command line that has a session.
type AgentCommand string

// The commands of an agent.
const (
	Join   AgentCommand = "join"
	Claim  AgentCommand = "claim"
	Renew  AgentCommand = "renew"
	Finish AgentCommand = "finish"
	Leave  AgentCommand = "leave"
)

// Agent runs a command for the agent that has the actor's name.
type Agent struct {
	Command AgentCommand
	Waiting
	Task         string // To finish.
	LeaseSeconds int    // To join with.
}

func (a *Agent) Verb() string { return string(a.Command) }

func (a *Agent) Syntax(s *scenarios.Syntax) {
	switch a.Waiting.Syntax(s); a.Command {
	case Finish:
		s.Takes("a task ID", &a.Task)
	case Join:
		s.Number("lease-seconds", &a.LeaseSeconds, 0, 3600)
	}
}

// SetWriter is bridge set-writer --accept-lag.
type SetWriter struct{ Writer string }

func (*SetWriter) Verb() string                 { return "set-writer" }
func (a *SetWriter) Syntax(s *scenarios.Syntax) { s.Takes("a writer", &a.Writer) }

// RaiseTransport is bridge raise-transport.
type RaiseTransport struct{}

func (*RaiseTransport) Verb() string             { return "raise-transport" }
func (*RaiseTransport) Syntax(*scenarios.Syntax) {}

// TroubleKind is what the network does to the connections of a process.
type TroubleKind string

// The kinds of trouble.
const (
	Delay TroubleKind = "delay" // Its packets are held up for a second, and so many more.
	Drop  TroubleKind = "drop"  // Its open connections lose every packet.
	Cut   TroubleKind = "cut"   // Its open connections are reset.
)

// Trouble is written "network cut w1".
type Trouble struct {
	Kind    TroubleKind
	Process string
	More    int
}

func (a *Trouble) Verb() string { return string(a.Kind) }

func (a *Trouble) Syntax(s *scenarios.Syntax) {
	s.Takes("a process", &a.Process)
	if s.Alone = true; a.Kind == Delay {
		s.Number("more", &a.More, 0, 3600)
	}
}

// Pass lets a short time go by. It is written "time pass ms=20". With UntilLease, it ends
// early once a job is leased, even by a transaction that has yet to commit.
type Pass struct {
	Ms         int
	UntilLease bool
}

func (*Pass) Verb() string { return "pass" }

func (a *Pass) Syntax(s *scenarios.Syntax) {
	s.Number("ms", &a.Ms, 0, 3000)
	s.Flag("until-lease", &a.UntilLease)
	s.Alone = true
}

// End is the ending of a run, written "faults end". It is a step, so that a failure in the ending shrinks like any other.
type End struct{}

func (*End) Verb() string               { return "end" }
func (*End) Syntax(s *scenarios.Syntax) { s.Alone = true }
