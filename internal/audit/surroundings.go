package audit

import (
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
	heartbeatTable = "agent_fabric_execution_heartbeats"
	receiptTable   = "bridge_receipts"
)

func (q *queue) readTable(in source.Source, name, columns string, each func([]source.Cell)) error {
	err := in.Table(name, strings.Fields(columns), each)
	q.has[name] = err == nil
	if err != nil && !errors.Is(err, source.ErrAbsent) {
		return fmt.Errorf("table %s: %w", name, err)
	}
	return nil
}

func integer(cell source.Cell) int64 {
	n, _ := strconv.ParseInt(cell.Text, 10, 64) // NULL reads as zero.
	return n
}

func (q *queue) readSurroundings(in source.Source) error {
	s := &q.state
	var authority protocol.Authority
	var qualified protocol.Commands
	err := errors.Join(
		q.readTable(in, authorityTable, "epoch writer", func(row []source.Cell) {
			if epoch := integer(row[0]); epoch >= authority.Epoch {
				authority = protocol.Authority{Epoch: epoch, Writer: protocol.Writer(row[1].Text)}
			}
		}),
		q.readTable(in, qualifiedTable, "command", func(row []source.Cell) {
			qualified = qualified.With(model.CommandNamed(row[0].Text))
		}),
		q.readTable(in, workerTable, "id writer instance polled_at", func(row []source.Cell) {
			s.Workers = append(s.Workers, protocol.Worker{
				ID: row[0].Text, Writer: protocol.Writer(row[1].Text), Instance: row[2].Text, PolledAt: protocol.Time(integer(row[3])),
			})
		}),
		q.readTable(in, replicaTable, "name generation", func(row []source.Cell) {
			s.Replicas = append(s.Replicas, protocol.Replica{Name: row[0].Text, Generation: integer(row[1])})
		}),
		q.readTable(in, eventTable, "generation", func(row []source.Cell) { q.generation = max(q.generation, integer(row[0])) }),
		q.readTable(in, agentTable, "id seen_at", func(row []source.Cell) {
			s.Agents = append(s.Agents, protocol.Agent{ID: row[0].Text, SeenAt: protocol.Time(integer(row[1]))})
		}),
		q.readTable(in, heartbeatTable, "instance_id brain_agent_id state expires_at", q.addHeartbeat),
	)
	switch {
	case authority.Writer == protocol.ValNative || authority.Writer == protocol.HostBridge:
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

func (q *queue) addHeartbeat(row []source.Cell) {
	expiresAt, readable := model.ParseTime(row[3].Text)
	if !readable {
		q.tally.of(readableTimes).violations.add(func() string {
			return fmt.Sprintf("the heartbeat of instance %s has expires_at %s, which is not a time", name(row[0].Text), shown(row[3]))
		})
	}
	// Rows are never deleted, so nearly all are history.
	if state := protocol.InstanceState(row[2].Text); state == protocol.Running {
		q.state.Heartbeats = append(q.state.Heartbeats, protocol.Heartbeat{
			Beat: protocol.Beat{Instance: row[0].Text, Agent: row[1].Text, State: state}, ExpiresAt: expiresAt,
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
	return q.readTable(in, receiptTable, "job_id code", func(row []source.Cell) {
		if wanted[row[0].Text] {
			q.receipts[row[0].Text] = protocol.Code(row[1].Text)
		}
	})
}
