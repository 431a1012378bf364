package seam

import (
	"database/sql/driver"
	"errors"
	"reflect"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"
)

// newRow reads, from inside the pre-update hook, the row that is being written.
// It calls SQLite itself, because the driver would copy and box every column,
// which costs more than all the invariants. The end of each run reads every
// table through the driver, and so checks what this has read.
type newRow struct {
	tls    *libc.TLS
	handle uintptr // The connection's sqlite3*.
}

func openNewRow(conn driver.Conn) (newRow, error) {
	handle := reflect.ValueOf(conn).Elem().FieldByName("db")
	if handle.Kind() != reflect.Uintptr {
		return newRow{}, errors.New("this version of the SQLite driver keeps its handle elsewhere: mend sim/seam/newrow.go")
	}
	return newRow{libc.NewTLS(), uintptr(handle.Uint())}, nil
}

func (n newRow) close() { n.tls.Close() }

// read fills a row from the columns at these places, and reports whether it could.
func (n newRow) read(into row, places []int) bool {
	const pointerBytes = 8
	out := n.tls.Alloc(pointerBytes)
	defer n.tls.Free(pointerBytes)
	for i, place := range places {
		if sqlite3.Xsqlite3_preupdate_new(n.tls, n.handle, int32(place), out) != sqlite3.SQLITE_OK {
			return false
		}
		switch value := libc.AtomicLoadPUintptr(out); sqlite3.Xsqlite3_value_type(n.tls, value) {
		case sqlite3.SQLITE_NULL:
			into[i] = cell{}
		case sqlite3.SQLITE_INTEGER:
			into[i].setInteger(sqlite3.Xsqlite3_value_int64(n.tls, value))
		case sqlite3.SQLITE_FLOAT:
			into[i].setReal(sqlite3.Xsqlite3_value_double(n.tls, value))
		default:
			start := sqlite3.Xsqlite3_value_blob(n.tls, value)
			into[i].setText(libc.GoBytes(start, int(sqlite3.Xsqlite3_value_bytes(n.tls, value))))
		}
	}
	return true
}
