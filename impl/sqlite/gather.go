package sqlite

import (
	"sync"
	"unsafe"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// This file is a VFS shim, as https://sqlite.org/vfs.html describes. SQLite appends each page to the
// WAL with two system calls, which for a small commit take longer than the sync's own work. The shim gathers them into one.
//
// Nobody can tell. What it holds is written before the WAL is synced, read or measured, and before the WAL's index tells
// others of a commit. A failed write then fails the sync, so the connection must have synchronous = FULL to hear of it.

// GatheringVFS returns the name of the shim over the system's VFS, for the vfs parameter of a URI.
var GatheringVFS = sync.OnceValue(func() string { return Gather("") })

// Gather registers a shim for good, and returns its name. The VFS below it must exist, and is the system's if it has no name.
func Gather(below string) string {
	tls, name := libc.NewTLS(), "gathering-"+below
	defer tls.Close()
	size := unsafe.Sizeof(shimVFS{})
	address := libc.Xcalloc(tls, 1, libc.Tsize_t(size)+libc.Tsize_t(len(name)+1))
	copy(libc.GoBytes(address+size, len(name)), name)
	var wanted uintptr
	if below != "" {
		wanted = address + size + uintptr(len(name)-len(below))
	}
	vfs := At[shimVFS](address)
	vfs.below = sqlite3.Xsqlite3_vfs_find(tls, wanted)
	vfs.Tsqlite3_vfs = *At[sqlite3.Tsqlite3_vfs](vfs.below)
	vfs.FzName, vfs.FxOpen = address+size, Callback(openShimmed)
	vfs.FszOsFile += int32(unsafe.Sizeof(shim{}))
	sqlite3.Xsqlite3_vfs_register(tls, address, 0)
	return name
}

type shimVFS struct {
	sqlite3.Tsqlite3_vfs
	below uintptr
}

// gatherBytes must stay below 128 KiB, since the Unix VFS takes no more in one write.
const gatherBytes = 64 << 10

// A shim lies in C's memory, behind the system's own part of an open database or WAL.
type shim struct {
	methods sqlite3.Tsqlite3_io_methods // The system's, with some replaced. The file points here, and so finds its shim.
	system  uintptr                     // The system's own.
	other   uintptr                     // The open WAL of a database, or the database of a WAL.

	// A WAL has yet to get the first held bytes of buffer, at offset.
	buffer uintptr
	held   int32
	offset int64
}

func shimOf(file uintptr) (s *shim, system *sqlite3.Tsqlite3_io_methods) {
	s = At[shim](At[sqlite3.Tsqlite3_file](file).FpMethods)
	return s, At[sqlite3.Tsqlite3_io_methods](s.system)
}

func openShimmed(tls *libc.TLS, vfs, name, file uintptr, flags int32, outFlags uintptr) int32 {
	vfs = At[shimVFS](vfs).below
	below := At[sqlite3.Tsqlite3_vfs](vfs)
	code := function[func(*libc.TLS, uintptr, uintptr, uintptr, int32, uintptr) int32](below.FxOpen)(tls, vfs, name, file, flags, outFlags)
	if code != sqlite3.SQLITE_OK || flags&(sqlite3.SQLITE_OPEN_MAIN_DB|sqlite3.SQLITE_OPEN_WAL) == 0 {
		return code
	}
	methods, address := &At[sqlite3.Tsqlite3_file](file).FpMethods, file+uintptr(below.FszOsFile)
	s := At[shim](address)
	*s = shim{methods: *At[sqlite3.Tsqlite3_io_methods](*methods), system: *methods}
	*methods = address
	if m := &s.methods; flags&sqlite3.SQLITE_OPEN_MAIN_DB != 0 {
		m.FxShmBarrier, m.FxShmLock = Callback(publishIndex), Callback(lockIndex)
	} else if s.buffer = sqlite3.Xsqlite3_malloc(tls, gatherBytes); s.buffer != 0 {
		m.FxWrite, m.FxRead, m.FxSync = Callback(writeLog), Callback(readLog), Callback(syncLog)
		m.FxFileSize, m.FxTruncate, m.FxClose = Callback(measureLog), Callback(truncateLog), Callback(closeLog)
		s.other = sqlite3.Xsqlite3_database_file_object(tls, name)
		db, _ := shimOf(s.other)
		db.other = file
	}
	return code
}

// transfer is the type of xRead and xWrite.
type transfer = func(tls *libc.TLS, file, memory uintptr, size int32, offset int64) int32

// flush keeps what it fails to write. The transaction may outlive the failure, and must not commit with a hole.
func flush(tls *libc.TLS, log uintptr) (system *sqlite3.Tsqlite3_io_methods, code int32) {
	s, system := shimOf(log)
	if s.held > 0 {
		if code = function[transfer](system.FxWrite)(tls, log, s.buffer, s.held, s.offset); code == sqlite3.SQLITE_OK {
			s.held = 0
		}
	}
	return system, code
}

// writeLog is never given more than a page, and the largest page fits the buffer.
func writeLog(tls *libc.TLS, log, from uintptr, size int32, offset int64) int32 {
	s, _ := shimOf(log)
	if offset != s.offset+int64(s.held) || s.held+size > gatherBytes {
		if _, code := flush(tls, log); code != sqlite3.SQLITE_OK {
			return code
		}
	}
	if s.held == 0 {
		s.offset = offset
	}
	copy(libc.GoBytes(s.buffer, gatherBytes)[s.held:s.held+size], libc.GoBytes(from, int(size)))
	s.held += size
	return sqlite3.SQLITE_OK
}

// readLog needs no flush for earlier pages, so a rollback can read them even when the disk is full.
func readLog(tls *libc.TLS, log, into uintptr, size int32, offset int64) int32 {
	s, system := shimOf(log)
	if offset+int64(size) > s.offset {
		if _, code := flush(tls, log); code != sqlite3.SQLITE_OK {
			return code
		}
	}
	return function[transfer](system.FxRead)(tls, log, into, size, offset)
}

func syncLog(tls *libc.TLS, log uintptr, flags int32) int32 {
	system, code := flush(tls, log)
	return then(code, system.FxSync, tls, log, flags)
}

func measureLog(tls *libc.TLS, log, out uintptr) int32 {
	system, code := flush(tls, log)
	return then(code, system.FxFileSize, tls, log, out)
}

func truncateLog(tls *libc.TLS, log uintptr, size int64) int32 {
	system, code := flush(tls, log)
	return then(code, system.FxTruncate, tls, log, size)
}

// then calls a method of a file, unless code is a failure.
func then[Argument int32 | int64 | uintptr](code int32, method uintptr, tls *libc.TLS, file uintptr, argument Argument) int32 {
	if code != sqlite3.SQLITE_OK {
		return code
	}
	return function[func(*libc.TLS, uintptr, Argument) int32](method)(tls, file, argument)
}

func closeLog(tls *libc.TLS, log uintptr) int32 {
	s, system := shimOf(log)
	db, _ := shimOf(s.other)
	db.other = 0
	sqlite3.Xsqlite3_free(tls, s.buffer)
	return function[func(*libc.TLS, uintptr) int32](system.FxClose)(tls, log)
}

// publishIndex runs just before a change to the index takes effect. It finds something to write only if there was no sync.
func publishIndex(tls *libc.TLS, db uintptr) {
	s, system := shimOf(db)
	if s.other != 0 {
		flush(tls, s.other)
	}
	function[func(*libc.TLS, uintptr)](system.FxShmBarrier)(tls, db)
}

// lockIndex drops what is still held when the write lock is given up. Those pages were rolled back,
// and written later they would land on the next writer's commit.
func lockIndex(tls *libc.TLS, db uintptr, first, count, flags int32) int32 {
	const writeLock = 0 // https://sqlite.org/walformat.html#wal_locks
	s, system := shimOf(db)
	if s.other != 0 && first == writeLock && flags&sqlite3.SQLITE_SHM_UNLOCK != 0 {
		log, _ := shimOf(s.other)
		log.held = 0
	}
	return function[func(*libc.TLS, uintptr, int32, int32, int32) int32](system.FxShmLock)(tls, db, first, count, flags)
}
