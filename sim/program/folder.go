package program

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"bridgecheck"
	"bridgecheck/model/protocol"
	"bridgecheck/properties/commandline"
)

// The names in a run's folder. The first two are the defaults of bridge.
const (
	databaseFile  = "bridge.db"
	sessionFolder = ".bridge-agents"
	linkFile      = "link.db"   // A symbolic link to the database.
	otherFolder   = "elsewhere" // Where a command runs if it is told how to find the database.
	backupFolder  = "backup"
	backupLink    = "shelf" // A symbolic link to that.
	brainFolder   = "brain"
)

// texts are the files of the folder that a worker serves, by their paths for bridge read.
var texts = map[string]string{
	"/brain/JOIN_PROTOCOL.md":          "# Join\n",
	"/brain/artifacts/a b/é%41.md":     "\ufeff <a>&\t\x1b[2J\r\n\x00 100%d\u2028 ",
	innerLink:                          "# Join\n",
	"/brain/artifacts/empty":           "",
	"/brain/artifacts/..dots":          "dots\n\n",
	"/brain/artifacts/largest":         strings.Repeat("é", protocol.MaxTextBytes/2),
	"/brain/artifacts/too-large":       strings.Repeat("é", protocol.MaxTextBytes/2) + "x",
	"/brain/artifacts/binary":          "text \xff",
	"/brain/private.md":                "not served",
	"/brain/artifacts-old/private.txt": "not served",
}

func (r *run) prepare() {
	r.folder = filepath.Join(r.root, "a b?c#%41") // Each of these means something in a URI.
	r.sessions, r.copies = map[string]session{}, map[string]bool{}
	for _, folder := range []string{otherFolder, backupFolder} {
		check(os.MkdirAll(r.path(folder), 0o700))
	}
	check(os.Symlink(databaseFile, r.path(linkFile)))
	check(os.Symlink(backupFolder, r.path(backupLink)))
}

func (r *run) write(name, content string) {
	check(os.MkdirAll(filepath.Dir(r.path(name)), 0o700))
	check(os.WriteFile(r.path(name), []byte(content), 0o600))
}

func (r *run) content(name string) string {
	content, _ := os.ReadFile(r.path(name)) // A file that is missing reads as empty.
	return string(content)
}

func (r *run) exists(name string) bool {
	_, err := os.Lstat(r.path(name))
	return err == nil
}

func (r *run) remove(names ...string) {
	for _, name := range names {
		check(os.RemoveAll(r.path(name)))
	}
}

// files opens no file, since closing one would drop this process's locks on it.
func (r *run) files() commandline.Folder {
	folder := commandline.Folder{}
	check(fs.WalkDir(os.DirFS(r.folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, gone := entry.Info(); gone == nil && entry.IsDir() {
			folder[name] = commandline.File{Mode: info.Mode()}
		} else if gone == nil {
			folder[name] = commandline.File{Mode: info.Mode(), Size: info.Size(), Written: info.ModTime().UnixNano()}
		}
		return nil
	}))
	return folder
}

// fileKinds are what may lie where a database or a copy is expected.
var fileKinds = []string{"released", "stranger", "newer", "foreign", "foreign-versioned", "foreign-empty", "garbage", "truncated", "empty", "nothing", "only-wal"}

// put makes a file of a kind, and reports whether that is a sound copy of some store.
func (r *run) put(name, kind string) (sound bool) {
	released := string(must(bridgecheck.Source.ReadFile("impl/store/testdata/replica-schema-1.db")))
	r.remove(name, name+"-wal", name+"-shm")
	switch kind {
	case "released": // A replica that the first release made.
		r.write(name, released)
	case "stranger":
		r.write(name, released)
		r.edit(name, "UPDATE bridge_identity SET id = 'another store'")
	case "newer":
		r.write(name, released)
		r.edit(name, fmt.Sprint("PRAGMA user_version = ", len(must(bridgecheck.Source.ReadDir("impl/store/migrations")))+1))
	case "foreign":
		r.edit(name, "CREATE TABLE notes (text)")
	case "foreign-versioned":
		r.edit(name, "CREATE TABLE notes (text); PRAGMA user_version = 1")
	case "foreign-empty":
		r.edit(name, "PRAGMA application_id = 7")
	case "garbage":
		r.write(name, strings.Repeat("This is no database. ", 100))
	case "truncated":
		r.write(name, released[:len(released)/2])
	case "only-wal":
		r.write(name+"-wal", "the log of some database")
	case "empty":
		r.write(name, "")
	}
	return kind == "released" || kind == "stranger"
}

// place puts a file where a copy may be, or starts the run on the released store.
func (r *run) place(a *action) {
	if a.operand == databaseFile {
		require(r.now.State == nil && a.option("as") == "released")
		r.put(databaseFile, "released")
		r.settle()
		return
	}
	name := r.copyName(a)
	require(filepath.Dir(name) == backupFolder)
	r.copies[name] = r.put(name, a.option("as"))
}
