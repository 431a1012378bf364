package sandbox_test

import (
	"database/sql/driver"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"bridgecheck/sim/target/sandbox"
)

func open(t *testing.T, schema ...string) *sandbox.DB {
	db, err := sandbox.Open("t")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	db.Now = 1_000_000_000
	for _, sql := range schema {
		query(t, db, sql)
	}
	if err := db.Keep(); err != nil {
		t.Fatal(err)
	}
	return db
}

func query(t *testing.T, db *sandbox.DB, sql string) string {
	t.Helper()
	result, err := db.Query(sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return fmt.Sprint(result.Rows)
}

func batch(db *sandbox.DB, sqls ...string) error {
	var statements []sandbox.Statement
	for _, sql := range sqls {
		statements = append(statements, sandbox.Statement{SQL: sql})
	}
	_, err := db.Transact(statements, false)
	return err
}

func TestEverySpellingOfNowIsSimulated(t *testing.T) {
	db := open(t, "CREATE TABLE t (a DEFAULT CURRENT_TIMESTAMP, b DEFAULT (unixepoch()), c)",
		"CREATE TRIGGER stamp AFTER INSERT ON t BEGIN UPDATE t SET c = datetime('now'); END", "INSERT INTO t DEFAULT VALUES")
	for expression, want := range map[string]string{
		"datetime('now'), datetime(), datetime('NOW'), CURRENT_TIMESTAMP": strings.Repeat(" 2001-09-09 01:46:40", 4)[1:],
		"date('now'), date(), CURRENT_DATE, time(), CURRENT_TIME":         "2001-09-09 2001-09-09 2001-09-09 01:46:40 01:46:40",
		"unixepoch(), unixepoch('now', '+1 minute'), strftime('%s')":      "1000000000 1000000060 1000000000",
		"datetime(julianday()), datetime('subsec')":                       "2001-09-09 01:46:40 2001-09-09 01:46:40.000",
		"timediff('now', '2001-09-09')":                                   "+0000-00-00 01:46:40.000",
		"* FROM t":                                                        "2001-09-09 01:46:40 1000000000 2001-09-09 01:46:40",
	} {
		if got := query(t, db, "SELECT "+expression); got != "[["+want+"]]" {
			t.Errorf("%s gives %s, want %s", expression, got, want)
		}
	}
}

func TestResetReturnsToWhatWasKept(t *testing.T) {
	db := open(t, "CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, token DEFAULT (hex(randomblob(8)) || random()))")
	var runs []string
	for i := range 3 {
		if err := db.Reset(); err != nil {
			t.Fatal(err)
		}
		// Each run reaches the same schema version with another schema, and grows the file.
		query(t, db, fmt.Sprintf("CREATE TABLE late AS SELECT zeroblob(100000) AS c%d", i))
		query(t, db, fmt.Sprintf("SELECT length(c%d) FROM late", i))
		query(t, db, "INSERT INTO t (id) VALUES (NULL), (NULL)")
		if runs = append(runs, query(t, db, "SELECT * FROM t")); !slices.Equal(db.Written, []int64{1, 2}) {
			t.Errorf("the writes were to rows %v", db.Written)
		}
		if i == 1 {
			query(t, db, "DROP TABLE t")
		}
	}
	if len(slices.Compact(runs)) != 1 || query(t, db, "SELECT count(DISTINCT token) FROM t") != "[[2]]" {
		t.Errorf("the runs gave %q", runs)
	}
}

func TestSQLStaysInside(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "other.db")
	db := open(t, "CREATE TABLE t (a UNIQUE)", "INSERT INTO t VALUES (1)")
	if err := batch(db, "SELECT 1", "SELECT 2"); err != nil { // So that the sandbox's own BEGIN and COMMIT are prepared.
		t.Fatal(err)
	}
	for sql, want := range map[string]string{
		"ATTACH '" + file + "' AS other":                        "no file",
		"VACUUM INTO '" + file + "'":                            "",
		"SELECT load_extension('" + file + "')":                 "not authorized",
		"PRAGMA temp_store_directory = '" + dir + "'":           "not available",
		"PRAGMA writable_schema = ON":                           "not available",
		"UPDATE sqlite_schema SET sql = ''":                     "may not be modified",
		"UPDATE sqlite_dbpage SET data = zeroblob(1024)":        "read-only",
		"CREATE TEMP TABLE x (a)":                               "temporary",
		"BEGIN":                                                 "interactive",
		"COMMIT":                                                "interactive",
		"/* */ end":                                             "interactive",
		"SELECT 1; COMMIT":                                      "more than one",
		"INSERT OR ROLLBACK INTO t VALUES (1)":                  sandbox.Constraint,
		"SELECT randomblob(1e9)":                                "too big",
		"SELECT ?":                                              "takes 1 arguments",
		endless + "SELECT count(*) FROM n":                      "does not end",
		endless + "SELECT zeroblob(1e6) FROM n":                 "over 32 MiB",
		endless + "INSERT INTO t SELECT zeroblob(1e5+i) FROM n": "full",
	} {
		for _, sqls := range [][]string{{sql}, {"INSERT INTO t VALUES (2)", sql}} {
			if err := batch(db, sqls...); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q gives %v, want %q", sqls, err, want)
			}
			if got := query(t, db, "SELECT * FROM t"); got != "[[1]]" {
				t.Fatalf("after %q the table holds %.100s", sqls, got)
			}
		}
	}
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Errorf("it created %v", files)
	}
}

const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "

func TestArgumentsAndResults(t *testing.T) {
	db := open(t, "CREATE TABLE t (at DATETIME, b)", "PRAGMA journal_mode = WAL")
	results, err := db.Transact([]sandbox.Statement{
		{SQL: "INSERT INTO t VALUES (:at, $b);\n-- done", Named: map[string]driver.Value{"at": "2027-01-01 12:00:00", "$b": []byte{1}}},
		{SQL: "SELECT *, ?, ?, ? FROM t", Args: []driver.Value{1.5, nil, "a\x00b"}},
		{SQL: "SELECT name FROM pragma_table_info('t')"},
	}, false)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(results[0].RowsAffected, results[0].LastRowid, results[1].RowsAffected, results[1].Types[:1], results[1].Rows, results[2].Rows)
	if want := "1 1 0 [DATETIME] [[2027-01-01 12:00:00 [1] 1.5 <nil> a\x00b]] [[at] [b]]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, err := db.Transact([]sandbox.Statement{{SQL: "DELETE FROM t"}}, true); err == nil {
		t.Error("a read-only batch wrote")
	}
}
