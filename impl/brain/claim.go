package brain

import (
	"slices"
	"strings"

	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

func (c *command) claim() refusal {
	for held := range each(c.ids(`SELECT id FROM brain_tasks WHERE state = 'LEASED' AND holder = ?`, c.Agent), c.task) { // B4
		c.reportTask(held)
		return refuse(protocol.CodeAgentHoldsTask, "agent %.80q still holds task %.80q", c.Agent, held.id)
	}
	s := search{command: c, capabilities: c.actor.capabilities.members(c.tx)}
	t := s.bestReadyTask()
	if t == nil {
		c.reportWorkstream(c.actor.workstream)
		c.result.ExpiredLeases = ExpiredLeases(c.tx, c.now)
		s.reportWaiting()
		return nil
	}
	t.state, t.holder, t.expiresAt = protocol.TaskLeased, c.Agent, c.now+protocol.Time(c.Seconds)
	t.leaseGeneration++ // B5
	c.change(t)
	c.reportTask(t)
	return nil
}

// A search looks through the tasks of a workstream for one agent.
type search struct {
	*command
	capabilities []string
	writers      map[string]string // The holder of each resource that a LEASED task writes. It is read at its first use.
}

// A stage is the state of a task that is not DONE, except that a FREE task whose dependencies are not all DONE is DEPENDENT.
type stage string

const (
	stageFree      stage = "FREE"
	stageLeased    stage = "LEASED"
	stageDependent stage = "DEPENDENT"
	stageBlocked   stage = "BLOCKED"
)

const (
	selectNeeds = `SELECT id, requires, guards, writes, value, seq, shared_needs FROM `
	bestFirst   = `value DESC, seq` // B4

	inStage  = selectNeeds + `bridge_open_tasks WHERE workstream = ? AND stage = ? ORDER BY ` + bestFirst
	byGroups = selectNeeds + `brain_tasks WHERE state = 'FREE' AND waiting = 0 AND workstream = ? AND shared_needs >= ?
		AND shared_needs < x'' ORDER BY shared_needs, ` + bestFirst  // A blob, which only tampering leaves, sorts past every start.
)

// bestReadyTask is B4. Mostly one of the first few tasks is ready, and then the groups need no look.
func (s *search) bestReadyTask() *task {
	left := s.few()
	for row := range s.tx.Rows(inStage, s.actor.workstream, string(stageFree)) {
		if len(s.unmet(row)) == 0 {
			return s.task(row.Text(0))
		}
		if left--; left == 0 {
			return s.bestOfGroups()
		}
	}
	return nil
}

// bestOfGroups reads each group of tasks with the same shared needs, until the rest of that group can be ruled out.
func (s *search) bestOfGroups() *task {
	var best struct {
		id         string
		value, seq int64
	}
	for from, more := "", true; more; {
		more = false
		for row := range s.tx.Rows(byGroups, s.actor.workstream, from) {
			value, seq, group := row.Int(4), row.Int(5), row.Text(6)
			unmet := s.unmet(row)
			better := best.id == "" || value > best.value || value == best.value && seq < best.seq
			if better && len(unmet) == 0 {
				best.id, best.value, best.seq = row.Text(0), value, seq
			}
			if prefix := throughFirst(group, unmet); prefix != "" || !better || len(unmet) == 0 {
				// Each key starts with a letter. So a space leads past this group, and "~" past all that start with the prefix.
				from, more = group+" ", true
				if prefix != "" {
					from = max(from, prefix+"~")
				}
				break
			}
		}
	}
	return s.task(best.id)
}

// throughFirst returns a list of shared needs up to and including the first of the given needs, or nothing if it has none.
func throughFirst(list string, needs []need) string {
	if list == "" {
		return ""
	}
	keys, end := keysOf(needs), 0
	for key := range strings.SplitAfterSeq(list, " ") {
		if end += len(key); keys[key] {
			return list[:end]
		}
	}
	return ""
}

// unmet returns those needs of a row of selectNeeds that keep the agent from the task (B4).
func (s *search) unmet(row store.Row) []need {
	return slices.DeleteFunc(needsOf(s.tx, set(row.Text(1)), set(row.Text(2)), set(row.Text(3))), func(need need) (met bool) {
		switch need.kind {
		case protocol.ForCapability:
			_, met = slices.BinarySearch(s.capabilities, need.name)
		case protocol.ForGuard:
			met = s.isValid(need.name)
		default:
			met = s.writer(need.name) == ""
		}
		return met
	})
}

// writer returns the agent whose task writes a resource, in any workstream, expired or not.
func (s *search) writer(resource string) string {
	if s.writers == nil {
		s.writers = map[string]string{}
		for row := range s.tx.Rows(`SELECT writes, holder FROM brain_tasks WHERE state = 'LEASED'`) {
			for _, resource := range set(row.Text(0)).members(s.tx) {
				s.writers[resource] = row.Text(1)
			}
		}
	}
	return s.writers[resource]
}

// reportWaiting says what the best tasks of each stage wait for, when none is ready (B6).
func (s *search) reportWaiting() {
	for _, stage := range [...]stage{stageFree, stageLeased, stageDependent, stageBlocked} {
		listed := 0
		for row := range s.tx.Rows(inStage, s.actor.workstream, string(stage)) {
			if listed++; listed > protocol.WaitingLimit {
				s.result.Cut = true
				break
			}
			s.result.Waiting = append(s.result.Waiting, s.waitOf(stage, row))
		}
	}
}

func (s *search) waitOf(at stage, row store.Row) protocol.Wait {
	wait := protocol.Wait{Task: row.Text(0)}
	switch at {
	case stageFree:
		if unmet := s.unmet(row); len(unmet) > 0 {
			wait.For, wait.Name = unmet[0].kind, unmet[0].name
		}
		if wait.For == protocol.ForResource {
			wait.Holder = s.writer(wait.Name)
		}
	case stageLeased:
		lease := s.tx.Row(`SELECT holder, lease_expires_at FROM brain_tasks WHERE id = ?`, wait.Task)
		wait.For, wait.Holder = protocol.ForHolder, lease.Text(0)
		if s.expired(lease.Time(1)) {
			wait.For = protocol.ForRecovery
		}
	case stageDependent:
		wait.For, wait.Name = protocol.ForDependency, s.firstOpenDependency(wait.Task)
	case stageBlocked:
		wait.For = protocol.ForReconciliation
	}
	return wait
}

func (s *search) firstOpenDependency(id string) string {
	for _, dependency := range set(s.tx.Row(`SELECT depends_on FROM brain_tasks WHERE id = ?`, id).Text(0)).members(s.tx) {
		if s.tx.Row(`SELECT 1 FROM brain_tasks WHERE id = ? AND state = 'DONE'`, dependency) == nil {
			return dependency
		}
	}
	return ""
}
