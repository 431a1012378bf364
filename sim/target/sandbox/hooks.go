package sandbox

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	"bridgecheck/sim/native"
)

// This file is all that SQLite calls back.

// open finds a DB by the address of its VFS, which every callback is given.
var open sync.Map

func find(vfs uintptr) *DB {
	d, _ := open.Load(vfs)
	return d.(*DB)
}

// callback returns a declared function as the translated C code calls it. It does not work for a closure.
func callback[T any](f T) uintptr { return *(*uintptr)(unsafe.Pointer(&struct{ f T }{f})) }

// registerVFS makes an operating system with no files and our clock, and returns
// its name. Every date function and CURRENT_TIMESTAMP reads the time from there.
func (d *DB) registerVFS() uintptr {
	d.vfs = d.allocate(int(unsafe.Sizeof(sqlite3.Tsqlite3_vfs{})))
	vfs := native.At[sqlite3.Tsqlite3_vfs](d.vfs)
	*vfs = *native.At[sqlite3.Tsqlite3_vfs](sqlite3.Xsqlite3_vfs_find(d.tls, 0))
	vfs.FzName, vfs.FxOpen, vfs.FxCurrentTimeInt64 = d.cString(fmt.Sprint("sandbox", d.vfs)), callback(openFile), callback(currentTime)
	open.Store(d.vfs, d)
	sqlite3.Xsqlite3_vfs_register(d.tls, d.vfs, 0)
	return vfs.FzName
}

func openFile(_ *libc.TLS, _, _, file uintptr, _ int32, _ uintptr) int32 {
	native.At[sqlite3.Tsqlite3_file](file).FpMethods = 0
	return sqlite3.SQLITE_CANTOPEN
}

func currentTime(_ *libc.TLS, vfs, julianMilliseconds uintptr) int32 {
	const unixEpoch = 210_866_760_000
	*native.At[int64](julianMilliseconds) = (unixEpoch + find(vfs).Now) * 1000
	return sqlite3.SQLITE_OK
}

func (d *DB) confine() error {
	sqlite3.Xsqlite3_limit(d.tls, d.db, sqlite3.SQLITE_LIMIT_ATTACHED, 0)
	sqlite3.Xsqlite3_limit(d.tls, d.db, sqlite3.SQLITE_LIMIT_LENGTH, maxValueBytes)
	sqlite3.Xsqlite3_progress_handler(d.tls, d.db, 1000, callback(progress), d.vfs)
	sqlite3.Xsqlite3_preupdate_hook(d.tls, d.db, callback(written), d.vfs)
	define := func(name string, args int32, function uintptr) error {
		return d.check(sqlite3.Xsqlite3_create_function_v2(d.tls, d.db, d.cString(name), args,
			sqlite3.SQLITE_UTF8|sqlite3.SQLITE_INNOCUOUS, d.vfs, function, 0, 0, 0))
	}
	return errors.Join(
		d.check(sqlite3.Xsqlite3_db_config(d.tls, d.db, sqlite3.SQLITE_DBCONFIG_DEFENSIVE, libc.VaList(d.scratch, int32(1), uintptr(0)))),
		d.check(sqlite3.Xsqlite3_set_authorizer(d.tls, d.db, callback(authorize), d.vfs)),
		define("random", 0, callback(random)), define("randomblob", 1, callback(randomBlob)),
	)
}

func progress(_ *libc.TLS, vfs uintptr) int32 {
	d := find(vfs)
	d.kiloOps++
	return libc.Bool32(d.kiloOps > maxKiloOps && !d.trusted)
}

func written(_ *libc.TLS, vfs, _ uintptr, _ int32, _, table uintptr, before, after int64) {
	if d := find(vfs); strings.EqualFold(libc.GoString(table), d.watched) {
		d.Written = append(d.Written, after)
		if before != after {
			d.Written = append(d.Written, before)
		}
	}
}

func random(tls *libc.TLS, call uintptr, _ int32, _ uintptr) {
	sqlite3.Xsqlite3_result_int64(tls, call, int64(find(sqlite3.Xsqlite3_user_data(tls, call)).random.Uint64()))
}

func randomBlob(tls *libc.TLS, call uintptr, _ int32, args uintptr) {
	size := max(1, sqlite3.Xsqlite3_value_int64(tls, *native.At[uintptr](args)))
	if size > maxValueBytes {
		sqlite3.Xsqlite3_result_error_toobig(tls, call)
		return
	}
	d, memory := find(sqlite3.Xsqlite3_user_data(tls, call)), tls.Alloc(int(size))
	defer tls.Free(int(size))
	for i, blob := 0, libc.GoBytes(memory, int(size)); i < len(blob); i++ {
		blob[i] = byte(d.random.Uint64())
	}
	sqlite3.Xsqlite3_result_blob(tls, call, memory, int32(size), native.Transient)
}

var (
	readingPragmas = []string{"table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo", "foreign_key_list", "user_version"}
	// These tune a file or a connection. Programs often set them, and here they do nothing.
	ignoredPragmas = []string{"journal_mode", "synchronous", "busy_timeout", "cache_size", "foreign_keys", "temp_store", "optimize"}
)

func authorize(_ *libc.TLS, vfs uintptr, action int32, first, _, database, _ uintptr) int32 {
	d := find(vfs)
	if d.trusted {
		return sqlite3.SQLITE_OK
	}
	deny := func(why string) int32 {
		d.denial = why
		return sqlite3.SQLITE_DENY
	}
	switch action {
	case sqlite3.SQLITE_TRANSACTION, sqlite3.SQLITE_SAVEPOINT:
		return deny("there are no interactive transactions; send a batch, which is atomic")
	case sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_DETACH:
		return deny("there is one database, and no file")
	case sqlite3.SQLITE_INSERT: // Creating anything inserts into its database's schema.
		if libc.GoString(database) == "temp" {
			return deny("nothing temporary outlasts a request")
		}
	case sqlite3.SQLITE_PRAGMA:
		if name := strings.ToLower(libc.GoString(first)); slices.Contains(ignoredPragmas, name) {
			return sqlite3.SQLITE_IGNORE
		} else if !slices.Contains(readingPragmas, name) {
			return deny("PRAGMA " + name + " is not available")
		}
	case sqlite3.SQLITE_DROP_TABLE, sqlite3.SQLITE_ALTER_TABLE:
		d.reshapes = true
	}
	return sqlite3.SQLITE_OK
}
