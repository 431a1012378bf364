package sqlite

import (
	"bytes"
	"time"
	"unsafe"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	base "bridgecheck/impl/sqlite"
)

// Disk is a Machine whose files lie in memory. Several connections can share a WAL database on it, with real locks
// and snapshots but no system call. Every connection that the process opens from now on is on it, whichever driver
// opens it, so a process has at most one.
type Disk struct {
	*Machine
	// Sleep is how SQLite waits for a lock, under PRAGMA busy_timeout. Other connections may be used before it returns.
	Sleep func(time.Duration)
	// Failing makes each attempt to take a lock an I/O error, so that a statement fails before it has any effect.
	Failing bool
	// Opened is the connection that was opened last.
	Opened Handle

	files   map[string]*file
	handles map[uintptr]*handle // By the address of the sqlite3_file.
	methods uintptr
}

// disk is the process's Disk, for the callbacks.
var disk *Disk

// NewDisk returns an empty disk, on which no connection waits for a lock.
func NewDisk() *Disk {
	d := &Disk{Machine: NewMachine(NoFiles), Sleep: func(time.Duration) {}, files: map[string]*file{}, handles: map[uintptr]*handle{}}
	d.methods = libc.Xcalloc(d.tls, 1, libc.Tsize_t(unsafe.Sizeof(sqlite3.Tsqlite3_io_methods{})))
	*base.At[sqlite3.Tsqlite3_io_methods](d.methods) = fileMethods()
	vfs := base.At[sqlite3.Tsqlite3_vfs](d.vfs)
	vfs.FxOpen, vfs.FxDelete, vfs.FxAccess = callback(openFile), callback(deleteFile), callback(fileExists)
	vfs.FxFullPathname, vfs.FxSleep = callback(fullPath), callback(sleepOnDisk)
	disk = d
	sqlite3.Xsqlite3_vfs_register(d.tls, d.vfs, 1)
	sqlite3.Xsqlite3_auto_extension(d.tls, callback(adopt))
	return d
}

// Close gives the process its real files back. The disk's connections must be closed first.
func (d *Disk) Close() {
	sqlite3.Xsqlite3_cancel_auto_extension(d.tls, callback(adopt))
	libc.Xfree(d.tls, d.methods)
	d.Machine.Close()
	disk = nil
}

// Handle is a connection that another driver owns.
type Handle struct{ db uintptr }

// InTransaction reports whether a transaction is open.
func (h Handle) InTransaction() bool { return sqlite3.Xsqlite3_get_autocommit(disk.tls, h.db) == 0 }

// Changes returns how many rows the connection has written in its life, by statements and by triggers.
func (h Handle) Changes() int64 { return sqlite3.Xsqlite3_total_changes64(disk.tls, h.db) }

// ForgetRowid makes last_insert_rowid() zero, as on a new connection.
func (h Handle) ForgetRowid() { sqlite3.Xsqlite3_set_last_insert_rowid(disk.tls, h.db, 0) }

// adopt is called for each new connection, and gives it the machine's random numbers.
func adopt(tls *libc.TLS, db, _, _ uintptr) int32 {
	disk.Opened = Handle{db}
	// Otherwise a statement with LIMIT ? is compiled again each time that it runs.
	const argumentBytes = 16
	args := tls.Alloc(argumentBytes)
	defer tls.Free(argumentBytes)
	sqlite3.Xsqlite3_db_config(tls, db, sqlite3.SQLITE_DBCONFIG_ENABLE_QPSG, libc.VaList(args, int32(1), uintptr(0)))
	return disk.defineRandom(tls, db)
}

// Image is the contents of a disk.
type Image map[string][]byte

// Save returns the present contents.
func (d *Disk) Save() Image {
	image := Image{}
	for name, f := range d.files {
		image[name] = bytes.Clone(f.data)
	}
	return image
}

// Restore returns to an image. Connections to WAL databases may stay open, and keep their prepared statements,
// if none is in a transaction and the schema is the image's.
func (d *Disk) Restore(image Image) {
	for name, f := range d.files {
		if _, saved := image[name]; !saved && len(f.users) == 0 {
			delete(d.files, name)
		}
		f.data = append(f.data[:0], image[name]...)
		// Without its header, the next reader builds the WAL's index again. The new header has
		// checksums of the WAL, so every other connection can tell whether its cached pages are still good.
		if len(f.shared) > 0 {
			const headerBytes = 136
			clear(libc.GoBytes(f.shared[0], headerBytes))
		}
	}
	for name, data := range image {
		if d.files[name] == nil {
			d.files[name] = &file{data: bytes.Clone(data)}
		}
	}
}

func openFile(_ *libc.TLS, _, name, address uintptr, flags int32, flagsOut uintptr) int32 {
	path := libc.GoString(name) // It is empty for a temporary file.
	f := disk.files[path]
	if f == nil && flags&sqlite3.SQLITE_OPEN_CREATE == 0 {
		base.At[sqlite3.Tsqlite3_file](address).FpMethods = 0
		return sqlite3.SQLITE_CANTOPEN
	} else if f == nil {
		if f = new(file); path != "" {
			disk.files[path] = f
		}
	}
	h := &handle{file: f}
	f.users, disk.handles[address] = append(f.users, h), h
	base.At[sqlite3.Tsqlite3_file](address).FpMethods = disk.methods
	if flagsOut != 0 {
		*base.At[int32](flagsOut) = flags
	}
	return sqlite3.SQLITE_OK
}

func deleteFile(_ *libc.TLS, _, name uintptr, _ int32) int32 {
	delete(disk.files, libc.GoString(name))
	return sqlite3.SQLITE_OK
}

func fileExists(_ *libc.TLS, _, name uintptr, _ int32, out uintptr) int32 {
	f := disk.files[libc.GoString(name)]
	*base.At[int32](out) = libc.Bool32(f != nil && len(f.data) > 0) // SQLite's own VFS overlooks an empty file too.
	return sqlite3.SQLITE_OK
}

func fullPath(_ *libc.TLS, _, name uintptr, size int32, out uintptr) int32 {
	if path := libc.GoString(name) + "\x00"; copy(libc.GoBytes(out, int(size)), path) < len(path) {
		return sqlite3.SQLITE_CANTOPEN
	}
	return sqlite3.SQLITE_OK
}

func sleepOnDisk(_ *libc.TLS, _ uintptr, microseconds int32) int32 {
	disk.Sleep(time.Duration(microseconds) * time.Microsecond)
	return microseconds
}
