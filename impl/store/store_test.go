package store

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"bridgecheck/impl/sqlite"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tempPath has the characters that mean something in a URI.
func tempPath(t *testing.T) string { return filepath.Join(t.TempDir(), "a b?c#d%41.db") }

func openFile(t *testing.T, path string) *File {
	t.Helper()
	f, err := Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}

func rawConn(t *testing.T, path string) *sqlite.Conn {
	conn, err := sqlite.Open(path)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func execute(query string, args ...any) func(*Tx) error {
	return func(tx *Tx) error {
		tx.Exec(query, args...)
		return nil
	}
}

func text(t *testing.T, run func(func(*Tx) error) error, query string) (value string) {
	t.Helper()
	must(t, run(func(tx *Tx) error {
		value = tx.Row(`SELECT CAST((` + query + `) AS TEXT)`).Text(0)
		return nil
	}))
	return value
}

func TestNewFileIsPrivateAndDurable(t *testing.T) {
	path := tempPath(t)
	f := openFile(t, path)
	must(t, f.CopyTo(path+".copy"))
	for _, suffix := range []string{"", "-wal", "-shm", ".copy"} {
		info, err := os.Stat(path + suffix)
		must(t, err)
		if info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", info.Name(), info.Mode())
		}
	}
	if got := text(t, f.Write, `SELECT journal_mode || synchronous FROM pragma_journal_mode, pragma_synchronous`); got != "wal2" {
		t.Errorf("got %s, not WAL and FULL", got)
	}
	if err := f.CopyTo(path + ".copy"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a copy over a file: %v", err)
	}
}

func TestManyOpenOneNewFile(t *testing.T) {
	for range 5 {
		path := tempPath(t)
		var group sync.WaitGroup
		for range 6 {
			group.Go(func() {
				f, err := Open(path)
				if err == nil {
					err = f.Close()
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		group.Wait()
		if got := text(t, openFile(t, path).Read, `SELECT count(*) FROM bridge_identity`); got != "1" {
			t.Errorf("the store has %s identities", got)
		}
	}
}

func TestMigrationsRunOnceAndWhole(t *testing.T) {
	path := tempPath(t)
	f, conn := openFile(t, path), rawConn(t, path)
	identity := text(t, f.Read, `SELECT id FROM bridge_identity`)
	next := func(script string) []string { return append(slices.Clone(migrations()), script) }

	if err := migrate(conn, next(`CREATE TABLE extra (n); INSERT INTO nowhere VALUES (1);`), busyTimeout); err == nil {
		t.Error("a broken migration passed")
	}
	for range 2 {
		must(t, migrate(conn, next(`CREATE TABLE extra (n); INSERT INTO extra VALUES (1);`), busyTimeout))
	}
	if got := text(t, f.Read, `SELECT id || (SELECT count(*) FROM extra) FROM bridge_identity`); got != identity+"1" {
		t.Errorf("got %s, not the same store with one row more", got)
	}
}

func TestOtherFilesAreRefusedUntouched(t *testing.T) {
	for reason, script := range map[string]string{
		"not a bridge's":     `CREATE TABLE recipes (name)`,
		"use a newer bridge": `PRAGMA application_id = 0x42524447; PRAGMA user_version = 999`,
		"not a database":     "",
	} {
		path := tempPath(t)
		if script == "" {
			must(t, os.WriteFile(path, bytes.Repeat([]byte("notes\n"), 100), 0o600))
		} else {
			must(t, rawConn(t, path).Exec(script))
		}
		before, _ := os.ReadFile(path)
		for _, open := range []func(string) (*File, error){Open, OpenReadOnly} {
			if _, err := open(path); err == nil || !strings.Contains(err.Error(), reason) || !strings.Contains(err.Error(), path) {
				t.Errorf("got %v, not the path and %q", err, reason)
			}
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("%s: the file was changed", reason)
		}
	}
}

func TestReadersCannotWrite(t *testing.T) {
	path := tempPath(t)
	if _, err := OpenReadOnly(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file: %v", err)
	}
	f := openFile(t, path)
	readOnly, err := OpenReadOnly(path)
	must(t, err)
	defer readOnly.Close()
	for i, run := range []func(func(*Tx) error) error{f.Read, readOnly.Read, readOnly.Write} {
		if run(execute(`UPDATE bridge_counters SET attempts = 9`)) == nil {
			t.Errorf("way %d wrote", i)
		}
	}
	must(t, f.Close())
	if nothing := execute(`SELECT 1`); f.Read(nothing) == nil || f.Write(nothing) == nil {
		t.Error("a closed file still works")
	}
}

func TestDataVersionMovesOnlyWithACommit(t *testing.T) {
	path := tempPath(t)
	f, other := openFile(t, path), openFile(t, path)
	version := func() int64 {
		version, err := f.DataVersion()
		must(t, err)
		return version
	}
	before := version()
	if version() != before {
		t.Error("it moved by itself")
	}
	must(t, other.Write(execute(`UPDATE bridge_counters SET attempts = 9`)))
	if version() == before {
		t.Error("it missed a commit")
	}
}

func TestAFailedStatementOutranksTheConclusion(t *testing.T) {
	f := openFile(t, tempPath(t))
	err := f.Write(func(tx *Tx) error {
		tx.Exec(`UPDATE bridge_counters SET attempts = 9`)
		if tx.Row(`SELECT 1 FROM nowhere`) == nil {
			return errors.New("no such row")
		}
		return nil
	})
	if err == nil || !strings.Contains(err.Error(), "nowhere") || text(t, f.Read, `SELECT attempts FROM bridge_counters`) != "0" {
		t.Errorf("got %v, or the update stayed", err)
	}
}
