package target

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"bridgecheck/model/protocol"
	"bridgecheck/sim/sqlite"
	"bridgecheck/sim/target/sandbox"
)

// This file reads the rest of the state through the program's views: queries that give its own tables our columns.

var viewColumns = map[string]string{
	"agents":      "id",
	"tasks":       "id, workstream, state, holder, expires_at, lease_generation",
	"workstreams": "id, generation",
	"results":     "job_id, refused, task",
	"heartbeats":  "instance_id, brain_agent_id, state, expires_at",
	"authority":   "epoch, writer",
}

// view is a query with just its columns, in their order. The zero value has no rows.
type view struct {
	name, sql string
	db        *sandbox.DB
}

// openViews tries each view on the database that has the jobs, and else on the other.
func (t *Target) openViews() error {
	var problems []error
	t.views = map[string]view{}
	for _, name := range slices.Sorted(maps.Keys(t.offers.Views)) {
		query := strings.TrimRight(t.offers.Views[name], "; \t\r\n")
		v := view{name, "SELECT " + viewColumns[name] + " FROM (" + query + "\n)", t.db}
		_, err := v.rows(0)
		if other := (view{name, v.sql, t.databases.other(t.db)}); err != nil {
			if _, otherErr := other.rows(0); otherErr == nil {
				v, err = other, nil
			}
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%w; it must give the columns %s, from tables that exist after the setup and one poll or tick", err, viewColumns[name]))
		}
		t.views[name] = v
	}
	return errors.Join(problems...)
}

func (v view) rows(now int64) ([][]driver.Value, error) {
	if v.sql == "" {
		return nil, nil
	}
	found, err := v.db.Inspect(sqlite.Query{SQL: v.sql, Now: time.Unix(now, 0)})
	if err != nil {
		return nil, fmt.Errorf("views.%s: %w", v.name, err)
	}
	return found.Values, nil
}

// readViews reads all but the results.
func (t *Target) readViews(now int64) (err error) {
	t.databases.main.WroteOther, t.databases.global.WroteOther = false, false
	read := func(name string) [][]driver.Value {
		rows, failed := t.views[name].rows(now)
		err = errors.Join(err, failed)
		return rows
	}
	s := &t.state
	for _, row := range read("agents") {
		if id := text(row[0]); protocol.Find(s.Agents, id) == nil {
			s.Agents = protocol.Put(s.Agents, protocol.Agent{ID: id, SeenAt: protocol.Time(now)})
		}
	}
	s.Workstreams, s.Heartbeats = s.Workstreams[:0], s.Heartbeats[:0]
	for _, row := range read("workstreams") {
		s.Workstreams = protocol.Put(s.Workstreams, protocol.Workstream{ID: text(row[0]), Generation: int64(number(row[1]))})
	}
	for _, row := range read("heartbeats") {
		beat := protocol.Beat{Instance: text(row[0]), Agent: text(row[1]), State: protocol.InstanceState(text(row[2]))}
		s.Heartbeats = protocol.Put(s.Heartbeats, protocol.Heartbeat{Beat: beat, ExpiresAt: instant(row[3])})
	}
	for _, row := range read("authority") {
		s.Authority = protocol.Authority{Epoch: int64(number(row[0])), Writer: protocol.Writer(text(row[1]))}
	}
	s.Tasks = placeTasks(s.Tasks, read("tasks"))
	return err
}

// placeTasks keeps each task in its place, since the invariants compare rows by place.
// One that has gone keeps only its ID, and one that the view gives twice takes two places.
func placeTasks(tasks []protocol.Task, rows [][]driver.Value) []protocol.Task {
	for i := range tasks {
		tasks[i] = protocol.Task{ID: tasks[i].ID}
	}
	for _, row := range rows {
		task := protocol.Task{ID: text(row[0]), Workstream: text(row[1]), State: protocol.TaskState(text(row[2])), LeaseGeneration: int64(number(row[5]))}
		if task.State == protocol.TaskLeased {
			task.Holder, task.ExpiresAt = text(row[3]), instant(row[4])
		} else if task.State != protocol.TaskDone {
			task.State = protocol.TaskFree
		}
		if i := slices.Index(tasks, protocol.Task{ID: task.ID}); i >= 0 {
			tasks[i] = task
		} else {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// readResult gives a job a receipt once it is COMPLETE with a result. With no view of results, that means success.
func (t *Target) readResult(job *protocol.Job) error {
	if !t.offer.Has(protocol.HasTasks) || job.State != protocol.Complete || job.Result == "" || protocol.Find(t.state.Receipts, job.ID) != nil {
		return nil
	}
	receipt := protocol.Receipt{JobID: job.ID}
	if v := t.views["results"]; v.sql != "" {
		found, err := v.db.Query(v.sql+" WHERE job_id = ?", job.ID)
		if err != nil {
			return fmt.Errorf("views.results: %w", err)
		}
		for _, row := range found.Rows {
			if receipt.Result.Task = text(row[2]); number(row[1]) != 0 {
				receipt.Code = protocol.CodeOfItsOwn
			}
		}
	}
	t.state.Receipts = protocol.Put(t.state.Receipts, receipt)
	return nil
}
