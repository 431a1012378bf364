package model

import (
	"cmp"

	"bridgecheck/model/protocol"
)

func (b *brain) newTask(workstream string) protocol.Task {
	return protocol.Task{
		ID: b.id, Workstream: workstream, Success: b.text, Value: b.value, State: protocol.TaskFree,
		Requires: b.requires, Writes: b.writes, DependsOn: b.dependsOn, Guards: b.guards,
		FirstDependsOn: b.dependsOn, FirstGuards: b.guards,
	}
}

func (b *brain) addTask(task protocol.Task) {
	b.Tasks = append(b.Tasks, task)
	b.subject = &b.Tasks[len(b.Tasks)-1]
	b.result.Changed = true
	if b.generationOf(task.Workstream) == 0 { // B2
		b.touch(b.subject)
	}
}

// release moves a task to a state in which nobody holds it.
func (b *brain) release(task *protocol.Task, state protocol.TaskState) {
	task.State, task.Holder, task.ExpiresAt = state, "", 0
	b.touch(task)
}

func (b *brain) ensureTask() protocol.Code {
	if known := protocol.Find(b.Tasks, b.id); known != nil {
		if known.Workstream != b.workstream || known.Success != b.text || known.Value != b.value ||
			known.Requires != b.requires || known.Writes != b.writes ||
			known.FirstDependsOn != b.dependsOn || known.FirstGuards != b.guards {
			return protocol.CodeIDConflict
		}
		b.subject = known
		return ""
	}
	if code := b.referencesExist(); code != "" {
		return code
	}
	b.addTask(b.newTask(b.workstream))
	return ""
}

// held is B5. The caller's own checks of existence come before those of the lease (B1).
func (b *brain) held(existence protocol.Code) (*protocol.Task, protocol.Code) {
	task := protocol.Find(b.Tasks, b.task)
	if code := cmp.Or(b.agentExists(), unless(task != nil, protocol.CodeUnknownTask), existence); code != "" {
		return nil, code
	}
	return task, cmp.Or(
		unless(task.Holder == b.agent && task.LeaseGeneration == b.leaseGeneration, protocol.CodeTaskLeaseLost),
		unless(active(b.now, task.ExpiresAt), protocol.CodeTaskLeaseExpired),
	)
}

func (b *brain) renewLease() protocol.Code {
	task, code := b.held("")
	if code != "" {
		return code
	}
	if expiry := b.now + protocol.Time(b.seconds); expiry > task.ExpiresAt {
		task.ExpiresAt, b.result.Changed = expiry, true
	}
	b.subject = task
	return ""
}

func (b *brain) checkpoint() protocol.Code {
	task, code := b.held("")
	if code != "" {
		return code
	}
	b.subject, b.result.Changed = task, task.Checkpoint != b.text
	task.Checkpoint = b.text
	return ""
}

// commit is B3.
func (b *brain) commit() protocol.Code {
	task, code := b.held("")
	switch {
	case code != "":
		return code
	case b.expects != b.generationOf(task.Workstream) && !b.model.hasWaiver(NoGenerationGuard):
		b.subject = task
		return protocol.CodeStaleWrite
	case !all(task.Guards, b.isValid):
		return protocol.CodeGuardInvalid
	}
	b.subject, task.Result, task.Evidence = task, b.text, b.evidence
	b.release(task, protocol.TaskDone)
	b.result.ExpiredLeases = b.expiredLeases()
	return ""
}

func (b *brain) delegateTask() protocol.Code {
	parent, code := b.held(cmp.Or(unless(!b.isTask(b.id), protocol.CodeIDConflict), b.referencesExist()))
	if code != "" {
		return code
	}
	if b.reaches(b.dependsOn, parent.ID, map[string]bool{}) {
		return protocol.CodeDependencyCycle
	}
	parent.DependsOn = parent.DependsOn.With(b.id)
	b.release(parent, protocol.TaskFree)
	b.addTask(b.newTask(parent.Workstream))
	return ""
}

// reaches reports whether one of the tasks is the target, or depends on it, directly or not.
func (b *brain) reaches(tasks protocol.Set, target string, visited map[string]bool) bool {
	for id := range tasks.All() {
		if visited[id] {
			continue
		}
		visited[id] = true
		if id == target || b.reaches(protocol.Find(b.Tasks, id).DependsOn, target, visited) {
			return true
		}
	}
	return false
}

// editTask is supersede-task-context and migrate-task-invariants.
func (b *brain) editTask() protocol.Code {
	task := protocol.Find(b.Tasks, b.id)
	if task == nil {
		return protocol.CodeUnknownTask
	}
	if code := cmp.Or(b.referencesExist(), unless(task.State != protocol.TaskDone, protocol.CodeTaskDone)); code != "" {
		return code
	}
	before := *task
	b.subject = task
	if b.command == protocol.CmdSupersedeTaskContext {
		task.Context = b.text
	} else {
		task.Guards = b.guards
	}
	switch {
	case *task == before:
	case task.State == protocol.TaskLeased:
		b.release(task, protocol.TaskFree)
	default:
		b.touch(task)
	}
	return ""
}

// LeaseExpired reports whether a task is LEASED under a lease that is no longer active (B5).
func LeaseExpired(task *protocol.Task, now protocol.Time) bool {
	return task.State == protocol.TaskLeased && !active(now, task.ExpiresAt)
}

func (b *brain) expiredLeases() (count int64) {
	for i := range b.Tasks {
		if LeaseExpired(&b.Tasks[i], b.now) {
			count++
		}
	}
	return count
}

func (b *brain) recoverStale() {
	for i := range b.Tasks {
		if task := &b.Tasks[i]; LeaseExpired(task, b.now) {
			b.release(task, protocol.TaskFree)
			b.result.Freed = b.result.Freed.With(task.ID)
		}
	}
}

func (b *brain) reconcileBlocks() {
	for i := range b.Tasks {
		task := &b.Tasks[i]
		switch sound := all(task.Guards, b.isValid); {
		case sound && task.State == protocol.TaskBlocked:
			b.release(task, protocol.TaskFree)
			b.result.Freed = b.result.Freed.With(task.ID)
		case !sound && (task.State == protocol.TaskFree || task.State == protocol.TaskLeased):
			b.release(task, protocol.TaskBlocked)
			b.result.Blocked = b.result.Blocked.With(task.ID)
		}
	}
}
