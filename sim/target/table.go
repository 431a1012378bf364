package target

import (
	"cmp"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

// This file reads the public columns into a state. The rest of the schema is read through views.

const (
	jobsTable  = "brain_bridge_jobs"
	selectJobs = "SELECT rowid, id, priority, op, payload_json, state, lease_owner, lease_expires_at, result_json, error_json, " +
		"created_at, updated_at FROM " + jobsTable
)

func (t *Target) State() *protocol.State { return &t.state }

func (t *Target) Reread() error { return t.reread(nil) }

func (t *Target) reread(poll *protocol.Poll) error {
	t.db.Written, t.db.Reshaped = t.db.Written[:0], false
	found, err := t.db.Query(selectJobs + " ORDER BY rowid")
	jobs := make([]protocol.Job, len(found.Rows))
	for i, row := range found.Rows {
		jobs[i] = t.job(row, poll)
		err = errors.Join(err, t.readResult(&jobs[i]))
	}
	t.state.Jobs = jobs
	return err
}

// observe follows a transaction, which was part of poll if that is not nil.
func (t *Target) observe(poll *protocol.Poll, now int64) error {
	if t.databases.main.WroteOther || t.databases.global.WroteOther {
		if err := t.readViews(now); err != nil {
			return err
		}
	}
	if t.db.Reshaped {
		return t.reread(poll)
	}
	slices.Sort(t.db.Written)
	for _, rowid := range slices.Compact(t.db.Written) {
		found, err := t.db.Query(selectJobs+" WHERE rowid = ?", rowid)
		if err != nil || len(found.Rows) == 0 {
			return t.reread(poll)
		}
		job := t.job(found.Rows[0], poll)
		if err := t.readResult(&job); err != nil {
			return err
		}
		if i, known := t.place(rowid); known {
			t.state.Jobs[i] = job
		} else {
			t.state.Jobs = slices.Insert(t.state.Jobs, i, job)
		}
	}
	t.db.Written = t.db.Written[:0]
	return nil
}

func (t *Target) place(rowid int64) (int, bool) {
	return slices.BinarySearchFunc(t.state.Jobs, rowid, func(job protocol.Job, rowid int64) int { return cmp.Compare(job.Seq, rowid) })
}

func (t *Target) job(row []driver.Value, poll *protocol.Poll) protocol.Job {
	job := protocol.Job{Row: protocol.Row{
		ID: text(row[1]), Priority: protocol.Priority(number(row[2])), Op: text(row[3]), Payload: t.asWritten(text(row[1]), text(row[4])), State: protocol.JobState(text(row[5])),
		Owner: protocol.Text(text(row[6])), ExpiresAt: instant(row[7]), Result: protocol.Text(text(row[8])), Error: protocol.Text(text(row[9])),
		CreatedAt: instant(row[10]), UpdatedAt: instant(row[11]),
	}}
	job.Seq, _ = row[0].(int64)
	if job.Error != "" {
		job.Code = t.code(job.Error)
	}
	// No public column has a lease's attempt or instance, so they are set to what L3 makes them.
	// A strict check then holds the target's replies to that.
	if i, known := t.place(job.Seq); known {
		was := &t.state.Jobs[i]
		job.Attempt, job.Instance = was.Attempt, was.Instance
		if poll != nil && was.State == protocol.Ready && job.State == protocol.Leased {
			t.state.Attempts++
			job.Attempt, job.Instance = t.state.Attempts, poll.Instance
		}
	}
	return job
}

// code reads error_json. Its shape is our choice, so unless strict, a given code may stand anywhere in it.
func (t *Target) code(failure protocol.Text) protocol.Code {
	for _, code := range [...]protocol.Code{protocol.CodeLeaseExpired, protocol.CodeValNativeOp, protocol.CodeNotQualified, protocol.CodeStaleWrite} {
		if !t.strict && strings.Contains(string(failure), string(code)) {
			return code
		}
	}
	return model.ParseFailure(failure).Code
}

func text(value driver.Value) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case []byte:
		return string(value)
	}
	return fmt.Sprint(value)
}

// number reads a number, also from a column that keeps it as text. Anything else is zero.
func number(value driver.Value) float64 {
	switch value := value.(type) {
	case int64:
		return float64(value)
	case float64:
		return value
	}
	if n, _ := strconv.ParseFloat(text(value), 64); !math.IsNaN(n) {
		return n
	}
	return 0
}

// instant reads a time of T1, or Unix seconds or milliseconds. Anything else is NULL.
func instant(value driver.Value) protocol.Time {
	if value == nil {
		return 0
	}
	if t, ok := model.ParseTime(text(value)); ok {
		return t
	}
	const leastMilliseconds = 1e11 // As seconds, it is after the year 5000.
	n := number(value)
	if n > leastMilliseconds {
		n /= 1000
	}
	return protocol.Time(n)
}
