package sqlite

import (
	"database/sql/driver"
	"fmt"
	"hash/maphash"
	"unsafe"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// Value is nil, an int64, a float64, a string or a []byte. An argument may be a bool too.
type Value = driver.Value

const (
	// PointerBytes is the size of a pointer in C.
	PointerBytes = 4 << (^uintptr(0) >> 63)
	// Transient tells SQLite to copy a value.
	Transient = ^uintptr(0)
)

// At returns C's memory as a T.
func At[T any](address uintptr) *T {
	return (*T)(unsafe.Pointer(unsafe.SliceData(libc.GoBytes(address, int(unsafe.Sizeof(*new(T)))))))
}

// Push copies a text to C's stack, with a zero after it.
func Push[T string | []byte](tls *libc.TLS, text T) uintptr {
	address := tls.Alloc(len(text) + 1)
	memory := libc.GoBytes(address, len(text)+1)
	memory[copy(memory, text)] = 0
	return address
}

// Pop frees the text that was pushed last.
func Pop[T string | []byte](tls *libc.TLS, text T) { tls.Free(len(text) + 1) }

func (s *Stmt) bindValue(parameter int32, value Value) error {
	tls := s.conn.tls
	var code int32
	switch value := value.(type) {
	case nil:
		code = sqlite3.Xsqlite3_bind_null(tls, s.handle, parameter)
	case bool:
		code = sqlite3.Xsqlite3_bind_int(tls, s.handle, parameter, libc.Bool32(value))
	case int64:
		code = sqlite3.Xsqlite3_bind_int64(tls, s.handle, parameter, value)
	case float64:
		code = sqlite3.Xsqlite3_bind_double(tls, s.handle, parameter, value)
	case string:
		code = sqlite3.Xsqlite3_bind_text64(tls, s.handle, parameter, Push(tls, value), uint64(len(value)), Transient, sqlite3.SQLITE_UTF8)
		Pop(tls, value)
	case []byte:
		code = sqlite3.Xsqlite3_bind_blob64(tls, s.handle, parameter, Push(tls, value), uint64(len(value)), Transient)
		Pop(tls, value)
	default:
		return fmt.Errorf("argument %d is a %T, which SQLite cannot store", parameter, value)
	}
	return s.conn.Check(code)
}

// Read stores a sqlite3_value. What is there already stays if it is equal, which saves making it again.
func (c *Conn) Read(value uintptr, into *Value) {
	tls := c.tls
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
		} else if !isText(*into, data) {
			*into = c.text(data)
		}
	}
}

var textSeed = maphash.MakeSeed()

// text makes a short text again only if it has not been read lately. States, names and times come in row after row.
func (c *Conn) text(data []byte) Value {
	if len(data) > 32 {
		return string(data)
	}
	known := &c.texts[maphash.Bytes(textSeed, data)%uint64(len(c.texts))]
	if !isText(*known, data) {
		*known = string(data)
	}
	return *known
}

func isText(value Value, data []byte) bool {
	text, ok := value.(string)
	return ok && text == string(data)
}
