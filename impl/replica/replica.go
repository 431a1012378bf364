// Package replica makes, verifies and restores copies of a store's file (A4, A5).
package replica

import (
	"cmp"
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
		return nil, fmt.Errorf("no database: %w", cmp.Or(store.CheckPath(db), err))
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

// Make copies the store to path, and verifies the copy. A file that is there already goes only
// if replace is set, if it is an earlier copy of this store, and once the new copy is verified.
func (l *Live) Make(path string, replace bool) error {
	name, err := nameOf(path, l.path)
	if err != nil {
		return err
	}
	if err := regular(path); err != nil {
		return err
	}
	_, err = os.Lstat(path)
	exists := err == nil
	if exists && !replace {
		return fmt.Errorf("%s exists: pass --replace to overwrite it", path)
	}
	if _, err := os.Lstat(path + "-wal"); err == nil {
		return fmt.Errorf("%s is in use as a database: %[1]s-wal would corrupt a new copy", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("no folder for the copy: %w", err)
	}
	if exists {
		if err := l.supersedes(path); err != nil {
			return refusal("%s is left as it is, because it is not shown to be an earlier copy of this store: %v. "+
				"If you do not need it, delete it first", path, err)
		}
	}
	fresh := scratchName(name)
	defer os.Remove(fresh)
	if err := l.file.CopyTo(fresh); err != nil {
		return err
	}
	if err := verify(l.file, l.path, name, fresh); err != nil {
		return err
	}
	if err := store.Rename(fresh, name); err != nil {
		_ = verify(l.file, l.path, name, name) // The record must describe the file that is there.
		return err
	}
	return nil
}

// supersedes returns nil only if the file holds an earlier state of this store. A file that cannot be read may be anyone's,
// and one that differs may be the last good copy: after a database is lost, a server makes an empty one in its place.
func (l *Live) supersedes(path string) error {
	old, err := openCopy(path, l.path)
	if err != nil {
		return err
	}
	defer old.Close()
	return old.Read(func(copied *store.Tx) error {
		return l.file.Read(func(canonical *store.Tx) error {
			switch then, now := summarize(copied), summarize(canonical); {
			case then.identity != now.identity:
				return errors.New("it is a copy of another store, and perhaps the only one")
			case !then.leadsTo(canonical, now):
				return errors.New("it has events or jobs that the database lacks")
			}
			return compare(copied, canonical)
		})
	})
}

// Verify checks the copy at path against the store, and records the verdict.
func (l *Live) Verify(path string) error {
	name, err := nameOf(path, l.path)
	if err != nil {
		return err
	}
	err = verify(l.file, l.path, name, path)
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

// verify checks the copy at path against the store whose file is db, and records the verdict under name.
func verify(canonical store.DB, db, name, path string) error {
	bridge := impl.New(canonical, time.Now)
	file, err := openCopy(path, db)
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
