package target

import (
	"cmp"
	"database/sql/driver"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"bridgecheck/model/protocol"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/target/sandbox"
)

// This file turns operations into calls, and their ends into replies.

// insertJob is how clients add a job (Q1).
const insertJob = "INSERT INTO " + jobsTable + " (id, priority, op, payload_json, state, lease_owner, lease_expires_at, result_json, error_json, " +
	"created_at, updated_at) VALUES (?, ?, ?, ?, 'READY', NULL, NULL, NULL, NULL, datetime('now'), datetime('now'))"

var (
	pollOutcomes   = []protocol.Outcome{protocol.Granted, protocol.Empty, protocol.Busy, protocol.Conflict, protocol.Rejected, protocol.NotWriter, protocol.Invalid}
	onlyOK         = []protocol.Outcome{protocol.OK}
	resultOutcomes = []protocol.Outcome{protocol.OK, protocol.Refused, protocol.Invalid}
)

func (c *connection) perform(op protocol.Op) (reply protocol.Reply, err error) {
	c.poll, _ = op.(*protocol.Poll)
	switch op := op.(type) {
	case *protocol.Poll:
		reply.Polled, err = c.askForLease(op)
	case *protocol.Finish:
		reply.Outcome, err = c.report(op)
	case *protocol.Tick:
		c.poll = &op.Poll
		reply.Outcome, err = c.outcome(&call{Op: op.Verb(), Poll: c.poll}, onlyOK)
	case *protocol.Beat:
		reply.Outcome, err = c.outcome(&call{Op: op.Verb(), Beat: op}, resultOutcomes)
	case *protocol.SetWriter:
		reply.Outcome, err = c.outcome(&call{Op: op.Verb(), Authority: &protocol.Authority{Epoch: c.state.Epoch, Writer: op.Writer}}, resultOutcomes)
	case *protocol.Own:
		reply.Outcome, err = c.outcome(&call{Op: op.Verb(), Name: op.Name}, resultOutcomes)
	case *protocol.ReadHealth:
		reply, err = c.readHealth()
	case *protocol.ReadFabric:
		reply, err = c.readFabric()
	case *protocol.ReadJob:
		reply = c.readJob(op.ID)
	case *protocol.Enqueue:
		reply.Outcome, err = c.insert(protocol.Insert{Enqueue: *op}, true)
	case *protocol.Insert:
		reply.Outcome, err = c.insert(*op, false)
	case *protocol.Edit, *protocol.DeleteJob:
		reply.Outcome, err = c.plain(world.PlainSQL(op))
	default:
		err = fmt.Errorf("a target has no %s", op.Verb())
	}
	if c.broken != nil {
		c.gate.Broke(c.broken)
	}
	return reply, err
}

// insert adds a job, with the public INSERT or else with the step's own columns.
func (c *connection) insert(op protocol.Insert, public bool) (_ protocol.Outcome, err error) {
	written := op.Payload
	if op.Enqueue, err = c.spell(op.Enqueue); err != nil {
		return "", err
	} else if op.Payload != written {
		c.gate.Show("(stored as " + op.Payload + ")")
	}
	sql, args, untouched := world.PlainSQL(&op)
	if public {
		sql, args = insertJob, args[:4]
	}
	return c.plain(sql, args, untouched)
}

// plain is a client's own SQL, which the target meets only through its schema.
func (c *connection) plain(sql string, args []driver.Value, untouched protocol.Outcome) (protocol.Outcome, error) {
	c.quiet = true
	defer func() { c.quiet = false }()
	results, err := c.transact(c.db, []sandbox.Statement{{SQL: sql, Args: args}}, false)
	switch refusal, _ := errors.AsType[*sandbox.Error](err); {
	case refusal != nil && refusal.Code == sandbox.Constraint:
		return protocol.Refused, nil
	case err != nil:
		return "", err
	case results[0].RowsAffected == 0:
		return untouched, nil
	}
	return protocol.OK, nil
}

// end converses until the operation ends, which it must with an allowed outcome.
func (c *connection) end(to *call, allowed []protocol.Outcome) (*message, error) {
	op := to.Op
	m, err := c.converse(to)
	if err == nil && !slices.Contains(allowed, m.Outcome) {
		err = c.fail(c.child.junk(fmt.Sprintf("the outcome of a %s is one of %v", op, allowed)))
	}
	return m, err
}

func (c *connection) outcome(to *call, allowed []protocol.Outcome) (protocol.Outcome, error) {
	m, err := c.end(to, allowed)
	if err != nil {
		return "", err
	}
	return m.Outcome, nil
}

