package sqlite

import (
	"encoding/binary"
	"errors"
	"unsafe"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// This file looks at a database's files through the descriptors that SQLite holds. Opening
// one again is no alternative: closing any descriptor drops all of the process's locks on that file.

// LeaveLogAtClose keeps Close from copying the WAL into the database, and from deleting the -wal and -shm files by name.
func (c *Conn) LeaveLogAtClose() {
	const argumentBytes = 16
	args := c.tls.Alloc(argumentBytes)
	defer c.tls.Free(argumentBytes)
	sqlite3.Xsqlite3_db_config(c.tls, c.db, sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, libc.VaList(args, int32(1), uintptr(0)))
}

// ReadOnly reports whether the database cannot be written. SQLite opens such a file for reading, whatever was asked for.
func (c *Conn) ReadOnly() bool { return sqlite3.Xsqlite3_db_readonly(c.tls, c.db, 0) == 1 }

// file returns the database's sqlite3_file, and its methods.
func (c *Conn) file() (uintptr, *sqlite3.Tsqlite3_io_methods) {
	out := c.tls.Alloc(PointerBytes)
	defer c.tls.Free(PointerBytes)
	sqlite3.Xsqlite3_file_control(c.tls, c.db, 0, sqlite3.SQLITE_FCNTL_FILE_POINTER, out)
	file := *At[uintptr](out)
	return file, At[sqlite3.Tsqlite3_io_methods](At[sqlite3.Tsqlite3_file](file).FpMethods)
}

// function returns a function pointer of the translated C code as the Go function that it is.
func function[F any](pointer uintptr) F { return *(*F)(unsafe.Pointer(&struct{ uintptr }{pointer})) }

// Callback returns a declared function as the translated C code calls it. It does not work for a closure.
func Callback[F any](f F) uintptr { return *(*uintptr)(unsafe.Pointer(&struct{ f F }{f})) }

// ReadStart fills into from the start of the database file, ignoring the WAL. What lies past the end reads as zeros.
func (c *Conn) ReadStart(into []byte) error {
	file, methods := c.file()
	memory := c.tls.Alloc(len(into))
	defer c.tls.Free(len(into))
	read := function[transfer](methods.FxRead)
	if code := read(c.tls, file, memory, int32(len(into)), 0); code != sqlite3.SQLITE_OK && code != sqlite3.SQLITE_IOERR_SHORT_READ {
		return &Error{int(code), "the database file cannot be read"}
	}
	copy(into, libc.GoBytes(memory, len(into)))
	return nil
}

// Log is the state of a WAL, as all processes share it.
type Log struct {
	Salt   uint64 // It changes whenever the WAL starts again from its first frame.
	Frames uint32 // The pages that are committed to it.
	// A checkpoint raises Copying before it writes to the database file, and Copied to match once it has.
	Copying, Copied uint32
}

// Log reads the header of the -shm file, as https://sqlite.org/walformat.html defines it. It takes no lock,
// so two fields may be of different moments. The connection must have read from a database in WAL mode.
func (c *Conn) Log() (Log, error) {
	const regionBytes, headerBytes = 32 << 10, 136
	file, methods := c.file()
	out := c.tls.Alloc(PointerBytes)
	defer c.tls.Free(PointerBytes)
	*At[uintptr](out) = 0
	function[func(*libc.TLS, uintptr, int32, int32, int32, uintptr) int32](methods.FxShmMap)(c.tls, file, 0, regionBytes, 0, out)
	if *At[uintptr](out) == 0 {
		return Log{}, errors.New("the database is not in WAL mode")
	}
	header, order := libc.GoBytes(*At[uintptr](out), headerBytes), binary.NativeEndian
	return Log{
		Frames: order.Uint32(header[16:]), Salt: order.Uint64(header[32:]), Copied: order.Uint32(header[96:]), Copying: order.Uint32(header[128:]),
	}, nil
}
