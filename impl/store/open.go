package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	sqlite3 "modernc.org/sqlite/lib"

	"bridgecheck/impl/sqlite"
)

const needsWriting = "this user must be allowed to write it, its folder, and any -wal and -shm file beside it"

// Open opens the database at path, and creates or migrates it as needed.
func Open(path string) (*File, error) { return open(path, (*File).openToWrite) }

// OpenReadOnly opens an existing database of this schema or an older one, and changes nothing in it.
func OpenReadOnly(path string) (*File, error) { return open(path, (*File).openToRead) }

func open(path string, prepare func(f *File, absolute string) error) (*File, error) {
	if err := CheckPath(path); err != nil {
		return nil, err
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f := newFile(DefaultLimits())
	if err := prepare(f, absolute); err != nil {
		_ = f.Close() // The first error is the one that explains.
		if sqlite.Code(err)&0xff == sqlite3.SQLITE_READONLY {
			err = fmt.Errorf("%s: %w", needsWriting, err)
		}
		return nil, fmt.Errorf("database %s: %w", path, err)
	}
	return f, nil
}

// CheckPath says why a path can be no database's, where SQLite would say only that it cannot open a file.
// A file that does not exist yet is fine, if its folder does.
func CheckPath(path string) error {
	err := checkFile(path, "it")
	target, _ := filepath.EvalSymlinks(path) // It is empty if there is no file yet.
	for _, suffix := range []string{"-wal", "-shm"} {
		if name := cmp.Or(target, path) + suffix; err == nil {
			err = checkFile(name, name)
		}
	}
	if err != nil {
		return fmt.Errorf("database %s: %w", path, err)
	}
	return nil
}

func checkFile(path, subject string) error {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		// Creating a link's target would hide a disk that is not mounted behind a new, empty database.
		if target, linkErr := os.Readlink(path); linkErr == nil {
			return fmt.Errorf("%s is a symbolic link to %s: %w", subject, target, fs.ErrNotExist)
		}
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return fmt.Errorf("its folder is missing: %w", err)
		}
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a folder, not a file", subject)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is a device, a pipe or a socket, not a regular file", subject)
	}
	return nil
}

func (f *File) openToWrite(link string) error {
	sqlite.PreferFdatasync()
	if err := createPrivate(link); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	path, err := filepath.EvalSymlinks(link)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if err := f.connectWriter(dialFile(path), DefaultLimits()); err != nil {
		return err
	}
	// This shows whether the WAL can be written, which SQLite does not say when it opens it. After a crash it also settles
	// how much of the WAL is in the file, which the guard needs. If it fails otherwise, as on a full disk, a later one catches up.
	if err := On(f.conn).exec("PRAGMA wal_checkpoint(PASSIVE)"); sqlite.Code(err)&0xff == sqlite3.SQLITE_READONLY {
		return err
	}
	if err := f.connectReaders(dialFile(path), DefaultLimits()); err != nil {
		return err
	}
	f.guard, err = newGuard(f.watcher.(*sqlite.Conn), link, path, info)
	return err
}

func (f *File) openToRead(path string) error {
	if _, err := os.Stat(path); err != nil {
		return err
	}
	if err := f.connectReaders(dialFile(path), DefaultLimits()); err != nil {
		return err
	}
	return f.Read(func(tx *Tx) error {
		version, err := schemaVersion(tx, len(migrations()))
		if err == nil && version == 0 {
			return errors.New("it is empty")
		}
		return err
	})
}

// creating keeps a goroutine from connecting to a file that another has yet to
// close: closing any descriptor drops all of the process's locks on the file.
var creating sync.Mutex

// createPrivate makes an empty file that only its owner can read. SQLite gives the WAL the same mode.
func createPrivate(path string) error {
	creating.Lock()
	defer creating.Unlock()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func dialFile(absolute string) Dial {
	return func(readOnly bool) (Connection, error) {
		mode := "mode=rw&vfs=" + sqlite.GatheringVFS()
		if readOnly {
			mode = "mode=ro"
		}
		conn, err := sqlite.Open(sqlite.URI(absolute, mode))
		if err != nil {
			return nil, err
		}
		if !readOnly && conn.ReadOnly() {
			return nil, errors.Join(errors.New(needsWriting), conn.Close())
		}
		return conn, nil
	}
}
