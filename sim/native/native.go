// Package native passes values to and from SQLite's C interface, for the parts
// of the harness to which database/sql/driver shows too little or costs too much.
package native

import (
	"database/sql/driver"
	"unsafe"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// Transient tells SQLite to copy a value.
const Transient = ^uintptr(0)

// At returns C's memory as a T.
func At[T any](address uintptr) *T {
	return (*T)(unsafe.Pointer(unsafe.SliceData(libc.GoBytes(address, int(unsafe.Sizeof(*new(T)))))))
}

// Bind sets a statement's parameter, which counts from 1, and returns SQLite's result code.
// The value is an int64, a float64, a string or a []byte. Any other is NULL.
func Bind(tls *libc.TLS, statement uintptr, parameter int32, value driver.Value) int32 {
	bind, data := sqlite3.Xsqlite3_bind_text, ""
	switch value := value.(type) {
	case int64:
		return sqlite3.Xsqlite3_bind_int64(tls, statement, parameter, value)
	case float64:
		return sqlite3.Xsqlite3_bind_double(tls, statement, parameter, value)
	case string:
		data = value
	case []byte:
		bind, data = sqlite3.Xsqlite3_bind_blob, string(value)
	default:
		return sqlite3.Xsqlite3_bind_null(tls, statement, parameter)
	}
	memory := tls.Alloc(len(data) + 1)
	defer tls.Free(len(data) + 1)
	copy(libc.GoBytes(memory, len(data)), data)
	return bind(tls, statement, parameter, memory, int32(len(data)), Transient)
}

// Read stores a sqlite3_value. What is there already stays if it is equal, which saves making it again.
func Read(tls *libc.TLS, value uintptr, into *driver.Value) {
	switch kind := sqlite3.Xsqlite3_value_type(tls, value); kind {
	case sqlite3.SQLITE_NULL:
		*into = nil
	case sqlite3.SQLITE_INTEGER:
		n := sqlite3.Xsqlite3_value_int64(tls, value)
		if old, ok := (*into).(int64); !ok || old != n {
			*into = n
		}
	case sqlite3.SQLITE_FLOAT:
		*into = sqlite3.Xsqlite3_value_double(tls, value)
	default:
		start := sqlite3.Xsqlite3_value_blob(tls, value) // As text, it would be copied to end in a zero.
		data := libc.GoBytes(start, int(sqlite3.Xsqlite3_value_bytes(tls, value)))
		if kind == sqlite3.SQLITE_BLOB {
			*into = append([]byte{}, data...)
		} else if old, ok := (*into).(string); !ok || old != string(data) {
			*into = string(data)
		}
	}
}
