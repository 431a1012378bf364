package target

import (
	"errors"
	"math"
	"slices"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/target/sandbox"
)

// This file carries an operation's requests through the gate.

const (
	maxRequests    = 1000 // Of one operation, with no job in the table.
	requestsPerJob = 20   // A tick may go on until the queue is empty.
	maxSleep       = 3600 // Seconds.
)

// connection is one actor: a process of the target, or a client with plain SQL.
type connection struct {
	*Target
	gate    world.RemoteGate
	process int            // Zero until it is needed, and after a crash.
	faulted bool           // Whether an injected fault has struck that process.
	poll    *protocol.Poll // The operation under way, if it is one.
	quiet   bool           // Whether its SQL is the harness's, which a trace leaves out.
}

// converse sends an operation, and serves the target's requests until it ends.
func (c *connection) converse(next *call) (*message, error) {
	if c.process == 0 {
		c.processes++
		c.process, c.faulted = c.processes, false
	}
	limit := maxRequests + requestsPerJob*len(c.state.Jobs)
	for range limit {
		next.Process, next.Now = c.process, int64(c.gate.Time())
		if err := c.exchange(next); err != nil {
			return nil, err
		}
		c.gate.Said(c.child.lines.Bytes())
		switch m := &c.message; {
		case m.Outcome != "":
			return m, nil
		case m.Error != nil:
			return nil, errors.New(clip(*m.Error, 2000))
		case m.Uncaught != nil && !c.faulted:
			return nil, c.fail(c.child.fail("would crash, with no fault injected: %s", clip(*m.Uncaught, 2000)))
		case m.Uncaught != nil:
			// The program may have wrapped the fault in an error of its own, or kept it for a later operation.
			c.gate.Show("(after the fault, " + clip(strings.SplitN(*m.Uncaught, "\n", 2)[0], lineBytes) + ")")
			*next = call{Results: []result{}}
		case m.Sleep != nil:
			c.gate.Sleep(int(math.Ceil(max(0, min(*m.Sleep, maxSleep)))))
			*next = call{Results: []result{}}
		default:
			results, err := c.request(m)
			if err != nil && (c.gate.Halted() || c.broken != nil) {
				c.process = 0
				return nil, err
			}
			*next = answer(results, err)
		}
	}
	return nil, c.fail(c.child.fail("floods: one operation made %d requests, and did not end", limit))
}

// request runs the batch of a message.
func (c *connection) request(m *message) ([]sandbox.Result, error) {
	// Other actors overwrite the message while this one waits.
	db, batch, readOnly := c.databases.named(m.Database), make([]sandbox.Statement, len(m.Batch)), m.Mode == "read"
	for i, s := range m.Batch {
		batch[i] = sandbox.Statement{SQL: s.SQL, Args: s.Args.list, Named: s.Args.named}
	}
	// Each new process may create what already exists. That changes no job, and would bury the steps that matter.
	if !slices.ContainsFunc(batch, func(s sandbox.Statement) bool { return !creates(s.SQL) }) {
		db.Now = int64(c.gate.Time())
		return db.Transact(batch, readOnly)
	}
	results, err := c.transact(db, batch, readOnly)
	if _, own := errors.AsType[*sandbox.Error](err); err != nil && !own {
		c.faulted = true
	}
	if err == nil && c.gate.Retries() {
		c.faulted = true
		c.gate.Unanswered()
		c.gate.Show("(the answer is lost, and the request is sent again)")
		results, err = c.transact(db, batch, readOnly)
	}
	return results, err
}

func (c *connection) settingUp() bool {
	_, is := c.gate.(*openGate)
	return is
}

func creates(sql string) bool {
	sql = strings.TrimSpace(sql)
	return len(sql) > 6 && strings.EqualFold(sql[:6], "CREATE")
}

// transact is one transaction. It is atomic, so a fault anywhere before its commit can strike before it runs.
func (c *connection) transact(db *sandbox.DB, batch []sandbox.Statement, readOnly bool) ([]sandbox.Result, error) {
	if err := c.gate.Begin(); err != nil {
		return nil, err
	}
	for _, s := range batch {
		if err := c.gate.Statement(s.SQL); err != nil {
			c.show(batch, nil, err)
			return nil, err
		}
	}
	if err := c.gate.Commit(); err != nil {
		return nil, err
	}
	db.Now, db.Describe = int64(c.gate.Time()), c.gate.Tracing()
	results, err := db.Transact(batch, readOnly)
	db.Describe = false
	c.show(batch, results, err)
	// Before the setup has ended, the table need not be there.
	if unreadable := c.observe(c.poll, db.Now); unreadable != nil && !c.settingUp() {
		return nil, c.fail(c.child.fail("changed its tables, and they can no longer be read: %v", unreadable))
	}
	if err != nil {
		return results, err
	}
	if err := c.gate.Committed(); err != nil {
		c.gate.Unanswered()
		c.gate.Show("(the answer is lost)")
		return nil, err
	}
	return results, nil
}
