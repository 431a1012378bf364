package properties

import (
	"cmp"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"bridgecheck/model/protocol"
)

// This file holds the invariants of the client library and the executor, which are judged by their sessions.

var reportsReceipt = Invariant{ID: "reports-receipt", Rules: rules("L6 D6"), Needs: protocol.HasClient, when: afterSession,
	Promise: "The executor reports the receipt, the whole file, or a timeout, and nothing else.",
	Premise: "The executor reports a job.",
	check: onSession(func(c *Checker, s *session) {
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
		c.exercised()
		report, executed := s.Calls[at].Op.(*protocol.Finish), s.Calls[at-1]
		var want protocol.Code
		switch {
		case lease.Op == protocol.OpReadText:
			want = readOutcome(s.Files, lease, report)
		case executed.At-s.Calls[0].At > c.parsePayload(lease.Payload).timeout:
			want = protocol.CodeTimeout
		case executed.Reply == nil || executed.Reply.Receipt == nil:
			want = "no result, since it has no receipt"
		default:
			if want = executed.Reply.Receipt.Code; want == "" && report.State == protocol.Complete {
				c.requireReceiptText(report, executed.Reply.Receipt)
			}
		}
		if report.Failure.Code != want || (report.State == protocol.Complete) != (want == "") {
			c.fail("the executor reported job %q as %s %s, but it should be %q", lease.JobID, report.State, report.Failure.Code, want)
		}
	}),
}

// requireReceiptText holds a result to the receipt. Needless escapes could make a long one too large to store.
func (c *Checker) requireReceiptText(report *protocol.Finish, receipt *protocol.Receipt) {
	var reported protocol.Receipt
	switch text := string(report.Result); {
	case json.Unmarshal([]byte(text), &reported) != nil || reported.JobID != receipt.JobID || reported.Result.Summary != receipt.Result.Summary:
		c.fail("the result of job %q is not its receipt: %.200s", report.JobID, text)
	case strings.Contains(text, `\u`) && needlessEscape.MatchString(strings.ReplaceAll(text, `\\`, "")):
		c.fail("the result of job %q escapes a character that JSON can hold as it is: %.200s", report.JobID, text)
	}
}

var needlessEscape = regexp.MustCompile(`\\u00(26|3[ce])`) // Go's default for &, < and >.

