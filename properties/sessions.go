package properties

import (
	"encoding/json"
	"io/fs"
	"slices"
	"strings"

	"bridgecheck/model/protocol"
)

// This file holds the invariants of the real client and executor: section C, L6 and D6.

// SessionKind is the call that a session made.
type SessionKind string

// The kinds of session that have rules of their own.
const (
	Working    SessionKind = "work"
	Submitting SessionKind = "submit"
	Joining    SessionKind = "join"
	Finishing  SessionKind = "finish"
	Leaving    SessionKind = "leave"
)

// Session is one call of the real client or executor, as seen on the network.
type Session struct {
	Kind      SessionKind
	Calls     []Call
	Succeeded bool   // Whether it returned no error.
	Cut       bool   // Whether a crash or a deadline ended it.
	Restored  bool   // Whether a replica was restored meanwhile.
	Done      string // The job that it reported as having taken effect.
	Refused   string // The job that it reported as having none, for good.
	Files     fs.FS  // What a worker has for /brain.

	Capabilities protocol.Set // What an agent was told to join with.

	jobs []sent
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
	*reading
	call    int              // Its place in Calls.
	control protocol.Control // The authority, as the client had last seen it.
	end     *protocol.Reply  // The read that showed it terminal before the client's next job.
}

func (s *sent) code() protocol.Code {
	if s.end == nil || s.end.Receipt == nil {
		return ""
	}
	return s.end.Receipt.Code
}

func (s *sent) succeeded() bool { return s.end != nil && s.end.Receipt != nil && s.code() == "" }

// unsettled reports whether the job may have run in a history that a restore lost (A5).
func (s *sent) unsettled() bool { return s.end != nil && s.end.Job.Code == protocol.CodeRestored }

// CheckSession judges a session that has just ended in the given state.
func (c *Checker) CheckSession(s *Session, state *protocol.State) []Violation {
	c.Step, c.found = Step{Before: state, After: state}, c.found[:0]
	c.findJobs(s)
	for i := range Table {
		if check := Table[i].session; check != nil && !c.off[i] {
			c.current, c.counted = i, false
			check(c, s)
		}
	}
	return c.found
}

// findJobs lists the jobs that a session submitted. An insert that was sent again counts once.
func (c *Checker) findJobs(s *Session) {
	s.jobs = nil
	control := protocol.NewState().Control
	for i, call := range s.Calls {
		last := len(s.jobs) - 1
		switch op := call.Op.(type) {
		case *protocol.Enqueue:
			if last < 0 || s.jobs[last].ID != op.ID {
				s.jobs = append(s.jobs, sent{Enqueue: op, reading: c.readPayload(op.Payload), call: i, control: control})
			}
		case *protocol.ReadJob:
			if last >= 0 && s.jobs[last].ID == op.ID && call.Reply != nil && call.Reply.Job != nil && terminal(call.Reply.Job.State) {
				s.jobs[last].end = call.Reply
			}
		case *protocol.ReadHealth:
			if call.Reply != nil && call.Reply.Health != nil {
				control.Authority, control.Qualified = call.Reply.Health.Authority, call.Reply.Health.Qualified
			}
		}
	}
}

