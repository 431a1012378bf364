package torture

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	sqlite3 "modernc.org/sqlite/lib"
	"modernc.org/sqlite/vfs"

	"bridgecheck/impl/sqlite"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// machine is the production store and its group commit, on a disk that fails.
type machine struct {
	disk     disk
	vfsName  string
	vfs      *vfs.FS
	override string // A pragma to run after the bridge's own.
	conn     *sqlite.Conn
	db       *store.Group
}

func newMachine(t *testing.T, override string) *machine {
	m := &machine{disk: disk{files: map[string]*file{}}, override: override}
	var err error
	m.vfsName, m.vfs, err = vfs.Register(&m.disk)
	must(t, err)
	must(t, m.boot())
	return m
}

// boot adds only what WAL needs on a VFS with no shared memory. Every other setting is Migrate's.
func (m *machine) boot() (err error) {
	m.conn, err = sqlite.Open("file:" + databaseName + "?vfs=" + sqlite.Gather(m.vfsName))
	if err != nil {
		return err
	}
	m.db = store.Batch(m.conn)
	return errors.Join(m.conn.Exec("PRAGMA locking_mode = EXCLUSIVE"), store.Migrate(m.conn), m.conn.Exec(m.override))
}

// crash reports whether it interrupted a checkpoint. Closing then reaches no file.
func (m *machine) crash() bool {
	inCheckpoint := m.disk.cutPower()
	if m.db != nil {
		m.db.Close()
		_ = m.conn.Close()
	}
	m.db = nil
	return inCheckpoint
}

func (m *machine) discard() {
	m.crash()
	_ = m.vfs.Close() // It fails only while a connection is open.
}

func (m *machine) play(crowd *crowd) []*call {
	return crowd.play(slices.Repeat([]link{direct(m.db)}, len(crowd.actors)))
}

// outages is a run of rounds, each with one fault of the disk.
type outages struct {
	tally
	override                       string
	powerCuts, inCheckpoint, fulls int
}

func (o *outages) run(t *testing.T, rounds int) error {
	for database := 0; o.rounds < rounds || !o.telling() || o.inCheckpoint == 0 || o.fulls == 0; database++ {
		if database > rounds {
			return fmt.Errorf("too little happened: %v", o)
		}
		if err := o.onNewDisk(t, random(database)); err != nil {
			return fmt.Errorf("database %d: %w", database, err)
		}
	}
	return nil
}

func (o *outages) onNewDisk(t *testing.T, r *rand.Rand) error {
	m := newMachine(t, o.override)
	defer m.discard()
	crowd, state := newCrowd(r), new(protocol.NewState())
	for n := range roundsPerDatabase {
		calls, err := o.suffer(m, crowd, r)
		played := round{before: state, calls: calls}
		if err == nil {
			played.after, err = inspect(m.conn)
		}
		if err == nil {
			err = played.check(checkTimeout)
		}
		if err != nil {
			return fmt.Errorf("round %d: %w", n, err)
		}
		o.add(played)
		state = played.after
	}
	return nil
}

// suffer plays one round through a fault, and brings the machine back.
func (o *outages) suffer(m *machine, crowd *crowd, r *rand.Rand) ([]*call, error) {
	f := fault{in: 1 + r.IntN(500)}
	if r.IntN(3) == 0 {
		f = fault{in: 1 + r.IntN(40), inCheckpoint: true}
	}
	if r.IntN(3) == 0 {
		f.fullFor = []int{1, 3, 1 << 30}[r.IntN(3)]
	}
	m.disk.arm(f)
	calls := m.play(crowd)
	if f.fullFor > 0 {
		met := false
		for _, c := range calls {
			if c.err != nil && sqlite.Code(c.err) != sqlite3.SQLITE_FULL {
				return nil, fmt.Errorf("%s hid the full disk behind: %w", c.op.Verb(), c.err)
			}
			met = met || c.err != nil
		}
		if met {
			o.fulls++
		}
		// Once there is room, the same connection must work again.
		m.disk.arm(fault{})
		probe := perform(0, direct(m.db), new(crowd.actors[0].job("status", 0)))
		return append(calls, probe), probe.err
	}
	o.powerCuts++
	if m.crash() {
		o.inCheckpoint++
	}
	m.disk.restorePower(r)
	if err := m.boot(); err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return calls, nil
}

func (o *outages) String() string {
	return fmt.Sprintf("%d power cuts (%d in a checkpoint) and %d full disks in %v", o.powerCuts, o.inCheckpoint, o.fulls, o.tally)
}

func TestPowerCutsAndFullDisksLoseNothing(t *testing.T) {
	var o outages
	must(t, o.run(t, size(20, 600)))
	t.Log(&o)
}

func TestPowerCutsCatchWeakerSyncing(t *testing.T) {
	for _, level := range []string{"OFF", "NORMAL"} {
		o := outages{override: "PRAGMA synchronous = " + level}
		err := o.run(t, 100)
		// NORMAL keeps the file sound, so only the history can give it away.
		if !errors.Is(err, errIllegal) && (level == "NORMAL" || !errors.Is(err, errDamaged)) {
			t.Errorf("%s: got %v, after %v", level, err, &o)
		}
		t.Logf("%s: %.200v", level, err)
	}
}

// A job too large for the page cache spills to the disk in the middle of its
// batch. If the disk is full, SQLite rolls back the whole transaction.
func TestAFullDiskFailsOnlyTheWriteThatMetIt(t *testing.T) {
	m := newMachine(t, "")
	defer m.discard()
	huge := strings.Repeat("x", 4<<20)
	var want []string
	for attempt, shared := 0, false; !shared; attempt++ {
		if attempt == 50 {
			t.Fatal("no write ever shared a transaction with the huge one")
		}
		var group sync.WaitGroup
		enqueue := func(db store.DB, name, payload string) {
			id := fmt.Sprint(name, attempt)
			reply, err := direct(db)(&protocol.Enqueue{ID: id, Op: protocol.OpBrain, Payload: payload})
			if failed := err != nil || reply.Outcome != protocol.OK; failed != (payload == huge) {
				t.Errorf("job %s: %s, %v", id, reply.Outcome, err)
			}
		}
		runs := 0
		enqueue(hooked{m.db, func() {
			runs++
			if runs > 1 { // The huge write took the batch down, and this one is run again.
				shared = true
				return
			}
			m.disk.arm(fault{in: 1, fullFor: 1})
			group.Go(func() { enqueue(m.db, "huge", huge) })
			time.Sleep(20 * time.Millisecond)
			group.Go(func() { enqueue(m.db, "after", "{}") })
			time.Sleep(20 * time.Millisecond)
		}}, "before", "{}")
		group.Wait()
		want = append(want, fmt.Sprint("after", attempt), fmt.Sprint("before", attempt))
	}
	m.crash()
	m.disk.restorePower(random(0))
	must(t, m.boot())
	s, err := inspect(m.conn)
	must(t, err)
	var stored []string
	for _, job := range s.Jobs {
		stored = append(stored, job.ID)
	}
	if protocol.SetOf(stored...) != protocol.SetOf(want...) {
		t.Errorf("stored %v, not %v", stored, want)
	}
}

// hooked runs a function inside each write, under the lock.
type hooked struct {
	store.DB
	first func()
}

func (h hooked) Write(do func(*store.Tx) error) error {
	return h.DB.Write(func(tx *store.Tx) error {
		h.first()
		return do(tx)
	})
}
