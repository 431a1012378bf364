package replica

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"bridgecheck/impl"
	"bridgecheck/impl/authority"
	"bridgecheck/impl/brain"
	"bridgecheck/impl/site"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// Restored says what a restore did, and what it lost (A5).
type Restored struct {
	Generation int64              `json:"generation"`
	Authority  protocol.Authority `json:"authority"`
	Transport  int64              `json:"transport_generation"`
	FailedJobs int64              `json:"failed_jobs"` // Unfinished in the replica, and now of unknown outcome.
	LostEvents *int64             `json:"lost_events"` // Nil if the old database could not be read, like LostJobs.
	LostJobs   *int64             `json:"lost_jobs"`
	Replaced   string             `json:"replaced_file,omitempty"`
	Warning    string             `json:"warning"`
}

// summary is as much of a store as a restore needs to know.
type summary struct {
	protocol.Control
	identity string
	end      brain.Link
	jobs     int64
}

func summarize(tx *store.Tx) summary {
	return summary{authority.Control(tx), authority.Identity(tx), brain.End(tx), tx.Row(`SELECT count(*) FROM brain_bridge_jobs`).Int(0)}
}

// leadsTo reports whether s can be an earlier state of the store in tx, whose summary is now.
func (s summary) leadsTo(tx *store.Tx, now summary) bool {
	return brain.Contains(tx, s.end) && s.jobs <= now.jobs
}

// Restore replaces the database db by a copy of the replica at path, which it
// leaves as it is. The old database is kept under another name.
func Restore(db, path string) (report Restored, err error) {
	at := site.Of(db)
	name, err := nameOf(path, db)
	if err != nil {
		return report, err
	}
	if err := regular(db); err != nil {
		return report, err
	}
	lock, err := at.Own()
	if err != nil {
		return report, err
	}
	defer lock.Close()

	fresh := scratchName(string(at))
	defer os.Remove(fresh)
	copied, unfinished, err := copySound(path, fresh)
	if err != nil {
		return report, err
	}
	report = Restored{Generation: copied.end.Generation, FailedJobs: unfinished,
		Warning: fmt.Sprintf("everything after generation %d is lost", copied.end.Generation)}

	old, err := retire(string(at), copied)
	if err != nil {
		return report, err
	}
	if old.unreadable != nil {
		report.Warning += fmt.Sprintf("; how much is not known (%v)", old.unreadable)
	} else {
		report.LostEvents, report.LostJobs = new(old.end.Generation-copied.end.Generation), new(old.jobs-copied.jobs)
	}
	control, err := prepare(fresh, name, path, old.Transport)
	if err != nil {
		return report, err
	}
	report.Authority, report.Transport = control.Authority, control.Transport
	if report.Replaced, err = keep(string(at)); err != nil {
		return report, err
	}
	return report, store.Rename(fresh, string(at))
}

// copySound copies a replica whose chain is sound.
func copySound(path, to string) (s summary, unfinished int64, err error) {
	file, err := openCopy(path, to)
	if err == nil {
		defer file.Close()
		err = file.Read(func(tx *store.Tx) error {
			s = summarize(tx)
			unfinished = tx.Row(`SELECT count(*) FROM brain_bridge_jobs WHERE state IN ('READY', 'LEASED')`).Int(0)
			return brain.CheckChain(tx)
		})
	}
	if err != nil {
		return s, 0, refusal("%s cannot be restored: %v", path, err)
	}
	return s, unfinished, file.CopyTo(to)
}

type retired struct {
	summary
	unreadable error // Why the loss cannot be counted. It does not stop a restore.
}

// retire reads the database that is about to be replaced, and folds its WAL into it.
func retire(db string, copied summary) (old retired, err error) {
	if _, err := os.Stat(db); err != nil { // Opening it would create it.
		return retired{unreadable: err}, nil
	}
	file, err := store.Open(db)
	if errors.Is(err, store.ErrForeign) || errors.Is(err, store.ErrNewer) {
		return old, refusal("%v; to restore over it all the same, move it away first", err)
	}
	if err != nil {
		return retired{unreadable: err}, nil
	}
	var ancestor bool
	old.unreadable = file.Read(func(tx *store.Tx) error {
		old.summary = summarize(tx)
		ancestor = copied.leadsTo(tx, old.summary)
		return nil
	})
	if err := file.Close(); err != nil && old.unreadable == nil {
		return old, err
	}
	// The last connection to close removes the WAL. Another program's would go on writing to the replaced file.
	if _, err := os.Stat(db + "-wal"); err == nil && old.unreadable == nil {
		return old, fmt.Errorf("another program has %s open: stop it first", db)
	}
	switch {
	case old.unreadable != nil:
	case old.identity != copied.identity:
		return old, refusal("the replica is a copy of another store; to restore it all the same, move %s away first", db)
	case !ancestor:
		old.unreadable = errors.New("the database does not descend from the replica")
	}
	return old, nil
}

// prepare turns the copy into a store, before it takes the database's name: a crash leaves no half-restored one.
func prepare(fresh, name, path string, above int64) (control protocol.Control, err error) {
	file, err := store.Open(fresh)
	if err != nil {
		return control, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	bridge := impl.New(file, time.Now)
	if err := bridge.Restore(protocol.Restore{Above: above}); err != nil {
		return control, err
	}
	// The replicas that this one knew of may since have been refreshed, with the history that is now lost.
	if err := file.Write(func(tx *store.Tx) error { tx.Exec(`DELETE FROM bridge_replicas`); return nil }); err != nil {
		return control, err
	}
	if err := verify(file, fresh, name, path); err != nil {
		return control, err
	}
	return bridge.Control()
}

// keep gives the old database a second name, so that the first is never vacant, and moves any WAL along.
func keep(db string) (kept string, err error) {
	kept = db + ".replaced-" + time.Now().UTC().Format("20060102T150405.000Z")
	err = os.Link(db, kept)
	gone := errors.Is(err, fs.ErrNotExist)
	if err != nil && !gone {
		return "", err
	}
	for _, suffix := range []string{"-wal", "-shm"} {
		if err := os.Rename(db+suffix, kept+suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	if gone {
		return "", nil
	}
	return kept, nil
}

func refusal(format string, args ...any) error {
	return &protocol.Refusal{Outcome: protocol.Refused, Reason: fmt.Sprintf(format, args...)}
}
