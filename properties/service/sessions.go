package service

import (
	"encoding/json"
	"slices"

	"bridgecheck/model/protocol"
)

// agent is what the commands of one agent have done so far.
type agent struct {
	left      bool
	holds     string // The task that the latest command was left with, if it ended by itself.
	ended     bool   // Whether it did.
	finishing string // The task that the present command names.

	commit      *protocol.Enqueue // The latest that was sent.
	commitLease string            // Its task and lease generation.
	harmless    bool              // Whether a command has seen that it took no effect.
}

// Joining says that a command starts a new session for the agent.
func (h *History) Joining(name string) { h.agents[name] = &agent{} }

// Resumed says that a command has found the agent's session, with this task in hand. If it is to finish a task, it names that.
func (h *History) Resumed(name, holds, finishing string) {
	a := h.agents[name]
	if a == nil {
		return
	}
	h.exercised(SessionResumes)
	if a.left {
		h.fail(SessionResumes, "%s has left, and still has a session", name)
	} else if a.ended && a.holds != holds {
		h.fail(SessionResumes, "the last command of %s ended with the task %q in hand, and the next starts with %q", name, a.holds, holds)
	}
	a.ended, a.finishing = false, finishing
}

// CommandEnded says that a command that had a session has ended by itself, with this task in hand, or by leaving.
func (h *History) CommandEnded(name, holds string, left bool) {
	if a := h.agents[name]; a != nil {
		a.holds, a.ended, a.left = holds, true, left
	}
}

func (h *History) checkCommit(call *Call) {
	a := h.agents[call.Caller]
	job, inserts := call.Op.(*protocol.Enqueue)
	var payload struct{ Args []string }
	if a == nil || !inserts || json.Unmarshal([]byte(job.Payload), &payload) != nil || len(payload.Args) == 0 || payload.Args[0] != "commit" {
		return
	}
	flag := func(name string) string {
		return payload.Args[min(slices.Index(payload.Args, name)+1, len(payload.Args)-1)]
	}
	lease := flag("--task") + " " + flag("--lease-generation")
	switch {
	case a.finishing != "" && a.finishing != flag("--task"):
		h.fail(SessionResumes, "%s was told to finish task %q, and commits %q", call.Caller, a.finishing, flag("--task"))
	case a.commit != nil && a.commit.ID == job.ID:
		return
	case a.commitLease == lease && !a.harmless:
		h.fail(SessionResumes, "%s sends the commit %q, though it has not seen its commit %q fail", call.Caller, job.ID, a.commit.ID)
	}
	a.commit, a.commitLease, a.harmless = job, lease, false
}

// noteFate notes a reply by which an agent learns that its commit took no effect, or was never stored.
func (h *History) noteFate(call *Call, reply *protocol.Reply) {
	a := h.agents[call.Caller]
	if read, isRead := call.Op.(*protocol.ReadJob); isRead && a != nil && a.commit != nil && a.commit.ID == read.ID {
		a.harmless = reply.Job == nil || ended(reply.Job) && (reply.Receipt == nil || reply.Receipt.Code != "")
	}
}
