package brain

import (
	"slices"

	"bridgecheck/model/protocol"
)

func (c *command) knownTask(id string) (*task, refusal) {
	if t := c.task(id); t != nil {
		return t, nil
	}
	return nil, refuse(protocol.CodeUnknownTask, "there is no task %.80q", id)
}

// change saves a task, and raises its workstream (B2).
func (c *command) change(t *task) {
	c.saveTask(t)
	c.raise(t.workstream)
}

// release puts a task in a state that has no holder.
func (t *task) release(state protocol.TaskState) { t.state, t.holder, t.expiresAt = state, "", 0 }

func (c *command) definition(workstream string) definition {
	return definition{workstream, c.Text, c.Value, setOf(c.Requires), setOf(c.Writes), setOf(c.DependsOn), setOf(c.Guards)}
}

// newTask checks the references of the task that the flags define, and writes nothing.
func (c *command) newTask(workstream string) (*task, refusal) {
	t := &task{id: c.ID, definition: c.definition(workstream), state: protocol.TaskFree, evidence: emptySet}
	t.dependsOn, t.guards = t.firstDependsOn, t.firstGuards
	for id := range c.DependsOn.All() {
		dependency, refused := c.knownTask(id)
		if refused != nil {
			return nil, refused
		}
		if dependency.state != protocol.TaskDone { // B4
			t.waiting++
		}
	}
	return t, c.knownFacts(c.Guards)
}

// addTask raises only a workstream that had no task. A new task changes nothing that a commit
// rests on, and if it made commits stale, a steady producer would keep every agent from finishing (B2).
func (c *command) addTask(t *task) {
	c.saveTask(t)
	if c.generationOf(t.workstream) == 0 {
		c.raise(t.workstream)
	}
	for id := range c.DependsOn.All() {
		c.link(taskDependents, id, t.id)
	}
}

func (c *command) ensureTask() refusal {
	if known := c.task(c.ID); known != nil {
		if known.definition != c.definition(c.Workstream) { // B1
			return refuse(protocol.CodeIDConflict, "task %.80q was defined with other details", c.ID)
		}
		c.reportTask(known)
		return nil
	}
	t, refused := c.newTask(c.Workstream)
	if refused != nil {
		return refused
	}
	c.addTask(t)
	c.reportTask(t)
	return nil
}

func (c *command) delegateTask() refusal {
	parent, refused := c.knownTask(c.Task)
	if refused != nil {
		return refused
	}
	if c.task(c.ID) != nil {
		return refuse(protocol.CodeIDConflict, "there is already a task %.80q", c.ID)
	}
	child, refused := c.newTask(parent.workstream)
	if refused != nil {
		return refused
	}
	if refused := c.checkLease(parent); refused != nil {
		return refused
	}
	if c.dependenciesReach(parent.id) {
		return refuse(protocol.CodeDependencyCycle, "task %.80q would depend on its parent %.80q", child.id, parent.id)
	}
	c.addTask(child)
	parent.release(protocol.TaskFree)
	parent.dependsOn = setOf(protocol.SetOf(append(parent.dependsOn.members(c.tx), child.id)...))
	parent.waiting++
	c.change(parent)
	c.link(taskDependents, child.id, parent.id)
	c.reportTask(child)
	return nil
}

// dependenciesReach reports whether --depends-on names a task, directly or through others.
func (c *command) dependenciesReach(target string) bool {
	seen := map[string]bool{}
	for next := slices.Collect(c.DependsOn.All()); len(next) > 0; next = next[1:] {
		id := next[0]
		if id == target {
			return true
		}
		if !seen[id] {
			seen[id] = true
			if row := c.tx.Row(`SELECT depends_on FROM brain_tasks WHERE id = ?`, id); row != nil {
				next = append(next, set(row.Text(0)).members(c.tx)...)
			}
		}
	}
	return false
}

func (c *command) supersedeTaskContext() refusal {
	t, refused := c.knownTask(c.ID)
	if refused != nil {
		return refused
	}
	return edit(c, t, &t.context, c.Text)
}

func (c *command) migrateTaskInvariants() refusal {
	t, refused := c.knownTask(c.ID)
	if refused != nil {
		return refused
	}
	if refused := c.knownFacts(c.Guards); refused != nil {
		return refused
	}
	return edit(c, t, &t.guards, setOf(c.Guards))
}

// edit replaces a field of a task. Its holder took it on other terms, and so loses it.
func edit[T comparable](c *command, t *task, field *T, value T) refusal {
	if t.state == protocol.TaskDone {
		return refuse(protocol.CodeTaskDone, "task %.80q is DONE", t.id)
	}
	if *field != value { // B1
		*field = value
		if t.state == protocol.TaskLeased {
			t.release(protocol.TaskFree)
		}
		c.change(t)
	}
	c.reportTask(t)
	return nil
}

func (c *command) reconcileCausalBlocks() refusal {
	var block, free []string
	for row := range c.tx.Rows(`SELECT id, state, guards FROM brain_tasks INDEXED BY brain_tasks_open WHERE state <> 'DONE'`) {
		blocked := protocol.TaskState(row.Text(1)) == protocol.TaskBlocked
		switch _, invalid := c.firstInvalid(set(row.Text(2))); {
		case invalid && !blocked:
			block = append(block, row.Text(0))
		case !invalid && blocked:
			free = append(free, row.Text(0))
		}
	}
	c.result.Blocked = c.releaseAll(block, protocol.TaskBlocked)
	c.result.Freed = c.releaseAll(free, protocol.TaskFree)
	c.reportRaised()
	return nil
}

func (c *command) releaseAll(ids []string, state protocol.TaskState) protocol.Set {
	for t := range each(ids, c.task) {
		t.release(state)
		c.change(t)
	}
	return protocol.SetOf(ids...)
}
