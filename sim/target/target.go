// Package target puts another program under the simulator. The program speaks
// JSON lines on stdio, and the harness runs its SQL; see docs/reference/targets.md.
package target

import (
	"cmp"
	"errors"
	"fmt"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/sqlite"
	"bridgecheck/sim/target/sandbox"
)

// Target is the world.Subject of a program.
type Target struct {
	program *Program
	strict  bool
	fenced  bool    // Whether a lease must have every field of L3.
	child   *child  // Nil once it has broken, until the next Reset.
	broken  *Broken // Why, in this run.

	databases databases
	db        *sandbox.DB // The one with the table of jobs.

	offers offers         // As the program stated them.
	offer  protocol.Offer // What follows from that, and from the rehearsal.
	views  map[string]view

	state, fresh protocol.State // The rows now, and as every run starts.

	actors       []*connection
	processes    int                      // Those of this run.
	leases       map[string]lease         // By job, as its poll gave it.
	written      map[storedPayload]string // Each payload that was given the program's flags, as its step spelled it.
	shown        map[string]bool          // The schema batches in this run's trace.
	setupSchemas map[string]bool          // The schema batches of the setup, which come before every trace.
	message      message                  // The last line read. The next exchange, by any actor, overwrites it.
}

// Open starts the program, and has it create its schema. The selection says how far it is held to our choices.
func Open(program *Program, selection properties.Selection) (*Target, error) {
	databases, err := openDatabases()
	if err != nil {
		return nil, err
	}
	t := &Target{
		program: program, strict: selection.Strict, fenced: selection.IsStrict("lease-terms") || selection.IsStrict("result-fence"),
		databases: databases, db: databases.main, leases: map[string]lease{},
		written: map[storedPayload]string{}, shown: map[string]bool{}, setupSchemas: map[string]bool{},
	}
	if err = t.setUp(); err == nil {
		t.fresh.CopyFrom(t.State())
		err = databases.keep()
	}
	if err == nil {
		err = t.completeOffer()
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *Target) completeOffer() error {
	switch {
	case t.strict && t.offer.Abilities != protocol.HasRemoteSQL|protocol.HasPoll:
		return errors.New("--strict compares a poll and a result with the model, and this target offers other operations; choose its strict rules with --strict-for")
	case t.strict: // Our choices include our flags, and a lease for each worker.
		t.offer = protocol.Offer{Abilities: protocol.HasRemoteSQL | protocol.HasTransport}
	case t.program.Offer != nil:
		t.offer = *t.program.Offer
	default:
		t.offer.Unsent = t.unsent()
		if err := t.rehearse(); err != nil {
			return err
		}
	}
	t.program.Offer = new(t.offer)
	return nil
}

func (t *Target) setUp() error {
	t.state = protocol.NewState()
	if err := t.restart(); err != nil {
		return err
	}
	c := &connection{Target: t, gate: &openGate{}}
	m, err := c.converse(&call{Op: "setup"})
	if err != nil {
		return t.explain("the target's setup failed: %w", err)
	}
	t.offers = *cmp.Or(m.Offers, &transportOnly)
	if t.offer, err = t.offers.offer(); err != nil {
		return fmt.Errorf("what the target offers cannot be checked:\n%w", err)
	}
	// A program may create its tables only when it is first used.
	first := t.serve("w1")
	_, pollErr := c.perform(first)
	if t.broken != nil {
		return t.broken
	}
	if t.db, err = t.databases.withJobs(); err != nil {
		return err
	}
	if err := t.Reread(); err != nil {
		return t.explain("the target must create %s, with a rowid and the public columns, in its setup or its first %s: %w",
			jobsTable, first.Verb(), errors.Join(err, pollErr))
	}
	if pollErr != nil {
		return t.explain("the target's first %s, of an empty queue, failed: %w", first.Verb(), pollErr)
	}
	if len(t.state.Jobs) > 0 {
		return fmt.Errorf("the target's setup must leave %s empty", jobsTable)
	}
	if err := t.openViews(); err != nil {
		return err
	}
	if err := t.readViews(scenarios.Start); err != nil || t.state.Writer == protocol.ValNative {
		return err
	}
	return fmt.Errorf("after the setup, views.authority must give the writer %s, and gives %q", protocol.ValNative, t.state.Writer)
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

func (t *Target) Offer() protocol.Offer { return t.offer }

func (t *Target) Reset() error {
	for _, c := range t.actors {
		c.process = 0
	}
	t.processes = 0
	clear(t.leases)
	clear(t.written)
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
type openGate struct {
	world.RemoteGate
	slept protocol.Time
}

func (*openGate) Begin() error           { return nil }
func (*openGate) Statement(string) error { return nil }
func (*openGate) Commit() error          { return nil }
func (*openGate) Committed() error       { return nil }
func (g *openGate) Time() protocol.Time  { return scenarios.Start + g.slept }
func (g *openGate) Sleep(seconds int)    { g.slept += protocol.Time(seconds) }
func (*openGate) Retries() bool          { return false }
func (*openGate) Halted() bool           { return false }
func (*openGate) Tracing() bool          { return false }
func (*openGate) Said([]byte)            {}
func (*openGate) Broke(error)            {}
func (*openGate) Show(string)            {}
