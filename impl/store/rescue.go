package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// DisplacedError is the error of every call on a File, from the moment that one of its files is found to have been
// removed, moved, replaced or overwritten. The outcome of a write that returns it is unknown.
type DisplacedError struct {
	Cause   error
	SavedAs string // A whole database, with every write that was acknowledged. It is empty if none could be saved.
	Unsaved error  // Why none could.
	KeptLog string // If none could, the name that the WAL now has, if it was moved.
}

func (e *DisplacedError) Error() string {
	text := fmt.Sprintf("%v while the database was open, so it takes no more work; ", e.Cause)
	if e.SavedAs != "" {
		return text + "all that it had acknowledged is saved in " + e.SavedAs
	}
	text += fmt.Sprintf("what it held could not be saved (%v), so restore a replica", e.Unsaved)
	if e.KeptLog != "" {
		text += "; its log of recent writes is kept as " + e.KeptLog
	}
	return text
}

// rescue saves what the connection still holds, and makes the files harmless to whatever has the database's name.
func (g *guard) rescue(cause *displacement) *DisplacedError {
	e := &DisplacedError{Cause: cause}
	suffix := fmt.Sprintf(".rescued-%s-%d", time.Now().UTC().Format("20060102T150405.000Z"), os.Getpid())

	// SQLite applies a WAL to any database of the same name, and so corrupts it. That is urgent, and copying is slow.
	g.spoiled = cause.how == overwritten
	if g.spoiled || !g.db.inPlace() {
		if aside := g.db.name + suffix + ".log"; g.wal.inPlace() && os.Rename(g.wal.name, aside) == nil {
			e.KeptLog = aside
		}
		if g.index.inPlace() {
			_ = os.Remove(g.index.name) // The next process to be alone with it would empty it anyway.
		}
	}
	if g.spoiled { // A copy could look sound, and yet mix the pages of two databases.
		e.Unsaved = errors.New("its pages are gone")
		return e
	}
	for _, folder := range []string{nearestFolder(g.db.name), os.TempDir()} {
		path := filepath.Join(folder, filepath.Base(g.db.name)+suffix)
		if err := copyTo(g.conn, path); err != nil {
			e.Unsaved = errors.Join(e.Unsaved, err)
			continue
		}
		if e.KeptLog != "" {
			_ = os.Remove(e.KeptLog) // The copy has all of it.
		}
		return &DisplacedError{Cause: cause, SavedAs: path}
	}
	return e
}

// nearestFolder returns the folder of a path or, if that is gone, the nearest one above it.
func nearestFolder(path string) string {
	folder := filepath.Dir(path)
	if info, err := os.Stat(folder); err == nil && info.IsDir() || folder == path {
		return folder
	}
	return nearestFolder(folder)
}

// mayFoldLog reports whether closing may copy the WAL into the database file as usual, which then has every commit again.
// That is so if the file is in place and untouched, and no other program has begun a -wal or a -shm of its own for it.
func (g *guard) mayFoldLog() bool {
	gone, ok := errors.AsType[*displacement](g.check())
	if !ok || g.spoiled || gone.how == overwritten || gone.name == g.db.name {
		return false
	}
	if g.wal.inPlace() {
		_, absent := os.Stat(g.index.name)
		return absent != nil || g.index.inPlace()
	}
	other, absent := os.Stat(g.wal.name)
	return absent != nil || other.Size() == 0
}
