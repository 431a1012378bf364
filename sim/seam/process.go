package seam

import (
	"runtime/debug"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// A connection takes small blocks from an arena of its own, and once that is full
// from an allocator with a lock. The schema's triggers outgrow SQLite's usual arena.
const lookasideSlotBytes, lookasideSlots = 1200, 300

// TuneProcess suits the whole process to running seeds: after it, only one goroutine at a time may
// be inside SQLite. Call it before the first connection is opened: later SQLite refuses, and stays as it was.
func TuneProcess() {
	debug.SetGCPercent(400)
	tls := libc.NewTLS()
	defer tls.Close()
	args := libc.NewVaList(int32(lookasideSlotBytes), int32(lookasideSlots))
	defer libc.Xfree(tls, args)
	sqlite3.Xsqlite3_config(tls, sqlite3.SQLITE_CONFIG_LOOKASIDE, args)
	sqlite3.Xsqlite3_config(tls, sqlite3.SQLITE_CONFIG_SINGLETHREAD, 0)
}