// fileText is the payload of a read_text job, or its result.
type fileText struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// readOutcome returns the code that a read_text job must fail with, if any.
func readOutcome(files fs.FS, lease protocol.Lease, report *protocol.Finish) protocol.Code {
	var asked, got fileText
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

var joining = []string{"health", "status", "verify-chain", "verify-claim-graph", "register-agent", "beat", "fabric", "claim"}

var joinOrder = Invariant{ID: "join-order", Rules: rules("C1"), Needs: protocol.HasClient, when: afterSession,
	Promise: "Joining takes its steps in order, each after the last has succeeded.",
	Premise: "An agent joins.",
	check: onSession(func(c *Checker, s *session) {
		if !c.exercisedIf(s.Kind == Joining && (len(s.Calls) > 0 || s.Succeeded)) {
			return
		}
		moves := s.moves()
		if !follows(moves, joining, s.Succeeded) {
			c.fail("joining went %v", moves)
		} else if first := s.Calls[0].Reply; len(moves) > 1 && (first == nil || first.Health.ExecutorState != protocol.Healthy) {
			c.fail("joining went on without a healthy executor")
		}
		if slices.ContainsFunc(s.Calls, func(call Call) bool {
			return call.Op.Verb() == "beat" && call.Reply != nil && call.Reply.Outcome == protocol.Refused
		}) {
			c.fail("joining started its heartbeat under an instance ID that was used")
		}
		for i, job := range s.jobs {
			if job.name == protocol.CmdRegisterAgent && job.flag("--type") != "CHAT" {
				c.fail("joining registered an agent of type %q", job.flag("--type"))
			}
			if job.name == protocol.CmdRegisterAgent && job.flag("--capabilities") != s.Capabilities.String() {
				c.fail("joining registered the capabilities %s, not %s", job.flag("--capabilities"), s.Capabilities)
			}
			// The commands of joining are numbered in their order, so a greater one is the next step, not a retry.
			if i > 0 && job.name <= protocol.CmdClaim && s.jobs[i-1].name < job.name && !s.jobs[i-1].succeeded() {
				c.fail("%s was submitted, though %s had not succeeded", job.name, s.jobs[i-1].name)
			}
		}
	}),
}

var safeRetry = Invariant{ID: "safe-retry", Rules: rules("C4"), Needs: protocol.HasClient, when: afterSession,
	Promise: "The client retries a job that the queue dropped, and never one that may have taken effect. It recovers a lost task lease.",
	Premise: "A job ends with an unknown outcome, a stale write or a lost task lease.",
	check: onSession(func(c *Checker, s *session) {
		for i, job := range s.jobs {
			lost := (job.code() == protocol.CodeTaskLeaseLost || job.code() == protocol.CodeTaskLeaseExpired) && !job.lostByRestore()
			dropped := job.end != nil && job.Op == protocol.OpBrain && outcomeUnknown(job.end.Job.Code)
			c.exercisedIf(lost || dropped || job.code() == protocol.CodeStaleWrite)
			// How often the client tries is its own affair, so only a command's first job must be retried.
			first := i == 0 || s.jobs[i-1].Payload != job.Payload
			retried := i+1 < len(s.jobs) && s.jobs[i+1].Payload == job.Payload
			if dropped && first && !retried && !s.Cut && !job.lostByRestore() && job.end.Receipt == nil && job.end.Job.Payload == job.Payload {
				c.fail("job %q failed with %s before it ran, and the client did not retry it", job.ID, job.end.Job.Code)
			}
			if i+1 == len(s.jobs) {
				if lost && !s.Cut && s.Kind != Submitting {
					c.fail("the agent lost its task lease, and did not submit recover-stale")
				}
				break
			}
			switch next := s.jobs[i+1]; {
			case lost && next.name != protocol.CmdRecoverStale:
				c.fail("the agent lost its task lease, and submitted %s, not recover-stale", next.name)
			case next.name != job.name:
			case job.end == nil || job.succeeded() || job.lostByRestore():
				c.fail("job %q was retried as %q, though it may have taken effect", job.ID, next.ID)
			case job.code() == protocol.CodeStaleWrite && next.Payload == job.Payload:
				c.fail("the stale commit %q was retried without reconciling the generation", job.ID)
			}
		}
	}),
}

var causalSubmission = Invariant{ID: "causal-submission", Rules: rules("C2"), Needs: protocol.HasClient, when: afterSession,
	Promise: "The client waits for each job, and reports only what its receipt shows.",
	Premise: "The client submits one job after another.",
	check: onSession(func(c *Checker, s *session) {
		for i := range s.jobs {
			if c.exercisedIf(i > 0) && s.jobs[i-1].end == nil {
				c.fail("job %q was submitted before %q was seen to end", s.jobs[i].ID, s.jobs[i-1].ID)
			}
		}
		for _, job := range s.jobs {
			if job.ID == s.Unknown && job.acknowledged && !s.Restored && !job.lostByRestore() {
				c.fail("the client was told that job %q is stored, and reported its outcome as unknown", job.ID)
			}
			if job.ID == s.Refused && job.lostByRestore() {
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
		if last := len(s.jobs) - 1; s.Kind == Reading && s.Succeeded && last >= 0 && s.jobs[last].end != nil {
			var file fileText
			if _ = json.Unmarshal([]byte(s.jobs[last].end.Job.Result), &file); file.Text != s.Text { // Another result has no text.
				c.fail("the client returned the text %.40q, and job %q has %.40q", s.Text, s.jobs[last].ID, file.Text)
			}
		}
		if s.Pending != "" && protocol.Find(c.After.Jobs, s.Pending) == nil && slices.ContainsFunc(s.jobs, func(job sent) bool { return job.ID == s.Pending }) {
			c.fail("job %q was reported as pending, but is not stored", s.Pending)
		}
		if last := len(s.jobs) - 1; last >= 0 && s.DeniesSubmission && s.Kind == Submitting {
			if job := protocol.Find(c.After.Jobs, s.jobs[last].ID); job != nil && job.Payload == s.jobs[last].Payload && job.Op == protocol.OpBrain {
				c.fail("the client's error says that nothing was submitted, but job %q is stored", job.ID)
			}
		}
	}),
}

var checkedBeforeInsert = Invariant{ID: "checked-before-insert", Rules: rules("C3"), Needs: protocol.HasClient, when: afterSession,
	Promise: "The client inserts no job that dispatch or the Brain's syntax would refuse.",
	Premise: "The client is asked to submit such a job.",
	check: onSession(func(c *Checker, s *session) {
		c.exercisedIf(s.Kind == Submitting && !s.Succeeded && !s.Cut && len(s.jobs) == 0)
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
	}),
}

var finishOrder = Invariant{ID: "finish-order", Rules: rules("C5"), Needs: protocol.HasClient, when: afterSession,
	Promise: "To finish, an agent hashes its evidence, reads the generation, commits, verifies and claims, in that order. To leave, it ends its heartbeat.",
	Premise: "An agent commits.",
	check: onSession(func(c *Checker, s *session) {
		if last := len(s.Calls) - 1; s.Kind == Leaving && s.Succeeded && (last < 0 || !endsInstance(s.Calls[last].Op)) {
			c.fail("the agent left without ending its heartbeat")
		}
		if s.Kind != Finishing {
			return
		}
		reconciled := int64(-1)
		for _, job := range s.jobs {
			if c.exercisedIf(job.name == protocol.CmdCommit) {
				if job.number("--expected-workstream-generation") != reconciled {
					c.fail("commit %q does not expect the generation that the agent had just read", job.ID)
				} else if !strings.Contains(job.flag("--evidence"), "sha256:") {
					c.fail("commit %q carries no evidence hash", job.ID)
				} else if job.ID == s.Unsaved {
					c.fail("commit %q was sent before its ID was saved, so after a crash the agent could not learn its fate", job.ID)
				}
			}
			if job.end != nil && job.end.Receipt != nil {
				reconciled = job.end.Receipt.Result.WorkstreamGeneration
			}
		}
		moves := s.moves()
		for i, move := range slices.Backward(moves) {
			if move == "commit" && s.Done != "" {
				after := moves[i+1:]
				if !follows(after, []string{"verify-chain", "verify-claim-graph", "claim"}, s.Succeeded) &&
					(!s.maySkipVerification() || !follows(after, []string{"claim"}, s.Succeeded)) {
					c.fail("finishing went %v", moves)
				}
				break
			}
		}
	}),
}

// maySkipVerification reports whether the history had outgrown the agent's budget. It may have, if the commit was an earlier call's.
func (s *session) maySkipVerification() bool {
	return s.VerifyBudget > 0 && !slices.ContainsFunc(s.jobs, func(job sent) bool {
		return job.ID == s.Done && job.succeeded() && job.end.Receipt.Result.Generation <= s.VerifyBudget
	})
}

var honestFinish = Invariant{ID: "honest-finish", Rules: rules("C2 C4"), Needs: protocol.HasClient, when: afterSession,
	Promise: "An agent never denies a commit that an earlier call made, and a command that has committed never ends as refused, pending or unknown.",
	Premise: "An agent finishes again after a commit that went through unseen, or a command fails after its commit.",
	check: onSession(func(c *Checker, s *session) {
		if other := cmp.Or(s.Refused, s.Pending, s.Unknown); c.exercisedIf(s.Kind == Finishing && s.Exits && s.Done != "" && !s.Succeeded) && other != "" {
			c.fail("job %q has committed the task, but the command ends with the fate of job %q", s.Done, other)
		}
		for i := 0; i < len(s.Earlier) && s.Kind == Finishing && s.Task != ""; i++ {
			sent := s.Earlier[i]
			command, job, receipt := c.parsePayload(sent.Payload), protocol.Find(c.After.Jobs, sent.ID), protocol.Find(c.After.Receipts, sent.ID)
			ours := command.name == protocol.CmdCommit && command.flag("--task") == s.Task && command.number("--lease-generation") == s.LeaseGeneration &&
				strings.Contains(command.flag("--evidence"), "sha256:") // A commit that it was asked to submit as it stands is not the agent's.
			if c.exercisedIf(ours && job != nil && job.Payload == sent.Payload && receipt != nil && receipt.Code == "") && s.DeniesCommit {
				c.fail("the agent was told that task %q is not committed, but its own job %q has committed it", s.Task, sent.ID)
			}
		}
	}),
}

func endsInstance(op protocol.Op) bool {
	beat, ok := op.(*protocol.Beat)
	return ok && beat.State == protocol.Ended
}
