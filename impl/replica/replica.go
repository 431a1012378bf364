// Package replica makes, verifies and restores copies of a store's file (A4, A5).
package replica

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"bridgecheck/impl"
	"bridgecheck/impl/site"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// Live is an existing database, open for an operator's command, perhaps beside servers.
type Live struct {
	*impl.Bridge
	lock *flock.Flock
	path string
	file *store.File
}

// Open opens a database. It creates none, since a mistyped name would seem to work.
func Open(db string) (*Live, error) {
	if _, err := os.Stat(db); err != nil {
		return nil, fmt.Errorf("no database: %w", err)
	}
	lock, err := site.Of(db).Use()
	if err != nil {
		return nil, err
	}
	file, err := store.Open(db)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &Live{impl.New(file, time.Now), lock, db, file}, nil
}

// Close closes the database, and then lets a restore have it.
func (l *Live) Close() error { return errors.Join(l.file.Close(), l.lock.Close()) }

// Make copies the store to path, and verifies the copy. A file that is there
// already goes only if replace is set, and only once the new copy is verified.
// One with a history that the store lacks never does.
func (l *Live) Make(path string, replace bool) error {
	name, err := nameOf(path, l.path)
	if err != nil {
		return err
	}
	if err := notFolder(path); err != nil {
		return err
	}
	if _, err := os.Lstat(path); err == nil && !replace {
		return fmt.Errorf("%s exists: pass --replace to overwrite it", path)
	}
	if _, err := os.Lstat(path + "-wal"); err == nil {
		return fmt.Errorf("%s is in use as a database: %[1]s-wal would corrupt a new copy", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("no folder for the copy: %w", err)
	}
	if err := l.supersedes(path); err != nil {
		return err
	}
	fresh := scratchName(name)
	defer os.Remove(fresh)
	if err := l.file.CopyTo(fresh); err != nil {
		return err
	}
	if err := verify(l.file, name, fresh); err != nil {
		return err
	}
	if err := store.Rename(fresh, name); err != nil {
		_ = verify(l.file, name, name) // The record must describe the file that is there.
		return err
	}
	return nil
}

// supersedes refuses a file that is a store, and not an earlier state of this one. After a
// database is lost, a server makes an empty one, whose scheduled copy must not take the place of the backup.
func (l *Live) supersedes(path string) error {
	var old summary
	file, err := store.OpenReadOnly(path)
	if err == nil {
		err = errors.Join(file.Read(func(tx *store.Tx) error { old = summarize(tx); return nil }), file.Close())
	}
	if err != nil {
		return nil //nolint:nilerr // It is absent or unreadable, so nothing could be restored from it.
	}
	return l.file.Read(func(tx *store.Tx) error {
		switch now := summarize(tx); {
		case old.identity != now.identity:
			return refusal("%s is a copy of another store, and perhaps the only one; to replace it all the same, delete it first", path)
		case !old.leadsTo(tx, now):
			return refusal("%s has events or jobs that the database lacks; to replace it all the same, delete it first", path)
		}
		return nil
	})
}

// Verify checks the copy at path against the store, and records the verdict.
func (l *Live) Verify(path string) error {
	name, err := nameOf(path, l.path)
	if err != nil {
		return err
	}
	err = verify(l.file, name, path)
	if _, gone := os.Stat(path); errors.Is(gone, fs.ErrNotExist) && errors.As(err, new(*protocol.Refusal)) {
		return refusal("there is no file %s, so it does not count as a replica", path)
	}
	return err
}

// nameOf returns the name under which a copy is counted, the same for every way to spell its path.
func nameOf(path, db string) (string, error) {
	original, _ := os.Stat(db) // A file that is absent is the same as no other.
	copied, _ := os.Stat(path)
	if os.SameFile(original, copied) {
		return "", fmt.Errorf("%s is the database itself, not a copy", path)
	}
	path = string(site.Of(path))
	return filepath.Abs(filepath.Join(string(site.Of(filepath.Dir(path))), filepath.Base(path)))
}

func notFolder(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder: name the copy's file", path)
	}
	return nil
}

func openCopy(path string) (*store.File, error) {
	if err := notFolder(path); err != nil { // SQLite would call it a disk I/O error.
		return nil, err
	}
	return store.OpenReadOnly(path)
}

func verify(canonical store.DB, name, path string) error {
	bridge := impl.New(canonical, time.Now)
	file, err := openCopy(path)
	if err != nil {
		return bridge.VerifyReplica(name, unreadable{err})
	}
	defer file.Close()
	return bridge.VerifyReplica(name, compared{file, canonical})
}

// unreadable is a copy that would not open. Like any damaged copy, it must stop counting.
type unreadable struct{ err error }

func (u unreadable) Read(func(*store.Tx) error) error  { return u.err }
func (u unreadable) Write(func(*store.Tx) error) error { return u.err }

func scratchName(path string) string { return fmt.Sprintf("%s.new-%d", path, time.Now().UnixNano()) }
