package brain

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"bridgecheck/impl/store"
	"bridgecheck/impl/strictjson"
	"bridgecheck/model/protocol"
)

// A table is one whose rows the events account for.
type table struct {
	name    string
	columns []string // The first keys of them name a row.
	keys    int

	selectAll, selectOne, insert string
}

func newTable(name string, keys int, columns string) *table {
	t := &table{name: name, keys: keys, columns: strings.Split(columns, ", ")}
	t.selectAll = "SELECT " + columns + " FROM " + name
	t.selectOne = t.selectAll + " WHERE id = ?"
	t.insert = "INSERT INTO " + name + " (" + columns + ") VALUES (?" + strings.Repeat(", ?", len(t.columns)-1) + ")"
	return t
}

var (
	agents      = newTable("brain_agents", 1, "id, workstream, role, type, capabilities, seen_at")
	workstreams = newTable("brain_workstreams", 1, "id, generation")
	facts       = newTable("brain_facts", 1, "id, seq, agent, statement, depends_on, valid")
	tasks       = newTable("brain_tasks", 1, "id, seq, workstream, success, value, requires, writes, depends_on, guards, "+
		"first_depends_on, first_guards, state, holder, lease_expires_at, lease_generation, context, checkpoint, result, evidence, waiting")
	taskDependents = newTable("brain_task_dependents", 2, "id, dependent")
	factDependents = newTable("brain_fact_dependents", 2, "id, dependent")

	tables = []*table{agents, workstreams, facts, tasks, taskDependents, factDependents}
)

// A set is a set as it is stored: a sorted JSON array. Most are never taken apart.
type set string

const emptySet set = "[]"

func setOf(members protocol.Set) set { return set(members.String()) }

func (s set) members(tx *store.Tx) []string {
	if s == emptySet {
		return nil
	}
	members, err := strictjson.Strings(string(s))
	if err != nil {
		tx.Fail(fmt.Errorf("a Brain row holds %.80q for a set; verify-chain will name it: %w", s, err))
		return nil
	}
	return members
}

// Each row type keeps the image that it was read from, which is nil for a new row.

type agent struct {
	stored                     store.Row
	id, workstream, role, kind string
	capabilities               set
	seenAt                     protocol.Time
}

func (c *command) agent(id string) *agent {
	r := c.load(agents, id)
	if r == nil {
		return nil
	}
	return &agent{r, id, r.Text(1), r.Text(2), r.Text(3), set(r.Text(4)), r.Time(5)}
}

func (c *command) saveAgent(a *agent) {
	if a.stored == nil {
		c.head.agents++
	}
	c.save(agents, &a.stored, store.Row{a.id, a.workstream, a.role, a.kind, string(a.capabilities), int64(a.seenAt)})
}

type fact struct {
	stored           store.Row
	id               string
	seq              int64
	agent, statement string
	dependsOn        set
	valid            bool
}

func (c *command) fact(id string) *fact {
	r := c.load(facts, id)
	if r == nil {
		return nil
	}
	return &fact{r, id, r.Int(1), r.Text(2), r.Text(3), set(r.Text(4)), r.Bool(5)}
}

func (c *command) saveFact(f *fact) {
	if f.stored == nil {
		c.head.facts++
		f.seq = c.head.facts
	}
	var valid int64
	if f.valid {
		valid = 1
	}
	c.save(facts, &f.stored, store.Row{f.id, f.seq, f.agent, f.statement, string(f.dependsOn), valid})
}

// definition is what a repeated ensure-task must agree with (B1).
type definition struct {
	workstream, success                           string
	value                                         int64
	requires, writes, firstDependsOn, firstGuards set
}

type task struct {
	stored store.Row
	id     string
	seq    int64
	definition
	dependsOn, guards           set
	state                       protocol.TaskState
	holder                      string
	expiresAt                   protocol.Time
	leaseGeneration             int64
	context, checkpoint, result string
	evidence                    set
	waiting                     int64 // How many of its dependencies are not DONE.
}

const (
	taskGuardsColumn = 8
	taskStateColumn  = 11
)

func (c *counts) tasks() int64 { return c.free + c.leased + c.blocked + c.done }

func (c *command) task(id string) *task {
	r := c.load(tasks, id)
	if r == nil {
		return nil
	}
	return &task{
		stored: r, id: id, seq: r.Int(1),
		definition: definition{r.Text(2), r.Text(3), r.Int(4), set(r.Text(5)), set(r.Text(6)), set(r.Text(9)), set(r.Text(10))},
		dependsOn:  set(r.Text(7)), guards: set(r.Text(taskGuardsColumn)),
		state: protocol.TaskState(r.Text(taskStateColumn)), holder: r.Text(12), expiresAt: r.Time(13), leaseGeneration: r.Int(14),
		context: r.Text(15), checkpoint: r.Text(16), result: r.Text(17), evidence: set(r.Text(18)), waiting: r.Int(19),
	}
}

func (c *command) saveTask(t *task) {
	isNew, newGuards := t.stored == nil, set(t.stored.Text(taskGuardsColumn)) != t.guards
	if isNew {
		t.seq = c.head.tasks() + 1
	}
	c.head.countTask(protocol.TaskState(t.stored.Text(taskStateColumn)), -1)
	c.head.countTask(t.state, +1)
	c.save(tasks, &t.stored, store.Row{
		t.id, t.seq, t.workstream, t.success, t.value, string(t.requires), string(t.writes), string(t.dependsOn), string(t.guards),
		string(t.firstDependsOn), string(t.firstGuards), string(t.state), t.holder, int64(t.expiresAt), t.leaseGeneration,
		t.context, t.checkpoint, t.result, string(t.evidence), t.waiting,
	})
	if newGuards {
		c.noteNeeds(t, isNew)
	}
}

// link notes in taskDependents or factDependents that dependent rests on id.
func (c *command) link(t *table, id, dependent string) {
	c.save(t, new(store.Row), store.Row{id, dependent})
}

// ids collects the first column, so that the caller is free to change the rows.
func (c *command) ids(query string, args ...any) (ids []string) {
	for row := range c.tx.Rows(query, args...) {
		ids = append(ids, row.Text(0))
	}
	return ids
}

func (c *command) load(t *table, id string) store.Row { return slices.Clone(c.tx.Row(t.selectOne, id)) }

// save is the only way that a value which the events account for is written. It writes the columns that
// differ, if any do, and notes the change for the command's event.
func (c *command) save(t *table, stored *store.Row, row store.Row) {
	query, args := t.insert, make([]any, 0, len(row))
	var assignments []string
	for i, value := range row {
		if *stored == nil {
			args = append(args, value)
		} else if value != (*stored)[i] {
			args, assignments = append(args, value), append(assignments, t.columns[i])
		}
	}
	if len(args) == 0 {
		return
	}
	if *stored != nil {
		query, args = "UPDATE "+t.name+" SET "+strings.Join(assignments, " = ?, ")+" = ? WHERE id = ?", append(args, row[0])
	}
	c.tx.Exec(query, args...)
	c.changes = appendChange(c.changes, t, *stored, row)
	*stored = row
}

// each loads rows by ID. One is missing only after a failed statement or tampering, and both are reported elsewhere.
func each[T any](ids []string, load func(string) *T) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for _, id := range ids {
			if row := load(id); row != nil && !yield(row) {
				return
			}
		}
	}
}
