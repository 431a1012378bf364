package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// otherStore returns the file of another store, which has the one row "theirs".
func otherStore(t *testing.T) []byte {
	path := tempPath(t)
	f := openFile(t, path)
	must(t, errors.Join(f.Write(add("theirs")), f.Close()))
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

// rowsOf opens a database as the next server would, and returns its rows if it is sound.
func rowsOf(t *testing.T, path string) string {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		return "absent"
	}
	f := openFile(t, path)
	defer f.Close()
	if verdict := text(t, f.Read, `SELECT group_concat(integrity_check) FROM pragma_integrity_check`); verdict != "ok" {
		return verdict
	}
	return text(t, f.Read, added)
}

func remove(path string, suffixes ...string) (err error) {
	for _, suffix := range suffixes {
		err = errors.Join(err, os.Remove(path+suffix))
	}
	return err
}

func TestDisplacedFilesAcknowledgeNothingAndLoseNothing(t *testing.T) {
	theirs := otherStore(t)
	replace := func(path string) error {
		return errors.Join(os.WriteFile(path+".new", theirs, 0o600), os.Rename(path+".new", path))
	}
	for name, c := range map[string]struct {
		displace func(path string) error
		cause    string
		atPath   string // What the path holds afterwards.
		unsaved  bool
	}{
		"removed":        {displace: func(p string) error { return remove(p, "") }, cause: ".db was removed", atPath: "absent"},
		"all removed":    {displace: func(p string) error { return remove(p, "", "-wal", "-shm") }, cause: ".db was removed", atPath: "absent"},
		"renamed":        {displace: func(p string) error { return os.Rename(p, p+".old") }, cause: ".db was removed or moved", atPath: "absent"},
		"replaced":       {displace: replace, cause: ".db was replaced", atPath: "theirs"},
		"log removed":    {displace: func(p string) error { return remove(p, "-wal") }, cause: "-wal was removed", atPath: "ours"},
		"index removed":  {displace: func(p string) error { return remove(p, "-shm") }, cause: "-shm was removed", atPath: "ours"},
		"both removed":   {displace: func(p string) error { return remove(p, "-wal", "-shm") }, cause: "-wal was removed", atPath: "ours"},
		"folder removed": {displace: func(p string) error { return os.RemoveAll(filepath.Dir(p)) }, cause: ".db was removed", atPath: "absent"},
		"folder moved": {displace: func(p string) error { return os.Rename(filepath.Dir(p), filepath.Dir(p)+".old") },
			cause: ".db was removed or moved", atPath: "absent"},
		"overwritten": {displace: func(p string) error { return os.WriteFile(p, theirs, 0o600) },
			cause: ".db was overwritten", atPath: "theirs", unsaved: true},
		"log emptied": {displace: func(p string) error { return os.Truncate(p+"-wal", 0) }, cause: "-wal was overwritten", unsaved: true},
	} {
		for finder, find := range map[string]func(*File) error{
			"write": func(f *File) error { return f.Write(add("late")) },
			"read":  func(f *File) error { return f.Read(execute(added)) },
			"watch": func(f *File) error { _, err := f.DataVersion(); return err },
			"close": (*File).Close,
		} {
			t.Run(name+"/"+finder, func(t *testing.T) {
				path := filepath.Join(t.TempDir(), "folder", "bridge.db")
				must(t, os.Mkdir(filepath.Dir(path), 0o700))
				f, err := Open(path)
				must(t, err)
				// A file's time moves in ticks, and this test may take less than one.
				must(t, errors.Join(os.Chtimes(path, time.Time{}, time.Unix(1, 0)), f.Write(add("ours")), c.displace(path)))

				found, ok := errors.AsType[*DisplacedError](find(f))
				if !ok || !strings.Contains(found.Error(), c.cause) {
					t.Fatalf("got %v, want %q", found, c.cause)
				}
				if f.Write(add("later")) == nil || f.Read(execute(`SELECT 1`)) == nil {
					t.Error("it still works")
				}
				if err := f.Close(); err != nil && finder != "close" {
					t.Errorf("closing: %v", err)
				}
				if now, _ := os.ReadFile(path); c.atPath == "theirs" && !bytes.Equal(now, theirs) {
					t.Error("the other file was changed")
				}
				if _, err := os.Stat(path + "-wal"); err == nil {
					t.Error("a log is left, which would corrupt any file that is put in place")
				}
				if got := rowsOf(t, path); got != c.atPath {
					t.Errorf("the path holds %q, want %q", got, c.atPath)
				}
				if c.unsaved {
					if _, err := os.Stat(found.KeptLog); err != nil || found.SavedAs != "" {
						t.Errorf("%v: %v", found, err)
					}
				} else if got := rowsOf(t, found.SavedAs); got != "ours" {
					t.Errorf("%v, which holds %q", found, got)
				}
			})
		}
	}
}

