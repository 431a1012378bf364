// Package sqlite is the simulated SQLite of every subject. Its connections are those of
// production, with a simulated clock, seeded randomness, and an observer of the rows that
// they write. It knows no protocol.
package sqlite

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"
	"unsafe"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	base "bridgecheck/impl/sqlite"
)

// Machine is the operating system that some connections share. It and they are for one goroutine at a time.
type Machine struct {
	// Now is what 'now' and CURRENT_TIMESTAMP mean. SQLite reads it at most once in each step of a statement.
	Now func() time.Time

	random rand.PCG
	tls    *libc.TLS
	vfs    uintptr
	name   string
}

// Files says whether a machine's connections can reach the real file system.
type Files bool

const (
	// NoFiles leaves only databases in memory, so that no SQL can touch a file.
	NoFiles Files = false
	// RealFiles lets several connections share one WAL file, with SQLite's own locks. None ever sleeps:
	// a lock that is taken gives SQLITE_BUSY at once, and the caller plays the wait in simulated time.
	RealFiles Files = true
)

// owners finds the *Machine or *Conn that a callback is for, by the address of its VFS or its handle.
var owners sync.Map

func owner[T any](address uintptr) *T {
	found, _ := owners.Load(address)
	return found.(*T)
}

func callback[T any](f T) uintptr { return base.Callback(f) }

// NewMachine returns a machine whose clock stands at the start of 1970.
func NewMachine(files Files) *Machine {
	m := &Machine{Now: func() time.Time { return time.Unix(0, 0) }, tls: libc.NewTLS()}
	const nameBytes = 32
	size := unsafe.Sizeof(sqlite3.Tsqlite3_vfs{})
	m.vfs = libc.Xcalloc(m.tls, 1, libc.Tsize_t(size+nameBytes))
	m.name = fmt.Sprint("simulated", m.vfs)
	copy(libc.GoBytes(m.vfs+size, nameBytes), m.name)

	vfs := base.At[sqlite3.Tsqlite3_vfs](m.vfs)
	*vfs = *base.At[sqlite3.Tsqlite3_vfs](sqlite3.Xsqlite3_vfs_find(m.tls, 0))
	vfs.FzName, vfs.FxCurrentTimeInt64, vfs.FxSleep = m.vfs+size, callback(currentTime), callback(sleep)
	if files == NoFiles {
		vfs.FxOpen = callback(openNothing)
	}
	owners.Store(m.vfs, m)
	sqlite3.Xsqlite3_vfs_register(m.tls, m.vfs, 0)
	return m
}

// Seed starts again the sequence of random() and randomblob(), which all of the machine's connections share.
func (m *Machine) Seed(seed uint64) { m.random.Seed(seed, 1) }

// Close frees the machine. Its connections must be closed first.
func (m *Machine) Close() {
	sqlite3.Xsqlite3_vfs_unregister(m.tls, m.vfs)
	owners.Delete(m.vfs)
	libc.Xfree(m.tls, m.vfs)
	m.tls.Close()
}

func openNothing(_ *libc.TLS, _, _, file uintptr, _ int32, _ uintptr) int32 {
	base.At[sqlite3.Tsqlite3_file](file).FpMethods = 0
	return sqlite3.SQLITE_CANTOPEN
}

func currentTime(_ *libc.TLS, vfs, julianMilliseconds uintptr) int32 {
	const unixEpoch = 210_866_760_000_000
	*base.At[int64](julianMilliseconds) = unixEpoch + owner[Machine](vfs).Now().UnixMilli()
	return sqlite3.SQLITE_OK
}

func sleep(_ *libc.TLS, _ uintptr, microseconds int32) int32 { return microseconds }

// SQLite's own random() and randomblob() draw on one generator for the whole process, which other machines would disturb.

func (m *Machine) defineRandom(tls *libc.TLS, db uintptr) int32 {
	define := func(name string, args int32, function uintptr) int32 {
		text := base.Push(tls, name)
		defer base.Pop(tls, name)
		return sqlite3.Xsqlite3_create_function_v2(tls, db, text, args, sqlite3.SQLITE_UTF8|sqlite3.SQLITE_INNOCUOUS, m.vfs, function, 0, 0, 0)
	}
	return cmp.Or(define("random", 0, callback(random)), define("randomblob", 1, callback(randomBlob)))
}

func random(tls *libc.TLS, call uintptr, _ int32, _ uintptr) {
	sqlite3.Xsqlite3_result_int64(tls, call, int64(owner[Machine](sqlite3.Xsqlite3_user_data(tls, call)).random.Uint64()))
}

func randomBlob(tls *libc.TLS, call uintptr, _ int32, args uintptr) {
	size := max(1, sqlite3.Xsqlite3_value_int64(tls, *base.At[uintptr](args)))
	if size > int64(sqlite3.Xsqlite3_limit(tls, sqlite3.Xsqlite3_context_db_handle(tls, call), sqlite3.SQLITE_LIMIT_LENGTH, -1)) {
		sqlite3.Xsqlite3_result_error_toobig(tls, call)
		return
	}
	m, memory := owner[Machine](sqlite3.Xsqlite3_user_data(tls, call)), tls.Alloc(int(size))
	defer tls.Free(int(size))
	for i, blob := 0, libc.GoBytes(memory, int(size)); i < len(blob); i++ {
		blob[i] = byte(m.random.Uint64())
	}
	sqlite3.Xsqlite3_result_blob(tls, call, memory, int32(size), base.Transient)
}

// A connection takes small blocks from an arena of its own, and once that is full
// from an allocator with a lock. A schema with many triggers outgrows SQLite's usual arena.
const lookasideSlotBytes, lookasideSlots = 1200, 300

// TuneProcess suits all of SQLite to simulation: after it, only one goroutine at a time may be
// inside SQLite. Call it before the first machine or connection: later SQLite refuses, and stays as it was.
func TuneProcess() {
	tls := libc.NewTLS()
	defer tls.Close()
	args := libc.NewVaList(int32(lookasideSlotBytes), int32(lookasideSlots))
	defer libc.Xfree(tls, args)
	sqlite3.Xsqlite3_config(tls, sqlite3.SQLITE_CONFIG_LOOKASIDE, args)
	sqlite3.Xsqlite3_config(tls, sqlite3.SQLITE_CONFIG_SINGLETHREAD, 0)
}
