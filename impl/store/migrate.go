package store

import (
	"embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"text/template"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	"bridgecheck/impl/sqlite"
)

const (
	applicationID = 0x42524447 // "BRDG", in the file's header.
	busyTimeout   = 30 * time.Second
)

// These errors say that a database is readable, but is not this program's to change.
var (
	ErrForeign = errors.New("it is a SQLite database, but not a bridge's")
	ErrNewer   = errors.New("use a newer bridge")
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// migrations holds the scripts in order: script i takes a database from version i to i+1.
var migrations = sync.OnceValue(func() (scripts []string) {
	names, _ := fs.Glob(migrationFiles, "migrations/*.sql") // The pattern is well-formed.
	for _, name := range names {
		var script strings.Builder
		if err := template.Must(template.ParseFS(migrationFiles, name)).Execute(&script, nil); err != nil {
			panic(err)
		}
		scripts = append(scripts, script.String())
	}
	return scripts
})

// Migrate brings a connection to the current schema, and sets the pragmas that
// operations rely on. It leaves a foreign or newer database untouched.
func Migrate(conn sqlite.Connection) error { return migrate(conn, migrations(), busyTimeout) }

func migrate(conn sqlite.Connection, scripts []string, busy time.Duration) error {
	c := On(conn)
	if err := c.exec(fmt.Sprintf("PRAGMA busy_timeout = %d", busy.Milliseconds())); err != nil {
		return err
	}
	var version int
	readVersion := func(tx *Tx) (err error) {
		version, err = schemaVersion(tx, len(scripts))
		return err
	}
	if err := c.run(readVersion); err != nil {
		return err
	}
	if err := c.configure(); err != nil || version == len(scripts) {
		return err
	}
	return c.Write(func(tx *Tx) error {
		if err := readVersion(tx); err != nil { // Another process may have got the lock first.
			return err
		}
		for _, script := range scripts[version:] {
			tx.Exec(script)
		}
		tx.Exec(fmt.Sprintf("PRAGMA application_id = %d", applicationID))
		tx.Exec(fmt.Sprintf("PRAGMA user_version = %d", len(scripts)))
		return nil
	})
}

func (c *Conn) configure() error {
	for _, pragma := range []string{
		"PRAGMA page_size = 1024",          // For a new file. Rows are small, and each operation logs and syncs a few whole pages.
		"PRAGMA synchronous = FULL",        // Under NORMAL, a power cut can return a job that ran to READY.
		"PRAGMA fullfsync = ON",            // Without it, macOS leaves a synced write in the drive's cache.
		"PRAGMA temp_store = MEMORY",       // Every guarded statement and savepoint keeps a small journal.
		"PRAGMA wal_autocheckpoint = 4000", // As many bytes as by default, with these small pages. Each checkpoint is two more syncs.
		"PRAGMA journal_size_limit = 67108864",
	} {
		if err := c.exec(pragma); err != nil {
			return err
		}
	}
	// When two processes switch to WAL at once, SQLite fails one without waiting.
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		err := c.exec("PRAGMA journal_mode = WAL")
		if sqlite.Code(err)&0xff != sqlite3.SQLITE_BUSY || time.Since(start) > busyTimeout {
			return err
		}
	}
}

// Foreign reports whether a file's header shows it to be another program's database. Asking SQLite instead could leave
// a -wal and a -shm file beside it. This process must not have the file open, since closing it here would drop its locks.
func Foreign(path string) bool {
	if _, err := os.Lstat(path + "-wal"); err == nil { // The current header may be in the log.
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var header [72]byte
	_, err = io.ReadFull(file, header[:])
	return err == nil && string(header[:16]) == "SQLite format 3\x00" && binary.BigEndian.Uint32(header[68:]) != applicationID
}

// Outdated reports whether a database lacks a migration, as one that is open for reading only may.
func Outdated(tx *Tx) bool {
	version, err := schemaVersion(tx, len(migrations()))
	return err == nil && version < len(migrations())
}

// schemaVersion returns zero for an empty database, and an error for one that is not ours to change.
func schemaVersion(tx *Tx, newest int) (int, error) {
	row := tx.Row(`SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_schema) FROM pragma_application_id, pragma_user_version`)
	id, version, used := row.Int(0), int(row.Int(1)), row.Bool(2)
	switch {
	case id == 0 && version == 0 && !used:
		return 0, nil
	case id != applicationID || version < 1:
		return 0, ErrForeign
	case version > newest:
		return 0, fmt.Errorf("its schema has version %d, and this bridge knows only up to %d: %w", version, newest, ErrNewer)
	}
	return version, nil
}
