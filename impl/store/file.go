package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"bridgecheck/impl/sqlite"
)

// File is the production DB: group commit on one connection, and a pool of
// others for reads. It is safe for concurrent use, and beside other processes.
type File struct {
	conn    Connection // Nil if read-only, like writer and guard.
	writer  *Group
	readers pool
	close   func() error

	mu        sync.Mutex
	watcher   Connection // It serves the guard, and DataVersion, whose number means nothing to another connection.
	guard     *guard
	displaced error // A *DisplacedError, once there is one.
}

// Write runs do under the write lock, and returns once the outcome is durable.
func (f *File) Write(do func(*Tx) error) error { return f.WriteThen(do, nil) }

// WriteThen is Write, and asks for a trailer to follow it. A File serves only one Trailer.
func (f *File) WriteThen(do func(*Tx) error, then Trailer) error {
	if f.writer == nil {
		return errors.New("the database is open for reading only")
	}
	if err := f.halted(); err != nil { // Even a transaction that is rolled back can spill to the WAL.
		return err
	}
	if err := f.writer.WriteThen(do, then); err != nil {
		return f.confirm(err)
	}
	return nil
}

// Read runs do on a snapshot, and holds up no writer.
func (f *File) Read(do func(*Tx) error) error {
	return f.confirm(f.readers.with(func(conn Connection) error { return On(conn).Read(do) }))
}

// confirm lets an outcome stand only if the files are still in place after it.
func (f *File) confirm(outcome error) error { return cmp.Or(f.check(), outcome) }

// check looks at the files, and rescues what they hold the first time that one is displaced.
func (f *File) check() error { return f.checkIf(func(*guard) bool { return true }) }

// halted returns what an earlier check has found, and waits for one that is under way.
func (f *File) halted() error { return f.checkIf(func(*guard) bool { return false }) }

func (f *File) checkIf(due func(*guard) bool) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.displaced != nil || f.guard == nil || !due(f.guard) {
		return f.displaced
	}
	err := f.guard.check()
	if cause, ok := errors.AsType[*displacement](err); ok {
		f.displaced = f.guard.rescue(cause)
		return f.displaced
	}
	return err
}

// DataVersion returns a number that changes when anyone commits, this File included.
func (f *File) DataVersion() (int64, error) {
	if err := f.check(); err != nil {
		return 0, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return On(f.watcher).dataVersion()
}

// CopyTo writes a snapshot to a new file, and holds up no writer. The file
// appears whole and synced, or not at all.
func (f *File) CopyTo(path string) error {
	return f.confirm(f.readers.with(func(conn Connection) error { return copyTo(conn, path) }))
}

func copyTo(conn sqlite.Connection, path string) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("copy to %s: %w", path, err)
		}
	}()
	if _, err := os.Lstat(path); err == nil {
		return fs.ErrExist
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return err
	}
	partial, err := os.CreateTemp(folder, filepath.Base(path)+".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	if err := On(conn).exec("VACUUM INTO ?", partial.Name()); err != nil {
		return err
	}
	if err := partial.Sync(); err != nil {
		return err
	}
	return Rename(partial.Name(), path)
}

// Rename moves a file durably.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Close waits for the transactions under way. Later ones fail. It returns a
// *DisplacedError if the files were displaced, unless another call has found that first.
func (f *File) Close() error { return f.close() }

func (f *File) closeAll() error {
	if f.writer != nil {
		f.writer.Close()
	}
	err := f.readers.close()
	known := f.halted() != nil
	doubt := f.check()
	if !known {
		err = errors.Join(doubt, err)
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	// The last connection to close copies the WAL into the file, and deletes the -wal and -shm files by name, whoever's they are.
	if doubt != nil && !f.guard.mayFoldLog() {
		f.conn.(*sqlite.Conn).LeaveLogAtClose() // Only Open makes a guard, and its connections are real.
	}
	f.guard = nil
	for _, conn := range []Connection{f.watcher, f.conn} { // The writer is last, because only it can do that.
		if conn != nil {
			err = errors.Join(err, conn.Close())
		}
	}
	return err
}
