package seam

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"bridgecheck/model/protocol"
)

// outcome runs a statement twice, as a query and for its effect, and spells all that a caller could see.
func outcome(db *database, sql string, values ...driver.Value) (text string) {
	statement, err := db.prepare(sql)
	if err != nil {
		return err.Error()
	}
	var args []driver.NamedValue
	for i, value := range values {
		args = append(args, driver.NamedValue{Ordinal: i + 1, Value: value})
	}
	rows, err := statement.QueryContext(context.Background(), args)
	if err == nil {
		text = fmt.Sprint(rows.Columns())
		for r := make(row, len(rows.Columns())); err == nil; {
			err = rows.Next(r)
			if err == nil {
				text += fmt.Sprintf(" %#v", r)
			}
		}
		text += fmt.Sprint(" close: ", rows.Close())
	}
	text += fmt.Sprint(" query: ", err)
	result, err := statement.ExecContext(context.Background(), args)
	if err != nil {
		return text + fmt.Sprint(" exec: ", err)
	}
	changed, _ := result.RowsAffected()
	return text + fmt.Sprint(" changed: ", changed)
}

func TestDirectStatementsBehaveAsTheDriversDo(t *testing.T) {
	var pair [2]*database
	for i := range pair {
		db, err := openStore(inMemory)
		if err != nil {
			t.Fatal(err)
		}
		defer db.close()
		pair[i], db.direct = db, i == 0
	}
	for _, c := range []struct {
		sql  string
		args []driver.Value
	}{
		{"CREATE TABLE IF NOT EXISTS t (at DATETIME, x UNIQUE)", nil},
		{"INSERT INTO t VALUES ('2027-01-02 12:00:00', ?)", []driver.Value{"a\x00b"}}, // The second run is refused.
		{"SELECT at FROM t", nil},
		{"SELECT x, 1, 1.5, NULL, '', x'', x'00ff', zeroblob(2) FROM t", nil},
		{"SELECT ?2, ?1, ?3, ?4", []driver.Value{int64(-1), "", 1e308, nil, "one too many"}},
		{"SELECT ?, ?, ?", []driver.Value{true, time.Unix(0, 0).UTC(), []byte("blob")}},
		{"SELECT ?", []driver.Value{1}},
		{"SELECT ?, ?", []driver.Value{"one too few"}},
		{"SELECT :name", []driver.Value{"by place"}},
		{"SELECT 'same' UNION ALL SELECT 'same' UNION ALL SELECT x'73616d65' UNION ALL SELECT 1", nil},
		{"SELECT 1 UNION ALL SELECT abs(-9223372036854775808)", nil},
		{"INSERT INTO t (rowid) VALUES ('text')", nil}, // Its message only repeats its code.
		{"SELECT x FROM t WHERE 0", nil},
		{"UPDATE t SET x = x || '!' RETURNING x", nil},
		{"DELETE FROM t; SELECT count(*) FROM t", nil},
		{"INSERT INTO brain_bridge_jobs (id) VALUES ('')", nil},
	} {
		if got, want := outcome(pair[0], c.sql, c.args...), outcome(pair[1], c.sql, c.args...); got != want {
			t.Errorf("%s\ndirect: %s\ndriver: %s", c.sql, got, want)
		}
	}
	if _, isDirect := pair[0].statements["SELECT ?"].(*direct); !isDirect {
		t.Error("even a plain statement is left to the driver")
	}
}

func TestClosedRowsDoNotRunTheirQueryAgain(t *testing.T) {
	b, err := NewBridge()
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	statement, err := b.db.prepare("UPDATE bridge_counters SET attempts = attempts + 1 RETURNING attempts")
	if err != nil {
		t.Fatal(err)
	}
	rows, err := statement.QueryContext(context.Background(), nil)
	if err != nil {
		t.Fatal(err)
	}
	r := make(row, 1)
	if err := errors.Join(rows.Next(r), rows.Close()); err != nil {
		t.Fatal(err)
	}
	if err := rows.Next(r); err == nil || b.State().Attempts != 1 {
		t.Errorf("got %v, with %d writes", err, b.State().Attempts)
	}
}

func TestAClosedBridgeIsAnError(t *testing.T) {
	b, err := NewBridge()
	if err != nil {
		t.Fatal(err)
	}
	call := b.Connect(openGate{})
	if _, err := call(&protocol.ReadHealth{}); err != nil {
		t.Fatal(err)
	}
	b.Close()
	for range 2 {
		if _, err := call(&protocol.ReadHealth{}); !errors.Is(err, driver.ErrBadConn) {
			t.Errorf("an operation: %v", err)
		}
	}
	if err := b.Reread(); !errors.Is(err, driver.ErrBadConn) {
		t.Errorf("reading the tables: %v", err)
	}
}

func TestADriverThatHasMovedItsHandlesIsNamed(t *testing.T) {
	_, connErr := wrap(struct{ driver.Conn }{})
	_, statementErr := new(database).shorten(&struct {
		realStatement
		pstmt *int
	}{})
	for field, err := range map[string]error{`"db"`: connErr, `"pstmt"`: statementErr} {
		if err == nil || !strings.Contains(err.Error(), "modernc.org/sqlite has no uintptr field "+field) {
			t.Errorf("%s: got %v", field, err)
		}
	}
}
