package sqlite

import (
	"bytes"
	"errors"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	base "bridgecheck/impl/sqlite"
)

// Buffer is a connection to a database in a fixed block of memory. That bounds its size, and lets Load write over it.
type Buffer struct {
	*Conn
	memory uintptr
	size   int
}

const mainSchema = "main"

// OpenBuffer returns an empty database that cannot grow past size.
func (m *Machine) OpenBuffer(size int) (*Buffer, error) {
	c, err := m.Open(Memory)
	if err != nil {
		return nil, err
	}
	b := &Buffer{c, libc.Xcalloc(m.tls, 1, libc.Tsize_t(size)), size}
	code := sqlite3.Xsqlite3_deserialize(c.tls, c.db, base.Push(c.tls, mainSchema), b.memory, 0, int64(size), 0)
	base.Pop(c.tls, mainSchema)
	if err := c.Check(code); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// Close frees the connection and the database.
func (b *Buffer) Close() error {
	err := b.Conn.Close()
	if err == nil {
		libc.Xfree(b.machine.tls, b.memory)
		b.memory = 0
	}
	return err
}

// Image returns the bytes that the database would have as a file.
func (c *Conn) Image() ([]byte, error) {
	const sizeBytes = 8
	size := c.tls.Alloc(sizeBytes)
	defer c.tls.Free(sizeBytes)
	memory := sqlite3.Xsqlite3_serialize(c.tls, c.db, 0, size, 0)
	defer sqlite3.Xsqlite3_free(c.tls, memory)
	if memory == 0 && *base.At[int64](size) != 0 {
		return nil, errors.New("the database cannot be copied")
	}
	return bytes.Clone(libc.GoBytes(memory, int(*base.At[int64](size)))), nil
}

// Load returns to an earlier Image of this database. SQLite sees a file that another process has changed, and keeps
// its prepared statements. An outer transaction would be as quick, but a guest's ON CONFLICT ROLLBACK could end it.
func (b *Buffer) Load(image []byte) error {
	file := libc.GoBytes(b.memory, b.size)[:len(image)]
	if !bytes.Equal(schemaVersion(file), schemaVersion(image)) {
		b.forgetGuestStatements() // With the old version back, statements that point into a freed schema would pass for current.
	}
	copy(file, image)
	// Reading now drops the cached pages and schema, before later writes can make their counters match again.
	// The statement is compiled afresh, or it would pass for current too.
	read, err := b.Compile("SELECT 1 FROM sqlite_schema LIMIT 1")
	if err != nil {
		return err
	}
	defer read.Close()
	_, err = read.Next()
	return err
}

// schemaVersion returns that field of a database's header.
func schemaVersion(file []byte) []byte { return file[min(40, len(file)):min(44, len(file))] }

// Confine takes from the connection what could damage its own file or reach another: writing to the schema or to raw pages, and ATTACH.
func (c *Conn) Confine() error {
	sqlite3.Xsqlite3_limit(c.tls, c.db, sqlite3.SQLITE_LIMIT_ATTACHED, 0)
	return c.Check(c.setOption(sqlite3.SQLITE_DBCONFIG_DEFENSIVE, true))
}

// setOption returns SQLite's result code, which is an error only for an option that it does not know.
func (c *Conn) setOption(option int32, on bool) int32 {
	const argumentBytes = 16
	args := c.tls.Alloc(argumentBytes)
	defer c.tls.Free(argumentBytes)
	return sqlite3.Xsqlite3_db_config(c.tls, c.db, option, libc.VaList(args, libc.Bool32(on), uintptr(0)))
}