// readJob is the public SELECT of one job, whose row the state has already.
func (c *connection) readJob(id string) (reply protocol.Reply) {
	reply.Outcome = protocol.Missing
	if job := protocol.Find(c.state.Jobs, id); job != nil {
		reply.Outcome, reply.Job = protocol.OK, new(*job)
	}
	if receipt := protocol.Find(c.state.Receipts, id); receipt != nil {
		reply.Receipt = new(*receipt)
	}
	return reply
}

func (c *connection) readHealth() (reply protocol.Reply, err error) {
	m, err := c.end(&call{Op: "health"}, onlyOK)
	if err != nil {
		return reply, err
	} else if m.Health == nil || m.Health.Alive == nil {
		return reply, c.fail(c.child.junk("health must give alive, which is true or false"))
	}
	reply.Outcome, reply.Health = protocol.OK, &protocol.Health{ExecutorState: protocol.Down, Durability: m.Health.Durability}
	if *m.Health.Alive {
		reply.Health.ExecutorState = protocol.Healthy
	}
	return reply, nil
}

func (c *connection) readFabric() (reply protocol.Reply, err error) {
	m, err := c.end(&call{Op: "fabric"}, onlyOK)
	if err != nil {
		return reply, err
	} else if m.Fabric == nil || m.Fabric.Live == nil {
		return reply, c.fail(c.child.junk("fabric must give live, which is a count of instances"))
	}
	reply.Outcome, reply.Fabric = protocol.OK, &protocol.Fabric{
		Capacity: protocol.Unreported, LiveInstanceCount: *m.Fabric.Live, RecentAgentCount: *cmp.Or(m.Fabric.Recent, new(int64(protocol.Unreported))),
	}
	return reply, nil
}

func (c *connection) askForLease(op *protocol.Poll) (polled protocol.Polled, err error) {
	m, err := c.end(&call{Op: "poll", Poll: op}, pollOutcomes)
	if err != nil {
		return polled, err
	}
	polled.Outcome = m.Outcome
	if m.Outcome != protocol.Granted {
		polled.JobID = m.JobID
		return polled, nil
	}
	var given lease
	if json.Unmarshal(m.Lease, &given) != nil || json.Unmarshal(given["job_id"], &polled.JobID) != nil || polled.JobID == "" {
		return polled, c.fail(c.child.junk("a poll that leased needs a lease whose job_id is the job's ID, as a string"))
	}
	c.leases[polled.JobID] = given
	if c.fenced {
		if json.Unmarshal(m.Lease, &polled.Lease) != nil {
			return polled, c.fail(c.child.junk("under --strict, the fields of a lease have the types of the protocol's"))
		}
		polled.Lease.Payload = c.asWritten(polled.JobID, polled.Lease.Payload)
		return polled, nil
	}
	// Only the job, the worker and the payload are given. The payload may be left out.
	polled.Lease.JobID, polled.Lease.Worker = polled.JobID, op.Worker
	if payload := given["payload_json"]; payload.Kind() == '"' {
		err = json.Unmarshal(payload, &polled.Lease.Payload)
		polled.Lease.Payload = c.asWritten(polled.JobID, polled.Lease.Payload)
	} else if job := protocol.Find(c.state.Jobs, polled.JobID); job != nil {
		polled.Lease.Payload = job.Payload
	}
	return polled, err
}

func (c *connection) report(op *protocol.Finish) (protocol.Outcome, error) {
	to := &call{Op: "result", Lease: c.present(op.Fence), State: op.State, Body: string(op.Result)}
	if op.State == protocol.Failed {
		to.Body = string(encode(op.Failure))
	}
	return c.outcome(to, resultOutcomes)
}

// present returns the job's lease as its poll gave it, under the step's fences.
// If no poll did, it is the best that a forger could make of the row.
func (c *connection) present(fence protocol.Fence) lease {
	shown, given := lease{}, c.leases[fence.JobID]
	if given != nil {
		shown = maps.Clone(given)
	} else {
		job := cmp.Or(protocol.Find(c.state.Jobs, fence.JobID), &protocol.Job{})
		shown["op"], shown["payload_json"], shown["expires_at"] = encode(job.Op), encode(job.Payload), encode(job.ExpiresAt)
	}
	shown["job_id"], shown["worker_id"] = encode(fence.JobID), encode(fence.Worker)
	if c.fenced || given == nil {
		shown["instance_id"], shown["attempt"], shown["payload_sha256"] = encode(fence.Instance), encode(fence.Attempt), encode(fence.PayloadSHA256)
		shown["transport_generation"], shown["authority_epoch"] = encode(fence.Transport), encode(fence.Epoch)
	}
	return shown
}

func encode[T string | int64 | protocol.Time | protocol.Failure | brainPayload](value T) jsontext.Value {
	text, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true)) // None of these types can fail.
	return text
}
