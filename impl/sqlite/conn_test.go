package sqlite_test

import (
	"errors"
	"math"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	sqlite3 "modernc.org/sqlite/lib"

	"bridgecheck/impl/sqlite"
)

type row = []sqlite.Value

func open(t *testing.T) *sqlite.Conn {
	conn, err := sqlite.Open(":memory:")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(conn.Close(), conn.Close()); err != nil || !errors.Is(conn.Exec("SELECT 1"), sqlite.ErrClosed) {
			t.Errorf("closing gave %v, or left it usable", err)
		}
	})
	return conn
}

func wantRows(t *testing.T, conn *sqlite.Conn, sql string, args row, want ...row) {
	t.Helper()
	var got []row
	if err := conn.Each(sql, args, func(r row) { got = append(got, append(row{}, r...)) }); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s gave %#.60v, %v; want %#.60v", sql, got, err, want)
	}
}

func TestValuesComeBackAsTheyWentIn(t *testing.T) {
	conn := open(t)
	for _, value := range (row{nil, int64(0), int64(math.MinInt64), 0.0, 1.5, math.Inf(1), "", "1", "a\x00b", "\xff", "é",
		strings.Repeat("long", 1<<19), []byte{}, []byte("1"), []byte{0}, nil}) {
		wantRows(t, conn, "SELECT ?", row{value}, row{value})
	}
	wantRows(t, conn, "SELECT ?2, ?1", row{true, false, "unused"}, row{int64(0), int64(1)})
}

func TestATextOfSeveralStatementsRunsThemAll(t *testing.T) {
	conn := open(t)
	for _, n := range []int64{1, 2} {
		wantRows(t, conn, "CREATE TABLE t (a); INSERT INTO t VALUES (?); ; SELECT a FROM t; DROP TABLE t; -- Done.", row{n}, row{n})
	}
	wantRows(t, conn, "-- Nothing.", nil)
}

func TestAStatementFollowsAChangeOfSchema(t *testing.T) {
	conn := open(t)
	wantRows(t, conn, "CREATE TABLE t AS SELECT 'a' AS a", nil)
	wantRows(t, conn, "SELECT * FROM t", nil, row{"a"})
	wantRows(t, conn, "ALTER TABLE t ADD b DEFAULT 'b'", nil)
	wantRows(t, conn, "SELECT * FROM t", nil, row{"a", "b"})
}

func TestFailuresNameTheirCause(t *testing.T) {
	conn := open(t)
	wantRows(t, conn, "CREATE TABLE t (a UNIQUE); INSERT INTO t VALUES (1)", nil)
	_, openErr := sqlite.Open(filepath.Join(t.TempDir(), "missing", "x.db"))
	for _, c := range []struct {
		err  error
		code int
		text string
	}{
		{conn.Exec("SELECT 1; SELECT * FROM nowhere"), sqlite3.SQLITE_ERROR, "no such table: nowhere"},
		{conn.Exec("INSERT INTO t VALUES (?)", int64(1)), sqlite3.SQLITE_CONSTRAINT_UNIQUE, "UNIQUE constraint failed: t.a"},
		{conn.Exec("INSERT INTO t VALUES (?)"), 0, "takes 1 arguments, and has 0"},
		{conn.Exec("INSERT INTO t VALUES (?)", struct{}{}), 0, "argument 1 is a struct"},
		{openErr, sqlite3.SQLITE_CANTOPEN, "no such file or directory"},
	} {
		if c.err == nil || sqlite.Code(c.err) != c.code || !strings.Contains(c.err.Error(), c.text) {
			t.Errorf("got %v, want code %d and %q", c.err, c.code, c.text)
		}
	}
	wantRows(t, conn, "INSERT INTO t VALUES (?)", row{int64(2)})
}
