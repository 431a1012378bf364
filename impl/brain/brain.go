// Package brain is the task coordinator: its sixteen commands, and the hash chain of what they did (section B).
package brain

import (
	"fmt"
	"maps"
	"slices"

	"bridgecheck/impl/store"
	"bridgecheck/impl/syntax"
	"bridgecheck/model/protocol"
)

// command is one command under way. Every handler makes all its checks before
// its first write, so a refusal changes nothing (B1).
type command struct {
	*syntax.Call
	tx      *store.Tx
	now     protocol.Time
	head    head
	actor   *agent           // The agent that the event will name.
	changes []byte           // The rows written so far, as the event will list them.
	raised  map[string]int64 // The workstreams raised so far, with their new generations.
	result  protocol.Result
}

// A refusal is nil when a command succeeds.
type refusal = *protocol.Failure

func refuse(code protocol.Code, format string, args ...any) refusal {
	return &protocol.Failure{Code: code, Message: fmt.Sprintf(format, args...)}
}

// handlers lacks the two verifications, which run in two steps: see Verifier.
var handlers = [protocol.LastCommand + 1]func(*command) refusal{
	protocol.CmdStatus:                (*command).status,
	protocol.CmdRegisterAgent:         (*command).registerAgent,
	protocol.CmdEnsureTask:            (*command).ensureTask,
	protocol.CmdClaim:                 (*command).claim,
	protocol.CmdRenewLease:            (*command).renewLease,
	protocol.CmdCommit:                (*command).commit,
	protocol.CmdRecoverStale:          (*command).recoverStale,
	protocol.CmdCheckpoint:            (*command).checkpoint,
	protocol.CmdDelegateTask:          (*command).delegateTask,
	protocol.CmdAddClaim:              (*command).addClaim,
	protocol.CmdInvalidateClaim:       (*command).invalidateClaim,
	protocol.CmdSupersedeTaskContext:  (*command).supersedeTaskContext,
	protocol.CmdMigrateTaskInvariants: (*command).migrateTaskInvariants,
	protocol.CmdReconcileCausalBlocks: (*command).reconcileCausalBlocks,
}

// Run runs any command that has no Verifier.
func Run(tx *store.Tx, now protocol.Time, jobID string, args []string) protocol.Receipt {
	call, failure := syntax.Parse(args)
	c := &command{Call: call, tx: tx, now: now, head: readHead(tx)}
	if failure.Code != "" {
		return c.receipt(jobID, &failure)
	}
	if refused := c.findActor(); refused != nil {
		return c.receipt(jobID, refused)
	}
	refused := handlers[call.Command](c)
	if len(c.changes) > 0 { // B2
		c.appendEvent(jobID, args, c.markActorSeen())
		c.result.Changed = true
	}
	return c.receipt(jobID, refused)
}

func (c *command) receipt(jobID string, refused refusal) protocol.Receipt {
	receipt := protocol.Receipt{JobID: jobID, Result: c.result}
	receipt.Result.Generation = c.head.Generation
	if refused != nil {
		receipt.Code, receipt.Message = refused.Code, refused.Message
	}
	return receipt
}

// findActor is the first check of every command that takes --agent.
func (c *command) findActor() refusal {
	if c.Agent == "" {
		return nil
	}
	if c.actor = c.agent(c.Agent); c.actor == nil {
		return refuse(protocol.CodeUnknownAgent, "agent %.80q is not registered", c.Agent)
	}
	return nil
}

// markActorSeen returns the ID that the event names, if any (H4).
func (c *command) markActorSeen() string {
	if c.actor == nil {
		return ""
	}
	c.actor.seenAt = max(c.actor.seenAt, c.now)
	c.saveAgent(c.actor)
	return c.actor.id
}

func (c *command) generationOf(workstream string) int64 {
	if generation, ok := c.raised[workstream]; ok {
		return generation
	}
	return c.tx.Row(workstreams.selectOne, workstream).Int(1)
}

// raise raises a workstream's generation, once in a command however often it is called (B2).
func (c *command) raise(workstream string) {
	if _, ok := c.raised[workstream]; ok {
		return
	}
	if c.raised == nil {
		c.raised = map[string]int64{}
	}
	stored := c.load(workstreams, workstream)
	c.raised[workstream] = stored.Int(1) + 1
	c.save(workstreams, &stored, store.Row{workstream, c.raised[workstream]})
}

func (c *command) reportRaised() {
	for _, id := range slices.Sorted(maps.Keys(c.raised)) {
		c.result.Raised = append(c.result.Raised, protocol.Workstream{ID: id, Generation: c.raised[id]})
	}
}

func (c *command) reportWorkstream(id string) {
	c.result.Workstream, c.result.WorkstreamGeneration = id, c.generationOf(id)
}

// reportLease leaves out the task's texts. Its holder has them, and each receipt is stored for good.
func (c *command) reportLease(t *task) {
	c.reportWorkstream(t.workstream)
	c.result.Task, c.result.LeaseGeneration, c.result.LeaseExpiresAt = t.id, t.leaseGeneration, t.expiresAt
}

func (c *command) reportTask(t *task) {
	c.reportLease(t)
	c.result.Success, c.result.Context, c.result.Checkpoint = t.success, t.context, t.checkpoint
}

func (c *command) registerAgent() refusal {
	capabilities := setOf(c.Capabilities)
	known := c.agent(c.ID)
	if known == nil {
		c.actor = &agent{id: c.ID, workstream: c.Workstream, role: c.Role, kind: c.Type, capabilities: capabilities, seenAt: c.now}
		c.saveAgent(c.actor)
	} else if known.workstream != c.Workstream || known.role != c.Role || known.kind != c.Type || known.capabilities != capabilities { // B1
		return refuse(protocol.CodeIDConflict, "agent %.80q is registered with other details", c.ID)
	}
	c.reportWorkstream(c.Workstream)
	return nil
}

func (c *command) status() refusal {
	n := c.head.counts
	status := &protocol.Status{Agents: n.agents, Facts: n.facts, Free: n.free, Leased: n.leased, Blocked: n.blocked, Done: n.done}
	status.Expired = ExpiredLeases(c.tx, c.now)
	for row := range c.tx.Rows(`SELECT id, generation FROM brain_workstreams ORDER BY id`) {
		if len(status.Workstreams) == protocol.ListLimit {
			status.Cut = true
			break
		}
		status.Workstreams = append(status.Workstreams, protocol.Workstream{ID: row.Text(0), Generation: row.Int(1)})
	}
	for row := range c.tx.Rows(`SELECT id, workstream, state, holder, lease_generation, lease_expires_at FROM brain_tasks INDEXED BY brain_tasks_open
		WHERE state <> 'DONE' ORDER BY seq`) {
		if len(status.Tasks) == protocol.ListLimit {
			status.Cut = true
			break
		}
		status.Tasks = append(status.Tasks, protocol.TaskSummary{
			ID: row.Text(0), Workstream: row.Text(1), State: protocol.TaskState(row.Text(2)), Holder: row.Text(3), LeaseGeneration: row.Int(4),
			Expired: row.Text(3) != "" && c.expired(row.Time(5)),
		})
	}
	c.result.Status = status
	return nil
}
