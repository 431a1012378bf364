package world

import (
	"errors"
	"strconv"

	"bridgecheck/impl/client"
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/engine/actors"
)

// words is a reply as text: what a trace shows, an expectation matches and the digest covers.
type words []byte

// CallText, ReplyText and FailureText are what a trace shows of an operation, of its reply, and of a caller's error.

func CallText(op protocol.Op) string                        { return string(words(nil).call(op)) }
func ReplyText(r *protocol.Reply, now protocol.Time) string { return string(words(nil).reply(r, now)) }
func FailureText(err error) string                          { return string(words(nil).failure(err)) }

func (t words) word(text string) words {
	if len(t) > 0 {
		t = append(t, ' ')
	}
	return scenarios.AppendWord(t, text)
}

// text adds name=value, unless the value is empty.
func (t words) text(name, value string) words {
	if value == "" {
		return t
	}
	return scenarios.AppendWord(append(t.word(name), '='), value)
}

func (t words) number(name string, value int64) words {
	return strconv.AppendInt(append(t.word(name), '='), value, 10)
}

// count adds a number, unless the subject does not report it.
func (t words) count(name string, value int64) words {
	if value == protocol.Unreported {
		return t
	}
	return t.number(name, value)
}

func (t words) flag(name string, set bool) words {
	if set {
		return t.word(name)
	}
	return t
}

func (t words) set(name string, set protocol.Set) words {
	for member := range set.All() {
		t = t.text(name, member)
	}
	return t
}

// reply adds a reply. Times are given in seconds from now.
func (t words) reply(r *protocol.Reply, now protocol.Time) words {
	switch {
	case r.Job != nil:
		t = t.word(string(r.Job.State))
		if r.Job.Code != "" {
			t = t.word(string(r.Job.Code))
		}
		t = t.text("owner", string(r.Job.Owner)).flag("cut", r.Cut)
		if r.Receipt == nil {
			return t.text("receipt", "none")
		}
		return t.text("receipt", head(r.Receipt))
	case r.Receipt != nil:
		return t.word(head(r.Receipt)).result(&r.Receipt.Result, now)
	case r.Health != nil:
		return t.health(r.Health)
	case r.Fabric != nil:
		f := r.Fabric
		return t.word("ok").count("capacity", f.Capacity).count("recent", f.RecentAgentCount).count("live", f.LiveInstanceCount).flag("cut", f.Cut)
	case r.JobID != "":
		return t.word(string(r.Outcome)).word(r.JobID)
	}
	return t.word(string(r.Outcome))
}

func head(receipt *protocol.Receipt) string {
	if receipt.Code == "" {
		return "ok"
	}
	return string(receipt.Code)
}

func (t words) result(r *protocol.Result, now protocol.Time) words {
	t = t.flag("changed", r.Changed).number("generation", r.Generation).text("task", r.Task)
	if r.Workstream != "" {
		t = t.number("workstream-generation", r.WorkstreamGeneration)
	}
	if r.LeaseExpiresAt != 0 {
		t = t.number("lease", r.LeaseGeneration).number("expires-in", int64(r.LeaseExpiresAt-now))
	}
	t = t.text("context", r.Context).text("checkpoint", r.Checkpoint)
	t = t.set("freed", r.Freed).set("blocked", r.Blocked).set("invalidated", r.Invalidated).flag("cut", r.Cut)
	if len(r.Waiting) > 0 {
		t = t.text("waits-for", string(r.Waiting[0].For))
	}
	if r.ExpiredLeases > 0 {
		t = t.number("expired", r.ExpiredLeases)
	}
	if s := r.Status; s != nil {
		t = t.number("agents", s.Agents).number("free", s.Free).number("leased", s.Leased).number("blocked", s.Blocked)
		t = t.number("done", s.Done).flag("cut", s.Cut)
		if s.Expired > 0 {
			t = t.number("expired", s.Expired)
		}
	}
	return t
}

func (t words) health(h *protocol.Health) words {
	if t = t.word(string(h.ExecutorState)); h.Authority.Writer != "" { // Another program's health need not name it.
		t = t.text("writer", string(h.Authority.Writer)).number("epoch", h.Authority.Epoch)
	}
	t = t.text("host", string(h.WorkerState)).flag("instance-identity", h.InstanceIdentityAvailable)
	t = t.text("durability", string(h.Durability.State))
	if h.Durability.Lag != nil {
		t = t.number("lag", *h.Durability.Lag)
	}
	return t
}

// failure adds the reason why an actor has no reply.
func (t words) failure(err error) words {
	refused, isRefused := errors.AsType[*client.RefusedError](err)
	switch {
	case isRefused:
		return t.word(string(protocol.Refused)).word(string(refused.Code)).flag("unsent", refused.JobID == "")
	case errors.As(err, new(*client.PendingError)):
		return t.word("pending")
	case errors.As(err, new(*client.UnknownError)):
		return t.word("unknown")
	case errors.As(err, new(*protocol.Refusal)):
		return t.word(string(protocol.Refused))
	case errors.Is(err, client.ErrUnhealthy):
		return t.word("unhealthy")
	case errors.Is(err, client.ErrNoTask):
		return t.word("no-task")
	case errors.Is(err, actors.ErrCrashed):
		return t.word("crashed")
	case errors.Is(err, actors.ErrLost):
		return t.word("lost")
	}
	return t.word("error")
}

// call adds an operation, as it appears inside a step of several.
func (t words) call(op protocol.Op) words {
	t = t.word(op.Verb())
	switch op := op.(type) {
	case *protocol.Enqueue:
		return append(append(t.word(op.ID), ' '), op.Payload...)
	case *protocol.ReadJob:
		return t.word(op.ID)
	case *protocol.Poll:
		return t.word(op.Worker)
	case *protocol.Tick:
		return t.word(op.Worker)
	case *protocol.Execute:
		return t.word(op.JobID)
	case *protocol.Finish:
		return t.word(op.JobID).word(string(op.State)).text("code", string(op.Failure.Code))
	case *protocol.Beat:
		return t.word(op.Instance).word(string(op.State))
	}
	return t
}
