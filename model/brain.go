package model

import (
	"cmp"

	"bridgecheck/model/protocol"
)

// brain is one command at work. Each method returns the code of its refusal,
// and makes every check before its first change (B1).
type brain struct {
	*protocol.State
	*request
	model *Model
	now   protocol.Time

	result  protocol.Result
	subject *protocol.Task // The task that the result describes.
	raised  []string       // The workstreams of the tasks that it changed.
}

// run obeys the command of a job, and returns its receipt.
func (m *Model) run(s *protocol.State, now protocol.Time, job *protocol.Job) *protocol.Receipt {
	b := brain{State: s, request: m.request(job.Payload), model: m, now: now}
	code := b.syntax
	if code == "" {
		code = b.obey()
	}
	if b.result.Changed {
		b.record(job.ID)
	}
	r := &b.result
	if task := b.subject; task != nil {
		r.Task, r.Workstream, r.LeaseGeneration, r.LeaseExpiresAt = task.ID, task.Workstream, task.LeaseGeneration, task.ExpiresAt
		if b.command != protocol.CmdRenewLease && b.command != protocol.CmdCheckpoint && b.command != protocol.CmdCommit {
			r.Success, r.Context, r.Checkpoint = task.Success, task.Context, task.Checkpoint
		}
	}
	r.Generation, r.WorkstreamGeneration = int64(len(s.Events)), b.generationOf(r.Workstream)
	r.Freed, r.Blocked, r.Invalidated = boundedSet(r.Freed, &r.Cut), boundedSet(r.Blocked, &r.Cut), boundedSet(r.Invalidated, &r.Cut)
	r.Raised = bounded(r.Raised, protocol.ReceiptListLimit, &r.Cut)
	return &protocol.Receipt{JobID: job.ID, Code: code, Result: *r}
}

func (b *brain) obey() protocol.Code {
	switch b.command {
	case protocol.CmdStatus:
		b.result.Status = b.status()
	case protocol.CmdVerifyChain, protocol.CmdVerifyClaimGraph:
		// Nothing in the model can damage either.
	case protocol.CmdRegisterAgent:
		return b.registerAgent()
	case protocol.CmdEnsureTask:
		return b.ensureTask()
	case protocol.CmdClaim:
		return b.claim()
	case protocol.CmdRenewLease:
		return b.renewLease()
	case protocol.CmdCommit:
		return b.commit()
	case protocol.CmdRecoverStale:
		b.recoverStale()
	case protocol.CmdCheckpoint:
		return b.checkpoint()
	case protocol.CmdDelegateTask:
		return b.delegateTask()
	case protocol.CmdAddClaim:
		return b.addFact()
	case protocol.CmdInvalidateClaim:
		return b.invalidateFact()
	case protocol.CmdSupersedeTaskContext, protocol.CmdMigrateTaskInvariants:
		return b.editTask()
	case protocol.CmdReconcileCausalBlocks:
		b.reconcileBlocks()
	}
	return ""
}

// touch notes that a task was the first of its workstream, or was claimed, completed, freed, blocked or edited (B2).
func (b *brain) touch(task *protocol.Task) {
	b.result.Changed = true
	b.raised = append(b.raised, task.Workstream)
}

// record is B2.
func (b *brain) record(jobID string) {
	named := b.agent
	if b.command == protocol.CmdRegisterAgent {
		named = b.id
	}
	b.Events = append(b.Events, protocol.Event{
		Generation: int64(len(b.Events) + 1), At: b.now, JobID: jobID, Command: b.command, Agent: named,
	})
	if agent := protocol.Find(b.Agents, named); agent != nil {
		agent.SeenAt = max(agent.SeenAt, b.now)
	}
	for id := range protocol.SetOf(b.raised...).All() {
		workstream := protocol.Workstream{ID: id, Generation: b.generationOf(id) + 1}
		b.Workstreams = protocol.Put(b.Workstreams, workstream)
		if b.subject == nil {
			b.result.Raised = append(b.result.Raised, workstream)
		}
	}
}

func (b *brain) generationOf(id string) int64 {
	if workstream := protocol.Find(b.Workstreams, id); workstream != nil {
		return workstream.Generation
	}
	return 0
}

func (b *brain) registerAgent() protocol.Code {
	switch known := protocol.Find(b.Agents, b.id); {
	case known == nil:
		b.Agents = protocol.Put(b.Agents, protocol.Agent{ID: b.id, Workstream: b.workstream, Role: b.role, Type: b.kind, Capabilities: b.capabilities})
		b.result.Changed = true
	case known.Workstream != b.workstream || known.Role != b.role || known.Type != b.kind || known.Capabilities != b.capabilities:
		return protocol.CodeIDConflict
	}
	b.result.Workstream = b.workstream
	return ""
}

func (b *brain) status() *protocol.Status {
	s := b.State
	status := &protocol.Status{Agents: int64(len(s.Agents)), Facts: int64(len(s.Facts)), Expired: b.expiredLeases()}
	for i := range s.Tasks {
		task := &s.Tasks[i]
		switch task.State {
		case protocol.TaskFree:
			status.Free++
		case protocol.TaskLeased:
			status.Leased++
		case protocol.TaskBlocked:
			status.Blocked++
		case protocol.TaskDone:
			status.Done++
			continue
		}
		status.Tasks = append(status.Tasks, protocol.TaskSummary{
			ID: task.ID, Workstream: task.Workstream, State: task.State, Holder: task.Holder, LeaseGeneration: task.LeaseGeneration,
			Expired: LeaseExpired(task, b.now),
		})
	}
	status.Tasks = bounded(status.Tasks, protocol.ListLimit, &status.Cut)
	status.Workstreams = append(status.Workstreams, bounded(s.Workstreams, protocol.ListLimit, &status.Cut)...) // A copy, and nil if empty.
	return status
}

// unless returns code if ok is false, so that cmp.Or can pick the first refusal.
func unless(ok bool, code protocol.Code) protocol.Code {
	if ok {
		return ""
	}
	return code
}

// all reports whether every member of the set passes.
func all(set protocol.Set, passes func(string) bool) bool {
	for member := range set.All() {
		if !passes(member) {
			return false
		}
	}
	return true
}

func (b *brain) isTask(id string) bool  { return protocol.Find(b.Tasks, id) != nil }
func (b *brain) isFact(id string) bool  { return protocol.Find(b.Facts, id) != nil }
func (b *brain) isValid(id string) bool { return protocol.Find(b.Facts, id).Valid }

func (b *brain) agentExists() protocol.Code {
	return unless(protocol.Find(b.Agents, b.agent) != nil, protocol.CodeUnknownAgent)
}

func (b *brain) referencesExist() protocol.Code {
	return cmp.Or(
		unless(all(b.dependsOn, b.isTask), protocol.CodeUnknownTask),
		unless(all(b.guards, b.isFact), protocol.CodeUnknownFact),
	)
}