// moves names what a client did, in order, without its waits and retries.
func (s *Session) moves() (moves []string) {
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
			move, jobs = jobs[0].command.String(), jobs[1:]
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

var joining = []string{"health", "status", "verify-chain", "verify-claim-graph", "register-agent", "beat", "fabric", "claim"}

func joinOrder(c *Checker, s *Session) {
	if s.Kind != Joining || len(s.Calls) == 0 && !s.Succeeded {
		return
	}
	c.seen()
	moves := s.moves()
	if !follows(moves, joining, s.Succeeded) {
		c.fail("joining went %v", moves)
	} else if first := s.Calls[0].Reply; len(moves) > 1 && (first == nil || first.Health.ExecutorState != protocol.Healthy) {
		c.fail("joining went on without a healthy executor")
	}
	for i, job := range s.jobs {
		if job.command == protocol.CmdRegisterAgent && job.flag("--type") != "CHAT" {
			c.fail("joining registered an agent of type %q", job.flag("--type"))
		}
		if job.command == protocol.CmdRegisterAgent && job.flag("--capabilities") != s.Capabilities.String() {
			c.fail("joining registered the capabilities %s, not %s", job.flag("--capabilities"), s.Capabilities)
		}
		// The commands of C1 are numbered in its order, so a greater one is the next step, not a retry.
		if i > 0 && job.command <= protocol.CmdClaim && s.jobs[i-1].command < job.command && !s.jobs[i-1].succeeded() {
			c.fail("%s was submitted, though %s had not succeeded", job.command, s.jobs[i-1].command)
		}
	}
}

func causalSubmission(c *Checker, s *Session) {
	for i := 1; i < len(s.jobs); i++ {
		if c.seen(); s.jobs[i-1].end == nil {
			c.fail("job %q was submitted before %q was seen to end", s.jobs[i].ID, s.jobs[i-1].ID)
		}
	}
	for _, job := range s.jobs {
		if job.ID == s.Refused && job.unsettled() {
			c.fail("job %q was reported as having no effect, though a restore lost its outcome", job.ID)
		}
	}
	if s.Restored {
		return // What it was told may have been taken away.
	}
	if receipt := protocol.Find(c.After.Receipts, s.Done); s.Done != "" && (receipt == nil || receipt.Code != "") {
		c.fail("job %q was reported as done, but has no successful receipt", s.Done)
	}
	if job := protocol.Find(c.After.Jobs, s.Refused); job != nil {
		if receipt := protocol.Find(c.After.Receipts, job.ID); !terminal(job.State) || receipt != nil && receipt.Code == "" {
			c.fail("job %q was reported as having no effect, but had one or still may", job.ID)
		}
	}
	if last := len(s.jobs) - 1; s.Succeeded && last >= 0 && !s.jobs[last].succeeded() {
		c.fail("the client reported success, but had not seen job %q succeed", s.jobs[last].ID)
	}
}

func checkedBeforeInsert(c *Checker, s *Session) {
	if s.Kind == Submitting && !s.Succeeded && !s.Cut && len(s.jobs) == 0 {
		c.seen()
	}
	for _, job := range s.jobs {
		code := c.refusal(jobOf(job.Op, job.Payload), job.control)
		// If its ID was taken, the receipt that the client read is another job's.
		if brain := job.code(); (brain == protocol.CodeInvalidFlags || brain == protocol.CodeForbiddenCapability) && job.end.Job.Payload == job.Payload {
			code = brain
		}
		if code != "" {
			c.fail("the client inserted job %q, which it could know would fail with %s", job.ID, code)
		}
	}
}

func safeRetry(c *Checker, s *Session) {
	for i, job := range s.jobs {
		lost := (job.code() == protocol.CodeTaskLeaseLost || job.code() == protocol.CodeTaskLeaseExpired) && !job.unsettled()
		dropped := job.end != nil && outcomeUnknown(job.end.Job.Code)
		if lost || dropped || job.code() == protocol.CodeStaleWrite {
			c.seen()
		}
		// How often the client tries is its own affair, so only a command's first job must be retried.
		first := i == 0 || s.jobs[i-1].Payload != job.Payload
		retried := i+1 < len(s.jobs) && s.jobs[i+1].Payload == job.Payload
		if dropped && first && !retried && !s.Cut && !job.unsettled() && job.end.Receipt == nil && job.end.Job.Payload == job.Payload {
			c.fail("job %q failed with %s before it ran, and the client did not retry it", job.ID, job.end.Job.Code)
		}
		if i+1 == len(s.jobs) {
			if lost && !s.Cut && s.Kind != Submitting {
				c.fail("the agent lost its task lease, and did not submit recover-stale")
			}
			break
		}
		switch next := s.jobs[i+1]; {
		case lost && next.command != protocol.CmdRecoverStale:
			c.fail("the agent lost its task lease, and submitted %s, not recover-stale", next.command)
		case next.command != job.command:
		case job.end == nil || job.succeeded() || job.unsettled():
			c.fail("job %q was retried as %q, though it may have taken effect", job.ID, next.ID)
		case job.code() == protocol.CodeStaleWrite && next.Payload == job.Payload:
			c.fail("the stale commit %q was retried without reconciling the generation", job.ID)
		}
	}
}

func finishOrder(c *Checker, s *Session) {
	if last := len(s.Calls) - 1; s.Kind == Leaving && s.Succeeded {
		if last < 0 || !endsInstance(s.Calls[last].Op) {
			c.fail("the agent left without ending its heartbeat")
		}
	}
	if s.Kind != Finishing {
		return
	}
	reconciled := int64(-1)
	for _, job := range s.jobs {
		if job.command == protocol.CmdCommit {
			if c.seen(); job.number("--expected-workstream-generation") != reconciled {
				c.fail("commit %q does not expect the generation that the agent had just read", job.ID)
			} else if !strings.Contains(job.flag("--evidence"), "sha256:") {
				c.fail("commit %q carries no evidence hash", job.ID)
			}
		}
		if job.end != nil && job.end.Receipt != nil {
			reconciled = job.end.Receipt.Result.WorkstreamGeneration
		}
	}
	moves := s.moves()
	for i, move := range slices.Backward(moves) {
		if move == "commit" && s.Done != "" {
			if !follows(moves[i+1:], []string{"verify-chain", "verify-claim-graph", "claim"}, s.Succeeded) {
				c.fail("finishing went %v", moves)
			}
			break
		}
	}
	if s.Succeeded && !s.Cut && (len(moves) == 0 || moves[len(moves)-1] != "beat") {
		c.fail("the agent did not refresh its heartbeat after finishing")
	}
}

func endsInstance(op protocol.Op) bool {
	beat, ok := op.(*protocol.Beat)
	return ok && beat.State == protocol.Ended
}

func reportsReceipt(c *Checker, s *Session) {
	if s.Kind != Working || len(s.Calls) == 0 || s.Calls[0].Reply == nil || s.Calls[0].Reply.Outcome != protocol.Granted {
		return
	}
	lease := s.Calls[0].Reply.Lease
	at := slices.IndexFunc(s.Calls, func(call Call) bool { return call.Op.Verb() == "result" })
	if at < 0 {
		if last := s.Calls[len(s.Calls)-1].Reply; !s.Cut && last != nil && last.Outcome != protocol.Refused {
			c.fail("the executor never reported job %q", lease.JobID)
		}
		return
	}
	c.seen()
	report, executed := s.Calls[at].Op.(*protocol.Finish), s.Calls[at-1]
	var want protocol.Code
	switch {
	case lease.Op == protocol.OpReadText:
		want = readOutcome(s.Files, lease, report)
	case executed.At-s.Calls[0].At > c.readPayload(lease.Payload).timeout:
		want = protocol.CodeTimeout
	case executed.Reply == nil || executed.Reply.Receipt == nil:
		want = "no result, since it has no receipt"
	default:
		want = executed.Reply.Receipt.Code
	}
	if report.Failure.Code != want || (report.State == protocol.Complete) != (want == "") {
		c.fail("the executor reported job %q as %s %s, but it should be %q", lease.JobID, report.State, report.Failure.Code, want)
	}
}

// readOutcome returns the code that a read_text job must fail with, if any (D6).
func readOutcome(files fs.FS, lease protocol.Lease, report *protocol.Finish) protocol.Code {
	var asked, got struct{ Path, Text string }
	_ = json.Unmarshal([]byte(lease.Payload), &asked) // Dispatch has passed it.
	text, err := fs.ReadFile(files, strings.TrimPrefix(asked.Path, "/brain/"))
	if err != nil || len(text) > protocol.MaxTextBytes {
		return protocol.CodeReadFailed
	}
	if report.State == protocol.Complete && (json.Unmarshal([]byte(report.Result), &got) != nil || got.Text != string(text)) {
		return "the whole file"
	}
	return ""
}
