package store

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"modernc.org/sqlite"
)

const maxReaders = 16

// File is the production DB: group commit on one connection, and a pool of
// others for reads. It is safe for concurrent use, and beside other processes.
type File struct {
	conn    driver.Conn // Nil if read-only, like writer.
	writer  *Group
	readers *pool
	watcher *pool // Of one connection, because a data version means nothing to another.
	close   func() error
}

// Open opens the database at path, and creates or migrates it as needed.
func Open(path string) (*File, error) { return open(path, (*File).openWriter) }

// OpenReadOnly opens an existing database of this schema or an older one, and changes nothing in it.
func OpenReadOnly(path string) (*File, error) { return open(path, (*File).checkSchema) }

func open(path string, prepare func(f *File, path string) error) (*File, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f := &File{readers: newPool(absolute, maxReaders), watcher: newPool(absolute, 1)}
	f.close = sync.OnceValue(f.closeAll)
	if err := prepare(f, absolute); err != nil {
		_ = f.Close() // The first error is the one that explains.
		return nil, fmt.Errorf("database %s: %w", path, err)
	}
	return f, nil
}

func (f *File) openWriter(path string) (err error) {
	// As durable as fsync, without a journal write for the file's times. Where it is missing, fsync stays.
	_, _ = sqlite.Fdatasync(true)
	if err := createPrivate(path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if f.conn, err = connect(path, "rw"); err != nil {
		return err
	}
	f.writer = Batch(f.conn)
	return Migrate(f.conn)
}

func (f *File) checkSchema(path string) error {
	if _, err := os.Stat(path); err != nil { // SQLite would not say why.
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

// Write runs do under the write lock, and returns once the outcome is durable.
func (f *File) Write(do func(*Tx) error) error {
	if f.writer == nil {
		return errors.New("the database is open for reading only")
	}
	return f.writer.Write(do)
}

// Read runs do on a snapshot, and holds up no writer.
func (f *File) Read(do func(*Tx) error) error {
	return f.readers.with(func(c *Conn) error { return c.Read(do) })
}

// DataVersion returns a number that changes when anyone commits, this File included.
func (f *File) DataVersion() (version int64, err error) {
	err = f.watcher.with(func(c *Conn) error {
		version, err = c.dataVersion()
		return err
	})
	return version, err
}

// CopyTo writes a snapshot to a new file, and holds up no writer. The file
// appears whole and synced, or not at all.
func (f *File) CopyTo(path string) (err error) {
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
	if err := f.readers.with(func(c *Conn) error { return c.exec("VACUUM INTO ?", partial.Name()) }); err != nil {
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

// Close waits for the transactions under way. Later ones fail.
func (f *File) Close() error { return f.close() }

func (f *File) closeAll() error {
	err := errors.Join(f.readers.close(), f.watcher.close())
	if f.writer != nil { // Last, so that it can fold the WAL into the file.
		err = errors.Join(err, f.writer.Close(), f.conn.Close())
	}
	return err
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

func connect(absolute, mode string) (driver.Conn, error) {
	uri := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"),
		RawQuery: fmt.Sprintf("mode=%s&_pragma=busy_timeout(%d)", mode, busyTimeout.Milliseconds()),
	}
	return new(sqlite.Driver).Open(uri.String())
}
