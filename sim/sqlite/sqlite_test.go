package sqlite_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	sqlite3 "modernc.org/sqlite/lib"

	base "bridgecheck/impl/sqlite"
	"bridgecheck/sim/sqlite"
)

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newMachine(t *testing.T, files sqlite.Files) *sqlite.Machine {
	m := sqlite.NewMachine(files)
	t.Cleanup(m.Close)
	return m
}

func open(t *testing.T, m *sqlite.Machine, path, script string) *sqlite.Conn {
	conn, err := m.Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, conn.Close()) })
	must(t, conn.Exec(script))
	return conn
}

func query(t *testing.T, conn *sqlite.Conn, sql string) (rows string) {
	t.Helper()
	must(t, conn.Each(sql, nil, func(row []sqlite.Value) { rows += fmt.Sprint(row) }))
	return rows
}

func TestConnectionsToOneFileShareLocksClockAndRandomness(t *testing.T) {
	var runs [2]string
	for i := range runs {
		m, path := newMachine(t, sqlite.RealFiles), filepath.Join(t.TempDir(), "a b?.db")
		m.Now = func() time.Time { return noon.Add(250 * time.Millisecond) }
		m.Seed(7)
		const add = "INSERT INTO t VALUES (datetime('now', 'subsec'), random(), randomblob(4))"
		a := open(t, m, path, "PRAGMA journal_mode = WAL; CREATE TABLE t (at, n, b); BEGIN IMMEDIATE; "+add)
		b := open(t, m, path, "PRAGMA busy_timeout = 3600000") // If it really slept, the test would not end.
		if err := b.Exec(add); base.Code(err) != sqlite3.SQLITE_BUSY {
			t.Errorf("a second writer got %v", err)
		}
		must(t, errors.Join(b.Exec("BEGIN; SELECT * FROM t"), a.Exec("COMMIT")))
		if err := b.Exec(add); base.Code(err) != sqlite3.SQLITE_BUSY_SNAPSHOT {
			t.Errorf("a writer on a stale snapshot got %v", err)
		}
		must(t, b.Exec("ROLLBACK; "+add))
		if got := query(t, a, "SELECT count(DISTINCT n), group_concat(DISTINCT at) FROM t"); got != "[2 2027-01-02 12:00:00.250]" {
			t.Errorf("the table holds %s", got)
		}
		runs[i] = query(t, a, "SELECT * FROM t")
	}
	if runs[0] != runs[1] {
		t.Errorf("one seed gave %q", runs)
	}
}

func TestTheObserverSeesEveryWrittenRow(t *testing.T) {
	conn := open(t, newMachine(t, sqlite.NoFiles), sqlite.Memory,
		"CREATE TABLE t (a, b); CREATE TABLE log (a, b); CREATE TRIGGER note AFTER DELETE ON t BEGIN INSERT INTO log VALUES (0, 'gone'); END")
	var seen []string
	conn.Observe(func(w *sqlite.Write) {
		value := make([]sqlite.Value, 1)
		w.ReadNew([]int{1}, value)
		kind := map[sqlite.WriteKind]string{sqlite.Insert: "insert", sqlite.Update: "update", sqlite.Delete: "delete"}[w.Kind]
		seen = append(seen, fmt.Sprint(kind, " ", w.Table, " ", w.OldRowid, w.NewRowid, value))
	})
	must(t, conn.Exec("INSERT INTO t VALUES (1, 'x'); UPDATE t SET rowid = 5, b = 'y'; DELETE FROM t"))
	if got, want := strings.Join(seen, "; "), "insert t 1 1 [x]; update t 1 5 [y]; delete t 5 5 [<nil>]; insert log 1 1 [gone]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestInspectReadsAndLeavesNoTrace(t *testing.T) {
	const script, after = "CREATE TABLE t (a); BEGIN; INSERT INTO t VALUES ('[1,2]')", "SELECT *, random(), last_insert_rowid(), date() FROM t"
	conn, undisturbed := open(t, newMachine(t, sqlite.NoFiles), sqlite.Memory, script), open(t, newMachine(t, sqlite.NoFiles), sqlite.Memory, script)
	const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
	for sql, want := range map[string]string{
		"SELECT value AS v, datetime('now') AS at FROM t, json_each(a); -- Fine.": "{[v at] [[1 2027-01-02 12:00:00] [2 2027-01-02 12:00:00]]}",
		"SELECT a FROM t WHERE random() IS NULL":                                  "{[a] []}",
		"DELETE FROM t":                                                           "only reads",
		"WITH x AS (SELECT 1) INSERT INTO t SELECT * FROM x RETURNING a":          "only reads",
		"CREATE TEMP TABLE u (a)":                                                 "only reads",
		"ROLLBACK":                                                                "only reads",
		"SAVEPOINT s":                                                             "only reads",
		"ATTACH ':memory:' AS other":                                              "only reads",
		"PRAGMA query_only = ON":                                                  "only reads",
		"VACUUM":                                                                  "may only read",
		"SELECT 1; DELETE FROM t":                                                 "more than one",
		"SELECT 1; PRAGMA query_only = ON":                                        "more than one",
		"-- Nothing.":                                                             "no statement",
		"SELECT ?":                                                                "takes 1 arguments",
		"SELECT * FROM nowhere":                                                   "no such table: nowhere",
		"SELECT randomblob(1e8)":                                                  "too big",
		endless + "SELECT count(*) FROM n":                                        "does not end within 10 million steps",
		endless + "SELECT zeroblob(1e6) FROM n":                                   "over 32 MiB",
	} {
		rows, err := conn.Inspect(sqlite.Query{SQL: sql, Now: noon})
		if got := fmt.Sprint(rows, err); !strings.Contains(got, want) || (err == nil) != (want[0] == '{') {
			t.Errorf("%s gave %s, want %s", sql, got, want)
		}
	}
	if got, want := query(t, conn, after), query(t, undisturbed, after); got != want {
		t.Errorf("afterwards it reads %s, not %s", got, want)
	}
	must(t, conn.Exec("DELETE FROM t; COMMIT"))
}
