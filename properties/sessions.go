package properties

import (
	"io/fs"
	"slices"

	"bridgecheck/model/protocol"
)

// SessionKind is the call that a session made.
type SessionKind string

// The kinds of session that have rules of their own.
const (
	Working    SessionKind = "work"
	Submitting SessionKind = "submit"
	Reading    SessionKind = "read-text"
	Joining    SessionKind = "join"
	Finishing  SessionKind = "finish"
	Leaving    SessionKind = "leave"
)

// Session is one call of the real client or executor, as seen on the network.
type Session struct {
	Kind      SessionKind
	Calls     []Call
	Succeeded bool   // Whether it returned no error.
	Cut       bool   // Whether a crash, a deadline or a denied token ended it.
	Restored  bool   // Whether a replica was restored meanwhile.
	Done      string // The job that it reported as having taken effect.
	Refused   string // The job that it reported as having none, for good.
	Pending   string // The job that it reported as stored, and not yet ended.
	Unknown   string // The job of which it could not say whether it is stored.
	// DeniesSubmission is an error of none of the client's three kinds. From one command, that means that nothing was submitted.
	DeniesSubmission bool

	Files fs.FS  // What a worker has for /brain.
	Text  string // What a client returned as a file's text.

	Began         protocol.Time   // When the call was made.
	Leased        []protocol.Task // The tasks that were LEASED then.
	ClockWentBack bool            // Whether a transaction meanwhile read an earlier time than the one before it.

	// Of an agent's call.
	Task            string // The one that it held, with this lease generation.
	LeaseGeneration int64
	Earlier         []*protocol.Enqueue // The jobs of its earlier calls.
	DeniesCommit    bool                // Whether it said that the Brain had refused it, and gave no receipt of a commit.
	VerifyBudget    int64               // The generation beyond which it may verify after only a share of its commits. Zero is none.
	Unsaved         string              // A commit that it sent before it had saved that job's ID.
	Exits           bool                // Whether its error becomes an exit code, which a script takes for the fate of the commit.
	Holds           string              // The task that it was left with.

	Capabilities protocol.Set // What an agent was told to join with.
}

// Call is a request, and the reply as the caller saw it.
type Call struct {
	Op    protocol.Op
	Reply *protocol.Reply // Nil if it saw none.
	At    protocol.Time   // When it got the reply, or gave up on it.
}

// sent is a job that a client submitted.
type sent struct {
	*protocol.Enqueue
	*command
	call         int              // Its place in Calls.
	control      protocol.Control // The authority, as the client had last seen it.
	acknowledged bool             // Whether the client was told that it is stored.
	end          *protocol.Reply  // The read that showed it terminal before the client's next job.
}

func (s *sent) code() protocol.Code {
	if s.end == nil || s.end.Receipt == nil {
		return ""
	}
	return s.end.Receipt.Code
}

func (s *sent) succeeded() bool {
	if s.end != nil && s.Op == protocol.OpReadText { // It has no receipt.
		return s.end.Job.State == protocol.Complete
	}
	return s.end != nil && s.end.Receipt != nil && s.code() == ""
}

// lostByRestore reports whether the job may have run in a history that a restore lost.
func (s *sent) lostByRestore() bool { return s.end != nil && s.end.Job.Code == protocol.CodeRestored }

// session is a Session, and the jobs that it submitted.
type session struct {
	*Session
	jobs []sent
}

// onSession returns a check that looks at the session that has just ended.
func onSession(check func(*Checker, *session)) func(*Checker) {
	return func(c *Checker) { check(c, &c.session) }
}

// CheckSession judges a session that has just ended in the given state.
func (c *Checker) CheckSession(ended *Session, state *protocol.State) []Violation {
	c.Step, c.session = Step{Before: state, After: state}, session{ended, c.jobsSent(ended.Calls)}
	return c.run(afterSession)
}

// jobsSent lists the jobs that the calls submitted. An insert that was sent again counts once.
func (c *Checker) jobsSent(calls []Call) (jobs []sent) {
	control := protocol.NewState().Control
	for i, call := range calls {
		last := len(jobs) - 1
		switch op := call.Op.(type) {
		case *protocol.Enqueue:
			if last < 0 || jobs[last].ID != op.ID {
				jobs = append(jobs, sent{Enqueue: op, command: c.parsePayload(op.Payload), call: i, control: control})
			}
			if call.Reply != nil && call.Reply.Outcome == protocol.OK {
				jobs[len(jobs)-1].acknowledged = true
			}
		case *protocol.ReadJob:
			if last >= 0 && jobs[last].ID == op.ID && call.Reply != nil && call.Reply.Job != nil && terminal(call.Reply.Job.State) {
				jobs[last].end = call.Reply
			}
		case *protocol.ReadHealth:
			if call.Reply != nil && call.Reply.Health != nil {
				control.Authority, control.Qualified = call.Reply.Health.Authority, call.Reply.Health.Qualified
			}
		}
	}
	return jobs
}

// moves names what a client did, in order, without its waits and retries, or the recovery that may come before a claim.
func (s *session) moves() (moves []string) {
	jobs := s.jobs
	for i, call := range s.Calls {
		move := call.Op.Verb()
		switch call.Op.(type) {
		case *protocol.ReadJob:
			continue
		case *protocol.Enqueue:
			if len(jobs) == 0 || jobs[0].call != i {
				continue
			}
			name := jobs[0].name
			move, jobs = name.String(), jobs[1:]
			if name == protocol.CmdRecoverStale && (len(jobs) == 0 || jobs[0].name == protocol.CmdRecoverStale || jobs[0].name == protocol.CmdClaim) {
				continue
			}
		case *protocol.ReadHealth, *protocol.ReadFabric:
			moves = append(moves, move)
			continue
		}
		if len(moves) == 0 || moves[len(moves)-1] != move {
			moves = append(moves, move)
		}
	}
	return moves
}

// follows reports whether moves start as want does: wholly, if they are complete.
func follows(moves, want []string, complete bool) bool {
	n := min(len(moves), len(want))
	return slices.Equal(moves[:n], want[:n]) && (!complete || n == len(want))
}