func TestASuccessorKeepsItsOwnLog(t *testing.T) {
	path := tempPath(t)
	first, err := Open(path)
	must(t, err)
	must(t, errors.Join(first.Write(add("ours")), remove(path, "", "-wal", "-shm")))
	second := openFile(t, path)
	must(t, second.Write(add("1")))
	if err := first.Close(); !errors.As(err, new(*DisplacedError)) {
		t.Errorf("closing gave %v", err)
	}
	must(t, errors.Join(second.Write(add("2")), second.Close()))
	if got := rowsOf(t, path); got != "12" {
		t.Errorf("the new store holds %q", got)
	}
}

func TestALinkThatIsPointedElsewhereDisplacesTheDatabase(t *testing.T) {
	path, other, link := tempPath(t), tempPath(t), tempPath(t)
	must(t, errors.Join(os.WriteFile(path, nil, 0o600), os.WriteFile(other, otherStore(t), 0o600), os.Symlink(path, link)))
	f := openFile(t, link)
	must(t, errors.Join(f.Write(add("ours")), os.Remove(link), os.Symlink(other, link)))
	if err := f.Write(add("late")); !errors.As(err, new(*DisplacedError)) {
		t.Errorf("a write gave %v", err)
	}
	must(t, f.Close())
	if ours, theirs := rowsOf(t, path), rowsOf(t, link); ours != "ours" || theirs != "theirs" {
		t.Errorf("the files hold %q and %q", ours, theirs)
	}
}

func TestOrdinaryUseDisplacesNothing(t *testing.T) {
	path := tempPath(t)
	f, other := openFile(t, path), rawConn(t, path)
	must(t, other.Exec(`PRAGMA busy_timeout = 30000`))
	done := make(chan struct{})
	var watching sync.WaitGroup
	defer watching.Wait()
	defer close(done)
	watching.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
			}
			if _, err := f.DataVersion(); err != nil {
				t.Error(err)
				return
			}
		}
	})
	chores := []string{"PRAGMA wal_checkpoint(PASSIVE)", "PRAGMA wal_checkpoint(TRUNCATE)", "PRAGMA wal_checkpoint(RESTART)", "VACUUM"}
	for i := range 40 {
		must(t, f.Write(add(fmt.Sprint(i, strings.Repeat("x", 5000)))))
		must(t, other.Exec(chores[i%len(chores)]))
		must(t, errors.Join(os.Chtimes(path, time.Time{}, time.Unix(int64(i+1), 0)), os.Chmod(path, 0o640), os.Link(path, fmt.Sprint(path, i))))
	}
}

func TestAPathThatCannotBeOpenedNamesTheCause(t *testing.T) {
	for cause, arrange := range map[string]func(path string) error{
		"it is a symbolic link to nowhere: file does not exist": func(p string) error { return os.Symlink("nowhere", p) },
		"too many levels of symbolic links":                     func(p string) error { return os.Symlink(p, p) },
		"it is a folder":                                        func(p string) error { return os.Mkdir(p, 0o700) },
		"not a regular file":                                    func(p string) error { return os.Symlink(os.DevNull, p) },
		"its folder is missing":                                 func(p string) error { return os.Remove(filepath.Dir(p)) },
		"-wal is a folder":                                      func(p string) error { return os.Mkdir(p+"-wal", 0o700) },
		"-shm is a symbolic link":                               func(p string) error { return os.Symlink("nowhere", p+"-shm") },
	} {
		path := tempPath(t)
		must(t, arrange(path))
		for _, open := range []func(string) (*File, error){Open, OpenReadOnly} {
			if _, err := open(path); err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), path) {
				t.Errorf("got %v, not the path and %q", err, cause)
			}
		}
	}
}
