package sqlite

import (
	"slices"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	base "bridgecheck/impl/sqlite"
)

// This file is a Disk's open files, as https://sqlite.org/c3ref/io_methods.html defines them.

type file struct {
	data   []byte
	shared []uintptr // The regions of a database's WAL index, which a real disk keeps in the -shm file.
	users  []*handle
}

// handle is a file as one connection has it open.
type handle struct {
	*file
	lock             int32 // From SQLITE_LOCK_NONE to SQLITE_LOCK_EXCLUSIVE.
	mapped           bool
	reading, writing uint8 // The locks on the WAL index, a bit each.
}

func fileMethods() sqlite3.Tsqlite3_io_methods {
	return sqlite3.Tsqlite3_io_methods{
		FiVersion: 2, FxClose: callback(closeFile), FxRead: callback(readFile), FxWrite: callback(writeFile),
		FxTruncate: callback(truncateFile), FxSync: callback(syncFile), FxFileSize: callback(fileSize),
		FxLock: callback(lockFile), FxUnlock: callback(unlockFile), FxCheckReservedLock: callback(isReserved),
		FxFileControl: callback(controlFile), FxSectorSize: callback(sectorSize), FxDeviceCharacteristics: callback(characteristics),
		FxShmMap: callback(mapIndex), FxShmLock: callback(lockIndex), FxShmBarrier: callback(barrier), FxShmUnmap: callback(unmapIndex),
	}
}

func closeFile(_ *libc.TLS, address uintptr) int32 {
	h := disk.handles[address]
	h.users = slices.DeleteFunc(h.users, func(other *handle) bool { return other == h })
	delete(disk.handles, address)
	return sqlite3.SQLITE_OK
}

func readFile(_ *libc.TLS, address, into uintptr, size int32, offset int64) int32 {
	data, memory := disk.handles[address].data, libc.GoBytes(into, int(size))
	if n := copy(memory, data[min(int(offset), len(data)):]); n < len(memory) {
		clear(memory[n:])
		return sqlite3.SQLITE_IOERR_SHORT_READ
	}
	return sqlite3.SQLITE_OK
}

// maxFileBytes keeps a program that writes without end from taking the machine's memory.
const maxFileBytes = 1 << 30

func writeFile(_ *libc.TLS, address, from uintptr, size int32, offset int64) int32 {
	if offset+int64(size) > maxFileBytes {
		return sqlite3.SQLITE_FULL
	}
	h := disk.handles[address]
	h.data = append(h.data, make([]byte, max(0, int(offset)+int(size)-len(h.data)))...)
	copy(h.data[offset:], libc.GoBytes(from, int(size)))
	return sqlite3.SQLITE_OK
}

func truncateFile(_ *libc.TLS, address uintptr, size int64) int32 {
	h := disk.handles[address]
	h.data = h.data[:min(int(size), len(h.data))]
	return sqlite3.SQLITE_OK
}

func fileSize(_ *libc.TLS, address, out uintptr) int32 {
	*base.At[int64](out) = int64(len(disk.handles[address].data))
	return sqlite3.SQLITE_OK
}

func syncFile(*libc.TLS, uintptr, int32) int32             { return sqlite3.SQLITE_OK }
func controlFile(*libc.TLS, uintptr, int32, uintptr) int32 { return sqlite3.SQLITE_NOTFOUND }
func sectorSize(*libc.TLS, uintptr) int32                  { return 4096 }
func characteristics(*libc.TLS, uintptr) int32             { return sqlite3.SQLITE_IOCAP_POWERSAFE_OVERWRITE }
func barrier(*libc.TLS, uintptr)                           {}

// othersLock returns the strongest lock that any other connection has on the file.
func (h *handle) othersLock() (strongest int32) {
	for _, other := range h.users {
		if other != h {
			strongest = max(strongest, other.lock)
		}
	}
	return strongest
}

func lockFile(_ *libc.TLS, address uintptr, wanted int32) int32 {
	h := disk.handles[address]
	switch others := h.othersLock(); {
	case disk.Failing:
		return sqlite3.SQLITE_IOERR_LOCK
	case wanted == sqlite3.SQLITE_LOCK_SHARED && others > sqlite3.SQLITE_LOCK_RESERVED,
		wanted == sqlite3.SQLITE_LOCK_RESERVED && others > sqlite3.SQLITE_LOCK_SHARED,
		wanted == sqlite3.SQLITE_LOCK_EXCLUSIVE && others > sqlite3.SQLITE_LOCK_NONE:
		return sqlite3.SQLITE_BUSY
	}
	h.lock = max(h.lock, wanted)
	return sqlite3.SQLITE_OK
}

func unlockFile(_ *libc.TLS, address uintptr, left int32) int32 {
	h := disk.handles[address]
	h.lock = min(h.lock, left)
	return sqlite3.SQLITE_OK
}

func isReserved(_ *libc.TLS, address, out uintptr) int32 {
	h := disk.handles[address]
	*base.At[int32](out) = libc.Bool32(max(h.lock, h.othersLock()) >= sqlite3.SQLITE_LOCK_RESERVED)
	return sqlite3.SQLITE_OK
}

func mapIndex(tls *libc.TLS, address uintptr, region, size, extend int32, out uintptr) int32 {
	h := disk.handles[address]
	for extend != 0 && len(h.shared) <= int(region) {
		h.shared = append(h.shared, libc.Xcalloc(tls, 1, libc.Tsize_t(size)))
	}
	h.mapped, *base.At[uintptr](out) = true, 0
	if int(region) < len(h.shared) {
		*base.At[uintptr](out) = h.shared[region]
	}
	return sqlite3.SQLITE_OK
}

func unmapIndex(tls *libc.TLS, address uintptr, _ int32) int32 {
	h := disk.handles[address]
	h.mapped, h.reading, h.writing = false, 0, 0
	if !slices.ContainsFunc(h.users, func(other *handle) bool { return other.mapped }) {
		for _, region := range h.shared {
			libc.Xfree(tls, region)
		}
		h.shared = nil
	}
	return sqlite3.SQLITE_OK
}

func lockIndex(_ *libc.TLS, address uintptr, first, count, flags int32) int32 {
	h, locks, exclusive := disk.handles[address], uint8((1<<count-1)<<first), flags&sqlite3.SQLITE_SHM_EXCLUSIVE != 0
	if flags&sqlite3.SQLITE_SHM_UNLOCK != 0 {
		h.reading, h.writing = h.reading&^locks, h.writing&^locks
		return sqlite3.SQLITE_OK
	}
	if disk.Failing {
		return sqlite3.SQLITE_IOERR_SHMLOCK
	}
	for _, other := range h.users {
		if other != h && (other.writing&locks != 0 || exclusive && other.reading&locks != 0) {
			return sqlite3.SQLITE_BUSY
		}
	}
	if exclusive {
		h.writing |= locks
	} else {
		h.reading |= locks
	}
	return sqlite3.SQLITE_OK
}
