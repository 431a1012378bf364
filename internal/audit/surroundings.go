package audit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"bridgecheck/internal/audit/source"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

// The tables around the queue. A file may lack any of them.
const (
	authorityTable = "brain_control_plane_authority_v1"
	qualifiedTable = "bridge_qualified"
	workerTable    = "bridge_workers"
	replicaTable   = "bridge_replicas"
	eventTable     = "brain_events"
	agentTable     = "brain_agents"
	taskTable      = "brain_tasks"
	heartbeatTable = "agent_fabric_execution_heartbeats"
	receiptTable   = "bridge_receipts"
)

// readTable notes whether the table could be read. One that another program keeps may have
// other columns or values, and then counts as absent: to read those as zero would give wrong figures.
func (q *queue) readTable(in source.Source, name, columns string, each func(*row)) error {
	r := row{columns: strings.Fields(columns)}
	err := in.Table(name, r.columns, func(cells []source.Cell) {
		r.cells = cells
		each(&r)
	})
	switch {
	case errors.Is(err, source.ErrAbsent):
	case errors.Is(err, source.ErrColumn), err == nil && r.err != nil:
		q.unread = append(q.unread, fmt.Sprintf("the table %s, which could not be read: %v", name, cmp.Or(err, r.err)))
	case err != nil:
		return fmt.Errorf("table %s: %w", name, err)
	default:
		q.has[name] = true
	}
	return nil
}

// row is the current row of a table around the queue. It keeps the first value that could not be read.
type row struct {
	columns []string
	cells   []source.Cell
	err     error
}

func (r *row) text(i int) string { return r.cells[i].Text }

func (r *row) integer(i int) int64 {
	n, err := strconv.ParseInt(r.text(i), 10, 64)
	if err != nil && r.err == nil {
		r.err = fmt.Errorf("%s %s is not an integer", r.columns[i], shown(r.cells[i]))
	}
	return n
}

// time reads NULL as long ago, and any integer that is too small for a finer unit as Unix seconds.
func (r *row) time(i int) protocol.Time {
	if t, _, readable := timeOf(r.cells[i]); readable || r.cells[i].Kind == source.Null {
		return t
	}
	seconds, err := strconv.ParseInt(r.text(i), 10, 32)
	if err != nil && r.err == nil {
		r.err = fmt.Errorf("%s %s is not a time", r.columns[i], shown(r.cells[i]))
	}
	return protocol.Time(seconds)
}

func (q *queue) readSurroundings(in source.Source) error {
	s := &q.state
	var authority protocol.Authority
	var qualified protocol.Commands
	expiries := times{columns: "the heartbeats' expires_at"}
	err := errors.Join(
		q.readTable(in, authorityTable, "epoch writer", func(r *row) {
			if epoch := r.integer(0); epoch >= authority.Epoch {
				authority = protocol.Authority{Epoch: epoch, Writer: protocol.Writer(r.text(1))}
			}
		}),
		q.readTable(in, qualifiedTable, "command", func(r *row) {
			qualified = qualified.With(model.CommandNamed(r.text(0)))
		}),
		q.readTable(in, workerTable, "id writer instance polled_at", func(r *row) {
			s.Workers = append(s.Workers, protocol.Worker{
				ID: r.text(0), Writer: protocol.Writer(r.text(1)), Instance: r.text(2), PolledAt: r.time(3),
			})
		}),
		q.readTable(in, replicaTable, "name generation", func(r *row) {
			s.Replicas = append(s.Replicas, protocol.Replica{Name: r.text(0), Generation: r.integer(1)})
		}),
		q.readTable(in, eventTable, "generation", func(r *row) { q.generation = max(q.generation, r.integer(0)) }),
		q.readTable(in, agentTable, "id seen_at", func(r *row) {
			s.Agents = append(s.Agents, protocol.Agent{ID: r.text(0), SeenAt: r.time(1)})
		}),
		q.readTable(in, taskTable, "id state holder lease_expires_at", q.addTask),
		q.readTable(in, heartbeatTable, "instance_id brain_agent_id state expires_at", func(r *row) { q.addHeartbeat(&expiries, r) }),
	)
	q.judgeTimes(&expiries)
	if !q.has[taskTable] {
		q.expiredTasks = listing{}
	}
	if !q.has[agentTable] {
		s.Agents = nil
	}
	switch {
	case q.has[authorityTable] && (authority.Writer == protocol.ValNative || authority.Writer == protocol.HostBridge):
		s.Authority = authority
	case q.has[authorityTable]:
		q.assume("The table %s names the writer %q, which is unknown, so it is taken to be %s.", authorityTable, authority.Writer, s.Writer)
	default:
		q.assume("The file names no writer, so it is taken to be %s.", s.Writer)
	}
	if q.has[qualifiedTable] {
		s.Qualified = qualified
	} else if s.Writer == protocol.ValNative {
		q.assume("The file has no qualified set, so it is taken to be the first nine commands (D5).")
	}
	slices.SortFunc(s.Agents, func(a, b protocol.Agent) int { return strings.Compare(a.ID, b.ID) })
	slices.SortFunc(s.Heartbeats, func(a, b protocol.Heartbeat) int { return strings.Compare(a.Instance, b.Instance) })
	return err
}

func (q *queue) addTask(r *row) {
	if protocol.TaskState(r.text(1)) != protocol.TaskLeased {
		return
	}
	if task := (protocol.Task{State: protocol.TaskLeased, ExpiresAt: r.time(3)}); model.LeaseExpired(&task, q.now) {
		q.expiredTasks.add(func() string {
			return fmt.Sprintf("%s is held by %s, whose lease expired at %s", name(r.text(0)), name(r.text(2)), q.when(task.ExpiresAt))
		})
	}
}

func (q *queue) addHeartbeat(expiries *times, r *row) {
	expiresAt := q.readTime(expiries, r.cells[3], func() string {
		return fmt.Sprintf("the heartbeat of instance %s has expires_at", name(r.text(0)))
	})
	// Rows are never deleted, so nearly all are history.
	if state := protocol.InstanceState(r.text(2)); state == protocol.Running {
		q.state.Heartbeats = append(q.state.Heartbeats, protocol.Heartbeat{
			Beat: protocol.Beat{Instance: r.text(0), Agent: r.text(1), State: state}, ExpiresAt: expiresAt,
		})
	}
}

// readReceipts keeps the receipts of the jobs that may be listed as unsettled.
func (q *queue) readReceipts(in source.Source) error {
	wanted := map[string]bool{}
	for _, job := range q.unknown {
		wanted[job.ID] = true
	}
	for _, job := range q.openJobs(func(job *openJob) bool { return job.leased() && job.expiresAt <= q.now }) {
		wanted[job.id] = true
	}
	if len(wanted) == 0 {
		return nil
	}
	return q.readTable(in, receiptTable, "job_id code", func(r *row) {
		if wanted[r.text(0)] {
			q.receipts[r.text(0)] = protocol.Code(r.text(1))
		}
	})
}
