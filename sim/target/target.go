// Package target puts another program under the simulator. The program speaks
// JSON lines on stdio, and the harness runs its SQL; see docs/targets.md.
package target

import (
	"errors"
	"fmt"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/sqlite"
	"bridgecheck/sim/target/sandbox"
)

// Target is the world.Subject of a program.
type Target struct {
	program *Program
	strict  bool
	child   *child  // Nil once it has broken, until the next Reset.
	broken  *Broken // Why, in this run.

	databases databases
	db        *sandbox.DB // The one with the table of jobs.

	state, fresh protocol.State // The jobs now, and as every run starts.

	actors       []*connection
	processes    int              // Those of this run.
	leases       map[string]lease // By job, as its poll gave it.
	shown        map[string]bool  // The SQL in this run's trace.
	setupSchemas map[string]bool  // The schema batches of the setup, which come before every trace.
	message      message          // The last line read. The next exchange, by any actor, overwrites it.
}

// Open starts the program, and has it create its schema. If strict, a lease must have every field of L3.
func Open(program *Program, strict bool) (*Target, error) {
	databases, err := openDatabases()
	if err != nil {
		return nil, err
	}
	t := &Target{
		program: program, strict: strict, databases: databases, db: databases.main, leases: map[string]lease{},
		shown: map[string]bool{}, setupSchemas: map[string]bool{},
	}
	if err = t.setUp(); err == nil {
		err = databases.keep()
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	t.fresh.CopyFrom(t.State())
	return t, nil
}

func (t *Target) setUp() error {
	t.state = protocol.NewState()
	if err := t.restart(); err != nil {
		return err
	}
	c := &connection{Target: t, gate: openGate{}}
	if _, err := c.converse(&call{Op: "setup"}); err != nil {
		return t.explain("the target's setup failed: %w", err)
	}
	// A program may create its tables only when it is first used.
	_, pollErr := c.perform(&protocol.Poll{Worker: "setup", Writer: protocol.ValNative})
	if t.broken != nil {
		return t.broken
	}
	var err error
	if t.db, err = t.databases.withJobs(); err != nil {
		return err
	}
	if err := t.Reread(); err != nil {
		return t.explain("the target must create %s, with a rowid and the public columns, in its setup or its first poll: %w",
			jobsTable, errors.Join(err, pollErr))
	}
	if pollErr != nil {
		return t.explain("the target's first poll, of an empty queue, failed: %w", pollErr)
	}
	if len(t.state.Jobs) > 0 {
		return fmt.Errorf("the target's setup must leave %s empty", jobsTable)
	}
	return nil
}

// explain returns a setup's error with the program's stderr, unless the program has broken, which says more.
func (t *Target) explain(format string, args ...any) error {
	if t.broken != nil {
		return t.broken
	}
	return fmt.Errorf(format+"%s", append(args, t.Stderr())...)
}

// restart makes the program forget its processes, and starts it if it is not running.
func (t *Target) restart() (err error) {
	t.broken = nil
	if t.child == nil {
		if t.child, err = start(t.program); err != nil {
			return err
		}
	}
	if err := t.exchange(&call{Op: "reset"}); err != nil {
		return err
	}
	if t.message.Outcome != protocol.OK {
		return t.fail(t.child.junk(`the answer to reset is {"outcome":"ok"}`))
	}
	return nil
}

func (t *Target) exchange(to *call) error {
	if t.child == nil {
		return errors.New("the target is not running")
	}
	if broken := t.child.exchange(to, &t.message); broken != nil {
		return t.fail(broken)
	}
	return nil
}

func (t *Target) fail(broken *Broken) error {
	t.child, t.broken = nil, broken
	return broken
}

// Stderr returns the tail of the program's stderr, to follow a message. It ends the program, so as to have all of it.
func (t *Target) Stderr() string {
	if t.child == nil {
		return ""
	}
	child := t.child
	child.stop()
	t.child = nil
	return stderrNote(child.stderr.String())
}

// Close ends the program, and frees the database.
func (t *Target) Close() {
	if t.child != nil {
		t.child.stop()
	}
	t.databases.close()
}

// Abilities is what every target supports.
const Abilities = protocol.HasRemoteSQL

func (*Target) Abilities() protocol.Abilities { return Abilities }

func (t *Target) Reset() error {
	for _, c := range t.actors {
		c.process = 0
	}
	t.processes = 0
	clear(t.leases)
	clear(t.shown)
	t.state.CopyFrom(&t.fresh)
	return errors.Join(t.databases.reset(), t.restart())
}

func (t *Target) Connect(gate world.Gate) func(protocol.Op) (protocol.Reply, error) {
	c := &connection{Target: t, gate: gate.(world.RemoteGate)}
	t.actors = append(t.actors, c)
	return c.perform
}

func (t *Target) Inspect(query sqlite.Query) (sqlite.Rows, error) {
	return t.db.Inspect(query)
}

var errNoMarks = errors.New("a target's memory cannot be saved")

func (*Target) Mark() error   { return errNoMarks }
func (*Target) Rewind() error { return errNoMarks }
func (*Target) Unmark() error { return errNoMarks }

// openGate lets the setup through, with no pause or fault.
type openGate struct{ world.RemoteGate }

func (openGate) Begin() error           { return nil }
func (openGate) Statement(string) error { return nil }
func (openGate) Commit() error          { return nil }
func (openGate) Committed() error       { return nil }
func (openGate) Time() protocol.Time    { return scenarios.Start }
func (openGate) Sleep(int)              {}
func (openGate) Retries() bool          { return false }
func (openGate) Halted() bool           { return false }
func (openGate) Tracing() bool          { return false }
func (openGate) Said([]byte)            {}
func (openGate) Broke(error)            {}
