package store

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"syscall"

	"bridgecheck/impl/sqlite"
)

// guard notices when the files that a connection holds are no longer the database at its path.
// SQLite does not: it goes on committing to files that nobody will open again.
type guard struct {
	conn           *sqlite.Conn
	link           heldFile // The database under the name that it was given, which may be a symbolic link.
	db, wal, index heldFile
	pageBytes      int64
	rest           *atRest // Nil while a checkpoint is under way.
	spoiled        bool    // Whether a file has been overwritten, so that nothing may be copied from it.
}

// heldFile is a name, and the file that it had at first. That file is open, so no other can get its inode.
type heldFile struct {
	name string
	info fs.FileInfo
}

// atRest is the database file between two checkpoints, when nothing may write to it.
type atRest struct {
	log  sqlite.Log
	info fs.FileInfo
	sum  uint32
}

// displacement says what happened to one of the files.
type displacement struct {
	name string
	how  string
}

const (
	removed     = "removed or moved"
	replaced    = "replaced by another file"
	overwritten = "overwritten"
)

func (d *displacement) Error() string { return d.name + " was " + d.how }

// newGuard watches the files of a connection. The database was described by info before that was opened.
func newGuard(conn *sqlite.Conn, link, path string, info fs.FileInfo) (*guard, error) {
	g := &guard{conn: conn, link: heldFile{link, info}, db: heldFile{path, info}, wal: heldFile{name: path + "-wal"}, index: heldFile{name: path + "-shm"}}
	err := conn.Each("PRAGMA page_size", nil, func(row []sqlite.Value) { g.pageBytes = Row(row).Int(0) })
	for _, f := range []*heldFile{&g.wal, &g.index} {
		if err == nil {
			f.info, err = os.Stat(f.name)
		}
	}
	if err != nil {
		return nil, err
	}
	return g, g.check()
}

// stat describes the file, if it still has its name.
func (f heldFile) stat() (fs.FileInfo, error) {
	info, err := os.Stat(f.name)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return nil, &displacement{f.name, removed}
	case err != nil:
		return nil, fmt.Errorf("cannot tell whether the database is still in place: %w", err)
	case !os.SameFile(info, f.info):
		return nil, &displacement{f.name, replaced}
	}
	return info, nil
}

// size is stat for a file whose times do not matter.
func (f heldFile) size() (int64, error) {
	if size, ok := sizeIfSame(f.name, f.info); ok {
		return size, nil
	}
	info, err := f.stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (f heldFile) inPlace() bool {
	_, err := f.stat()
	return err == nil
}

// check returns a *displacement if one has happened. After any other error it may be tried again.
func (g *guard) check() error {
	before, err := g.conn.Log()
	if err != nil {
		return err
	}
	db, err := g.db.stat()
	if err == nil {
		err = g.checkContent(before, db)
	}
	if err == nil {
		err = g.checkLog(before)
	}
	if err == nil {
		_, err = g.index.size()
	}
	if err == nil && g.link.name != g.db.name {
		_, err = g.link.stat()
	}
	return err
}

// checkContent notices a write to the database file that no checkpoint made, such as one by cp.
// A new time alone is no proof, since touch changes nothing.
func (g *guard) checkContent(before sqlite.Log, info fs.FileInfo) error {
	was := g.rest
	if was != nil && sameCheckpoint(was.log, before) && info.Size() == was.info.Size() && info.ModTime().Equal(was.info.ModTime()) {
		return nil
	}
	// The start of the file has the root of every table, and so the store's identity, its counters and the end of its chain.
	start := make([]byte, 128<<10)
	if err := g.conn.ReadStart(start); err != nil {
		return err
	}
	now := &atRest{before, info, crc32.ChecksumIEEE(start)}
	after, err := g.conn.Log()
	switch {
	case err != nil:
		return err
	case was != nil && sameCheckpoint(was.log, after) && (info.Size() != was.info.Size() || now.sum != was.sum):
		return &displacement{g.db.name, overwritten}
	case before.Copying != before.Copied:
		now = nil
	}
	g.rest = now
	return nil
}

// behind reports whether a checkpoint has run, or the WAL has started again, since the last check. It makes no system call.
func (g *guard) behind() bool {
	now, err := g.conn.Log()
	return err != nil || g.rest == nil || !sameCheckpoint(g.rest.log, now)
}

func sameCheckpoint(a, b sqlite.Log) bool {
	return a.Salt == b.Salt && a.Copying == b.Copying && a.Copied == b.Copied
}

// checkLog notices a WAL that has lost its name, or is too short for the frames that are committed to it.
func (g *guard) checkLog(before sqlite.Log) error {
	const frameHeaderBytes = 24
	size, err := g.wal.size()
	if err != nil || size >= int64(before.Frames)*(g.pageBytes+frameHeaderBytes) {
		return err
	}
	if after, err := g.conn.Log(); err != nil || after != before { // A checkpoint may have emptied it meanwhile.
		return err
	}
	return &displacement{g.wal.name, overwritten}
}
